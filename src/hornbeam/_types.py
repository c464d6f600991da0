"""Names for types that many modules share."""

from typing import Any, Literal, TypeAlias, TypeVar

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Level: TypeAlias = bool | int | float | str
FeatureKind: TypeAlias = Literal[
    "numeric", "categorical", "ordered", "date", "datetime", "instant", "duration"
]
SplitKind: TypeAlias = Literal["threshold", "levels", "linear"]


_Class = TypeVar("_Class", bound=type)


def public(cls: _Class) -> _Class:
    """Make pickles name the class by where users find it, so that its module is free to move."""
    cls.__module__ = "hornbeam"
    return cls


@public
class HornbeamWarning(UserWarning):
    """Advice about the data, or about a tree that is unlikely to be the one wanted."""

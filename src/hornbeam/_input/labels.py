"""Class labels on their way into the core and back, in the type they were given in."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._input.columns import Column, from_distinct
from hornbeam._input.tables import open_column
from hornbeam._types import Array, Level

# A model file may hold any text here, so nothing else is handed to NumPy.
_LABEL_TYPE = re.compile(
    r"(object:)?(bool|u?int\d+|float\d+|str|bytes|(datetime|timedelta)64\[([1-9]\d?)?[A-Za-z]+\])"
)
_MOST_PADDED_CHARACTERS = 1 << 22


def read_target(y: Any) -> tuple[Column, str]:
    """The target column, and the label type to store with the model."""
    name = getattr(y, "name", None)
    column = _without_stand_ins(open_column("y", y))
    column = column._replace(name=name if isinstance(name, str) else "")
    given = y.dtype if isinstance(getattr(y, "dtype", None), np.dtype) else None
    boxed = "object:" if given is not None and given.kind == "O" else ""
    if column.times is not None:
        if column.kind == "instant":
            raise TypeError("labels cannot be times with a time zone; drop the zone, or use text")
        as_numbers = column._replace(values=column.times.view(np.int64), kind="numeric")
        return as_numbers, boxed + column.times.dtype.name
    if column.dictionary is None:
        dtype = given if given is not None and not boxed else column.values.dtype
        return column, boxed + dtype.name
    fixed_width = isinstance(y, list | tuple) or (given is not None and given.kind in "SU")
    if column.categories and isinstance(column.categories[0], bytes):
        return column, "bytes" if fixed_width else "object:bytes"
    # NumPy's fixed-width text drops a null character at the end.
    is_text = all(isinstance(level, str) and level[-1:] != "\0" for level in column.dictionary)
    return column, "str" if fixed_width and is_text else ""


def _without_stand_ins(column: Column) -> Column:
    """A feature's categories may go by how they print, but a label has to come back as itself."""
    if all(
        isinstance(item, str | bytes | int | float | np.bool_) for item in column.categories or ()
    ):
        return column
    assert column.categories is not None
    try:
        return from_distinct(column.name, column.values, column.categories)
    except TypeError:
        raise TypeError(
            f"a model cannot store labels such as {column.categories[0]!r}; turn them into text, "
            "as y.cat.rename_categories(str) does in pandas"
        ) from None


def restore_labels(values: Sequence[Level], label_type: str) -> Array:
    """The array that `predict` takes its answers from: of objects, if no type holds them all."""
    if _LABEL_TYPE.fullmatch(label_type):
        dtype = label_type.removeprefix("object:")
        if (labels := _exactly(values, dtype)) is not None:
            return labels if dtype == label_type else labels.astype(object)
    plain = len({type(value) for value in values}) == 1 and not isinstance(values[0], str)
    labels = _exactly(values, None) if plain else None
    return np.array(values, object) if labels is None else labels


def _exactly(values: Sequence[Level], dtype: str | None) -> Array | None:
    if dtype in ("str", "bytes"):
        # NumPy pads every text to the longest.
        longest = max((len(str(value)) for value in values), default=0)
        if longest * len(values) > _MOST_PADDED_CHARACTERS:
            return None
    wanted = [v.encode() if dtype == "bytes" and isinstance(v, str) else v for v in values]
    with contextlib.suppress(TypeError, ValueError, ArithmeticError), np.errstate(all="raise"):
        if dtype is not None and np.dtype(dtype).kind in "mM":
            times = np.array(wanted, np.int64)
            sound = times.tolist() == wanted and not np.isnat(times.view(dtype)).any()
            return times.view(dtype) if sound else None
        labels = np.array(wanted, dtype)
        return labels if labels.tolist() == wanted else None
    return None


def as_scalars(labels: Array) -> list[Any]:
    """Python's own types, except for times, which they cannot always hold."""
    return list(labels) if labels.dtype.kind in "mM" else list(labels.tolist())

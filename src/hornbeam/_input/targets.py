"""Targets and weights, which make a table a dataset."""

from functools import lru_cache
from typing import Any

import numpy as np

from hornbeam._core import native
from hornbeam._input.columns import Column, from_distinct
from hornbeam._input.tables import open_column
from hornbeam._types import Array


def dataset(
    table: native.Table, y: Any, sample_weight: Any, classes: bool, suffix: str = ""
) -> native.Dataset:
    """`suffix` ends the names of the arguments, for the sake of messages."""
    target, label_type = read_target(y)
    if not classes and target.times is not None:
        raise TypeError("the target holds times; regression needs plain numbers")
    weights = _read_weights(sample_weight, table.rows, suffix)
    return native.Dataset(table, target, label_type if classes else "", weights)


def read_target(y: Any) -> tuple[Column, str]:
    """The target column, and the label type to store with the model."""
    name = getattr(y, "name", None)
    column = _without_stand_ins(open_column("y", y))
    column = column._replace(name=name if isinstance(name, str) else "")
    given = getattr(y, "dtype", None)
    given = given if isinstance(given, np.dtype) else None
    boxed = "object:" if given is not None and given.kind == "O" else ""
    if column.times is not None:
        if column.kind == "instant":
            raise TypeError("labels cannot be times with a time zone; drop the zone, or use text")
        as_numbers = column._replace(values=column.times.view(np.int64), kind="numeric")
        return as_numbers, boxed + column.times.dtype.name
    if column.dictionary is None:
        dtype = given if given is not None and not boxed else column.values.dtype
        return column, boxed + _name_of(dtype)
    fixed_width = isinstance(y, list | tuple) or (given is not None and given.kind in "SU")
    if column.categories and isinstance(column.categories[0], bytes):
        return column, "bytes" if fixed_width else "object:bytes"
    # NumPy's fixed-width text drops a null character at the end.
    is_text = all(isinstance(level, str) and level[-1:] != "\0" for level in column.dictionary)
    return column, "str" if fixed_width and is_text else ""


@lru_cache
def _name_of(dtype: np.dtype[Any]) -> str:
    """NumPy works a name out anew each time, in Python."""
    return dtype.name


def _without_stand_ins(column: Column) -> Column:
    """A feature's categories may go by how they print, but a label has to come back as itself."""
    if column.categories is None or all(
        isinstance(item, str | bytes | int | float | np.bool_) for item in column.categories
    ):
        return column
    try:
        return from_distinct(column.name, column.values, column.categories)
    except TypeError:
        raise TypeError(
            f"a model cannot store labels such as {column.categories[0]!r}; turn them into text, "
            "as y.cat.rename_categories(str) does in pandas"
        ) from None


def _read_weights(sample_weight: Any, rows: int, suffix: str) -> Array | None:
    if sample_weight is None:
        return None
    try:
        weights = np.ma.filled(np.asanyarray(sample_weight, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight{suffix} must hold numbers: {error}") from None
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"X{suffix} has {rows} rows, but sample_weight{suffix} has shape {weights.shape}"
        )
    return np.ascontiguousarray(np.broadcast_to(weights, rows))

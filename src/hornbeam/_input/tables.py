"""Whole tables, for training and for scoring."""

import numbers
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hornbeam._core import native
from hornbeam._input import columns
from hornbeam._input.columns import Column
from hornbeam._types import Array, HornbeamWarning

_NUMBER_KINDS = "biuf"


class Source(NamedTuple):
    """A table as the user gave it. Columns are converted only when asked for."""

    rows: int
    width: int
    column: Callable[[int, str], Column]
    """Takes a position and the name to give the column."""
    names: list[Any] | None = None
    matrix: Array | None = None
    """Set if the table is one array of numbers, which the core can view whole."""

    def text_names(self) -> list[str]:
        names = [f"x{j}" for j in range(self.width)] if self.names is None else self.names
        return [str(name) for name in names]


def open_table(data: Any) -> Source:
    if not isinstance(data, np.ndarray):
        if isinstance(data, Source):
            return data
        sparse = sys.modules.get("scipy.sparse")
        if sparse is not None and sparse.issparse(data):
            raise TypeError("sparse input is not supported; X.toarray() gives a dense array")
        if isinstance(data, Mapping):
            return _from_mapping(data)
        if isinstance(data, list | tuple):
            if data and all(isinstance(row, Mapping) or hasattr(row, "_asdict") for row in data):
                return _from_records(data)
        elif source := _from_frame(data):
            return source
        data = _as_array(data)
    if data.dtype.names and data.ndim == 1:
        return _from_mapping({name: data[name] for name in data.dtype.names})
    if data.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, rows and columns, got shape {data.shape}. "
            "Reshape your data: X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
        )
    array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    matrix = array if array.dtype.kind in _NUMBER_KINDS else None
    rows, width = array.shape
    return Source(rows, width, lambda j, name: columns.from_array(name, array[:, j]), None, matrix)


def _as_array(data: Any) -> Array:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of X must all have one length: {error}") from None
    if array.ndim == 0:
        raise TypeError(
            f"X must be an array, a data frame, or a list of rows, got {type(data).__name__}"
        )
    # Left to itself NumPy turns the numbers that stand beside text into text, and rounds the large
    # integers that stand beside floats.
    rounded = (
        isinstance(data, list | tuple)
        and array.dtype.kind == "f"
        and (abs(array) >= np.float64(2**53)).any()
    )
    return np.asarray(data, dtype=object) if rounded or array.dtype.kind in "SU" else array


def _from_frame(data: Any) -> Source | None:
    from hornbeam._input import frames

    opened = frames.open_frame(data)
    if opened is None:
        return None
    rows, names, column = opened
    return Source(rows, len(names), column, names)


def _from_records(rows: Sequence[Any]) -> Source:
    """Mappings or named tuples. A name that only some rows have is missing in the others."""
    records = [row if isinstance(row, Mapping) else row._asdict() for row in rows]
    names = list(dict.fromkeys(name for record in records for name in record))
    return Source(
        len(records),
        len(names),
        lambda j, name: columns.from_objects(name, [record.get(names[j]) for record in records]),
        names,
    )


def _from_mapping(data: Mapping[Any, Any]) -> Source:
    values = list(data.values())
    for name, column in data.items():
        if isinstance(column, str) or not hasattr(column, "__len__"):
            raise ValueError(
                f"column {name!r} is the single value {column!r}; for one row, use predict_one"
            )
    return Source(
        len(values[0]) if values else 0,
        len(values),
        lambda j, name: open_column(name, values[j]),
        list(data),
    )


def open_column(name: str, data: Any) -> Column:
    """A series, an array or a list."""
    if isinstance(data, list | tuple):
        return columns.from_objects(name, list(data))
    if not isinstance(data, np.ndarray):
        from hornbeam._input import frames

        if (column := frames.from_series(name, data)) is not None:
            return column
    array = np.asanyarray(data)
    if array.ndim != 1:
        raise ValueError(f"{name} must have 1 dimension, got shape {array.shape}")
    return columns.from_array(name, array)


def _view_matrix(matrix: Array, categorical: Iterable[int] = ()) -> native.Table:
    mask = None
    if isinstance(matrix, np.ma.MaskedArray):
        matrix, mask = matrix.data, np.ma.getmaskarray(matrix)
    return native.Table.from_matrix(columns.readable(matrix), mask, categorical)


def _refuse_repeats(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")


def training_table(source: Source, categorical_features: Any) -> native.Table:
    if source.width == 0 or source.rows == 0:
        raise ValueError(
            f"X has 0 {'feature(s)' if source.rows else 'rows'} "
            f"(shape=({source.rows}, {source.width})) while a minimum of 1 is required."
        )
    chosen = _categorical_positions(categorical_features, source)
    if source.matrix is not None:
        return _view_matrix(
            source.matrix, range(source.width) if source.matrix.dtype == bool else chosen
        )
    converted = [source.column(j, name) for j, name in enumerate(source.text_names())]
    for j in chosen:
        if converted[j].times is not None:
            raise TypeError(
                f"column {converted[j].name!r} holds times; "
                "to use them as levels, turn them into text"
            )
        if converted[j].kind == "numeric":
            converted[j] = converted[j]._replace(kind="categorical")
    for column in converted:
        if column.times is not None:
            _warn_of_merged_times(column, column.times)
    return native.Table.from_columns(converted, source.rows, source.names is not None)


def _warn_of_merged_times(column: Column, times: Array) -> None:
    if column.values.dtype.kind != "f" or not np.any(times.view(np.int64) % 1000):
        return
    if len(np.unique(column.values)) < len(np.unique(times)):
        message = (
            f"column {column.name!r} has times less than a microsecond apart "
            "that no cut can tell apart"
        )
        warnings.warn(message, HornbeamWarning, stacklevel=5)


def _categorical_positions(setting: Any, source: Source) -> Sequence[int]:
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        if setting not in ("from_dtype", "all", None):
            raise ValueError(
                "categorical_features must be 'from_dtype', 'all', or a list of names, positions "
                f"or booleans, got {setting!r}"
            )
        return range(source.width if setting == "all" else 0)
    items = list(setting)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != source.width:
            raise ValueError(
                f"categorical_features is a mask of {len(items)}, but X has {source.width} columns"
            )
        return [j for j, chosen in enumerate(items) if chosen]
    positions = {name: j for j, name in enumerate(source.text_names())}
    for item in items:
        in_range = isinstance(item, numbers.Integral) and 0 <= int(item) < source.width
        if not in_range and not (isinstance(item, str) and item in positions):
            raise ValueError(
                f"categorical_features names {item!r}, "
                f"which is not one of the {source.width} columns of X"
            )
    return [positions[item] if isinstance(item, str) else int(item) for item in items]


class Expected(NamedTuple):
    """The columns that a model was fitted on."""

    names: Sequence[str]
    named: bool
    used: Sequence[int]


def scoring_table(source: Source, expected: Expected) -> native.Table:
    """Converts only the columns in use. They are found by name if both sides have names."""
    if source.matrix is not None:
        return _view_matrix(source.matrix)
    found = {} if source.names is None else _positions_by_name(source, expected)
    if not found and (source.names is None or not expected.named):
        if source.width != len(expected.names):
            raise ValueError(
                f"the table has {source.width} columns, "
                f"but the model was fitted on {len(expected.names)}"
            )
        found = {name: j for j, name in enumerate(expected.names)}
    wanted = (expected.names[j] for j in expected.used)
    return native.Table.from_columns(
        [source.column(found[name], name) for name in wanted if name in found], source.rows, True
    )


def _positions_by_name(source: Source, expected: Expected) -> dict[str, int]:
    """Empty if the model's made-up names (x0, x1, ...) are not the table's."""
    names = source.text_names()
    _refuse_repeats(names)
    positions = {name: j for j, name in enumerate(names)}
    ours = expected.named or all(expected.names[j] in positions for j in expected.used)
    return positions if ours else {}


def row_table(row: Any, expected: Expected) -> native.Table:
    """A table of one row, from a mapping, a pandas series, a named tuple or a sequence."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    names = list(row.keys()) if hasattr(row, "keys") else None
    if names is None and (
        isinstance(row, str | bytes) or not isinstance(row, Sequence | np.ndarray)
    ):
        raise TypeError(f"a row must be a mapping or a sequence, got {type(row).__name__}")
    if getattr(row, "ndim", 1) != 1:
        raise ValueError(
            f"a row must have 1 dimension, got shape {row.shape}; for a table, use predict"
        )
    items = list(row) if names is None else [row[name] for name in names]
    return scoring_table(Source(1, len(items), partial(_single_cell, items), names), expected)


def _single_cell(items: list[Any], position: int, name: str) -> Column:
    return columns.from_objects(
        name, [None if items[position] is np.ma.masked else items[position]]
    )

"""Columns of pandas, Polars and Arrow frames.

Narwhals gives one path for all three, but costs more for a column than a small fit does. So numbers
are read directly. So is text, which Narwhals cannot turn into codes.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from hornbeam._input import columns
from hornbeam._input.columns import Column
from hornbeam._types import Array, FeatureKind

_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_ROWS_FOR_LEVELS = 4096
_POLARS_NUMBERS = frozenset([*_INTEGERS, "Float32", "Float64"])
_ARROW_NUMBERS = frozenset([*map(str.lower, _INTEGERS), "float", "double"])


def as_frame(data: object) -> nw.DataFrame[Any] | None:
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(data, arrow.RecordBatch):
        data = arrow.Table.from_batches([data])
    frame: Any = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"a {type(data).__name__} is not in memory yet; collect it first")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_series(data: object) -> nw.Series[Any] | None:
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    series: Any = nw.from_native(data, pass_through=True, allow_series=True)
    return series if isinstance(series, nw.Series) else None


def open_frame(data: Any) -> tuple[int, list[Any], Callable[[int, str], Column]] | None:
    """A frame's length, its column names, and what converts the column at a position."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        names = data.columns.tolist()
        if len(set(names)) == len(names):  # else Narwhals refuses it
            return len(data), names, partial(_pandas_column, data)
    frame = as_frame(data)
    if frame is None:
        return None
    names = frame.columns
    if frame.implementation.is_polars():
        return len(frame), names, partial(_polars_column, frame.to_native())
    if frame.implementation.is_pyarrow():
        return len(frame), names, partial(_arrow_column, frame.to_native())
    return len(frame), names, lambda j, name: _from_narwhals(name, frame.get_column(names[j]))


def from_series(name: str, data: Any) -> Column | None:
    """None if it is no series."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series):
        return _from_pandas(
            name, data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
        )
    series = as_series(data)
    return None if series is None else _from_narwhals(name, series)


def _pandas_column(frame: Any, position: int, name: str) -> Column:
    # Every public way to a column builds a Series, which takes ten times as long as all the rest.
    if stored := getattr(frame, "_get_column_array", None):
        return _from_pandas(name, stored(position))
    return _from_narwhals(name, nw.from_native(frame.iloc[:, position], series_only=True))


def _from_pandas(name: str, array: Any) -> Column:
    """From a NumPy array, or one of pandas' own."""
    if isinstance(array, np.ndarray):
        return columns.from_array(name, array)
    pandas = sys.modules["pandas"]
    dtype = array.dtype
    if isinstance(dtype, (pandas.CategoricalDtype, pandas.StringDtype)):
        return _pandas_text(name, array)
    if isinstance(array, (pandas.arrays.IntegerArray, pandas.arrays.BooleanArray)):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        column, missing = columns.from_array(name, filled), array.isna()
        return column._replace(missing=missing) if missing.any() else column
    if isinstance(dtype, np.dtype):
        return columns.from_array(name, np.asarray(array))
    return _from_narwhals(name, nw.from_native(pandas.Series(array, copy=False), series_only=True))


def _polars_column(frame: Any, position: int, name: str) -> Column:
    series = frame.to_series(position)
    kind = type(series.dtype).__name__
    if kind in _POLARS_NUMBERS and series.null_count() == 0:
        return columns.from_array(name, series.to_numpy())
    if kind in ("String", "Categorical", "Enum"):
        return _polars_text(name, series)
    return _from_narwhals(name, nw.from_native(series, series_only=True))


def _arrow_column(table: Any, position: int, name: str) -> Column:
    chunks = table.column(position)
    kind = str(chunks.type)
    if kind in _ARROW_NUMBERS and chunks.null_count == 0:
        return columns.from_array(name, chunks.to_numpy())
    if kind in ("string", "large_string") or kind.startswith("dictionary<"):
        return _arrow_text(name, chunks)
    return _from_narwhals(name, nw.from_native(chunks, series_only=True))


def _from_narwhals(name: str, series: nw.Series[Any]) -> Column:
    original = series.to_native()
    if series.implementation.is_pandas_like() and isinstance(original.dtype, np.dtype):
        return columns.from_array(name, original.to_numpy())
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _from_text(name, series)
    if dtype.is_float():
        return columns.from_array(name, series.to_numpy())
    if (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)) or dtype == nw.Boolean:
        if series.null_count() == 0:
            return columns.from_array(name, series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return columns.from_array(name, filled)._replace(missing=series.is_null().to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return columns.from_times(name, _times(in_utc, f"M8[{dtype.time_unit}]"), zoned=True)
    if isinstance(dtype, nw.Datetime | nw.Duration):
        letter = "M" if isinstance(dtype, nw.Datetime) else "m"
        return columns.from_times(name, _times(series, f"{letter}8[{dtype.time_unit}]"))
    if dtype == nw.Date:
        return columns.from_times(name, _times(series.cast(nw.Datetime("ms")), "M8[D]"))
    return columns.from_objects(name, series.to_list())


def _times(series: nw.Series[Any], dtype: str) -> Array:
    if series.implementation.is_pandas_like():  # Arrow-backed times would come out as objects
        return np.asarray(series.to_native().to_numpy(dtype, na_value=np.array("NaT", dtype)[()]))
    return series.to_numpy().astype(dtype, copy=False)


def _from_text(name: str, series: nw.Series[Any]) -> Column:
    original = series.to_native()
    if series.implementation.is_polars():
        return _polars_text(name, original)
    if not series.implementation.is_pandas_like():
        return _arrow_text(name, original)
    if hasattr(original.dtype, "pyarrow_dtype"):
        return _arrow_text(name, original.array.__arrow_array__())
    return _pandas_text(name, original.array)


def _pandas_text(name: str, array: Any) -> Column:
    if array.dtype.name == "category":
        return _from_codes(name, array.codes, _listed(array.categories), array.ordered, True)
    codes, distinct = array.factorize()
    return _from_codes(name, codes, _listed(distinct), False, False)


def _listed(levels: Any) -> list[Any]:
    """Text that pandas keeps in Arrow is listed several times sooner by Arrow itself."""
    if getattr(levels.dtype, "storage", None) == "pyarrow" and levels.dtype.type is str:
        return list(getattr(levels, "array", levels).__arrow_array__().to_pylist())
    return list(levels.tolist())


def _as_enum(series: Any, sample: Any, has_gaps: bool) -> Any:
    """With the levels of `sample`. Any other becomes null."""
    distinct = sample.unique().drop_nulls() if has_gaps else sample.unique()
    return series.cast(sys.modules["polars"].Enum(distinct.cast(str)), strict=False)


def _polars_text(name: str, series: Any) -> Column:
    declared = isinstance(series.dtype, sys.modules["polars"].Enum)
    has_gaps = series.null_count() > 0  # each step takes a query's set-up, even with nothing to do
    if not declared:
        # The first rows mostly hold every level, which saves a pass over the others.
        encoded = _as_enum(series, series.head(_ROWS_FOR_LEVELS), has_gaps)
        whole = encoded.null_count() == series.null_count()
        series = encoded if whole else _as_enum(series, series, has_gaps)
    codes = series.to_physical()
    if has_gaps:
        codes = codes.cast(int).fill_null(-1)
    levels = series.dtype.categories.to_list()
    return _from_codes(name, codes.to_numpy(), levels, declared, declared)


def _arrow_text(name: str, chunks: Any) -> Column:
    is_encoded = sys.modules["pyarrow"].types.is_dictionary(chunks.type)
    ordered = is_encoded and chunks.type.ordered
    if len(chunks) == 0:  # older Arrow cannot combine no chunks of a dictionary
        return _from_codes(name, np.empty(0, np.int32), [], ordered, ordered)
    encoded = (chunks if is_encoded else chunks.dictionary_encode()).combine_chunks()
    indices = encoded.indices
    if indices.null_count > 0:
        indices = indices.cast("int32").fill_null(-1)
    codes, levels = indices.to_numpy(), encoded.dictionary.to_pylist()
    if None in levels:
        codes, levels = columns.without_nulls(codes, levels)
    return _from_codes(name, codes, levels, ordered, ordered)


def _from_codes(
    name: str, codes: Array, levels: list[Any], ordered: bool, declared: bool
) -> Column:
    kind: FeatureKind = "ordered" if ordered else "categorical"
    return Column(name, codes, kind, None, columns.as_levels(name, levels), declared, None, levels)

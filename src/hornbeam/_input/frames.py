"""Columns of pandas, Polars and Arrow frames.

Narwhals gives one path for all three, except for turning text into codes: it has no such operation,
and each library's own is much the fastest.
"""

import sys
from typing import Any

import narwhals as nw
import numpy as np

from hornbeam._input import columns
from hornbeam._input.columns import Column
from hornbeam._types import Array, FeatureKind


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


def from_series(name: str, series: nw.Series[Any]) -> Column:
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
    if series.implementation.is_pandas_like() and hasattr(original.dtype, "pyarrow_dtype"):
        return _from_text(name, nw.from_native(original.array.__arrow_array__(), series_only=True))
    ordered = nw.is_ordered_categorical(series) if series.dtype != nw.String else False
    declared = ordered
    if series.implementation.is_pandas_like():
        if original.dtype.name == "category":
            declared = True
            codes, levels = original.array.codes, original.array.categories.tolist()
        else:
            codes, distinct = original.array.factorize()
            levels = distinct.tolist()
    elif series.implementation.is_polars():
        ordered = declared = series.dtype == nw.Enum
        if not declared:
            distinct = original.unique().drop_nulls().cast(str)
            original = original.cast(sys.modules["polars"].Enum(distinct))
        codes, levels = (
            original.to_physical().cast(int).fill_null(-1).to_numpy(),
            original.dtype.categories.to_list(),
        )
    elif len(original) == 0:  # older Arrow cannot combine no chunks of a dictionary
        codes, levels = np.empty(0, np.int32), []
    else:
        encoded = (
            original.dictionary_encode() if series.dtype == nw.String else original
        ).combine_chunks()
        codes, levels = (
            encoded.indices.cast("int32").fill_null(-1).to_numpy(),
            encoded.dictionary.to_pylist(),
        )
        if None in levels:
            codes, levels = columns.without_nulls(codes, levels)
    kind: FeatureKind = "ordered" if ordered else "categorical"
    return Column(
        name, codes, kind, None, columns.as_levels(name, levels), declared, categories=levels
    )

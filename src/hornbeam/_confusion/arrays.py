"""Seeing users' labels and weights as NumPy arrays, in place wherever that is possible."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hornbeam._types import Array

_CHUNK = 1 << 16


def is_numeric(array: Array) -> bool:
    return array.dtype.kind in "biuf"


def as_array(values: Any, name: str) -> Array:
    """An array of the values. If they are numbers, the core can read it."""
    array = values if type(values) is np.ndarray else _convert(values, name)
    if array.dtype.char in "eg":  # half and extended precision
        return array.astype(np.float32 if array.dtype.char == "e" else np.float64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_weights(values: Any) -> Array:
    weights = as_array(values, "sample_weight")
    if weights.dtype.kind == "O":
        weights = as_array(weights.tolist(), "sample_weight")
    if not is_numeric(weights):
        raise TypeError("sample_weight must hold only numbers, with none missing")
    return weights


def chunks(array: Array) -> Iterator[Array]:
    """The elements in row-major order, in flat pieces of bounded size."""
    flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
    for start in range(0, array.size, _CHUNK):
        yield flat[start : start + _CHUNK]


def _convert(values: Any, name: str) -> Array:
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            raise ValueError(
                f"{name} has masked elements; replace them with .filled(value), "
                "and list that value in ignore"
            )
        return np.asarray(values)
    # Arrow offers DLPack even for text and nulls, which only __array__ can give.
    if hasattr(values, "__dlpack__") and not hasattr(values, "__arrow_c_array__"):
        try:
            return np.from_dlpack(values)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            if not hasattr(values, "__array__"):  # which may yet work, or say how to mend it
                raise TypeError(f"{name} is not a readable tensor on the CPU: {error}") from error
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} is not one rectangular array; pass images of different sizes one at a time"
        ) from error
    if array.ndim == 0 and array.dtype.kind == "O":
        raise TypeError(f"{name} must be an array, a tensor or a list, got {type(values).__name__}")
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)  # NumPy would turn a 1 or a NaN among text into text
    return array

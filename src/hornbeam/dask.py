"""Scoring and counting over Dask data frames and arrays, a partition at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hornbeam import _partitions
from hornbeam._confusion import ConfusionMatrix
from hornbeam._extras import needs_extra
from hornbeam._model import Model
from hornbeam._types import Array

with needs_extra("dask"):
    import dask
    import dask.array as da
    import pandas as pd
    import pyarrow  # noqa: F401  Dask would report its absence in words of its own.

    # isort: split
    import dask.dataframe as dd

__all__ = ["apply", "count_confusion", "predict", "predict_proba"]

_MERGED_AT_ONCE = 8


def predict(model: Model, X: Any) -> Any:
    """`Model.predict`, lazily: a series named "prediction" for a frame, an array for an array.

    Parameters
    ----------
    model : Model
        Such as an estimator's `model_`.
    X : Dask data frame or array
        The rows to score.
    """
    return _score(model, X, Model.predict, _predictions)


def predict_proba(model: Model, X: Any) -> Any:
    """`Model.predict_proba`, lazily. For a frame, the columns are named "probability_<label>".

    Parameters
    ----------
    model : Model
        Such as an estimator's `model_`.
    X : Dask data frame or array
        The rows to score.
    """
    _partitions.check_model(model, with_classes=True)
    return _score(model, X, Model.predict_proba, _probabilities)


def apply(model: Model, X: Any) -> Any:
    """`Model.apply`, lazily. For a frame, a series "leaf", or "leaf_0" and on if trees vote.

    Parameters
    ----------
    model : Model
        Such as an estimator's `model_`.
    X : Dask data frame or array
        The rows to score.
    """
    return _score(model, X, Model.apply, _leaves)


def count_confusion(
    true: Any,
    pred: Any,
    n_classes: int | None = None,
    *,
    sample_weight: Any = None,
    **settings: Any,
) -> ConfusionMatrix:
    """Count into a `ConfusionMatrix`. This computes at once.

    Parameters
    ----------
    true, pred, sample_weight
        Dask arrays of one shape, or Dask series of the same rows.
    n_classes, **settings
        As for `ConfusionMatrix`.
    """
    matrix = ConfusionMatrix(n_classes, **settings)
    inputs = [true, pred] if sample_weight is None else [true, pred, sample_weight]
    empty = dask.delayed(_partitions.empty_copy(matrix), traverse=False)
    if all(isinstance(each, da.Array) for each in inputs):
        counted = da.map_blocks(
            _count_block, empty, *_chunked_alike(inputs), meta=np.empty((0,) * true.ndim, object)
        )
    elif all(isinstance(each, dd.Series) for each in inputs):
        counted = dd.map_partitions(
            _count_partition, true, empty, *inputs[1:], meta=(None, object), enforce_metadata=False
        )
    else:
        found = " and ".join(f"{type(x).__module__}.{type(x).__name__}" for x in inputs)
        raise TypeError(f"the inputs must be all Dask arrays or all Dask series, got {found}")
    blocks = counted.to_delayed()
    parts = blocks if isinstance(blocks, list) else list(blocks.flat)
    while len(parts) > 1:
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [dask.delayed(_merge)(*parts[i : i + _MERGED_AT_ONCE]) for i in starts]
    matrix += np.ravel(parts[0].compute())[0]
    return matrix


def _score(
    model: Model, X: Any, of_array: Callable[..., Array], of_frame: Callable[..., Any]
) -> Any:
    _partitions.check_model(model)
    shared = dask.delayed(model, traverse=False)  # one copy in the graph, not one for each task
    if isinstance(X, dd.DataFrame):
        columns = _partitions.columns_in_use(model, list(X.columns))
        used = X[list(columns.values())]  # so that the other columns are never read
        meta = _score_partition(used._meta, model, of_frame, list(columns))
        return used.map_partitions(_score_partition, shared, of_frame, list(columns), meta=meta)
    if not isinstance(X, da.Array):
        found = f"{type(X).__module__}.{type(X).__name__}"
        raise TypeError(f"X must be a Dask data frame or array, got {found}")
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, rows and columns, got shape {X.shape}")
    meta = of_array(model, np.empty((0, X.shape[1]), X.dtype))
    return da.blockwise(
        of_array,
        "ik"[: meta.ndim],
        *(shared, None, X, "ij"),
        new_axes={"k": meta.shape[1]} if meta.ndim == 2 else None,
        concatenate=True,
        meta=meta,
        n_jobs=1,
    )


def _score_partition(part: Any, model: Model, score: Callable[..., Any], names: list[str]) -> Any:
    return score(model, part.set_axis(names, axis=1))


def _predictions(model: Model, part: Any) -> Any:
    if model.classes is None:
        values = model.predict(part, n_jobs=1)
    else:
        values = pd.Series(model.classes).array.take(model.predict_all(part, n_jobs=1).answers)
    return pd.Series(values, part.index, values.dtype, "prediction", copy=False)


def _probabilities(model: Model, part: Any) -> Any:
    names = [f"probability_{label}" for label in model.labels]
    return pd.DataFrame(model.predict_proba(part, n_jobs=1), part.index, names, copy=False)


def _leaves(model: Model, part: Any) -> Any:
    leaves = model.apply(part, n_jobs=1)
    if leaves.ndim == 1:
        return pd.Series(leaves, part.index, name="leaf", copy=False)
    names = [f"leaf_{tree}" for tree in range(leaves.shape[1])]
    return pd.DataFrame(leaves, part.index, names, copy=False)


def _chunked_alike(arrays: list[Any]) -> list[Any]:
    """Dask would broadcast arrays of different shapes, and so count elements twice."""
    first = arrays[0]
    if any(np.isnan(array.size) for array in arrays):
        if any(array.numblocks != first.numblocks for array in arrays):
            raise ValueError("the inputs' chunks differ; call compute_chunk_sizes() on each")
        return arrays  # each task compares the shapes of its blocks
    if any(array.shape != first.shape for array in arrays):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"the inputs must have one shape, got {shapes}")
    return [array.rechunk(first.chunks) for array in arrays]


def _count(empty: ConfusionMatrix, inputs: Any, where: str) -> Array:
    """The counts, boxed in an array so that Dask takes them for a block."""
    try:
        return np.array([_partitions.empty_copy(empty).update(*inputs)])
    except (TypeError, ValueError) as error:
        error.add_note(f"Positions are within {where}.")
        raise


def _count_block(empty: ConfusionMatrix, *blocks: Array, block_id: Any = None) -> Array:
    return _count(empty, blocks, f"block {block_id}")


def _count_partition(
    true: Any, empty: ConfusionMatrix, *others: Any, partition_info: Any = None
) -> Any:
    where = f"partition {partition_info['number']}"
    if not all(other.index.equals(true.index) for other in others):
        raise ValueError(f"the series have different rows in {where}; take them from one frame")
    return pd.Series(_count(empty, (true, *others), where))


def _merge(*boxes: Any) -> Array:
    return np.array([sum(np.ravel(box)[0] for box in boxes)])

"""The benchmark workloads that the speed goals are stated on. NumPy only, seeded."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def _signal(x: Array) -> Array:
    return x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - 0.8 + 0.5 * x[:, 4]


def numeric(rows: int, columns: int = 20, seed: int = 0) -> tuple[Array, Array]:
    """Continuous float32 features and two noisy classes."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    y = _signal(x) + 0.5 * rng.standard_normal(rows) > 0
    return x, y.astype(np.int32)


def regression(rows: int, columns: int = 20, seed: int = 0) -> tuple[Array, Array]:
    """Continuous float32 features and a heavy-tailed target."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    return x, _signal(x) + 0.3 * rng.standard_t(3, rows)


def mixed(rows: int, seed: int = 0) -> tuple[Array, Array, list[int]]:
    """A business table: 8 continuous, 6 small-integer and 10 categorical columns.

    Four classes, 10% of cells missing (NaN), and correlated columns so that
    surrogates matter. Returns features, classes and the categorical column indices.
    """
    rng = np.random.default_rng(seed)
    continuous = rng.standard_normal((rows, 8))
    continuous[:, 5:] = continuous[:, :3] + 0.4 * continuous[:, 5:]
    counts = rng.poisson([1, 2, 4, 8, 16, 40], (rows, 6))
    levels = [2, 3, 4, 5, 6, 8, 8, 10, 10, 12]
    codes = np.column_stack([rng.integers(0, k, rows) for k in levels])
    effect = np.random.default_rng(99).standard_normal((len(levels), max(levels)))
    score = _signal(continuous) + 0.2 * counts[:, 2] + 0.5 * rng.standard_normal(rows)
    for j in (3, 6, 9):
        score += effect[j, codes[:, j]]
    y = np.digitize(score, np.quantile(score, [0.3, 0.6, 0.85]))
    x = np.column_stack([continuous, counts, codes]).astype(np.float32)
    x[rng.random(x.shape) < 0.1] = np.nan
    return x, y.astype(np.int32), list(range(14, 24))


def hours(rows: int) -> tuple[Array, Array]:
    """One column that counts hours, and whether it is the weekend. The tree is one long chain."""
    hour = np.arange(rows)
    return hour.reshape(-1, 1).astype(np.float32), (hour // 24 % 7 >= 5).astype(np.int32)


def masks(
    images: int, classes: int = 19, dtype: DTypeLike = np.uint8, seed: int = 0
) -> tuple[Array, Array]:
    """1024x2048 segmentation masks: regions, shifted borders, speckle, 255 = ignore."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, classes, (images, 16, 16), dtype=np.uint8)
    regions = np.repeat(np.repeat(coarse, 64, axis=1), 128, axis=2)
    for row in range(1024):
        regions[:, row] = np.roll(regions[:, row], int(40 * np.sin(row / 37)), axis=1)
    predicted = np.roll(regions, (3, 5), axis=(1, 2))
    speckle = rng.random(regions.shape, dtype=np.float32) < 0.002
    predicted[speckle] = rng.integers(0, classes, speckle.sum(), dtype=np.uint8)
    regions[:, -90:] = 255
    return regions.astype(dtype), predicted.astype(dtype)


def labels(
    count: int, classes: int = 19, dtype: DTypeLike = np.int64, seed: int = 0
) -> tuple[Array, Array]:
    """Shuffled labels with no runs, about 80% of them predicted correctly."""
    rng = np.random.default_rng(seed)
    true = rng.integers(0, classes, count)
    predicted = np.where(rng.random(count) < 0.8, true, rng.integers(0, classes, count))
    return true.astype(dtype), predicted.astype(dtype)

"""A binary tree as plain data, on its way from another library into a Model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hornbeam._core import native
from hornbeam._model import Model
from hornbeam._types import Array, Level


class PlainSchema(NamedTuple):
    names: Sequence[str]
    named: bool
    levels: Mapping[int, Sequence[Level]]
    """Of each categorical feature, by its position."""
    classes: Sequence[Level]
    label_type: str


class PlainSplit(NamedTuple):
    feature: int
    improvement: float
    threshold: float = 0.0
    clearance: float = 0.0
    inversed: bool = False
    branches: bytes | None = None
    """For a split by level, the branch of every level of the feature."""


@dataclass(slots=True)
class PlainNode:
    n_samples: int
    weight: float
    risk: float
    label: int = 0
    value: float = 0.0
    counts: Sequence[float] = ()
    splits: Sequence[PlainSplit] = ()
    children: Sequence[int] = ()
    """Positions in the importer's own list, which starts with the root."""
    fallback: int = 0
    tn: int = -1
    first_child: int = 0
    share: float = 1.0


class PlainSubtree(NamedTuple):
    number: int
    alpha: float
    cp: float
    n_leaves: int
    train_error: float
    cv_error: float = math.nan
    cv_std: float = math.nan


def build_model(
    learner: str,
    schema: PlainSchema,
    nodes: Sequence[PlainNode],
    pruning_path: Sequence[PlainSubtree] = (),
    pruned_tree_index: int = -1,
) -> Model:
    """Numbers the nodes breadth first, and fills in their `first_child` and `share`."""
    ordered = [nodes[0]]
    for node in ordered:
        if not node.children:
            continue
        children = [nodes[position] for position in node.children]
        total = sum(child.weight for child in children)
        for child in children:
            child.share = child.weight / total if total > 0 else 0.5
        node.first_child = len(ordered)
        ordered += children
        if len(ordered) > len(nodes):
            raise ValueError("the nodes do not form a tree")
    return Model(native.assemble(learner, schema, ordered, pruning_path, pruned_tree_index))


def made_up_names(count: int) -> list[str]:
    return [f"x{j}" for j in range(count)]


def cuts_after_rounding(thresholds: ArrayLike) -> tuple[Array, Array]:
    """For libraries that round rows to float32: cuts, and clearances, for rows left as they are.

    `x <= cut` exactly when `float32(x) <= threshold`. The cut is thus the last double that rounds
    to `low`, the last float32 to go left.
    """
    wanted = np.asarray(thresholds, np.float64)
    with np.errstate(all="ignore"):
        low = wanted.astype(np.float32)
        low = np.where(low > wanted, np.nextafter(low, np.float32(-np.inf)), low)
        middle = (low.astype(np.float64) + np.nextafter(low, np.float32(np.inf))) / 2
        cuts = np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))
        cuts = np.where(np.isfinite(middle), cuts, wanted)
        # Printing may move a cut by half its clearance: far enough to show 2.45 for float32(2.45).
        short = np.char.mod("%.6g", low).astype(np.float64)
        clearances = np.where(short.astype(np.float32) == low, 2 * (cuts - short), cuts - low)
    return cuts, np.where(np.isfinite(middle), clearances, 0.0)

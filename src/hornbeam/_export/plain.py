"""A model as plain records, with features, levels and classes by position."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from hornbeam._core.native import SplitFields
    from hornbeam._model import Model
    from hornbeam._nodes import Feature
    from hornbeam._types import Level

UNTIED = 1 - 1e-9
"""A figure is lower than another only if it is below this part of it, as in the core."""


@dataclass(frozen=True)
class PlainNode:
    children: range
    fallback: int
    share: float
    splits: list[SplitFields]
    label: int
    value: float
    confidence: float
    probabilities: list[float]


PlainTree = list[PlainNode]


class PlainModel:
    def __init__(self, model: Model) -> None:
        self.features = list(model.schema.values())
        self.used = model._native.used_features()
        self.labels = [_plain_label(label) for label in model._labels]
        self.costs: list[list[float]] = [] if model.costs is None else model.costs.tolist()
        self.fractional = model.missing_rule == "fractional"
        self.depth = model.depth
        self.trees = [
            [_read_node(model, position, id) for id in range(tree.n_nodes)]
            for position, tree in enumerate(model.trees)
        ]

    def costs_of_missing(self) -> list[float]:
        return [add_up(row) for row in self.costs]

    def is_ranked(self, split: SplitFields) -> bool:
        """Whether the split is a cut on the position of an ordered level."""
        return split["kind"] == "threshold" and self.features[split["feature"]].kind == "ordered"


def _read_node(model: Model, tree: int, id: int) -> PlainNode:
    fields = model._native.node_fields(tree, id)
    return PlainNode(
        children=range(fields["first_child"], fields["first_child"] + fields["n_children"]),
        fallback=fields["fallback"],
        share=fields["share"],
        splits=model._native.splits(tree, id),
        label=fields["label"],
        value=fields["value"],
        confidence=model._scorer.confidence(tree, id) if model._labels else 0.0,
        probabilities=model._scorer.probabilities(tree, id) if model._labels else [],
    )


def _plain_label(label: Any) -> Any:
    """A boolean, a number, text or a NumPy time."""
    if isinstance(label, dt.date):
        return np.datetime64(label)
    if isinstance(label, dt.timedelta):
        return np.timedelta64(label)
    if isinstance(label, np.floating):
        return float(label)
    return label.decode() if isinstance(label, bytes) else label


def add_up(numbers: Iterable[float]) -> float:
    """From the left, as the core adds. The built-in sum makes up for rounding."""
    return reduce(add, numbers, 0.0)


def is_double(level: Level) -> bool:
    """Whether this is a number that no other whole number rounds to."""
    return isinstance(level, float) or (isinstance(level, int) and abs(level) < 2**53)


def has_levels(feature: Feature) -> bool:
    return feature.kind in ("categorical", "ordered")

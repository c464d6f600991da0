"""Read-only views of a model's features, trees, nodes and splits."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hornbeam._types import Array, FeatureKind, Level, SplitKind, public

if TYPE_CHECKING:
    from hornbeam._core import native
    from hornbeam._model import Model


@public
@dataclass(frozen=True)
class Feature:
    """A column as the model knows it. Times count microseconds, from 1970 unless a duration."""

    name: str
    kind: FeatureKind
    levels: tuple[Level, ...] = ()


@public
@dataclass(frozen=True)
class Split:
    """A test that sends a row to a child, or cannot because the value is missing."""

    kind: SplitKind
    feature: str
    """The column tested; for a linear split, the first of its terms."""
    threshold: float | None
    """Up to and including this, rows go to the first child, or to the second if `inversed`."""
    levels: tuple[tuple[Level, ...], ...] | None
    """The levels that go to each child. Any other counts as missing."""
    terms: tuple[tuple[str, float], ...]
    """A linear split's (column, coefficient) pairs, added up in this order."""
    inversed: bool
    clearance: float
    """No training value at the node was nearer to the threshold than this."""
    improvement: float
    """The drop in weight times impurity; for a surrogate, the part it is credited with."""
    gain: float
    """The improvement per unit of the node's weight; in bits under entropy."""
    gain_ratio: float | None
    agreement: float | None
    """For a surrogate, the share of weight that it sends the way the primary does."""


def levels_by_branch(
    fields: native.SplitFields, feature: Feature, n_children: int
) -> tuple[tuple[Level, ...], ...] | None:
    if fields["kind"] == "levels":
        levels: list[list[Level]] = [[] for _ in range(n_children)]
        for code, branch in fields["levels"]:
            levels[branch].append(feature.levels[code])
        return tuple(map(tuple, levels))
    if fields["kind"] == "threshold" and feature.kind == "ordered":
        lower = bisect_right(range(len(feature.levels)), fields["threshold"])
        sides = feature.levels[:lower], feature.levels[lower:]
        return sides[::-1] if fields["inversed"] else sides
    return None


def _make_split(fields: native.SplitFields, node: Node, features: tuple[Feature, ...]) -> Split:
    feature = features[fields["feature"]]
    levels = levels_by_branch(fields, feature, node._fields["n_children"])
    return Split(
        kind=fields["kind"] if levels is None else "levels",
        feature=feature.name,
        threshold=fields["threshold"] if levels is None else None,
        levels=levels,
        terms=tuple((features[j].name, coefficient) for j, coefficient in fields["terms"]),
        inversed=fields["inversed"] and levels is None,
        clearance=fields["clearance"],
        improvement=fields["improvement"],
        gain=fields["improvement"] / node.weight if node.weight else 0.0,
        gain_ratio=fields["gain_ratio"] or None,
        agreement=fields["agreement"] or None,
    )


@public
class Node:
    """One node of one tree of a model."""

    def __init__(self, model: Model, tree: int, id: int) -> None:
        self._model = model
        self._tree = tree
        self._id = id
        self._fields = model._native.node_fields(tree, id)

    @property
    def id(self) -> int:
        """What `apply` returns. Nodes are numbered breadth first, from 0."""
        return self._id

    @property
    def is_leaf(self) -> bool:
        return self._fields["n_children"] == 0

    @property
    def children(self) -> tuple[Node, ...]:
        first = self._fields["first_child"]
        return tuple(
            Node(self._model, self._tree, first + b) for b in range(self._fields["n_children"])
        )

    @cached_property
    def _split_fields(self) -> list[native.SplitFields]:
        return self._model._native.splits(self._tree, self._id)

    @property
    def _has_surrogates(self) -> bool:
        return len(self._split_fields) > 1

    @cached_property
    def _primary(self) -> Split:
        return _make_split(self._split_fields[0], self, self._model._features)

    @property
    def split(self) -> Split | None:
        return None if self.is_leaf else self._primary

    @property
    def surrogates(self) -> tuple[Split, ...]:
        """Tried in order when the split cannot tell."""
        features = self._model._features
        return tuple(_make_split(fields, self, features) for fields in self._split_fields[1:])

    @property
    def fallback(self) -> int | None:
        """The position among `children` of the one that takes the rows no split can place."""
        return None if self.is_leaf else self._fields["fallback"]

    @property
    def n_samples(self) -> int:
        """The training rows that reached the node, whole or in part."""
        return self._fields["n_samples"]

    @property
    def weight(self) -> float:
        return self._fields["weight"]

    @property
    def share(self) -> float:
        """The part of the parent's weight that came here."""
        return self._fields["share"]

    @property
    def counts(self) -> Array | None:
        """Weight per class, untouched by priors. None in regression, or if an import lacks it."""
        return np.array(self._fields["counts"]) if self._fields["counts"] else None

    @property
    def value(self) -> Any:
        """The node's answer: a label, or a number in regression."""
        labels = self._model._labels
        return labels[self._fields["label"]] if labels else self._fields["value"]

    @property
    def probabilities(self) -> Array | None:
        """The class shares that the node answers with, priors included."""
        return (
            np.array(self._model._scorer.probabilities(self._tree, self._id))
            if self._model._labels
            else None
        )

    @property
    def confidence(self) -> float | None:
        """The weight of the node's vote, if the model's trees vote."""
        return self._model._scorer.confidence(self._tree, self._id) if self._model._labels else None

    @property
    def risk(self) -> float:
        """The training loss if the node were a leaf."""
        return self._fields["risk"]

    @property
    def tn(self) -> int:
        """Subtree T treats the node as a leaf if tn <= T. Leaves of the grown tree have -1."""
        return self._fields["tn"]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Node)
            and self._model is other._model
            and (self._tree, self._id) == (other._tree, other._id)
        )

    def __hash__(self) -> int:
        return hash((self._tree, self._id))

    def __repr__(self) -> str:
        return f"<Node {self.id}: {self.n_samples} rows, value {self.value!r}>"


@public
class Tree:
    """One tree of a model, with its `n_nodes`, `n_leaves` and `depth`."""

    def __init__(self, model: Model, position: int) -> None:
        self._model = model
        self._position = position
        self.n_nodes, self.n_leaves, self.depth = model._native.tree_size(position)

    @property
    def root(self) -> Node:
        return self.node(0)

    def node(self, id: int) -> Node:
        if not 0 <= id < self.n_nodes:
            raise IndexError(f"the tree has nodes 0 to {self.n_nodes - 1}, not {id}")
        return Node(self._model, self._position, int(id))

    @property
    def nodes(self) -> list[Node]:
        """In order of id, so a parent comes before its children."""
        return [Node(self._model, self._position, id) for id in range(self.n_nodes)]

    def walk(self) -> Iterator[tuple[Node, int]]:
        """Every node with its depth, depth first, children in order."""
        stack = [(self.root, 0)]
        while stack:
            node, depth = stack.pop()
            yield node, depth
            stack.extend((child, depth + 1) for child in reversed(node.children))

    def __repr__(self) -> str:
        return f"<Tree: {self.n_leaves} leaves, depth {self.depth}>"

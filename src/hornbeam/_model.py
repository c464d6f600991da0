"""A trained model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from hornbeam import _settings
from hornbeam._core import native
from hornbeam._input import labels, tables
from hornbeam._nodes import Feature, Node, Tree
from hornbeam._types import Array, public

if TYPE_CHECKING:
    from hornbeam._render.rules import Rules

_PATH_COLUMNS = [
    ("index", np.int64),
    ("alpha", np.float64),
    ("cp", np.float64),
    ("n_leaves", np.int64),
    ("train_error", np.float64),
    ("cv_error", np.float64),
    ("cv_std", np.float64),
]


@public
class Gaps(NamedTuple):
    """How many values of a column were missing, and how many were levels never seen."""

    missing: int
    unseen: int


@public
class Model:
    """One or more trees and their schema. Immutable, so threads may share it.

    A model comes from an estimator's `model_`, from `hornbeam.load` or from an importer. It finds
    columns by name, and needs only its `used_features`; arrays are read by position.
    """

    def __init__(self, core: native.Model) -> None:
        if not isinstance(core, native.Model):
            raise TypeError(
                "a Model comes from an estimator's model_, hornbeam.load or an importer"
            )
        self._native = core
        self._header = core.header()

    # What it holds

    @property
    def learner(self) -> str:
        """One of cart, id3, c45 and c50, or the library the model was imported from."""
        return self._header["learner"]

    @property
    def target(self) -> str | None:
        """The name of the training target, if it had one."""
        return self._header["target"] or None

    @cached_property
    def _features(self) -> tuple[Feature, ...]:
        return tuple(
            Feature(name, kind, tuple(levels)) for name, kind, levels in self._native.features()
        )

    @cached_property
    def _expected(self) -> tables.Expected:
        names = [name for name, _, _ in self._native.features()]
        return tables.Expected(names, self._header["named"], self._native.used_features())

    @property
    def features(self) -> list[str]:
        """The training columns' names; x0, x1, ... if they had none."""
        return list(self._expected.names)

    @property
    def used_features(self) -> list[str]:
        """Those that scoring may read, surrogates included."""
        return [self._expected.names[j] for j in self._expected.used]

    @cached_property
    def schema(self) -> Mapping[str, Feature]:
        """Each feature's kind and levels, by name."""
        return MappingProxyType({feature.name: feature for feature in self._features})

    @cached_property
    def _classes(self) -> Array:
        return labels.restore_labels(self._header["classes"], self._header["label_type"])

    @cached_property
    def _labels(self) -> list[Any]:
        return labels.as_scalars(self._classes)

    @property
    def classes(self) -> Array | None:
        """The labels, in the order of `predict_proba`'s columns. None in regression."""
        return self._classes.copy() if self._labels else None

    @property
    def class_factors(self) -> Array | None:
        """What priors and class weights multiply each class's count by, if there were any."""
        factors = self._native.class_factors()
        return np.array(factors) if factors else None

    @property
    def costs(self) -> Array | None:
        """`costs[true, predicted]`, if there were any."""
        costs = self._native.costs()
        return np.reshape(costs, (len(self._labels), -1)) if costs else None

    @property
    def missing_rule(self) -> Literal["fallback", "fractional"]:
        """Whether a row that no split can place takes one branch, or all of them by share."""
        return "fractional" if self._header["fractional"] else "fallback"

    @property
    def trees(self) -> list[Tree]:
        """Several if they vote."""
        return [Tree(self, position) for position in range(self._header["n_trees"])]

    @property
    def root(self) -> Node:
        """The first tree's."""
        return Node(self, 0, 0)

    @property
    def n_leaves(self) -> int:
        """Over all trees."""
        return sum(tree.n_leaves for tree in self.trees)

    @property
    def depth(self) -> int:
        """The deepest tree's. A lone root has 0."""
        return max(tree.depth for tree in self.trees)

    @property
    def feature_importances(self) -> Array:
        """Each feature's share of the improvement, surrogate credit included."""
        return np.array(self._native.feature_importances())

    # Scoring

    @cached_property
    def _scorer(self) -> native.Scorer:
        return native.Scorer(self._native)

    @cached_property
    def _row_scorer(self) -> native.RowScorer:
        as_table = partial(tables.row_table, expected=self._expected)
        return native.RowScorer(self._native, self._scorer, self._labels, as_table)

    def _table(self, X: Any) -> native.Table:
        return tables.scoring_table(tables.open_table(X), self._expected)

    def _class_positions(self, X: Any, n_jobs: int | None) -> Array:
        """Each row's class by position, so that labels are converted once and not for every row."""
        return self._scorer.predict_labels(self._table(X), np.arange(len(self._labels)), n_jobs)

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """A label, or a regression value, for each row."""
        if not self._labels:
            return self._scorer.predict_values(self._table(X), n_jobs)
        if self._classes.dtype.hasobject or self._classes.itemsize == 0:
            return self._classes.take(self._class_positions(X, n_jobs))
        return self._scorer.predict_labels(self._table(X), self._classes, n_jobs)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """Class shares for each row; if trees vote, the shares of the vote."""
        return self._scorer.predict_proba(self._table(X), n_jobs)

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The id of each row's leaf, with a column for each tree if there are several."""
        leaves = self._scorer.apply(self._table(X), n_jobs)
        return leaves[:, 0] if leaves.shape[1] == 1 else leaves

    def predict_one(self, row: Any) -> Any:
        """The answer for one row: a mapping by name, or a sequence of every feature's value."""
        return self._row_scorer.predict(row)

    def count_gaps(self, X: Any, *, n_jobs: int | None = None) -> dict[str, Gaps]:
        """For each used feature, the values of X that the model has to do without."""
        found = self._scorer.count_gaps(self._table(X), n_jobs)
        return {self._expected.names[j]: Gaps(missing, unseen) for j, missing, unseen in found}

    # Pruning

    @property
    def pruning_path(self) -> np.recarray[Any, Any]:
        """A row for each subtree, from the largest to the root. Errors are per unit of weight."""
        return np.array(self._native.pruning_path(), _PATH_COLUMNS).view(np.recarray)

    @property
    def pruned_tree_index(self) -> int:
        """The subtree in use; -1 is the grown tree."""
        return self._header["pruned_tree_index"]

    def pruned(
        self, *, index: int | None = None, leaves: int | None = None, cp: float | None = None
    ) -> Model:
        """Another subtree: by its index, the largest with at most `leaves`, or the best at `cp`."""
        if sum(choice is not None for choice in (index, leaves, cp)) != 1:
            raise TypeError("pruned() takes exactly one of index, leaves and cp")
        if index is not None:
            return Model(self._native.pruned(_settings.whole("index", index, bits=31)))
        if leaves is None:
            return Model(self._native.pruned_to_cp(_settings.real("cp", cp)))
        if _settings.whole("leaves", leaves) < 1:
            raise ValueError(f"leaves must be at least 1, got {leaves}")
        return Model(self._native.pruned_to_leaves(leaves))

    # Storing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. If that fails, a file already there stays whole."""
        self._native.save(_file_name(path))

    def to_bytes(self) -> bytes:
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Model:
        return cls(native.Model.from_bytes(memoryview(data).tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    # Exporting

    def to_c(self, *, prefix: str = "model") -> str:
        """One C99 file that scores as this model does. Its identifiers start with `prefix`."""
        from hornbeam._export.c import as_c

        return as_c(self, prefix)

    def to_sql(
        self,
        dialect: Literal["sqlite", "duckdb", "postgresql"],
        output: Literal["label", "proba", "leaf"] = "label",
    ) -> str:
        """What to SELECT for the answer of `predict`, `predict_proba` or `apply`.

        It is one expression, or a list of them where the method gives several columns. A model
        that the engine cannot score exactly raises ValueError.
        """
        from hornbeam._export.sql import as_sql

        return as_sql(self, dialect, output)

    # Reading

    def explain(self, row: Any) -> str:
        """One row's path in words, with each surrogate or fallback used. See `predict_one`."""
        from hornbeam._render.explain import explain

        return explain(self, row)

    def rules(self) -> Rules:
        """One rule a leaf, as a sequence; its `str` is the rules as text."""
        from hornbeam._render.rules import Rules

        return Rules(self)

    def to_json(self) -> str:
        """The trees in use, the schema and the pruning path, as strict JSON."""
        from hornbeam._render.data import as_json

        return as_json(self)

    def to_dot(self) -> str:
        """Every node, as source for Graphviz."""
        from hornbeam._render.dot import as_dot

        return as_dot(self)

    def to_svg(self, *, max_leaves: int = 500) -> str:
        """A picture. Of a model with more than `max_leaves`, it shows the heaviest part."""
        from hornbeam._render.svg import as_svg

        return as_svg(self, max_leaves)

    def to_html(self, *, max_leaves: int = 5000) -> str:
        """One self-contained page: the pruning curve, importance, a picture and a folding tree."""
        from hornbeam._render.page import as_html

        return as_html(self, max_leaves)

    def _repr_html_(self) -> str:
        from hornbeam._render.svg import notebook_view

        return notebook_view(self)

    def __str__(self) -> str:
        from hornbeam._render.text import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<hornbeam.Model: {self.learner}, {self.n_leaves} leaves, depth {self.depth}>"


def _file_name(path: str | os.PathLike[str]) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError(f"a path cannot hold a null character, got {path!r}")
    return name


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    return Model(native.Model.load(_file_name(path)))

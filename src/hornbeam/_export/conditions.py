"""Splits as SQL. A split that cannot tell is NULL, so COALESCE tries the surrogates in order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from hornbeam._export.dialects import Dialect, call
from hornbeam._export.plain import PlainModel, PlainNode

if TYPE_CHECKING:
    from hornbeam._core.native import SplitFields

LONGEST_SUM = 400
"""A sum from the left nests as deep as it is long, and the engines stop at 1,000 in all."""


class Conditions:
    def __init__(
        self,
        model: PlainModel,
        dialect: Dialect,
        values: Mapping[int, str],
        ranks: Mapping[int, str],
    ) -> None:
        """`values` reads each feature. `ranks` reads positions, for the ordered ones it has."""
        self._model = model
        self._dialect = dialect
        self._values = values
        self._ranks = ranks

    def branch(self, node: PlainNode) -> str:
        """The number of the branch that the node's splits choose, or NULL."""
        if len(node.children) == 2:
            return f"CAST({self._first_answer(node, 1)} AS INTEGER)"
        return self._by_level(node.splits[0], str)  # only a node of two children has surrogates

    def tests(self, node: PlainNode, branches: list[int]) -> list[str]:
        """For each of these branches, what holds when the row takes it, fallback included."""
        split = node.splits[0]
        if len(node.splits) > 1 or self._is_cut(split):
            return [self._first_answer(node, b, b == node.fallback) for b in branches]
        groups = self._groups(split)

        def test(branch: int) -> str:
            if branch != node.fallback:
                return self._among(split, groups.get(branch, []))
            others = [code for b, codes in groups.items() if b != branch for code in codes]
            return f"NOT COALESCE({self._among(split, others)}, {self._dialect.false})"

        return [test(branch) for branch in branches]

    def _first_answer(self, node: PlainNode, branch: int, by_default: bool = False) -> str:
        answers = [self._takes(split, branch) for split in node.splits]
        return call("COALESCE", [*answers, self._dialect.true] if by_default else answers)

    def _is_cut(self, split: SplitFields) -> bool:
        if self._model.is_ranked(split):
            return split["feature"] in self._ranks
        return split["kind"] != "levels"

    def _takes(self, split: SplitFields, branch: int) -> str:
        dialect = self._dialect
        if not self._is_cut(split):
            return self._by_level(split, lambda b: dialect.true if b == branch else dialect.false)
        if split["kind"] == "linear":
            value = self._sum(split["terms"])
        else:
            value = self._ranks.get(split["feature"]) or self._values[split["feature"]]
        operator = ">" if branch != split["inversed"] else "<="
        return f"{value} {operator} {dialect.number(split['threshold'])}"

    def _sum(self, terms: list[tuple[int, float]]) -> str:
        dialect = self._dialect
        if len(terms) > LONGEST_SUM:
            dialect.refuse(f"a linear split has {len(terms)} terms; the most is {LONGEST_SUM}")
        products = (f"{dialect.number(factor)} * {self._values[j]}" for j, factor in terms)
        return dialect.without_nan(" + ".join(products))

    def _groups(self, split: SplitFields) -> dict[int, list[int]]:
        """The codes of the levels that take each branch."""
        groups = defaultdict(list)
        for code, branch in split["levels"]:
            groups[branch].append(code)
        if split["kind"] == "threshold":
            for code in range(len(self._model.features[split["feature"]].levels)):
                groups[int((code > split["threshold"]) != split["inversed"])].append(code)
        return dict(sorted(groups.items()))

    def _by_level(self, split: SplitFields, answer: Callable[[int], str]) -> str:
        groups = self._groups(split) or {0: []}
        whens = (
            f"WHEN {self._among(split, codes)} THEN {answer(b)}" for b, codes in groups.items()
        )
        return f"CASE {' '.join(whens)} END"

    def _among(self, split: SplitFields, codes: list[int]) -> str:
        j = split["feature"]
        levels = [self._dialect.level(self._model.features[j].levels[code]) for code in codes]
        return f"{self._values[j]} IN ({', '.join(levels)})" if codes else self._dialect.false

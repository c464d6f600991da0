"""Splits as SQL. A split that cannot tell is NULL, so COALESCE tries the surrogates in order."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from hornbeam._core.native import Node, Split
from hornbeam._export.common import ExportedModel, is_ranked
from hornbeam._export.dialects import Dialect, call

LONGEST_SUM = 400
"""A sum from the left nests as deep as it is long, and the engines stop at 1,000 in all."""


class Conditions:
    def __init__(
        self,
        model: ExportedModel,
        dialect: Dialect,
        values: Mapping[int, str],
        ranks: Mapping[int, str],
    ) -> None:
        """`values` reads each feature. `ranks` reads positions, for the ordered ones it has."""
        self._model = model
        self._dialect = dialect
        self._values = values
        self._ranks = ranks

    def branch(self, node: Node) -> str:
        """The number of the branch that the node's splits choose, or NULL."""
        if len(node.child_ids) == 2:
            return f"CAST({self._first_answer(node, 1)} AS INTEGER)"
        return self._by_level(node.splits[0], str)  # only a node of two children has surrogates

    def tests(self, node: Node, branches: list[int]) -> list[str]:
        """For each of these branches, what holds when the row takes it, fallback included."""
        split = node.splits[0]
        if node.has_surrogates or self._is_cut(split):
            return [self._first_answer(node, b, b == node.fallback) for b in branches]
        groups = self._groups(split)

        def test(branch: int) -> str:
            if branch != node.fallback:
                return self._among(split, groups.get(branch, []))
            others = [code for b, codes in groups.items() if b != branch for code in codes]
            return f"NOT COALESCE({self._among(split, others)}, {self._dialect.false})"

        return [test(branch) for branch in branches]

    def _first_answer(self, node: Node, branch: int, by_default: bool = False) -> str:
        answers = [self._takes(split, branch) for split in node.splits]
        return call("COALESCE", [*answers, self._dialect.true] if by_default else answers)

    def _is_cut(self, split: Split) -> bool:
        if is_ranked(split):
            return split.columns[0] in self._ranks
        return split.cut is not None

    def _takes(self, split: Split, branch: int) -> str:
        dialect = self._dialect
        if not self._is_cut(split):
            return self._by_level(split, lambda b: dialect.true if b == branch else dialect.false)
        if split.kind == "linear":
            value = self._sum(split)
        else:
            value = self._ranks.get(split.columns[0]) or self._values[split.columns[0]]
        operator = ">" if branch != split.low_branch else "<="
        return f"{value} {operator} {dialect.number(split.cut or 0.0)}"

    def _sum(self, split: Split) -> str:
        dialect, terms = self._dialect, list(zip(split.columns, split.terms, strict=True))
        if len(terms) > LONGEST_SUM:
            dialect.refuse(f"a linear split has {len(terms)} terms; the most is {LONGEST_SUM}")
        products = (f"{dialect.number(factor)} * {self._values[j]}" for j, (_, factor) in terms)
        return dialect.without_nan(" + ".join(products))

    def _groups(self, split: Split) -> dict[int, list[int]]:
        """The codes of the levels that take each branch."""
        groups = defaultdict(list)
        for code, branch in split.level_branches:
            groups[branch].append(code)
        if split.cut is not None:
            for code in range(len(self._model.features[split.columns[0]].levels)):
                groups[int((code > split.cut) != split.low_branch)].append(code)
        return dict(sorted(groups.items()))

    def _by_level(self, split: Split, answer: Callable[[int], str]) -> str:
        groups = self._groups(split) or {0: []}
        whens = (
            f"WHEN {self._among(split, codes)} THEN {answer(b)}" for b, codes in groups.items()
        )
        return f"CASE {' '.join(whens)} END"

    def _among(self, split: Split, codes: list[int]) -> str:
        j = split.columns[0]
        levels = [self._dialect.level(self._model.features[j].levels[code]) for code in codes]
        return f"{self._values[j]} IN ({', '.join(levels)})" if codes else self._dialect.false

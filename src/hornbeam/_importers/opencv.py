"""Decision trees saved by OpenCV: CvDTree in 2.x, and cv::ml::DTrees in 3 and 4."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from hornbeam._core import native
from hornbeam._importers import plain, storage
from hornbeam._importers.plain import PlainNode, PlainSplit, PlainSubtree
from hornbeam._importers.storage import Item, Record
from hornbeam._model import Model

_NEVER_CUT = 2**31 - 1
_MISSING_LEVEL = -1  # what OpenCV 3 and 4 turn a missing category into
# A split lists one side's levels and implies the rest, so a small file could ask for much memory.
_MOST_LEVELS_A_BYTE = 100


def from_opencv(
    path: str | os.PathLike[str],
    *,
    feature_names: Iterable[str] | None = None,
    name: str | None = None,
) -> Model:
    """Read a tree that `CvDTree` or `cv2.ml.DTrees` saved. OpenCV is not needed.

    Levels and labels are the integers that OpenCV was given, and NaN is missing.

    Parameters
    ----------
    path : str or path
        The XML, YAML or JSON file.
    feature_names : list of str, optional
        The file holds no column names, so they are x0, x1, ... without these.
    name : str, optional
        Picks a tree from a file that has several.
    """
    file = Path(path)
    try:
        text = storage.read_text(file)
        tree = _find_tree(storage.parse(text), name)
        return _Reader(tree, _MOST_LEVELS_A_BYTE * len(text)).model(feature_names)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _find_tree(root: Item, name: str | None) -> Record:
    entries = root if isinstance(root, dict) else {}
    if "is_classifier" in entries:  # written straight into the storage, under no name
        entries = {"": root}
    if name is not None:
        if name not in entries:
            raise ValueError(f"the file has no entry {name!r}; it holds {_listed(entries)}")
        entries = {name: entries[name]}
    records = {key: item for key, item in entries.items() if isinstance(item, dict)}
    ensembles = [key for key, item in records.items() if "trees" in item or "ntrees" in item]
    trees = [key for key, item in records.items() if "is_classifier" in item]
    trees = [key for key in trees if key not in ensembles]
    if len(trees) > 1:
        raise ValueError(f"the file holds several trees; choose with name= among {_listed(trees)}")
    if trees:
        return Record(records[trees[0]], "the tree")
    if ensembles:
        raise ValueError(
            f"the file holds a random forest or boosted trees ({_listed(ensembles)}); "
            "only a single decision tree can be imported"
        )
    raise ValueError(f"the file holds no decision tree; it holds {_listed(entries)}")


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:8] + ["..."] * (len(shown) > 8)) or "nothing"


class _Reader:
    """A *variable* is what a split names: in 2.x a position in `var_idx`, later a column."""

    def __init__(self, tree: Record, level_budget: int) -> None:
        self.tree = tree
        self.level_budget = level_budget
        self.is_classifier = tree.integer("is_classifier") != 0
        self.legacy = not any(key in tree for key in ("format", "cat_ofs", "missing_subst"))
        self.levels: dict[int, list[int]] = {}
        self.columns: Sequence[int]  # by variable
        self.classes: list[int]
        # From 3.0 on the target is counted among the variables.
        self.width = tree.integer("var_all", range(1, native.MAX_FEATURES + 2)) - (not self.legacy)
        if self.legacy:
            self._read_legacy_schema()
        else:
            self._read_schema()
        if self.is_classifier and not self.classes:
            raise ValueError("the tree is a classifier, but lists no classes")

    def model(self, feature_names: Iterable[str] | None) -> Model:
        names = plain.made_up_names(self.width) if feature_names is None else list(feature_names)
        if isinstance(feature_names, str) or not all(isinstance(name, str) for name in names):
            raise TypeError("feature_names must be a list of strings")
        if len(names) != self.width:
            raise ValueError(f"the tree has {self.width} columns, got {len(names)} feature_names")
        label_type = "int64" if self.is_classifier else ""
        named = feature_names is not None
        schema = plain.PlainSchema(names, named, self.levels, self.classes, label_type)

        records = self.tree.records("nodes", "node")
        nodes = [self._node(record) for record in records]
        _link(nodes, [record.integer("depth") for record in records])
        for node in nodes:
            if node.children:
                node.fallback = self._fallback(node, nodes)
        if not self._was_pruned():
            return plain.build_model("opencv", schema, nodes)
        chosen = self._chosen_subtree()
        _set_steps(nodes, [record.integer("Tn") for record in records], chosen)
        return plain.build_model("opencv", schema, nodes, _pruning_path(nodes, chosen), chosen)

    def _read_legacy_schema(self) -> None:
        tree = self.tree
        self.columns = range(self.width)
        if "var_idx" in tree:
            self.columns = tree.integers("var_idx", range(self.width))
        kinds = tree.integers("var_type", range(2))
        if len(kinds) != len(self.columns) or len(set(self.columns)) != len(kinds):
            raise ValueError(f"'var_type' has {len(kinds)} items, not one for each variable")
        categorical = [column for column, kind in zip(self.columns, kinds, strict=True) if kind]
        lists = len(categorical) + self.is_classifier
        sizes = tree.integers("cat_count", range(2**31)) if lists else []
        values = tree.integers("cat_map") if lists else []
        if len(sizes) < lists or sum(sizes[:lists]) > len(values):
            raise ValueError("'cat_count' and 'cat_map' lack some of the categories")
        ends = list(accumulate(sizes[:lists], initial=0))
        for position, column in enumerate(categorical):
            self.levels[column] = values[ends[position] : ends[position + 1]]
        self.classes = values[ends[-2] : ends[-1]] if self.is_classifier else []

    def _read_schema(self) -> None:
        tree = self.tree
        self.columns = range(self.width)
        kinds = tree.integers("var_type", range(2))
        if len(kinds) != self.width + 1:
            raise ValueError(f"'var_type' has {len(kinds)} items, not {self.width + 1}")
        self.classes = tree.integers("class_labels") if self.is_classifier else []
        categorical = [column for column in self.columns if kinds[column]]
        if not categorical:
            return
        values = tree.integers("cat_map")
        bounds = tree.integers("cat_ofs", range(len(values) + 1))
        if len(bounds) < 2 * self.width:
            raise ValueError(f"'cat_ofs' has {len(bounds)} items, not two for each column")
        for column in categorical:
            self.levels[column] = values[bounds[2 * column] : bounds[2 * column + 1]]
            self._spend(len(self.levels[column]))

    def _spend(self, levels: int) -> None:
        self.level_budget -= levels
        if self.level_budget < 0:
            raise ValueError(
                f"the tree implies more than {_MOST_LEVELS_A_BYTE} categories "
                "for each byte of the file, which is the limit"
            )

    def _node(self, record: Record) -> PlainNode:
        rows = record.integer("sample_count") if self.legacy else 0
        node = PlainNode(rows, rows, _amount(record.number("node_risk")) if self.legacy else 0)
        if self.is_classifier:
            node.label = record.integer("norm_class_idx", range(len(self.classes)))
            if record.number("value") != self.classes[node.label]:
                raise ValueError(f"'value' and 'norm_class_idx' of {record.place} disagree")
        else:
            node.value = record.number("value")
        if "splits" in record:
            node.splits = [self._split(split) for split in record.records("splits", "split")]
            node.tn = 0
        return node

    def _split(self, record: Record) -> PlainSplit:
        column = self.columns[record.integer("var", range(len(self.columns)))]
        quality = _amount(record.number("quality"))
        if column not in self.levels:
            inversed = "gt" in record
            # The threshold is a float32, which some versions print with only nine digits.
            with np.errstate(over="ignore"):
                threshold = np.float32(record.number("gt" if inversed else "le"))
            cuts, clearances = plain.cuts_after_rounding([threshold])
            return PlainSplit(column, quality, cuts[0], clearances[0], inversed)
        count = len(self.levels[column])
        self._spend(count)
        listed_go_right = "not_in" in record
        branches = bytearray([not listed_go_right]) * count
        for code in record.integers("not_in" if listed_go_right else "in", range(count)):
            branches[code] = listed_go_right
        return PlainSplit(column, quality, branches=bytes(branches))

    def _fallback(self, node: PlainNode, nodes: list[PlainNode]) -> int:
        """The child with more rows, or the right one; unless the tree learned a side."""
        split = node.splits[0]
        if not self.legacy and split.branches and _MISSING_LEVEL in self.levels[split.feature]:
            return split.branches[self.levels[split.feature].index(_MISSING_LEVEL)]
        left, right = node.children
        return 0 if nodes[left].n_samples > nodes[right].n_samples else 1

    def _chosen_subtree(self) -> int:
        return self.tree.integer("best_tree_idx", range(-1, _NEVER_CUT))

    def _was_pruned(self) -> bool:
        """Without cross-validation every Tn is 0, and means nothing."""
        if not self.legacy:
            return False
        settings = Record(self.tree.fields.get("training_params", {}), "'training_params'")
        folds = "cross_validation_folds"
        return self._chosen_subtree() >= 0 or (folds in settings and settings.integer(folds) > 1)


def _amount(figure: float) -> float:
    """CvDTree leaves some qualities unset. They play no part in an answer."""
    return figure if 0 < figure < math.inf else 0.0


def _link(nodes: list[PlainNode], depths: list[int]) -> None:
    """Find the children of nodes that come depth first."""
    vacancies: list[tuple[PlainNode | None, int]] = [(None, 0)]
    for position, (node, depth) in enumerate(zip(nodes, depths, strict=True)):
        if not vacancies or vacancies[-1][1] != depth:
            raise ValueError(f"node {position} has depth {depth}, which does not fit the tree")
        parent, _ = vacancies.pop()
        if parent is not None:
            parent.children = (*parent.children, position)
        if node.splits:
            vacancies += [(node, depth + 1)] * 2
    if vacancies:
        raise ValueError(f"the tree is cut short: it ends after {len(nodes)} nodes")


def _set_steps(nodes: list[PlainNode], steps: list[int], chosen: int) -> None:
    """CvDTree marks only the top of each branch that it cuts. The nodes below fall with it."""
    for position, node in enumerate(nodes):
        if node.children:
            node.tn = steps[position]
            for child in node.children:
                if nodes[child].children:
                    steps[child] = min(steps[child], node.tn)
        elif steps[position] <= chosen:
            node.tn = steps[position]


def _pruning_path(nodes: list[PlainNode], chosen: int) -> list[PlainSubtree]:
    """From the nodes' risks, for the subtrees that the file still has the branches of."""
    cuts: Counter[int] = Counter()
    losses: dict[int, float] = {}
    for node in nodes:
        if node.children:
            cuts[node.tn] += 1
            saved = node.risk - sum(nodes[child].risk for child in node.children)
            losses[node.tn] = losses.get(node.tn, 0) + saved
    leaves = [node for node in nodes if not node.children]
    first = max(leaf.tn for leaf in leaves)
    n_leaves, risk = len(leaves), sum(leaf.risk for leaf in leaves)
    rows, root_risk = max(nodes[0].n_samples, 1), nodes[0].risk or 1
    path = []
    for index in sorted({first, chosen, *cuts} - {_NEVER_CUT}):
        n_leaves -= cuts[index]
        risk += losses.get(index, 0)
        alpha = _amount(losses[index] / cuts[index]) if cuts[index] else 0
        if index >= first:
            error = _amount(risk) / rows
            path.append(PlainSubtree(index, alpha / rows, alpha / root_risk, n_leaves, error))
    return path

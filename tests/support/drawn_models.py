"""Models that no learner would give but a file may hold, drawn node by node."""

from dataclasses import dataclass

import hornbeam as hb
from support.model_file import record, write

KINDS = ("numeric", "categorical", "ordered", "date", "datetime", "instant", "duration")


@dataclass
class Node:
    splits: tuple = ()
    children: tuple = ()
    fallback: int = 0
    label: int = 0
    value: float = 0
    share: float = 0.5
    counts: tuple = ()


def split(feature=0, cut=0.0, inversed=False, levels=None, terms=()):
    """By `levels` ({code: branch}), by `terms` ([(feature, coefficient)]) or by `cut` alone."""
    return record(
        "Split",
        kind=2 if terms else int(levels is not None),
        inversed=inversed,
        feature=feature,
        threshold=cut,
        levels=[{"level": code, "branch": to} for code, to in sorted((levels or {}).items())],
        terms=[record("Term", feature=j, coefficient=factor) for j, factor in terms],
    )


def _tree(root, classes):
    nodes, records = [root], []
    for node in nodes:
        first, n = len(nodes), len(node.children)
        family = {"first_child": first, "n_children": n} if n else {"tn": -1}
        counts = node.counts or [k == node.label for k in range(classes)]
        records.append(record("Node", weight=1, **family, **vars(node) | {"counts": counts}))
        nodes += node.children
    return {"nodes": records}


def _feature(name, described):
    kind, levels = (described, ()) if isinstance(described, str) else described
    return {"name": name, "kind": KINDS.index(kind), "levels": levels}


def draw(features, *roots, fractional=False, **fields):
    """`features` gives each name its kind, or its kind and levels."""
    model = record(
        "Model",
        features=[_feature(*item) for item in features.items()],
        named=True,
        trees=[_tree(root, len(fields.get("classes", ()))) for root in roots],
        missing=int(fractional),
        pruned_tree_index=-1,
        **fields,
    )
    return hb.Model.from_bytes(write(model))


def chain(cuts, leaf=lambda position: Node(value=position), splits=lambda cut: [split(cut=cut)]):
    """A level for each of the rising cuts."""
    node = leaf(len(cuts))
    for position in reversed(range(len(cuts))):
        node = Node(splits(cuts[position]), (leaf(position), node), fallback=1)
    return node


def balanced(depth, splits=lambda cut: [split(cut=cut)]):
    """A leaf for each whole number below 2**depth."""
    level = [Node(value=position) for position in range(2**depth)]
    for height in range(depth):
        level = [
            Node(splits((i + 1) * 2**height - 0.5), level[i : i + 2], fallback=i // 2 % 2)
            for i in range(0, len(level), 2)
        ]
    return level[0]

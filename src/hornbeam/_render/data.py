"""A model as strict JSON. The nodes are a flat list, so a tree of any depth parses."""

from __future__ import annotations

import json
import math
from typing import Any

from hornbeam._core import native
from hornbeam._model import Model
from hornbeam._nodes import Node, levels_by_branch

_VERSION = 1


def as_json(model: Model) -> str:
    labels = _labels(model)
    factors, costs, path = model.class_factors, model.costs, model.pruning_path
    importances = model.feature_importances.tolist()
    document = {
        "version": _VERSION,
        "learner": model.learner,
        "task": "classification" if labels else "regression",
        "target": model.target,
        "classes": labels or None,
        "class_factors": None if factors is None else factors.tolist(),
        "costs": None if costs is None else costs.tolist(),
        "missing_rule": model.missing_rule,
        "n_leaves": model.n_leaves,
        "depth": model.depth,
        "features": [
            {
                "name": feature.name,
                "kind": feature.kind,
                "levels": [_plain(level) for level in feature.levels],
                "importance": _plain(importance),
            }
            for feature, importance in zip(model._features, importances, strict=True)
        ],
        "pruned_tree_index": model.pruned_tree_index,
        "pruning_path": [
            dict(zip(path.dtype.names or (), map(_plain, row), strict=True))
            for row in path.tolist()
        ],
        "trees": [
            {"nodes": [_node(model, tree.node(id), labels) for id in range(tree.n_nodes)]}
            for tree in model.trees
        ],
    }
    return json.dumps(document, allow_nan=False)


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity. Python's float and JavaScript's Number read these words back."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _labels(model: Model) -> list[Any]:
    def label(given: Any, stored: Any) -> Any:
        if isinstance(given, bool | int | float | str):
            return _plain(given)
        return _plain(stored) if isinstance(given, bytes) else str(given)

    return list(map(label, model._labels, model._header["classes"]))


def _node(model: Model, node: Node, labels: list[Any]) -> dict[str, Any]:
    fields, probabilities = node._fields, node.probabilities
    splits = [_split(model, split, fields["n_children"]) for split in node._split_fields]
    return {
        "id": node.id,
        "value": labels[fields["label"]] if labels else node.value,
        "n_samples": node.n_samples,
        "weight": node.weight,
        "share": node.share,
        "counts": fields["counts"] or None,
        "probabilities": None if probabilities is None else probabilities.tolist(),
        "confidence": _plain(node.confidence),
        "risk": node.risk,
        "tn": node.tn,
        "children": [fields["first_child"] + branch for branch in range(fields["n_children"])],
        "split": splits[0] if splits else None,
        "surrogates": splits[1:],
        "fallback": node.fallback,
    }


def _split(model: Model, fields: native.SplitFields, n_children: int) -> dict[str, Any]:
    features = model._features
    feature = features[fields["feature"]]
    split: dict[str, Any] = {"kind": fields["kind"]}
    if fields["kind"] == "linear":
        split["terms"] = [[features[j].name, coefficient] for j, coefficient in fields["terms"]]
    else:
        split["feature"] = feature.name
    if fields["kind"] == "levels":
        branches = levels_by_branch(fields, feature, n_children) or ()
        split["levels"] = [list(map(_plain, levels)) for levels in branches]
    else:
        split |= {"threshold": _plain(fields["threshold"]), "inversed": fields["inversed"]}
    return split | {
        "improvement": fields["improvement"],
        "agreement": fields["agreement"] or None,
        "gain_ratio": fields["gain_ratio"] or None,
    }

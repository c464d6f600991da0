"""scikit-learn's decision trees."""

from typing import Any

import numpy as np

from hornbeam._importers import plain
from hornbeam._input.targets import read_target
from hornbeam._model import Model


def from_sklearn(tree: Any) -> Model:
    """The model of a fitted `DecisionTreeClassifier` or `DecisionTreeRegressor`.

    It gives scikit-learn's answer for every row: cuts allow for its rounding to float32, and NaN
    takes the side that it learned. Nodes are numbered afresh, so `apply` returns other ids.

    Parameters
    ----------
    tree : estimator
        It must predict one target.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from sklearn.utils.validation import check_is_fitted

    if not isinstance(tree, DecisionTreeClassifier | DecisionTreeRegressor):
        raise TypeError(
            "from_sklearn takes one DecisionTreeClassifier or DecisionTreeRegressor, "
            f"got {type(tree).__name__}"
        )
    check_is_fitted(tree)
    if tree.n_outputs_ != 1:
        raise ValueError(f"the tree predicts {tree.n_outputs_} targets, and a model has one")
    classifier = isinstance(tree, DecisionTreeClassifier)
    if classifier and (tree.tree_.value < 0).any():
        raise ValueError("the tree has negative class shares, which come from negative weights")
    return plain.build_model("sklearn", _schema(tree, classifier), _nodes(tree.tree_, classifier))


def _schema(tree: Any, classifier: bool) -> plain.PlainSchema:
    named = hasattr(tree, "feature_names_in_")
    names = list(tree.feature_names_in_) if named else plain.made_up_names(tree.n_features_in_)
    if not classifier:
        return plain.PlainSchema(names, named, {}, (), "")
    column, label_type = read_target(tree.classes_)
    classes = column.values.tolist()
    if column.dictionary is not None:
        classes = [column.dictionary[position] for position in classes]
    return plain.PlainSchema(names, named, {}, classes, label_type)


def _nodes(tree: Any, classifier: bool) -> list[plain.PlainNode]:
    weights, values = tree.weighted_n_node_samples, tree.value[:, 0]
    left, right = tree.children_left, tree.children_right
    with np.errstate(all="ignore"):
        losses = weights * tree.impurity
        risks = weights * (1 - values.max(axis=1)) if classifier else losses
        # Rounding leaves some of these just below 0, and a Poisson deviance can be infinite.
        improvements, risks = (
            np.where(np.isfinite(amounts) & (amounts > 0), amounts, 0.0).tolist()
            for amounts in (losses - losses[left] - losses[right], risks)
        )
    nodes = list(map(plain.PlainNode, tree.n_node_samples.tolist(), weights.tolist(), risks))
    if classifier:
        counts = values * weights[:, None]
        # scikit-learn keeps shares, and whole counts must come back whole.
        counts = np.where(np.isclose(counts, counts.round(), 1e-14, 0), counts.round(), counts)
        for node, label, row in zip(nodes, values.argmax(axis=1), counts.tolist(), strict=True):
            node.label, node.counts = label, row
    else:
        for node, value in zip(nodes, values[:, 0].tolist(), strict=True):
            node.value = value

    inner = np.flatnonzero(left >= 0)
    cuts, clearances = plain.cuts_after_rounding(tree.threshold[inner])
    features, missing_go_left = tree.feature, tree.missing_go_to_left
    for position, cut, clearance in zip(inner, cuts, clearances, strict=True):
        node = nodes[position]
        node.splits = [plain.PlainSplit(features[position], improvements[position], cut, clearance)]
        node.children = left[position], right[position]
        node.fallback = 0 if missing_go_left[position] else 1
        node.tn = 0
    return nodes

"""scikit-learn's decision trees."""

from typing import Any

import numpy as np

from hornbeam._core.native import ModelBuilder
from hornbeam._importers.rounding import cuts_after_rounding
from hornbeam._input.targets import read_target
from hornbeam._model import Model
from hornbeam._types import Feature, Level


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
    named = hasattr(tree, "feature_names_in_")
    names = tree.feature_names_in_ if named else [f"x{j}" for j in range(tree.n_features_in_)]
    features = [Feature(name, "numeric") for name in names]
    classes, label_type = _classes(tree.classes_) if classifier else ([], "")
    builder = ModelBuilder("sklearn", features, named, classes, label_type)
    _add_nodes(builder, tree.tree_, classifier)
    return Model(builder.build())


def _classes(labels: Any) -> tuple[list[Level], str]:
    column, label_type = read_target(labels)
    classes = column.values.tolist()
    if column.dictionary is not None:
        classes = [column.dictionary[position] for position in classes]
    return classes, label_type


def _add_nodes(builder: ModelBuilder, tree: Any, classifier: bool) -> None:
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
    answers, counts = values[:, 0], values[:, :0]
    if classifier:
        answers, counts = values.argmax(axis=1), values * weights[:, None]
        # scikit-learn keeps shares, and whole counts must come back whole.
        counts = np.where(np.isclose(counts, counts.round(), 1e-14, 0), counts.round(), counts)
    cuts = np.zeros((len(left), 2))  # with their clearances
    cuts[left >= 0] = np.transpose(cuts_after_rounding(tree.threshold[left >= 0]))
    rows, columns, missing_go_left = tree.n_node_samples, tree.feature, tree.missing_go_to_left
    breadth_first = [0]
    for i in breadth_first:
        figures = (rows[i], weights[i], risks[i], answers[i], counts[i].tolist())
        if left[i] < 0:
            builder.add_node(*figures)
            continue
        builder.add_node(*figures, fallback=0 if missing_go_left[i] else 1, tn=0)
        builder.add_cut(columns[i], improvements[i], *cuts[i].tolist())
        breadth_first += left[i], right[i]
        if len(breadth_first) > len(left):
            raise ValueError("the nodes do not form a tree")

"""from_sklearn, against the tree it was given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import hornbeam as hb
from support import tables

TREES = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(criterion="entropy", class_weight="balanced", max_leaf_nodes=30),
    DecisionTreeClassifier(ccp_alpha=0.004),
    ExtraTreeClassifier(max_depth=9),
    DecisionTreeRegressor(),
    DecisionTreeRegressor(criterion="poisson", min_samples_leaf=3),
    ExtraTreeRegressor(max_depth=9),
]


def rows_at_the_cuts(tree, X):
    """For each split, a row that reaches it, moved to the doubles around each nearby rounding."""
    paths = tree.decision_path(X.astype("f")).tocsc()
    rows = []
    for node in np.flatnonzero(np.isfinite(tree.tree_.threshold) & (tree.tree_.feature >= 0)):
        cut = tree.tree_.threshold[node]
        floats = np.nextafter(np.float32(cut), np.float32([-np.inf, cut, np.inf])).astype(float)
        marks = np.array([cut, *floats, *(floats[1:] + floats[:-1]) / 2])
        near = [*marks, *np.nextafter(marks, np.inf), *np.nextafter(marks, -np.inf), np.nan]
        moved = np.tile(X[paths.indices[paths.indptr[node]]], (len(near), 1))
        moved[:, tree.tree_.feature[node]] = near
        rows.append(moved)
    return np.vstack([X, *rows])


@pytest.mark.parametrize("tree", TREES, ids=repr)
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_agrees_on_every_row(tree, gaps):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 5)) * [1, 1e-4, 1e9, 1, 1] + [0, 0, 0, 3e6, 0]
    X[:, 4] = X[:, 4].round()
    y = np.digitize(X[:, 0] + X[:, 1] * 1e4 + X[:, 4] + random.normal(size=400), [-1, 0, 1])
    X[random.random(X.shape) < gaps] = np.nan
    tree.set_params(random_state=0).fit(X, y, random.integers(1, 4, 400))
    model = hb.Model.from_bytes(hb.from_sklearn(tree).to_bytes())
    assert (model.n_leaves, model.depth) == (tree.get_n_leaves(), tree.get_depth())
    np.testing.assert_allclose(model.feature_importances, tree.feature_importances_, atol=1e-9)
    edges = rows_at_the_cuts(tree, X)
    for rows in (edges, edges.astype("f")):
        np.testing.assert_array_equal(model.predict(rows), tree.predict(rows), strict=True)
        # Leaves pair off one to one. With gaps, scikit-learn 1.6 grows some that no row reaches.
        ours, theirs = model.apply(rows), tree.apply(rows)
        assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
        if model.classes is not None:
            np.testing.assert_allclose(model.predict_proba(rows), tree.predict_proba(rows), 1e-12)


def test_a_split_of_missing_against_present():
    X = [[np.nan], [np.nan], [1], [2]]
    model = hb.from_sklearn(DecisionTreeClassifier().fit(X, [0, 0, 1, 1]))
    assert model.predict([[np.nan], [1], [1e30]]).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "a", "it's"]),
        np.array(["b", "a", "c"], object),
        np.array([True, False, True]),
        np.array([3, -1, 7], np.int8),
        np.array([3, 2**63 + 1, 7], np.uint64),
        np.array([3.0, 1.0, 2.0], np.float32),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type(labels):
    X = [[0], [1], [2]]
    model = hb.from_sklearn(DecisionTreeClassifier().fit(X, labels))
    np.testing.assert_array_equal(model.predict(X), labels, strict=True)


def test_keeps_names_and_whole_counts():
    frame, y = tables.load("iris")
    tree = DecisionTreeClassifier(random_state=0).fit(frame, y)
    model = hb.from_sklearn(tree)
    assert (model.learner, model.features) == ("sklearn", list(frame.columns))
    assert model.predict(frame[frame.columns[::-1]]).tolist() == y.tolist()
    leaves = model.apply(frame)
    for leaf, counts in pd.crosstab(leaves, y).iterrows():
        assert model.trees[0].node(leaf).counts.tolist() == counts.tolist()
    assert model.root.counts.tolist() == [50, 50, 50]


def test_a_lone_root():
    assert hb.from_sklearn(DecisionTreeRegressor().fit([[1], [1]], [2, 4])).predict_one([0]) == 3


def test_what_is_not_one_fitted_tree_is_refused():
    X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]
    forest = RandomForestClassifier(2).fit(X, y)
    with pytest.raises(TypeError, match="got RandomForestClassifier"):
        hb.from_sklearn(forest)
    assert hb.from_sklearn(forest[0]).predict(X).tolist() == forest[0].predict(X).tolist()
    with pytest.raises(NotFittedError):
        hb.from_sklearn(DecisionTreeClassifier())
    with pytest.raises(ValueError, match="predicts 2 targets"):
        hb.from_sklearn(DecisionTreeRegressor().fit(X, np.c_[y, y]))

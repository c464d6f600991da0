"""Targets and folds that are easy to get wrong, or that give a tree an unusual shape."""

import warnings

import numpy as np
import pytest

import hornbeam as hb

LEARNERS = [hb.CARTClassifier, hb.ID3Classifier, hb.C45Classifier, hb.C50Classifier]


def identifier_warnings(estimator, y, sample_weight=None):
    X = np.random.default_rng(0).integers(0, 4, (len(y), 3))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", hb.HornbeamWarning)
        estimator.fit(X, y, sample_weight)
    return [str(found.message) for found in caught if "identifier" in str(found.message)]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("y", [np.arange(60), [f"id{i}" for i in range(60)]])
def test_a_class_for_each_row_is_warned_of_once(learner, y):
    (message,) = identifier_warnings(learner(), y)
    assert "60 classes for 60 rows" in message


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("rows", "classes"), [(200, 2), (200, 40), (60, 30), (5, 5)])
def test_an_ordinary_target_is_not(learner, rows, classes):
    assert identifier_warnings(learner(), np.arange(rows) % classes) == []


def test_nor_are_quantities_or_rows_that_stand_for_many():
    assert identifier_warnings(hb.CARTRegressor(), np.arange(60)) == []
    assert identifier_warnings(hb.CARTClassifier(), np.arange(60), np.full(60, 10)) == []


@pytest.mark.filterwarnings("ignore:pruning left only the root")
def test_a_row_listed_twice_for_training_counts_twice():
    X, y = np.zeros((4, 1)), np.array([0.0, 0.0, 12.0, 1.0])

    def held_out_error(train):
        return hb.CARTRegressor(cv=[(train, [3])]).fit(X, y).model_.pruning_path["cv_error"][-1]

    assert held_out_error([0, 1, 2]) == pytest.approx((4 - 1) ** 2)
    assert held_out_error([2, 0, 1, 2]) == pytest.approx((6 - 1) ** 2)


def test_repeated_rows_shape_a_folds_tree_as_copies_do():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 5, 400), rng.random(400)])
    y = X[:, 0] + 3 * X[:, 1] + rng.standard_normal(400)
    train, test = rng.integers(0, 300, 500), np.arange(300, 400)
    tree = hb.CARTRegressor(max_depth=2, cv=[(train, test)], prune="min").fit(X, y)
    on_copies = hb.CARTRegressor(max_depth=2, prune=None).fit(X[train], y[train])
    error = np.mean((on_copies.predict(X[test]) - y[test]) ** 2)
    assert tree.model_.pruning_path["cv_error"][0] == pytest.approx(error)


@pytest.mark.parametrize("learner", [hb.C45Classifier, hb.C50Classifier])
def test_weekends_are_found_in_a_count_of_hours(learner):
    hours = np.arange(12 * 168)
    weekend = hours % 168 >= 120
    model = learner().fit(hours[:, None], weekend).model_
    cuts = [node.split.threshold for node, _ in model.trees[0].walk() if not node.is_leaf]
    assert sorted(np.floor(cuts)) == np.flatnonzero(np.diff(weekend)).tolist()
    assert np.array_equal(model.predict(hours[:, None]), weekend)

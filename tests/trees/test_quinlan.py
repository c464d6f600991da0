"""The rules and settings of ID3, C4.5 and C5.0."""

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
import workloads
from support import tables, walk
from support.problems import make_problem

NAN = np.nan


def fit(learner, X, y, **settings):
    return learner(**settings).fit(X, y).model_


def test_the_textbook_weather_tree():
    X, y = tables.load("weather.nominal")
    root = fit(hb.ID3Classifier, X, y).root
    below = {
        levels[0]: child for levels, child in zip(root.split.levels, root.children, strict=True)
    }
    assert root.split.feature == "outlook"
    assert below["overcast"].is_leaf
    assert (below["sunny"].split.feature, below["rainy"].split.feature) == ("humidity", "windy")
    assert below["sunny"].split.gain == below["rainy"].split.gain == pytest.approx(0.971, abs=5e-4)
    gains = {name: fit(hb.ID3Classifier, X[[name]], y).root.split.gain for name in X}
    assert gains == pytest.approx(
        {"outlook": 0.247, "temperature": 0.029, "humidity": 0.152, "windy": 0.048}, abs=5e-4
    )
    assert fit(hb.C45Classifier, X, y).root.split.gain_ratio == pytest.approx(0.156, abs=5e-4)


def test_id3_takes_whole_numbers_as_levels_and_each_column_once_on_a_path():
    rng = np.random.default_rng(0)
    model = fit(hb.ID3Classifier, rng.integers(0, 4, (300, 3)) * 10.0, rng.integers(0, 3, 300))
    path = []
    for node, depth in model.trees[0].walk():
        if not node.is_leaf:
            assert node.split.levels == ((0,), (10,), (20,), (30,))
            assert node.split.feature not in path[:depth]
            path[depth:] = [node.split.feature]
    assert model.depth == 3


def test_id3_refuses_a_continuous_column():
    with pytest.raises(ValueError, match=r"'weight' is continuous.*C4\.5"):
        fit(hb.ID3Classifier, {"weight": [1, 2.5]}, [0, 1])


def test_an_empty_id3_branch_answers_as_its_parent():
    X = {"a": pd.Categorical(list("uuv"), list("uvw"))}
    model = fit(hb.ID3Classifier, X, [1, 1, 0])
    assert model.predict({"a": ["w"]})[0] == 1
    assert model.predict_proba({"a": ["w"]})[0] == pytest.approx([1 / 3, 2 / 3])


GAPPY = {"a": ["u"] * 6 + ["v"] * 3 + [None] * 3}, [0] * 6 + [1] * 3 + [0, 1, 1]


@pytest.mark.parametrize(
    ("missing", "counts", "shares"),
    [
        ("fractional", [[6 + 2 / 3, 4 / 3], [1 / 3, 3 + 2 / 3]], [7 / 12, 5 / 12]),
        ("most_common", [[7, 2], [0, 3]], [7 / 9, 2 / 9]),
        ("drop", [[6, 0], [0, 3]], [1, 0]),
    ],
)
def test_three_ways_with_missing_values(missing, counts, shares):
    model = fit(hb.C45Classifier, *GAPPY, missing=missing)
    np.testing.assert_allclose([child.counts for child in model.root.children], counts)
    np.testing.assert_allclose(model.predict_proba({"a": [None, "unseen"]}), [shares] * 2)


def test_most_common_fills_a_numeric_gap_with_the_commonest_value():
    x = np.r_[np.arange(20), [30] * 5, [NAN] * 4]
    model = fit(hb.C45Classifier, {"x": x}, np.arange(29) >= 20, missing="most_common")
    assert [child.counts.tolist() for child in model.root.children] == [[20, 0], [0, 9]]
    assert model.predict({"x": [NAN]})[0]


def test_drop_is_the_tree_of_the_complete_rows():
    problem = make_problem(1, 600, "gini", gaps=0.1)
    X, y = problem.frame(), problem.y
    complete = X.notna().all(axis=1).to_numpy()
    dropped = fit(hb.C45Classifier, X, y, missing="drop")
    wanted = fit(hb.C45Classifier, X[complete], y[complete])
    assert [n.split for n in dropped.trees[0].nodes] == [n.split for n in wanted.trees[0].nodes]
    with pytest.raises(ValueError, match="missing='drop' leaves no rows"):
        fit(hb.C45Classifier, X.assign(empty=NAN), y, missing="drop")


@pytest.mark.parametrize("missing", ["most_common", "drop"])
@pytest.mark.parametrize("seed", range(6))
def test_counts_survive_subtree_raising(missing, seed):
    problem = make_problem(seed, 800, "gini", gaps=0.1)
    model = fit(hb.C45Classifier, problem.frame(), problem.y, missing=missing)
    kept = problem.frame().notna().all(axis=1) | (missing != "drop")
    for node, rows, _ in walk.visit(model.root, problem.table, np.flatnonzero(kept)):
        assert node.counts.tolist() == np.bincount(problem.y[rows], minlength=3).tolist()


@pytest.mark.parametrize(("thresholds", "cut"), [("midpoint", 6), ("observed", 2)])
def test_thresholds(thresholds, cut):
    X, y = {"x": [1, 1, 2, 10, 11, 12]}, [0, 0, 0, 1, 1, 1]
    assert fit(hb.C45Classifier, X, y, thresholds=thresholds).root.split.threshold == cut


@pytest.mark.parametrize("learner", [hb.C45Classifier(), hb.C50Classifier(trials=1)], ids=repr)
def test_confidence_and_min_cases_shrink_the_tree(learner):
    X, y = workloads.numeric(3000)

    def grow(**settings):
        return fit(type(learner), X, y, **learner.get_params() | settings)

    assert grow(confidence=0.001).n_leaves < grow().n_leaves < grow(confidence=0.5).n_leaves
    assert min(node.weight for node in grow(min_cases=40).trees[0].nodes) >= 40


def test_c50_groups_levels():
    codes = np.arange(240) % 8
    X, y = {"a": codes.astype(str)}, codes % 2
    grouped = fit(hb.C50Classifier, X, y).root.split.levels
    assert sorted(grouped) == [tuple("0246"), tuple("1357")]
    assert len(fit(hb.C50Classifier, X, y, group_levels=False).root.children) == 8


def test_boosting_helps_and_stops_when_there_is_nothing_to_mend():
    X, y = workloads.numeric(3000)
    one, ten = (hb.C50Classifier(trials=trials).fit(X, y) for trials in (1, 10))
    assert (len(one.model_.trees), len(ten.model_.trees)) == (1, 10)
    assert ten.score(*workloads.numeric(3000, seed=1)) > one.score(*workloads.numeric(3000, seed=1))
    assert len(fit(hb.C50Classifier, X, X[:, 0] > 0).trees) == 1


def test_early_stopping_gives_up_on_trees_no_better_than_chance():
    problem = make_problem(5, 1000, "gini", gaps=0.1)
    early, late = (
        len(fit(hb.C50Classifier, problem.frame(), problem.y, early_stopping=on).trees)
        for on in (True, False)
    )
    assert early < late == 10


@pytest.mark.parametrize("trials", [1, 10])
def test_c50_costs_trade_one_error_for_the_other(trials):
    X, y = workloads.numeric(3000)
    X_new, y_new = workloads.numeric(3000, seed=1)
    costs = np.array([[0, 1], [8, 0]])
    plain, costly = (
        hb.confusion_matrix(
            y_new, fit(hb.C50Classifier, X, y, trials=trials, costs=c).predict(X_new)
        )
        for c in (None, costs)
    )
    assert costly[1, 0] < plain[1, 0]
    assert (costly * costs).sum() < 0.85 * (plain * costs).sum()


@pytest.mark.parametrize("learner", [hb.ID3Classifier, hb.C45Classifier, hb.C50Classifier])
def test_importance_printing_saving_and_warnings(learner, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 3, (400, 3)), columns=["noise", "major", "minor"])
    y = (X.major == 0) | ((X.major == 1) & (X.minor == 0))
    model = fit(learner, X, y)
    assert model.feature_importances.argsort().tolist() == [0, 2, 1]
    assert model.feature_importances.sum() == pytest.approx(1)
    model.save(tmp_path / "model.hb")
    assert "major" in str(model) == str(hb.load(tmp_path / "model.hb"))
    with pytest.raises(ValueError, match="no pruning path"):
        model.pruned(leaves=2)
    with pytest.warns(hb.HornbeamWarning, match="'id' has 400 levels"):
        fit(learner, X.assign(id=X.index.astype(str)), y)

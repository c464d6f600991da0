"""Tables so long that every pass over their rows is cut into ranges, for threads to share."""

import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.tree import DecisionTreeClassifier

import hornbeam as hb
from support.cpu import CPU_PATHS, use_cpu_path
from support.problems import make_problem

ROWS = 140_000
SHALLOW = {"max_depth": 2, "prune": None, "n_jobs": 3}


def table_for(criterion, **options):
    problem = make_problem(3, ROWS, criterion, ("smooth", "single", "tied"), **options)
    return np.column_stack(list(problem.table.values())), problem.y, problem.weights


@pytest.mark.parametrize(
    "learner",
    [
        hb.CARTClassifier(max_depth=3, cv=2, prune_on="brier", priors=[1, 2, 3]),
        hb.CARTClassifier(max_depth=1, prune=None, linear_splits=True),
        hb.CARTRegressor(max_depth=3, cv=np.arange(ROWS) % 2),
        hb.CARTRegressor(max_depth=2, prune=None, criterion="absolute_error"),
        hb.C45Classifier(min_cases=2000),
        hb.C45Classifier(min_cases=2000, missing="drop"),
        hb.C50Classifier(min_cases=2000, trials=3, costs=[[0, 1, 2], [1, 0, 1], [3, 1, 0]]),
    ],
    ids=["brier", "linear", "squared", "absolute", "c45", "c45-drop", "c50"],
)
def test_threads_leave_no_trace(learner):
    criterion = "squared_error" if is_regressor(learner) else "gini"
    problem = make_problem(1, ROWS, criterion, gaps=0.05, weights="real")
    problem.weights[::11] = 0
    X = problem.frame()
    one, other = (
        clone(learner).set_params(n_jobs=n_jobs).fit(X, problem.y, problem.weights).model_
        for n_jobs in (1, 5)
    )
    assert one.n_leaves > 1
    assert one.to_bytes() == other.to_bytes()


@pytest.mark.parametrize("offset", [0, 1000], ids=["spread", "crowded"])
def test_a_column_sorted_by_several_threads(offset):
    """One far value crowds all others into a single bin, which has to be divided again."""
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(3 * ROWS, 1)) + offset).astype(np.float32)
    y = np.sin(3 * x[:, 0]) + rng.normal(size=len(x)) > 0
    x[0] = -1e6
    ours = hb.CARTClassifier(**SHALLOW | {"max_depth": 4}).fit(x, y)
    # scikit-learn never cuts between values within 1e-7 of each other, so it is given their ranks.
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    theirs = DecisionTreeClassifier(max_depth=4).fit(ranks, y)
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(ranks))


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("vector_path", CPU_PATHS[1:])
def test_large_nodes_part_alike_on_every_cpu_path(n_jobs, vector_path, monkeypatch):
    """Vector kernels work a large node's destinations out; the portable one looks them up."""
    problem = make_problem(2, 5 * ROWS + 13, "gini", gaps=0.05)
    X = problem.frame()
    models = set()
    for cpu in (vector_path, "portable"):
        use_cpu_path(cpu, monkeypatch)
        learner = hb.CARTClassifier(max_depth=4, prune=None, n_jobs=n_jobs).fit(X, problem.y)
        assert learner.model_.n_leaves == 16
        models.add(learner.model_.to_bytes())
    assert len(models) == 1


def weighted_median(values, weights):
    order = values.argsort()
    return values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_leaves_describe_their_rows(criterion):
    X, y, weights = table_for(criterion, gaps=0.1, weights="real")
    learner = hb.CARTClassifier if criterion == "gini" else hb.CARTRegressor
    model = learner(criterion=criterion, **SHALLOW | {"max_depth": 1}).fit(X, y, weights).model_
    leaves = model.apply(X)
    left, right = model.trees[0].nodes[0].children
    for node in (left, right):
        here = leaves == node.id
        assert node.n_samples == here.sum()
        assert node.weight == pytest.approx(weights[here].sum(), rel=1e-12)
        assert node.share == pytest.approx(weights[here].sum() / weights.sum(), rel=1e-12)
        if criterion == "gini":
            np.testing.assert_allclose(node.counts, np.bincount(y[here], weights[here], 3), 1e-12)
        elif criterion == "squared_error":
            assert node.value == pytest.approx(np.average(y[here], weights=weights[here]), 1e-12)
        else:
            assert node.value == weighted_median(y[here], weights[here])


def test_divided_rows_lose_no_weight():
    X, y, weights = table_for("gini", gaps=0.2, weights="real")
    tree = hb.C45Classifier(min_cases=2000, n_jobs=3).fit(X, y, weights).model_.trees[0]
    in_leaves = np.sum([node.counts for node in tree.nodes if node.is_leaf], axis=0)
    assert sum(node.n_samples for node in tree.nodes if node.is_leaf) > ROWS
    np.testing.assert_allclose(in_leaves, np.bincount(y, weights), 1e-9)


def test_held_out_errors():
    X, y, weights = table_for("squared_error", gaps=0.1, weights="real")
    y = np.log1p(y)
    learner = hb.CARTRegressor(max_depth=3, truncate=False, n_jobs=3)
    model = learner.fit(X[:5000], y[:5000], X_val=X, y_val=y, sample_weight_val=weights).model_
    assert len(model.pruning_path) > 3
    for row in model.pruning_path:
        losses = (model.pruned(index=row["index"]).predict(X) - y) ** 2
        assert row.cv_error == pytest.approx(np.average(losses, weights=weights), rel=1e-9)


def test_a_class_that_first_appears_in_the_last_row():
    X, y, _ = table_for("gini")
    y[-1] = -500
    learner = hb.CARTClassifier(class_weight={-500: 2}, **SHALLOW).fit(X, y)
    assert learner.classes_.tolist() == [-500, 0, 1, 2]


def test_gaps_are_counted_by_several_threads():
    X, y, _ = table_for("gini", gaps=0.1)
    model = hb.CARTClassifier(**SHALLOW).fit(X[:5000], y[:5000]).model_
    expected = {
        name: hb.Gaps(np.isnan(X[:, int(name[1:])]).sum(), 0) for name in model.used_features
    }
    assert model.count_gaps(X, n_jobs=3) == expected


@pytest.mark.parametrize("learner", [hb.CARTClassifier, hb.CARTRegressor])
@pytest.mark.parametrize("spoiled", ["y", "sample_weight"])
def test_threads_name_the_first_bad_row(learner, spoiled):
    X, y, weights = table_for("gini")
    arguments = {"y": y.astype(float), "sample_weight": weights}
    arguments[spoiled][65_530:] = np.nan
    with pytest.raises(ValueError, match=r"in row 65530\b"):
        learner(n_jobs=5).fit(X, **arguments)

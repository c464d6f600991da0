"""Every node of a grown CART tree against brute force: its split, surrogates and summary."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import parse as parse_version
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import hornbeam as hb
from support import walk
from support.brute_force import TIE, Definitions, members, subsets
from support.problems import CRITERIA, Problem, make_problem, problems


class Audit:
    def __init__(self, problem):
        self.problem = problem
        self.truth = Definitions(problem)
        self.options = problem.estimator()
        self.learned = self.options.missing == "learned"

    def run(self):
        model = self.problem.fit(prune=None)
        for node, rows, depth in walk.visit(model.root, self.problem.table):
            self.check_summary(node, rows)
            too_small = len(rows) < self.options.min_samples_split
            if too_small or depth == self.options.max_depth:
                assert node.is_leaf
                continue
            self.check_split(node, rows)
            if not node.is_leaf and not self.learned:
                self.check_surrogates(node, rows)
                self.check_fallback(node, rows)
        return model

    def values(self, name, rows):
        """A column at a node, where a rare level counts as missing."""
        values = self.problem.table[name][rows].astype(float)
        if name.startswith("levels"):
            values[(values[:, None] == values).sum(1) < self.options.min_samples_level] = np.nan
        return values

    def check_summary(self, node, rows):
        assert node.n_samples == len(rows)
        assert node.weight == pytest.approx(self.problem.weights[rows].sum())
        assert node.value == pytest.approx(self.truth.answer(rows))
        assert node.risk == pytest.approx(self.truth.risk(rows))
        if not self.problem.is_regression:
            assert node.counts == pytest.approx(self.truth.counts(rows))
            masses = node.counts * self.truth.factors
            assert node.probabilities == pytest.approx(masses / masses.sum())

    def gains(self, rows, left):
        fits = np.minimum(left.sum(1), (~left).sum(1)) >= self.options.min_samples_leaf
        gains = np.zeros(len(left))
        if fits.any():
            gains[fits] = self.truth.gains(rows, left[fits])
        return gains

    def search(self, name, rows):
        """The least and the most that the column's best split may gain, and its lowest cut."""
        values = self.values(name, rows)
        if not self.learned:
            rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        if name.startswith("levels"):
            return *self.search_levels(np.nan_to_num(values, nan=-1), rows), None
        distinct = np.unique(values[~np.isnan(values)])
        left = values <= distinct[:, None]
        gains = self.gains(
            rows, np.vstack([left, left | np.isnan(values)]) if self.learned else left
        )
        best = gains.max(initial=0)
        cuts = np.append((distinct[:-1] + distinct[1:]) / 2, np.inf)
        return best, best, cuts[np.argmax(gains >= best * (1 - TIE)) % len(cuts)] if best else None

    def search_levels(self, values, rows):
        levels = np.unique(values)
        best = self.gains(rows, members(values, subsets(levels))).max(initial=0)
        truth = self.truth
        sorts = truth.classes == 2 if not truth.is_regression else truth.criterion[0] == "s"
        if not sorts or self.options.min_samples_leaf == 1:
            return best, best
        # The sorted shortcut tries only the cuts along the levels' means.
        y, weights = truth.y[rows], truth.weights[rows]
        means = np.array([np.average(y[values == v], weights=weights[values == v]) for v in levels])
        prefixes = members(values, [levels[means <= mean + TIE] for mean in means])
        return self.gains(rows, prefixes).max(initial=0), best

    def check_split(self, node, rows):
        found = {name: self.search(name, rows) for name in self.problem.table}
        needed = max(least for least, _, _ in found.values())
        noise = 1e-11 * node.weight
        if node.is_leaf:
            assert needed <= noise
            return
        split = node.split
        _, most, lowest_cut = found[split.feature]
        assert noise < split.improvement <= most * (1 + TIE) + noise
        assert split.improvement >= needed * (1 - 2 * TIE) - noise
        for name in list(found)[: list(found).index(split.feature)]:
            assert found[name][0] < split.improvement * (1 - TIE / 2), "ties go to the earlier"

        branches = walk.branches_by(split, self.problem.table, rows)
        assert np.array_equal(branches == walk.UNPLACED, np.isnan(self.values(split.feature, rows)))
        if self.learned:
            branches[branches == walk.UNPLACED] = node.fallback
        elif split.threshold is not None:
            assert split.threshold == lowest_cut
        placed = branches != walk.UNPLACED
        achieved = self.gains(rows[placed], branches[None, placed] == 0)
        assert split.improvement == pytest.approx(achieved[0])

    def best_agreement(self, name, rows, to_left, to_right):
        values = self.values(name, rows)
        distinct = np.unique(values[~np.isnan(values)])
        if name.startswith("levels"):
            of_level = values == distinct[:, None]
            return np.maximum(of_level @ to_left, of_level @ to_right).sum()
        below, above = values <= distinct[:, None], values > distinct[:, None]
        routed = to_left + to_right > 0
        fits = np.minimum(below[:, routed].sum(1), above[:, routed].sum(1)) >= 2
        same, inversed = below @ to_left + above @ to_right, below @ to_right + above @ to_left
        return np.maximum(same, inversed)[fits].max(initial=0)

    def check_surrogates(self, node, rows):
        table, weights = self.problem.table, self.problem.weights[rows]
        primary = walk.branches_by(node.split, table, rows)
        to_left, to_right = weights * (primary == 0), weights * (primary == 1)
        routed = to_left.sum() + to_right.sum()
        majority = max(to_left.sum(), to_right.sum()) / routed
        agreements = {
            name: self.best_agreement(name, rows, to_left, to_right) / routed
            for name in table
            if name != node.split.feature
        }
        useful = [name for name, share in agreements.items() if share > majority * (1 + TIE)]
        useful.sort(key=lambda name: -round(agreements[name], 10))
        assert [s.feature for s in node.surrogates] == useful[: self.options.max_surrogates]
        for surrogate in node.surrogates:
            said = walk.branches_by(surrogate, table, rows)
            agreed = (to_left @ (said == 0) + to_right @ (said == 1)) / routed
            assert surrogate.agreement == pytest.approx(agreed)
            assert agreed == pytest.approx(agreements[surrogate.feature])
            credit = node.split.improvement * (agreed - majority) / (1 - majority)
            assert surrogate.improvement == pytest.approx(credit)

    def check_fallback(self, node, rows):
        branches = walk.branches_at(node, self.problem.table, rows)
        left, right = (self.problem.weights[rows] @ (branches == b) for b in (0, 1))
        assert node.fallback == (0 if left * (1 - TIE) > right else 1)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=40)
@given(data=st.data())
def test_small_trees(criterion, data):
    Audit(data.draw(problems(criterion))).run()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("classes", "weights", "missing"),
    [
        (2, "none", "surrogate"),
        (2, "real", "learned"),
        (3, "none", "learned"),
        (4, "real", "surrogate"),
    ],
)
def test_nodes_large_enough_for_the_scan_to_skip_blocks(criterion, classes, weights, missing):
    rows = 400 if criterion == "absolute_error" else 900
    problem = make_problem(classes, rows, criterion, classes=classes, gaps=0.1, weights=weights)
    problem.settings |= {"max_depth": 3, "missing": missing}
    assert Audit(problem).run().depth == 3


def test_importance_is_the_improvement_with_surrogate_credit():
    model = make_problem(0, 300, "gini", gaps=0.1).fit(cp=0.01)
    credit = dict.fromkeys(model.features, 0.0)
    for node in model.trees[0].nodes:
        for split in () if node.is_leaf else (node.split, *node.surrogates):
            credit[split.feature] += split.improvement
    wanted = np.array(list(credit.values()))
    assert model.feature_importances == pytest.approx(wanted / wanted.sum())


@pytest.mark.parametrize("criterion", ["gini", "entropy", "twoing", "absolute_error"])
@pytest.mark.parametrize("seed", range(4))
def test_subsets_of_many_levels(criterion, seed):
    """Exact up to max_categories. Above it, moving one level to the other side cannot help."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, 11, 150)
    y = np.array([rng.choice(4, p=mix) for mix in rng.dirichlet([0.7] * 4, 11)[levels]])
    problem = Problem({"levels": levels * 1.0}, y, np.ones(150), {"criterion": criterion})
    problem.settings["max_depth"] = 1
    exact = Audit(problem).run().root.split
    clustered = problem.fit(prune=None, max_categories=4).root.split
    left = set(clustered.levels[0])
    moved = [list(left ^ {level}) for level in range(11) if 0 < len(left ^ {level}) < 11]
    gains = Definitions(problem).gains(np.arange(150), members(levels, [list(left), *moved]))
    assert clustered.improvement == pytest.approx(gains[0])
    assert clustered.improvement <= exact.improvement * (1 + TIE)
    if criterion != "absolute_error":
        assert gains[0] == pytest.approx(gains.max())


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
@pytest.mark.parametrize("limit", [{}, {"min_samples_leaf": 40}, {"min_impurity_decrease": 0.004}])
def test_the_same_tree_as_scikit_learn(criterion, limit):
    """Real weights and large nodes keep the gains free of ties."""
    if criterion == "absolute_error" and parse_version(sklearn.__version__) < parse_version("1.8"):
        pytest.skip("older scikit-learn can miss the best weighted split")
    rows = 1500 if criterion == "absolute_error" else 6000
    problem = make_problem(1, rows, criterion, kinds=["single"] * 4, weights="real")
    X, y, weights = problem.frame().to_numpy(), problem.y, problem.weights
    if problem.is_regression:
        y = y + np.random.default_rng(0).normal(size=rows) * 0.1
    shared = {"criterion": criterion, "max_depth": 5, "min_samples_split": 150, **limit}
    peer = DecisionTreeRegressor if problem.is_regression else DecisionTreeClassifier
    theirs = peer(**shared, random_state=0).fit(X, y, weights)
    ours = problem.estimator(**shared, prune=None).fit(X, y, weights)
    assert ours.model_.n_leaves == theirs.get_n_leaves() > 2
    assert len(set(zip(ours.apply(X), theirs.apply(X), strict=True))) == theirs.get_n_leaves()
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


def test_ordered_twoing_follows_an_ordered_category():
    problem = make_problem(3, 400, "ordered_twoing", classes=4)
    words = np.array(["low", "fair", "good", "best"])
    tree = hb.CARTClassifier(criterion="ordered_twoing", prune=None, max_depth=3)
    X = problem.frame()

    def improvements(y):
        return [n.split.improvement for n in tree.fit(X, y).model_.trees[0].nodes if n.split]

    by_rank = sorted(improvements(problem.y))
    ordered = pd.Series(pd.Categorical.from_codes(problem.y, words, ordered=True))
    assert sorted(improvements(ordered)) == pytest.approx(by_rank)
    assert sorted(improvements(words[problem.y])) != pytest.approx(by_rank)

"""The weakest-link sequence, held-out errors and the choice of subtree, against brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import walk
from support.brute_force import TIE, Definitions, weakest_link_sequence
from support.problems import CRITERIA, problems

pytestmark = pytest.mark.filterwarnings("ignore:pruning left only the root")


class Grown:
    """A tree grown on some of a problem's rows, with its subtrees worked out by definition."""

    def __init__(self, problem, truth, rows):
        self.problem, self.truth = problem, truth
        weights = np.where(np.isin(np.arange(len(problem.y)), rows), problem.weights, 0)
        changes = {}
        if not problem.is_regression:  # A fold keeps the class factors of the whole table.
            changes = {"priors": None, "costs": None, "class_weight": truth.altered}
        model = replace(problem, weights=weights).fit(prune=None, **changes)
        self.root, nodes = model.root, model.trees[0].nodes
        self.rows = {node.id: here for node, here, _ in walk.visit(self.root, problem.table, rows)}
        self.risks = [truth.risk(self.rows[node.id]) for node in nodes]
        children = [[child.id for child in node.children] for node in nodes]
        alphas, self.subtrees = zip(*weakest_link_sequence(children, self.risks), strict=True)
        self.alphas = np.array(alphas) / weights.sum()

    def losses(self, rows):
        """By subtree and row."""
        reached = {n.id: here for n, here, _ in walk.visit(self.root, self.problem.table, rows)}
        losses = np.empty((len(self.subtrees), len(self.problem.y)))
        for index, leaves in enumerate(self.subtrees):
            for leaf in leaves:
                losses[index, reached[leaf]] = self.truth.losses(self.rows[leaf], reached[leaf])
        return losses[:, rows]


def check_choice(model, losses, weights, rule, paired):
    errors = np.average(losses, 1, weights)
    best = np.flatnonzero(errors <= errors.min() * (1 + TIE))[-1]
    spread = losses - losses[best] if paired else losses
    deviations = spread - np.average(spread, 1, weights)[:, None]
    stds = np.sqrt(np.average(deviations**2, 1, weights) / max(weights.sum(), len(weights)))
    assert model.pruning_path.cv_error == pytest.approx(errors)
    assert model.pruning_path.cv_std == pytest.approx(stds, abs=1e-7)
    margin = 0 if rule == "min" else stds if paired else stds[best]
    assert (
        model.pruned_tree_index == np.flatnonzero(errors * (1 - TIE) <= errors.min() + margin)[-1]
    )
    assert model.n_leaves == model.pruning_path.n_leaves[model.pruned_tree_index]


def draw_problem(data, criterion):
    problem = data.draw(problems(criterion, fewest_rows=16, most_rows=60))
    problem.settings["prune"] = data.draw(st.sampled_from(["1se", "min"]))
    if not problem.is_regression:
        problem.settings["prune_on"] = data.draw(st.sampled_from(["error", "brier"]))
    return problem


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=15)
@given(data=st.data())
def test_sequence_and_cross_validation(criterion, data):
    problem = draw_problem(data, criterion)
    truth, everything = Definitions(problem), np.arange(len(problem.y))
    fold_of_row = problem.y.argsort().argsort() % 3
    model = problem.fit(cv=fold_of_row, truncate=False)
    grown, path, total = (
        Grown(problem, truth, everything),
        model.pruning_path,
        problem.weights.sum(),
    )

    risks = np.array([sum(grown.risks[leaf] for leaf in leaves) for leaves in grown.subtrees])
    assert path["index"].tolist() == list(range(len(grown.subtrees)))
    assert path.alpha == pytest.approx(grown.alphas)
    assert path.train_error == pytest.approx(risks / total)
    assert path.cp * path.train_error[-1] == pytest.approx(path.alpha)
    for index, leaves in enumerate(grown.subtrees):
        cut = [node for node in model.pruned(index=index).trees[0].nodes if node.is_leaf]
        assert sorted(n.n_samples for n in cut) == sorted(len(grown.rows[leaf]) for leaf in leaves)
        assert path.n_leaves[index] == len(leaves)
        assert all(node.tn <= index for node in cut)

    judged_at = np.append(np.sqrt(grown.alphas[:-1] * grown.alphas[1:]), np.inf)
    losses = np.empty((len(path), len(everything)))
    for fold in range(3):
        held_out = everything[fold_of_row == fold]
        regrown = Grown(problem, truth, everything[fold_of_row != fold])
        stand_ins = np.searchsorted(regrown.alphas * (1 - TIE), judged_at, side="right") - 1
        losses[:, held_out] = regrown.losses(held_out)[stand_ins]
    check_choice(model, losses, problem.weights, problem.settings["prune"], truth.brier)


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
@settings(max_examples=15)
@given(data=st.data())
def test_validation_set(criterion, data):
    problem = draw_problem(data, criterion)
    X, y, weights = problem.frame(), problem.y, problem.weights
    held = y.argsort().argsort() % 3 == 0
    tree = problem.estimator().fit(
        X[~held],
        y[~held],
        weights[~held],
        X_val=X[held],
        y_val=y[held],
        sample_weight_val=weights[held],
    )
    truth = Definitions(replace(problem, weights=weights * ~held))
    losses = Grown(problem, truth, np.flatnonzero(~held)).losses(np.flatnonzero(held))
    if not problem.is_regression and not truth.brier:
        # Priors are masses, so they are spread over the validation rows' own class sizes.
        own = Definitions(replace(problem, weights=weights * held))
        losses *= (own.factors / truth.factors)[y[held]]
    check_choice(tree.model_, losses, weights[held], problem.settings["prune"], truth.brier)

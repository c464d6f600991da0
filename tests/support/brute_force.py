"""CART from its definitions, slowly: list every way to part the rows, and measure each.

A set of candidate splits is a boolean matrix, with a row for each candidate that marks its left
side.
"""

import itertools

import numpy as np

TIE = 1e-9


def subsets(items):
    """Every way to part the items in two, as one of the sides."""
    rest = list(items)[1:]
    return [side for n in range(len(rest)) for side in itertools.combinations(rest, n + 1)]


def members(values, sides):
    return np.array([np.isin(values, side) for side in sides], bool).reshape(
        len(sides), len(values)
    )


def impurity_sum(masses, criterion):
    """Mass times impurity, for each row of class masses."""
    total = masses.sum(-1)
    shares = masses / total[..., None]
    if criterion == "entropy":
        return -total * (shares * np.log2(np.where(shares > 0, shares, 1))).sum(-1)
    return total * (shares * (1 - shares)).sum(-1)


class Definitions:
    """What a problem's settings make of a set of rows."""

    def __init__(self, problem):
        self.y, self.weights, settings = problem.y, problem.weights, problem.settings
        self.criterion = settings["criterion"]
        self.is_regression = problem.is_regression
        self.brier = settings.get("prune_on") == "brier"
        if self.is_regression:
            return
        sizes = np.bincount(self.y, self.weights)
        self.classes = len(sizes)
        costs = settings.get("costs")
        self.costs = 1 - np.eye(self.classes) if costs is None else costs
        factors = np.array(settings.get("class_weight") or [1] * self.classes, float)
        if settings.get("priors"):
            factors *= settings["priors"] / sizes
        self.factors = factors * sizes.sum() / (factors @ sizes)
        altered = self.factors * self.costs.sum(1)
        self.altered = altered * sizes.sum() / (altered @ sizes)

    def counts(self, rows):
        return np.bincount(self.y[rows], self.weights[rows], self.classes)

    def answer(self, rows):
        y, weights = self.y[rows], self.weights[rows]
        if self.criterion == "squared_error":
            return np.average(y, weights=weights)
        if self.criterion == "absolute_error":
            deviations = weights @ abs(y[:, None] - y)
            medians = y[deviations <= deviations.min() * (1 + TIE)]
            return (medians.min() + medians.max()) / 2
        risks = self.counts(rows) * self.factors @ self.costs
        return np.flatnonzero(risks <= risks.min() * (1 + TIE))[0]

    def losses(self, trained_on, rows):
        """What each of `rows` loses, per unit of weight, in a leaf made of `trained_on`."""
        y = self.y[rows]
        if self.is_regression:
            return abs(y - self.answer(trained_on)) ** (1 + (self.criterion == "squared_error"))
        if self.brier:
            masses = self.counts(trained_on) * self.altered
            return self.altered[y] * ((np.eye(self.classes)[y] - masses / masses.sum()) ** 2).sum(1)
        return self.factors[y] * self.costs[y, self.answer(trained_on)]

    def risk(self, rows):
        return self.weights[rows] @ self.losses(rows, rows)

    def gains(self, rows, left):
        """Each candidate's drop in weight times impurity."""
        y, weights = self.y[rows], self.weights[rows]
        whole = np.ones((1, len(rows)), bool)

        def drop(measure):
            return measure(whole) - measure(left) - measure(~left)

        if self.criterion == "squared_error":
            y = y - y.mean()
            return drop(lambda side: -((side @ (weights * y)) ** 2) / (side @ weights))
        if self.criterion == "absolute_error":
            deviations = weights[:, None] * abs(y[:, None] - np.unique(y))
            return drop(lambda side: (side @ deviations).min(1))

        def drop_among(classes):
            masses = np.eye(self.classes)[classes] * (weights * self.altered[y])[:, None]
            return drop(lambda side: impurity_sum(side @ masses, self.criterion))

        if self.criterion in ("gini", "entropy"):
            return drop_among(y)
        # Twoing is the best Gini gain over the ways to merge the classes into two.
        merges = subsets(range(self.classes))
        if self.criterion == "ordered_twoing":
            merges = [range(k) for k in range(1, self.classes)]
        return np.max([drop_among(np.isin(y, merge).astype(int)) for merge in merges], axis=0)


def weakest_link_sequence(children, risks):
    """(alpha, leaves) for each subtree. `children` and `risks` go by node id, parents first."""
    inner = {node for node, below in enumerate(children) if below}

    def leaves_under(top):
        found, pending = [], [top]
        while pending:
            node = pending.pop()
            pending += children[node] if node in inner else []
            found += [] if node in inner else [node]
        return found

    def strength(node):
        leaves = leaves_under(node)
        saving = risks[node] - sum(risks[leaf] for leaf in leaves)
        return saving / (len(leaves) - 1) if saving > 1e-10 * risks[node] else 0

    sequence, alpha = [], 0
    while True:
        while weakest := [node for node in inner if strength(node) <= alpha * (1 + TIE)]:
            inner -= set(weakest)
            for node, below in enumerate(children):
                inner -= set() if node in inner else set(below)
        sequence.append((alpha, leaves_under(0)))
        if not inner:
            return sequence
        alpha = min(map(strength, inner))

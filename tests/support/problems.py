"""Random training problems, with ties, gaps and every kind of column."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import hornbeam as hb

CLASS_CRITERIA = ("gini", "entropy", "twoing", "ordered_twoing")
REGRESSION_CRITERIA = ("squared_error", "absolute_error")
CRITERIA = CLASS_CRITERIA + REGRESSION_CRITERIA
KINDS = ("smooth", "single", "tied", "levels", "ordered")


@dataclass
class Problem:
    table: dict
    """Float columns, each named for its kind and position, such as "levels2"."""
    y: np.ndarray
    weights: np.ndarray
    settings: dict = field(default_factory=dict)

    @property
    def is_regression(self):
        return self.settings["criterion"] in REGRESSION_CRITERIA

    def frame(self):
        frame = pd.DataFrame(self.table)
        for name in frame:
            if name.startswith(("levels", "ordered")):
                codes = frame[name].fillna(-1).astype(int)
                frame[name] = pd.Categorical.from_codes(
                    codes, range(max(codes.max(), 0) + 1), ordered=name.startswith("ordered")
                )
        return frame

    def estimator(self, **changes):
        learner = hb.CARTRegressor if self.is_regression else hb.CARTClassifier
        return learner(**self.settings | changes)

    def fit(self, **changes):
        return self.estimator(**changes).fit(self.frame(), self.y, self.weights).model_


def make_problem(seed, rows, criterion, kinds=KINDS, classes=3, gaps=0.0, weights="none"):
    """The columns share a hidden cause with the target, so that surrogates exist."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rows)

    def echo():
        return cause * rng.choice([-1, 1]) + rng.normal(size=rows) * rng.choice([0.3, 1, 3])

    def binned(values, bins):
        return values.argsort().argsort() * bins // rows

    table = {}
    for position, kind in enumerate(kinds):
        values, levels = echo(), rng.integers(2, 8)
        if kind == "single":
            values = values.astype(np.float32)
        elif kind == "levels":
            values = rng.permutation(levels)[binned(values, levels)].astype(float)
        elif kind != "smooth":
            values = binned(values, levels).astype(float)
        if rng.random() < 0.8:
            values[rng.random(rows) < gaps] = np.nan
        table[f"{kind}{position}"] = values
    if criterion in REGRESSION_CRITERIA:
        y = np.exp(echo() / 2).round(rng.choice([0, 3]))
    else:
        y = binned(echo(), min(classes, rows))
    drawn = {
        "none": np.ones(rows),
        "whole": rng.integers(1, 5, rows).astype(float),
        "real": rng.uniform(0.1, 5, rows),
        "small": rng.uniform(0.001, 0.02, rows),
    }
    return Problem(table, y, drawn[weights], {"criterion": criterion})


@st.composite
def problems(draw, criterion, fewest_rows=5, most_rows=70):
    """A small problem with CART's growing settings."""

    def pick(*choices):
        return draw(st.sampled_from(choices))

    classes = pick(2, 3, 4)
    problem = make_problem(
        seed=draw(st.integers(0, 2**32)),
        rows=draw(st.integers(fewest_rows, most_rows)),
        criterion=criterion,
        kinds=draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=4)),
        classes=classes,
        gaps=pick(0, 0.1, 0.4),
        weights=pick("none", "whole", "real", "small"),
    )
    problem.settings |= {
        "max_depth": pick(None, None, 3),
        "min_samples_split": pick(2, 2, 7),
        "min_samples_leaf": pick(1, 1, 3),
        "min_samples_level": pick(1, 1, 3),
        "missing": pick("surrogate", "surrogate", "learned"),
        "max_surrogates": pick(5, 1, 0),
    }
    if not problem.is_regression:
        amounts = st.lists(st.integers(1, 9), min_size=classes, max_size=classes)
        matrix = st.lists(amounts, min_size=classes, max_size=classes)
        problem.settings |= {
            "priors": draw(st.none() | amounts),
            "class_weight": draw(st.none() | amounts),
            "costs": draw(st.none() | matrix.map(lambda m: np.array(m) * (1 - np.eye(classes)))),
        }
    return problem

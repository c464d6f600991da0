"""Fitting CART on one thread, beside peers at matching settings. Conversion is included."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import hornbeam as hb
import outside
from harness import Report, best_time, installed
from workloads import Array, mixed, numeric, regression

DEPTH = 12
PLAIN: dict[str, Any] = {"max_depth": DEPTH, "prune": None, "max_surrogates": 0, "n_jobs": 1}
LIKE_RPART: dict[str, Any] = {
    "max_depth": DEPTH,
    "min_samples_split": 20,
    "min_samples_leaf": 7,
    "n_jobs": 1,
}


def scikit_learn(x: Array, y: Array) -> object:
    return DecisionTreeClassifier(max_depth=DEPTH).fit(x, y)


def xgboost_exact(x: Array, y: Array) -> object:
    import xgboost

    settings = {
        "tree_method": "exact",
        "max_depth": DEPTH,
        "nthread": 1,
        "lambda": 0,
        "min_child_weight": 0,
    }
    return xgboost.train(settings, xgboost.DMatrix(x, y, nthread=1), num_boost_round=1)


def ydf_cart(x: Array, y: Array) -> object:
    import ydf

    # YDF counts the root as depth 1.
    learner = ydf.CartLearner(
        label="y", max_depth=DEPTH + 1, min_examples=1, validation_ratio=0.0, num_threads=1
    )
    return learner.train({"x": x, "y": y}, verbose=0)


def lightgbm_tree(x: Array, y: Array) -> object:
    import lightgbm

    settings = {
        "objective": "binary",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "min_data_in_leaf": 1,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(x, y), num_boost_round=1)


PEERS: list[tuple[str, str, Callable[[Array, Array], object], float]] = [
    ("sklearn", "scikit-learn", scikit_learn, 30),
    ("xgboost", "XGBoost exact", xgboost_exact, 10),
    ("ydf", "YDF CART", ydf_cart, 10),
    ("lightgbm", "LightGBM, one binned tree", lightgbm_tree, 1),
]


def run(report: Report) -> None:
    peers = [peer for peer in PEERS if installed(peer[0])]
    for _, _, peer, _ in peers:
        peer(*numeric(100))  # loads the library
    report.section("Fitting CART")
    for rows in (200_000, 1_000_000):
        x, y = numeric(rows)
        fit = partial(hb.CARTClassifier(**PLAIN).fit, x, y)
        for _, name, peer, target in peers:
            report.race(f"fit numeric({rows:_})", fit, name, partial(peer, x, y), target)

    x, y = regression(200_000)
    for criterion, target in (("squared_error", 25), ("absolute_error", 8)):
        fit = partial(hb.CARTRegressor(criterion=criterion, **PLAIN).fit, x, y)
        theirs = partial(DecisionTreeRegressor(criterion=criterion, max_depth=DEPTH).fit, x, y)
        report.race(f"fit regression(200_000), {criterion}", fit, "scikit-learn", theirs, target)

    x, y = numeric(200_000)
    fit = partial(hb.CARTClassifier(n_jobs=1).fit, x, y)
    theirs = partial(DecisionTreeClassifier().fit, x, y)
    report.race(
        "fit numeric(200_000), defaults: 11 trees", fit, "scikit-learn, 1 unpruned tree", theirs, 2
    )

    x, y, categorical = mixed(100_000)
    if seconds := outside.in_r("rpart", x, y, categorical):
        tree = hb.CARTClassifier(categorical_features=categorical, truncate=False, **LIKE_RPART)
        report.compare(
            "fit mixed(100_000), 10 folds",
            best_time(partial(tree.fit, x, y), 3),
            "rpart",
            seconds[0],
            8,
        )
        # Subtree 0 is the tree that rpart keeps at cp = 0.
        score = partial(tree.model_.pruned(index=0).predict, x, n_jobs=1)
        report.compare(
            "score mixed(100_000), 10% missing", best_time(score), "rpart", seconds[1], 40
        )

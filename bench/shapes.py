"""Tables of other shapes than the headline's, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import hornbeam as hb
from fitting import DEPTH, PLAIN
from harness import Report
from workloads import Array, mixed, numeric, regression

ROWS = 50_000


def tables() -> Iterator[tuple[str, Array, Array, Array | None]]:
    x, target = regression(ROWS)
    for classes in (10, 100):
        yield (
            f"{classes} classes",
            x,
            np.digitize(target, np.quantile(target, np.arange(1, classes) / classes)),
            None,
        )
    x, y = numeric(ROWS)
    yield "weights", x, y, np.random.default_rng(0).random(ROWS)
    yield "float64", x + np.random.default_rng(0).random(x.shape) / 1e3, y, None
    yield "few-valued columns", np.round(2 * x), y, None
    yield "15 sorted columns", np.hstack([x[:, :5], np.sort(x[:, 5:], axis=0)]), y, None
    yield "15 constant columns", np.hstack([x[:, :5], np.ones_like(x[:, 5:])]), y, None
    yield "2,000 columns, 2,000 rows", *numeric(2000, 2000), None
    yield "100 rows", *numeric(100), None


def run(report: Report) -> None:
    report.section(f"Fitting other shapes ({ROWS:,} rows unless stated)")
    for name, x, y, weights in tables():
        ours = partial(hb.CARTClassifier(**PLAIN).fit, x, y, weights)
        report.race(
            name,
            ours,
            "scikit-learn",
            partial(DecisionTreeClassifier(max_depth=DEPTH).fit, x, y, weights),
            1,
        )

    # Conversion costs less than the tree if the fit takes under twice as long as on ready codes.
    report.section("Fitting frames of 10 categorical columns (100,000 rows)")
    x, y, categorical = mixed(100_000)
    codes = x[:, categorical]
    words = (
        pd.DataFrame(codes).map(lambda code: f"level {code:g}", na_action="ignore").add_prefix("x")
    )
    frames: dict[str, Any] = {
        "pandas, text": words,
        "pandas, objects": words.astype(object),
        "pandas, categories": words.astype("category"),
        "Polars, text": pl.from_pandas(words),
    }
    on_codes = partial(hb.CARTClassifier(categorical_features="all", **PLAIN).fit, codes, y)
    for name, frame in frames.items():
        report.race(
            name,
            partial(hb.CARTClassifier(**PLAIN).fit, frame, y),
            "an array of codes",
            on_codes,
            0.5,
        )

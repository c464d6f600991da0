import datetime as dt

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from support.specimens import grown, specimen


def test_the_whole_text():
    X = {"x": [1, 2, 3, 4, 5], "c": list("pqpqq")}
    assert str(grown(X, pd.Series(list("nnyyy"), name="ok"), max_surrogates=0)).splitlines() == [
        "CART classification of ok: 2 leaves, depth 1",
        "",
        "all rows  (5 rows: 2 n, 3 y)",
        "├─ x <= 2.5 → n  (leaf 1, 2 rows: 2 n)",
        "└─ x > 2.5 † → y  (leaf 2, 3 rows: 3 y)",
        "",
        "† Fallback: takes a row whose value is missing or not listed.",
    ]


@pytest.mark.parametrize(
    ("values", "test"),
    [
        ([0, 1e-8], "x <= 5e-09"),
        ([1700000000, 1700000001], "x <= 1700000000.5"),
        ([-np.inf, 0], "x <= -inf"),
        ([1, np.inf], "x <= 1"),
        ([dt.date(1969, 12, 30), dt.date(1969, 12, 31)], "x <= 1969-12-30"),
        (pd.to_datetime([1, 2], unit="us"), "x <= 1970-01-01 00:00:00.000001"),
        (pd.to_datetime([1, 2], unit="s", utc=True), "x <= 1970-01-01 00:00:01 UTC"),
        (pd.to_timedelta([-3, -1], "h"), "x <= -2:00:00"),
    ],
)
def test_a_printed_cut_separates_the_training_values(values, test):
    assert f"├─ {test} →" in str(grown(pd.DataFrame({"x": values}), [0, 1]))


@pytest.mark.parametrize(
    ("low", "high"), [("0", "1e-09"), ("100000000", "100000001"), ("5.0000001", "5.0000002")]
)
def test_close_regression_values_stay_apart(low, high):
    y = [float(low)] * 2 + [float(high)] * 2
    model = hb.CARTRegressor(prune=None).fit({"x": [0, 1, 2, 3]}, y).model_
    for text in (str(model), model.to_svg()):
        assert f"→ {low}" in text
        assert f"→ {high}" in text


def test_an_import_without_sizes_claims_none():
    assert str(specimen("no counts").model).splitlines()[2:5] == [
        "all rows",
        "├─ x > 0.5 † → 7  (leaf 1)",
        "└─ x <= 0.5 → 3  (leaf 2)",
    ]


def test_plain_counts_need_no_note():
    assert "Counts" not in str(specimen("cart").model)
    assert "multiply edible by 0.176, poisonous by 1.89" in str(specimen("mushroom").model)

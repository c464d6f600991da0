import datetime as dt
import re
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from support.specimens import KINDS, grown, specimen


@pytest.mark.parametrize("kind", KINDS)
def test_it_ends_at_the_leaf_and_the_answer_that_scoring_gives(kind):
    model, X = specimen(kind)
    X, trees = X[::3], model.trees
    for row, leaf, answer in zip(
        X.to_dict("records"), model.apply(X), model.predict(X), strict=True
    ):
        text = model.explain(row)
        reached = [int(id) for id in re.findall(r"Leaf (\d+) →", text)]
        assert set(np.ravel(leaf)) <= set(reached)
        ends = [m.child for m in model.trace(row) if trees[m.tree].node(m.child).is_leaf]
        assert sorted(reached) == sorted(ends + [0] * sum(tree.depth == 0 for tree in trees))
        assert ("divided:" in text) == (len(reached) > np.size(leaf))
        said = re.search(r"^Answer: (\S+)", text, re.MULTILINE)[1]
        if model.classes is None:
            assert float(said) == pytest.approx(answer, rel=1e-5)
        else:
            assert said == str(answer)


@pytest.fixture(scope="module")
def mirrored():
    """`b` is an inversed surrogate for `a`, and `c` a second one."""
    X = {"a": [1, 2, 3, 4, 5], "b": [9, 8, 7, 6, 5], "c": list("ppqqq")}
    return grown(X, list("nnyyy"))


@pytest.mark.parametrize(
    ("row", "step"),
    [
        ({"a": 1, "b": 0, "c": "q"}, "a is 1, at most 2.5"),
        (
            {"a": None, "b": 9, "c": "q"},
            "a is missing; by the surrogate (100% agreement), b is 9, above 7.5, "
            "so the row goes with a <= 2.5",
        ),
        (
            {"a": np.nan, "b": pd.NA, "c": "q"},
            "a is missing; b is missing; by the surrogate (100% agreement), c is q, "
            "so the row goes with a > 2.5",
        ),
        (
            {"a": None, "b": None, "c": "new"},
            "a is missing; no surrogate can tell (b, c), "
            "so the row takes the fallback branch, a > 2.5",
        ),
    ],
)
def test_it_names_each_surrogate_and_fallback(mirrored, row, step):
    assert mirrored.explain(row).splitlines()[0] == step


def test_rows_of_every_form_read_alike(mirrored):
    row = {"a": 4, "b": 6, "c": "q"}
    forms = [
        [4, 6, "q"],
        pd.Series(row),
        namedtuple("Row", "c a b")("q", 4, 6),
        row | {"extra": 1},
        np.array([4, 6, "q"], object),
    ]
    assert {mirrored.explain(form) for form in forms} == {
        "a is 4, above 2.5\nLeaf 2 → y  (3 rows: 3 y)\nAnswer: y (100% y)"
    }


def test_a_model_without_names_reads_by_position():
    model = grown(np.array([[0.0, 1], [0, 2]]), [0, 1])
    assert model.explain(np.array([5.0, 2])).startswith("x1 is 2.0, above 1.5")
    assert model.explain({"p": 5, "q": 2}).startswith("x1 is 2, above 1.5")
    assert model.explain(np.ma.array([5, 2], mask=[0, 1])).startswith("x1 is missing")


def test_a_bad_row_gets_the_error_that_scoring_gives(mirrored):
    with pytest.raises(ValueError, match="'b'"):
        mirrored.explain({"a": 1, "c": "p"})
    with pytest.raises(TypeError, match="mapping or a sequence"):
        mirrored.explain("abc")


def test_a_new_level_is_told_from_one_absent_at_the_node():
    model = grown(pd.DataFrame({"x": pd.Categorical(list("uvv"), list("uvw"))}), [0, 1, 1])
    assert "x is w, a level that this split has no branch for" in model.explain(["w"])
    assert "x is z, a level never seen in training" in model.explain(["z"])


def test_the_cut_is_never_rounded_past_the_row():
    model = grown({"x": [0, 2 / 3]}, [0, 1])
    assert model.explain([0]).startswith("x is 0, at most 0.333333\n")
    assert model.explain([0.3333331]).startswith("x is 0.3333331, at most 0.3333333\n")


def test_times_are_shown_as_times():
    model = grown({"t": [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 4)]}, [0, 1])
    first = model.explain([dt.datetime(2020, 1, 1)]).splitlines()[0]
    assert first == "t is 2020-01-01 00:00:00, at most 2020-01-02 00:00:00"
    close = model.explain([dt.datetime(2020, 1, 2, 6)]).splitlines()[0]
    assert close == "t is 2020-01-02 06:00:00, at most 2020-01-02 12:00:00"


def test_a_linear_split_shows_its_sum():
    model, X = specimen("linear")
    split, row = model.root.split, X.iloc[0]
    total = sum(coefficient * row[name] for name, coefficient in split.terms)
    assert f" is {total:.6g}, " in model.explain(row).splitlines()[0]


def test_a_divided_row_shows_each_part():
    model = hb.C45Classifier().fit({"x": list("uuuvvvvvvvvv")}, [0] * 3 + [1] * 9).model_
    assert model.explain([None]).splitlines() == [
        "x is missing, so the row is divided:",
        "  25% of it goes with x = u",
        "    Leaf 1 → 0  (3 rows: 3 in class 0)",
        "  75% of it goes with x = v",
        "    Leaf 2 → 1  (9 rows: 9 in class 1)",
        "Answer: 1 (75% class 1, 25% class 0)",
    ]


def test_the_votes_shown_add_up_to_the_answer():
    model, X = specimen("c50")
    row = X.dropna().query("colour != 'mauve'")[:1]
    votes = re.findall(r"→ (\w+) .* a vote of (\S+)", model.explain(row.iloc[0]))
    totals = np.array([sum(float(v) for label, v in votes if label == k) for k in model.classes])
    assert len(votes) == len(model.trees) > 1
    assert totals / totals.sum() == pytest.approx(model.predict_proba(row)[0], abs=1e-3)

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import hornbeam as hb
from support.problems import problems
from support.specimens import KINDS, as_number, grown, specimen


def meets(row, condition, model):
    """A condition applied as docs/reading.md describes it."""
    terms = condition.terms or [(condition.feature, 1)]
    if any(pd.isna(row[name]) for name, _ in terms):
        return condition.missing == "passes"
    if condition.levels is not None:
        level = row[condition.feature]
        if level not in model.schema[condition.feature].levels:
            return condition.missing == "passes"
        return level in condition.levels
    value = sum(coefficient * as_number(row[name]) for name, coefficient in terms)
    return (condition.above is None or value > condition.above) and (
        condition.at_most is None or value <= condition.at_most
    )


def check_against_apply(model, X):
    """A row meets only its leaf's rule; or none, if it leans on a surrogate or is divided."""
    rules, leaves = model.rules(), model.apply(X).reshape(len(X), -1)
    assert len(rules) == model.n_leaves
    settled = 0
    for row, reached in zip(X.to_dict("records"), leaves, strict=True):
        met = [(r.tree, r.leaf) for r in rules if all(meets(row, c, model) for c in r.conditions)]
        unsettled = {
            tree
            for tree, node, _, split, _ in model.trace(row)
            if split != 0
            and (model.missing_rule == "fractional" or model.trees[tree].node(node).surrogates)
        }
        assert met == [pair for pair in enumerate(reached) if pair[0] not in unsettled]
        settled += len(met)
    return settled


@pytest.mark.parametrize("kind", KINDS)
def test_rules_pick_the_leaf_that_apply_does(kind):
    assert check_against_apply(*specimen(kind)) > 0


@settings(max_examples=40)
@given(problems("gini"))
@pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning")
def test_rules_pick_the_leaf_on_random_problems(problem):
    check_against_apply(problem.fit(prune=None), problem.frame())


def test_without_surrogates_every_row_meets_a_rule():
    model, X = specimen("no surrogates")
    assert check_against_apply(model, X) == len(X)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rule_names_each_column_once(kind):
    for rule in specimen(kind).model.rules():
        tested = [condition.terms or condition.feature for condition in rule.conditions]
        assert len(set(tested)) == len(tested)


def test_cuts_on_one_column_merge_into_a_range():
    rules = grown({"x": [0, 1, 2, 3, 4, 5, 6]}, list("abbcccc")).rules()
    assert [str(rule) for rule in rules] == [
        "  if x <= 0.5\nthen a  (leaf 3, support 14.3%, confidence 100%, 1 row: 1 a)",
        "  if 0.5 < x <= 2.5\nthen b  (leaf 4, support 28.6%, confidence 100%, 2 rows: 2 b)",
        "  if (x > 2.5 or missing)\nthen c  (leaf 2, support 57.1%, confidence 100%, 4 rows: 4 c)",
    ]
    (middle,) = rules[1].conditions
    assert (middle.above, middle.at_most, middle.missing) == (0.5, 2.5, "fails")


def test_missing_values_with_a_side_of_their_own():
    rules = grown({"x": [np.nan, np.nan, 1, 1]}, [0, 0, 1, 1], missing="learned").rules()
    assert [str(rule.conditions[0]) for rule in rules] == ["x is present", "x is missing"]
    assert rules[1].conditions[0].above == math.inf


def test_ordered_levels_merge_into_a_run():
    x = pd.Categorical(list("mnopqrstuvwxyz"), ordered=True)
    rules = grown(pd.DataFrame({"x": x}), [0] * 4 + [1] * 4 + [2] * 6).rules()
    assert [str(rule.conditions[0]) for rule in rules] == [
        "x <= p",
        "(x from q to t or missing)",
        "x >= u",
    ]


def test_a_long_list_of_levels_gives_way_to_the_few_others():
    rules = grown({"x": [f"v{i:02}" for i in range(40)]}, [1, 1] + [0] * 38).rules()
    assert {str(rule.conditions[0]) for rule in rules} == {
        "x in {v00, v01}",
        "(x not in {v00, v01} or missing)",
    }


def test_priors_shift_the_confidence_and_the_text_gives_the_raw_counts():
    model = grown({"x": [0] * 4}, list("aaab"), priors={"a": 1, "b": 4})
    (rule,) = model.rules()
    assert (rule.value, rule.counts, rule.support) == ("b", (3, 1), 1)
    assert rule.confidence == pytest.approx(0.8)
    assert "confidence 80% with priors or class weights, 4 rows: 3 a, 1 b" in str(model.rules())


@pytest.mark.parametrize(
    ("kind", "note"),
    [
        ("cart", "placed by surrogate splits"),
        ("no surrogates", 'meets the conditions that say "missing"'),
        ("c45", "divided among the branches"),
        ("costs", "by weight, not by row (sample weights)"),
        ("costs", "least expected cost"),
        ("c50", "Each tree votes"),
    ],
)
def test_the_text_says_where_gaps_go_and_what_shifts_the_shares(kind, note):
    assert note in str(specimen(kind).model.rules())


def test_figures_that_do_not_exist_are_none():
    assert {(r.support, r.confidence, r.counts) for r in specimen("no counts").model.rules()} == {
        (None, None, None)
    }
    empty = [rule for rule in specimen("c45").model.rules() if rule.n_samples == 0]
    assert {(rule.support, rule.confidence) for rule in empty} == {(0, None)}
    assert {rule.confidence for rule in specimen("regression").model.rules()} == {None}


def test_rules_are_a_sequence_that_pickles():
    rules = specimen("mushroom").model.rules()
    assert isinstance(rules, hb.Rules)
    assert sum(rule.support for rule in rules) == pytest.approx(1)
    assert list(pickle.loads(pickle.dumps(rules))) == list(rules[:])


def test_confidence_is_that_of_the_answer_even_if_another_class_is_commoner():
    (rule,) = grown({"x": [0] * 5}, list("aaaab"), costs={"b": {"a": 9}}).rules()
    assert (rule.value, rule.confidence) == ("b", 0.2)

import numpy as np
import pandas as pd
import pytest

from support.specimens import KINDS, as_number, grown, specimen
from support.views import read_json


def branch_of(split, row, features):
    """A split applied as docs/reading.md describes it. None if it cannot tell."""
    terms = split.get("terms") or [(split["feature"], 1)]
    if any(pd.isna(row[name]) for name, _ in terms):
        return None
    name = terms[0][0]
    if split["kind"] == "levels":
        return next((b for b, levels in enumerate(split["levels"]) if row[name] in levels), None)
    if features[name]["kind"] == "ordered":
        value = features[name]["levels"].index(row[name])
    else:
        value = sum(coefficient * as_number(row[name]) for name, coefficient in terms)
    return int((value > float(split["threshold"])) != split["inversed"])


def leaf_of(nodes, row, features):
    node = nodes[0]
    while node["children"]:
        branches = [branch_of(s, row, features) for s in [node["split"], *node["surrogates"]]]
        node = nodes[
            node["children"][next((b for b in branches if b is not None), node["fallback"])]
        ]
    return node


@pytest.mark.parametrize("kind", KINDS)
def test_the_json_is_enough_to_score_with(kind):
    model, X = specimen(kind)
    document = read_json(model.to_json())
    features = {feature["name"]: feature for feature in document["features"]}
    leaves = [
        [leaf_of(tree["nodes"], row, features) for tree in document["trees"]]
        for row in X.to_dict("records")
    ]
    assert [[leaf["id"] for leaf in row] for row in leaves] == (
        model.apply(X).reshape(len(X), -1).tolist()
    )
    if model.missing_rule == "fallback":
        assert [row[0]["value"] for row in leaves] == model.predict(X).tolist()


def test_numbers_that_json_lacks():
    model = grown({"x": [np.nan, np.nan, 1, 1]}, [0, 0, 1, 1], missing="learned")
    document = read_json(model.to_json())
    assert document["trees"][0]["nodes"][0]["split"]["threshold"] == "Infinity"
    assert {row["cv_error"] for row in document["pruning_path"]} == {None}


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.array([False, True]), [False, True]),
        (np.array([1, 2**63 + 1], np.uint64), [1, 2**63 + 1]),
        (np.array([b"a", b"b"]), ["a", "b"]),
        (np.array(["2020-01-01", "2021-01-01"], "M8[D]"), ["2020-01-01", "2021-01-01"]),
    ],
)
def test_labels_keep_their_type_where_json_has_it(y, classes):
    found = read_json(grown({"x": [0, 1]}, y).to_json())["classes"]
    assert [(type(label), label) for label in found] == [(type(label), label) for label in classes]

"""ID3 and C4.5 against Weka's stored trees, node for node."""

import numpy as np
import pytest

import hornbeam as hb
from support import tables

J48_SETTINGS = {"unpruned": {"prune": False}, "no_raising": {"subtree_raising": False}}


def pairs(model, tree):
    pending = [(model.root, tree)]
    while pending:
        node, theirs = pending.pop()
        yield node, theirs
        assert (None if node.is_leaf else node.split.feature) == theirs.get("var")
        pending += zip(node.children, theirs.get("children", []), strict=True)


@pytest.mark.parametrize(("name", "run_name"), tables.runs_of("j48"))
def test_j48(name, run_name):
    X, y = tables.load(name, ordered=run_name == "ordered_as_rank")
    run = tables.read_json(f"j48/{name}")["runs"][run_name]
    tree = hb.C45Classifier(thresholds="observed", **J48_SETTINGS.get(run_name, {})).fit(X, y)
    assert tree.model_.n_leaves == run["leaves"]
    for node, theirs in pairs(tree.model_, run["tree"]):
        assert node.counts == pytest.approx(theirs["counts"], abs=1e-8)
        if "gain" in theirs:
            assert node.split.gain == pytest.approx(theirs["gain"], abs=1e-8)
            assert node.split.gain_ratio == pytest.approx(theirs["gain_ratio"], abs=1e-8)
        if "threshold" in theirs and node.split.levels is None:
            assert node.split.threshold == theirs["threshold"]
    for rows, table in (("train", X), ("blanked", tables.blank(X))):
        if "proba_table" in run.get(rows, {}):
            wanted = np.array(run[rows]["proba_table"])[run[rows]["proba_row"]]
            np.testing.assert_allclose(tree.predict_proba(table), wanted, atol=1e-8)
            assert tree.predict(table).tolist() == run[rows]["pred"]
    assert tables.ten_fold_errors(tree, X, y) == run["cv10"]["errors"]


@pytest.mark.parametrize(("name", "run_name"), tables.runs_of("id3"))
def test_id3(name, run_name):
    X, y = tables.load(name)
    for column in X.columns[X.isna().any()]:
        X[column] = X[column].cat.add_categories("missing").fillna("missing")
    run = tables.read_json(f"id3/{name}")["runs"][run_name]
    tree = hb.ID3Classifier().fit(X, y)
    for node, theirs in pairs(tree.model_, run["tree"]):
        if node.is_leaf:
            assert (node.value if node.n_samples else -1) == theirs["value"]
        assert all(child.value == node.value for child in node.children if child.n_samples == 0)
    assert tree.predict(X).tolist() == run["train"]["pred"]

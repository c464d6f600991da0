"""CART against rpart's stored answers.

What depends on a tie, or on one of the faults listed in docs/methods.md, is left out. The last test
counts what is left in, so that a fault cannot excuse itself.
"""

import functools
import math
from dataclasses import dataclass, field

import numpy as np
import pytest

import hornbeam as hb
from support import tables

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning")


@dataclass
class Comparison:
    X: object
    y: object
    run: dict
    model: hb.Model
    theirs: dict
    ours: dict = field(default_factory=dict)
    """Our node for each of rpart's ids, as far down as the two trees must agree."""
    swapped: dict = field(default_factory=dict)
    whole: bool = True
    """Whether the two trees are the same all the way down."""


def fit(name, run_name):
    X, y = tables.load(name)
    run = tables.read_json(f"rpart/{name}")["runs"][run_name]
    kept = np.setdiff1d(np.arange(len(y)), run["dropped_rows"])
    control, parms = run["control"], run.get("parms")
    settings = {
        "min_samples_split": control["minsplit"],
        "min_samples_leaf": control["minbucket"],
        "cv": kept % 10,
        "truncate": False,
    }
    if parms:
        criterion = "gini" if parms["split"] == "gini" else "entropy"
        tree = hb.CARTClassifier(
            criterion=criterion, priors=parms["prior"], costs=parms["loss"], **settings
        )
    else:
        tree = hb.CARTRegressor(**settings)
    model = tree.fit(X.iloc[kept], y[kept]).model_
    return Comparison(X, y, run, model, {node["id"]: node for node in run["nodes"]})


def left_branch(ours, theirs, schema):
    """Which of our branches is rpart's left, or None if the two splits differ."""
    if ours.feature != theirs["var"]:
        return None
    if ours.threshold is not None:
        same = ours.threshold == pytest.approx(theirs["threshold"], rel=1e-12)
        return int((theirs["left_if"] == ">=") != ours.inversed) if same else None
    sides = [set(levels) for levels in ours.levels]
    if "threshold" in theirs:
        levels = schema[ours.feature].levels
        below = {level for rank, level in enumerate(levels, 1) if rank <= theirs["threshold"]}
        left = below if theirs["left_if"] == "<" else set(levels) - below
        return sides.index(left) if left in sides else None
    wanted = [set(theirs["left"]), set(theirs["right"])]
    return 0 if sides == wanted else 1 if sides == wanted[::-1] else None


def near_copies(node, theirs):
    """Our categorical surrogates that rpart discards, for disagreeing on fewer than two rows."""
    routed = theirs["split"]["count"]
    stored = {surrogate["var"] for surrogate in theirs["surrogates"]}
    return [
        s
        for s in node.surrogates
        if s.levels and s.feature not in stored and s.agreement * routed > routed - 1.5
    ]


def may_route_differently(c, key, node):
    theirs = c.theirs[key]
    sizes = [c.theirs[child]["n"] for child in (2 * key, 2 * key + 1)]
    by_surrogates = sum(surrogate["count"] for surrogate in theirs["surrogates"])
    unrouted = theirs["n"] - theirs["split"]["count"] - by_surrogates
    # rpart leaves an unrouted row in an evenly split node. Elsewhere it follows the primary's own
    # majority, which the surrogates' rows can overturn.
    overturned = unrouted > 0 and abs(sizes[0] - sizes[1]) <= by_surrogates + unrouted
    return (
        sum(sizes) != theirs["n"]
        or overturned
        or (by_surrogates + unrouted > 0 and near_copies(node, theirs))
    )


@pytest.fixture(params=tables.runs_of("rpart"), ids="-".join)
def c(request):
    return compare(*request.param)


@functools.cache
def compare(name, run_name):
    c = fit(name, run_name)
    pending = [(1, c.model.pruned(index=0).root)]
    while pending:
        key, node = pending.pop()
        c.ours[key] = node
        theirs = c.theirs[key]
        if "split" not in theirs or node.is_leaf:
            continue
        left = left_branch(node.split, theirs["split"], c.model.schema)
        if left is not None:
            c.swapped[key] = left
        sizes = {child.n_samples for child in node.children}
        same_sizes = sizes == {c.theirs[2 * key]["n"], c.theirs[2 * key + 1]["n"]}
        if left is None or (not same_sizes and may_route_differently(c, key, node)):
            c.whole = False
        else:
            pending += [(2 * key, node.children[left]), (2 * key + 1, node.children[1 - left])]
    return c


def test_nodes(c):
    for key, node in c.ours.items():
        theirs = c.theirs[key]
        assert node.n_samples == theirs["n"]
        assert node.risk == pytest.approx(theirs["risk"], rel=1e-9, abs=1e-9)
        if "counts" in theirs:
            assert node.counts.tolist() == theirs["counts"]
        if not theirs.get("value_tie"):
            assert node.value == pytest.approx(theirs["value"])
        assert node.is_leaf == ("split" not in theirs)
        assert node.is_leaf or key in c.swapped or key in c.run["tied_nodes"], (
            key,
            node.split,
            theirs,
        )


def test_improvements(c):
    parms = c.run.get("parms")
    for key, node in c.ours.items():
        if not node.is_leaf:
            unit = node.risk if not parms else 1 if parms["split"] == "gini" else 1 / math.log(2)
            assert node.split.improvement == pytest.approx(c.theirs[key]["split"]["improve"] * unit)


def test_surrogates(c):
    for key, left in c.swapped.items():
        node, theirs = c.ours[key], c.theirs[key]
        copies = near_copies(node, theirs)
        ours = [s for s in node.surrogates if s not in copies]
        wanted = theirs["surrogates"][: 5 - len(copies)]
        assert [s.agreement for s in ours] == pytest.approx([s["agree"] for s in wanted]), key
        for surrogate, stored in zip(ours, wanted, strict=True):
            # At an even node, an even level goes "right", and our right may be rpart's left.
            if not (left == 1 and "left" in stored and node.children[0].share == 0.5):
                assert left_branch(surrogate, stored, c.model.schema) == left, (key, surrogate)
            assert surrogate.improvement == pytest.approx(node.split.improvement * stored["adj"])


def test_pruning_table(c):
    table = c.run["cptable" if c.run["cptable_is_weakest_link"] else "weakest_link"]
    path = c.model.pruning_path[::-1]
    rows = len(path) if c.whole else 2
    assert (path.n_leaves - 1).tolist()[:rows] == table["nsplit"][:rows]
    assert path.cp[: rows - 1] == pytest.approx(table["CP"][: rows - 1], abs=1e-12)
    if "rel_error" in table:
        assert path.train_error[:rows] / path.train_error[0] == pytest.approx(
            table["rel_error"][:rows]
        )
    assert not c.whole or len(path) == len(table["CP"])


def has_comparable_folds(c):
    transposed = (c.run.get("parms") or {}).get("loss")
    return bool(c.whole and c.swapped and c.run["cptable_is_weakest_link"] and not transposed)


def test_cross_validation(c):
    run = c.run
    if not has_comparable_folds(c):
        pytest.skip("rpart's table is not a target")
    path = c.model.pruning_path[::-1]
    errors, spreads = path.cv_error / path.train_error[0], path.cv_std / path.train_error[0]
    if run["same_with_columns_reversed"]["xerror"]:
        assert errors == pytest.approx(run["cptable"]["xerror"], abs=1e-9)
        assert spreads == pytest.approx(run["cptable"]["xstd"], abs=1e-9)
        assert c.model.n_leaves == run["one_se"]["nsplit"] + 1
    else:
        assert np.all(abs(errors - run["cptable"]["xerror"]) <= run["cptable"]["xstd"])


def with_near_copies(c):
    return {key for key in c.swapped if near_copies(c.ours[key], c.theirs[key])}


def has_comparable_importance(c):
    return bool(c.whole and c.swapped and not with_near_copies(c))


def test_importance(c):
    if not has_comparable_importance(c):
        pytest.skip("the trees differ at a tie, or in a surrogate that rpart discards")
    wanted = np.array([c.run["importance"].get(name, 0) for name in c.model.features])
    assert c.model.pruned(index=0).feature_importances == pytest.approx(wanted / wanted.sum())


def comparable_leaves(c, rows):
    """For each row whose leaf the two trees must agree on, our node for rpart's leaf."""
    doubtful = with_near_copies(c) if rows == "blanked" else set()
    return {
        row: c.ours[key].id
        for row, key in enumerate(c.run[rows]["node"])
        if key in c.ours
        and c.ours[key].is_leaf
        and not doubtful & {key >> up for up in range(1, 31)}
    }


@pytest.mark.parametrize("rows", ["train", "blanked"])
def test_rows_reach_the_same_leaves(c, rows):
    leaves = c.model.pruned(index=0).apply(tables.blank(c.X) if rows == "blanked" else c.X)
    wanted = comparable_leaves(c, rows)
    assert len(leaves) == len(c.run[rows]["node"])
    assert {row: leaves[row] for row in wanted} == wanted


def test_how_much_is_compared():
    runs = [compare(*run) for run in tables.runs_of("rpart")]
    found = {
        "runs": len(runs),
        "whole trees": sum(c.whole for c in runs),
        "rpart's nodes": sum(len(c.theirs) for c in runs),
        "nodes": sum(len(c.ours) for c in runs),
        "splits": sum(len(c.swapped) for c in runs),
        "surrogates": sum(
            len(c.ours[key].surrogates) - len(near_copies(c.ours[key], c.theirs[key]))
            for c in runs
            for key in c.swapped
        ),
        "cross-validations": sum(map(has_comparable_folds, runs)),
        "importances": sum(map(has_comparable_importance, runs)),
        "rows": sum(len(comparable_leaves(c, "train")) for c in runs),
        "rows with gaps": sum(len(comparable_leaves(c, "blanked")) for c in runs),
    }
    assert found == {
        "runs": 23,
        "whole trees": 21,
        "rpart's nodes": 263,
        "nodes": 223,
        "splits": 101,
        "surrogates": 266,
        "cross-validations": 17,
        "importances": 12,
        "rows": 35_019,
        "rows with gaps": 33_082,
    }

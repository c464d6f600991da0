"""C5.0's accuracy beside the real program's."""

import json

import pytest

import hornbeam as hb
import workloads
from support import tables


@pytest.mark.parametrize(("trials", "peer"), [(1, "c50"), (10, "c50_boosted")])
def test_ten_fold_errors_are_within_a_tenth_of_the_real_program(trials, peer):
    stored = json.loads((tables.DATA / "ten_fold.json").read_text())
    tree = hb.C50Classifier(trials=trials)
    ours = sum(tables.ten_fold_errors(tree, *tables.load(name, ordered=False)) for name in stored)
    assert ours <= 1.1 * sum(peers[peer][0] for peers in stored.values())


def test_boosting_errs_on_at_most_17_percent():
    tree = hb.C50Classifier().fit(*workloads.numeric(20_000))
    assert len(tree.model_.trees) == 10
    assert 1 - tree.score(*workloads.numeric(20_000, seed=1)) <= 0.17

"""The matrix as a long-lived object: merging, copying, threads and Ctrl-C."""

import copy
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hornbeam as hb


@pytest.fixture
def cm():
    settings = {"names": ["sky", "car"], "remap": {7: 5}, "ignore": -1, "on_void": "miss"}
    return hb.ConfusionMatrix(labels=[5, 6], **settings).update([7, 6, 6, -1], [5, 5, -1, 0])


@pytest.mark.parametrize(
    "clone",
    [copy.copy, copy.deepcopy, lambda cm: pickle.loads(pickle.dumps(cm)), lambda cm: sum([cm])],
)
def test_a_copy_keeps_the_settings_and_shares_no_counts(cm, clone):
    before, twin = cm.to_dict(), clone(cm)
    assert twin.to_dict() == before
    twin.update([7, 6, -1], [6, -1, 0])
    assert (twin.matrix.tolist(), twin.void.tolist(), twin.ignored) == ([[1, 1], [1, 0]], [0, 2], 2)
    assert cm.to_dict() == before


def test_merging_adds_every_count(cm):
    total = cm + cm
    assert (total.matrix.tolist(), total.void.tolist()) == ([[2, 0], [2, 0]], [0, 2])
    assert (total.ignored, total.names, cm.total) == (2, ("sky", "car"), 4)
    same = total
    total += total
    total += hb.ConfusionMatrix.from_matrix([[0.5, 0], [0, 0]], labels=[5, 6])
    assert same.total == 16.5


def test_what_cannot_be_merged(cm):
    with pytest.raises(ValueError, match="different names: class 0 is 'sky' in one and 'car'"):
        cm + hb.ConfusionMatrix(labels=[5, 6], names=["car", "sky"])
    with pytest.raises(ValueError, match="ignore different classes"):
        cm + hb.ConfusionMatrix(labels=[5, 6], ignore=5)
    for other in (1, cm.matrix):
        with pytest.raises(TypeError):
            cm + other
        with pytest.raises(TypeError):
            other + cm


def test_from_matrix_restores_everything(cm):
    counts = cm.matrix
    again = hb.ConfusionMatrix.from_matrix(
        counts, ignored=cm.ignored, void=cm.void, labels=cm.labels, names=cm.names
    )
    counts[:] = 0
    assert again.to_dict() == cm.to_dict()


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[1, 2]], {}, "square"),
        ([[-1]], {}, "not negative.*got -1"),
        ([[np.nan]], {}, "got nan"),
        (np.array([[2**63]], np.uint64), {}, "got 9223372036854775808"),
        ([[2**62, 2**62], [2**62, 2**62]], {}, "too large"),
        ([[1]], {"void": [1, 2]}, "one count for each"),
        ([[1, 0], [0, 1]], {"ignore": 0}, "row of an ignored class"),
    ],
)
def test_from_matrix_refuses(counts, settings, message):
    with pytest.raises(ValueError, match=message):
        hb.ConfusionMatrix.from_matrix(counts, **settings)


def test_counts_are_exact_up_to_the_last_64_bit_number():
    cm = hb.ConfusionMatrix.from_matrix([[2**63 - 2]]).update([0], [0])
    assert cm.matrix[0, 0] == cm.total == 2**63 - 1
    with pytest.raises(ValueError, match="too large"):
        cm.update([0], [0])
    with pytest.raises(ValueError, match="too large"):
        cm += cm
    assert cm.total == 2**63 - 1


def test_reset_keeps_the_settings(cm):
    cm.reset()
    assert cm.total == 0
    assert cm.update([7], [5]).matrix.tolist() == [[1, 0], [0, 0]]


def test_threads_lose_no_count_and_see_only_whole_updates():
    cm = hb.ConfusionMatrix(200)
    labels = np.arange(20_000) % 200

    def work(index):
        nonlocal cm
        if index % 5 == 0:
            cm += hb.ConfusionMatrix(200).update(labels, labels)
        else:
            cm.update(labels, labels)
        return len(set(cm.tp))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(300))) == {1}
    assert cm.tp.tolist() == [30_000] * 200


@pytest.mark.parametrize(("n_jobs", "weighted"), [(1, False), (2, False), (1, True)])
def test_ctrl_c_stops_an_update_and_counts_nothing(n_jobs, weighted):
    endless = np.broadcast_to(np.uint8(1), (2**50,))
    cm = hb.ConfusionMatrix(2, n_jobs=n_jobs).update([0], [0])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            cm.update(endless, endless, endless if weighted else None)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (cm.matrix.tolist(), cm.total) == ([[1, 0], [0, 0]], 1)

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from support import needs
from support.awkward_frame import LEARNERS, fitted, rows_to_score
from support.clusters import dask_cluster

needs.module("distributed")
dask = needs.module("dask")
da = needs.module("dask.array")
dd = needs.module("dask.dataframe")
hd = needs.module("hornbeam.dask")

pytestmark = pytest.mark.no_sanitizer
BOUNDS = [0, 0, 100, 150, 150, 151, 300]  # two partitions are empty, and one is all null


@pytest.fixture(scope="module", autouse=True)
def client():
    with dask_cluster() as client:
        yield client


def partitioned(frame):
    """Each partition has categories of its own."""

    def part(bounds):
        return frame.iloc[slice(*bounds)].astype({"the word": "category"})

    return dd.from_map(part, list(pairwise(BOUNDS)), meta=part((0, 0)))


@pytest.mark.parametrize("learner", LEARNERS)
def test_frames_score_as_in_memory(learner):
    model, frame = fitted(learner), rows_to_score().set_axis(np.arange(300)[::-1] // 2)
    for method in ("predict", "apply", "predict_proba")[: 2 if model.classes is None else 3]:
        lazy = getattr(hd, method)(model, partitioned(frame))
        found = lazy.compute()
        assert found.to_numpy().tolist() == getattr(model, method)(frame).tolist()
        assert found.index.equals(frame.index)
        assert np.all(lazy.dtypes == found.dtypes)


def test_results_have_names_and_join_their_frame():
    frame = partitioned(rows_to_score())
    model, votes = fitted("cart"), fitted("votes")
    assert (hd.predict(model, frame).name, hd.apply(model, frame).name) == ("prediction", "leaf")
    assert list(hd.apply(votes, frame).columns) == ["leaf_0", "leaf_1", "leaf_2"]
    shares = hd.predict_proba(model, frame)
    assert list(shares.columns) == ["probability_ant", "probability_bee", "probability_cow"]
    joined = frame[["row"]].assign(one=hd.predict(model, frame), other=hd.predict(votes, frame))
    joined = joined.compute()
    assert joined.one.tolist() == model.predict(rows_to_score()).tolist()
    assert joined.other.tolist() == votes.predict(rows_to_score()).tolist()


@pytest.mark.parametrize("labels", [[False, True], np.array([3, 200], np.uint8), ["a", "b"]])
def test_arrays_and_frames_without_names(labels):
    x = np.random.default_rng(0).normal(size=(90, 4))
    model = hb.CARTClassifier(max_surrogates=0).fit(x, np.take(labels, x[:, 2] > 0)).model_
    array = da.from_array(x, chunks=((40, 0, 50), (3, 1)))
    for method in ("predict", "predict_proba", "apply"):
        lazy, expected = getattr(hd, method)(model, array), getattr(model, method)(x)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert np.array_equal(lazy.compute(), expected)
    frame = dd.from_pandas(pd.DataFrame(x), npartitions=2)
    assert hd.predict(model, frame).compute().tolist() == model.predict(x).tolist()


def test_a_lone_root_over_parquet(tmp_path):
    model = hb.CARTRegressor().fit(np.zeros((2, 3)), [4, 4]).model_
    pd.DataFrame(np.ones((5, 3)), columns=list("abc")).to_parquet(tmp_path / "t.parquet")
    assert hd.predict(model, dd.read_parquet(tmp_path)).compute().tolist() == [4] * 5


def test_a_task_takes_one_thread(monkeypatch):
    asked = []
    apply = hb.Model.apply

    def spy(model, X, *, n_jobs=None):
        asked.append(n_jobs)
        return apply(model, X, n_jobs=n_jobs)

    monkeypatch.setattr(hb.Model, "apply", spy)
    lazy = hd.apply(fitted("cart"), partitioned(rows_to_score()))
    asked.clear()
    lazy.compute(scheduler="synchronous")
    assert asked == [1] * (len(BOUNDS) - 1)


def test_bad_input_is_refused_before_any_work():
    model, frame = fitted("cart"), partitioned(rows_to_score())
    with pytest.raises(ValueError, match=r"needs column 'a\.b'"):
        hd.predict(model, frame.drop(columns="a.b"))
    with pytest.raises(TypeError, match="Dask data frame or array, got pandas"):
        hd.predict(model, rows_to_score())
    with pytest.raises(TypeError, match="estimator's model_, got CARTClassifier"):
        hd.predict(LEARNERS["cart"], frame)
    with pytest.raises(ValueError, match="2 dimensions"):
        hd.predict(model, da.zeros(9))
    with pytest.raises(ValueError, match="needs a classifier"):
        hd.predict_proba(fitted("regression"), frame)


def test_a_time_that_lost_its_zone_is_refused():
    frame = rows_to_score()
    lazy = hd.predict(fitted("cart"), partitioned(frame.assign(instant=frame.clock)))
    with pytest.raises(TypeError, match=r"'instant' holds .* no time zone"):
        lazy.compute()


def test_counting_series():
    model, rows = fitted("cart"), rows_to_score()
    rows["truth"] = np.random.default_rng(0).choice(["ant", "bee", "cow", "?"], len(rows))
    frame = partitioned(rows)
    settings = {"labels": model.classes, "ignore": "?"}
    found = hd.count_confusion(
        frame.truth, hd.predict(model, frame), sample_weight=frame.row, **settings
    )
    expected = hb.ConfusionMatrix(**settings).update(rows.truth, model.predict(rows), rows.row)
    assert found.to_dict() == expected.to_dict()


def test_counting_masks_chunked_differently():
    true, pred = np.random.default_rng(0).integers(0, 5, (2, 6, 20, 30), np.uint8)
    true[:, :3] = 255
    arrays = da.from_array(true, (1, 10, 15)), da.from_array(pred, (4, 20, 7))
    expected = hb.ConfusionMatrix(5, ignore=255).update(true, pred)
    assert hd.count_confusion(*arrays, 5, ignore=255).to_dict() == expected.to_dict()
    kept = [da.from_array(x, (2, 20, 30))[da.arange(6, chunks=2) > 2] for x in (true, pred)]
    assert np.isnan(kept[0].size)
    found = hd.count_confusion(*kept, 5, ignore=255)
    assert np.array_equal(found.matrix, hb.confusion_matrix(true[3:], pred[3:], 5, ignore=255))


def test_counting_nothing():
    assert hd.count_confusion(da.zeros((0, 4)), da.zeros((0, 4)), 3).total == 0


def test_counting_refuses_what_would_be_miscounted():
    masks = da.zeros((4, 6), chunks=2, dtype=np.uint8)
    with pytest.raises(ValueError, match=r"one shape, got \(4, 6\) and \(1, 6\)"):
        hd.count_confusion(masks, masks[:1], 2)
    with pytest.raises(TypeError, match="all Dask arrays or all Dask series"):
        hd.count_confusion(masks, np.zeros((4, 6)), 2)
    stray = np.zeros((4, 6), np.uint8)
    stray[3, 4] = 9
    with pytest.raises(ValueError, match=r"(?s)9 at position \(1, 0\).*within block \(1, 2\)"):
        hd.count_confusion(masks, da.from_array(stray), 2)

    frame = dd.from_pandas(pd.DataFrame({"y": pd.array([0, 1, 1, None], "Int64")}), npartitions=2)
    with pytest.raises(ValueError, match=r"(?s)position 1.*within partition 1"):
        hd.count_confusion(frame.y, frame.y, 2)
    whole = frame.y.fillna(0)
    with pytest.raises(ValueError, match="different rows"):
        hd.count_confusion(whole, whole.map_partitions(lambda part: part[::-1]), 2)

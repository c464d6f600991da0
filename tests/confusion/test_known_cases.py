"""Inputs that other libraries get wrong."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hornbeam as hb

NAN = np.nan


def test_rows_are_truth():
    true = [[0, 1, 0], [2, 1, 0], [2, 2, 1]]
    pred = [[1, 1, 0], [2, 1, 1], [2, 2, 1]]
    streamed = hb.ConfusionMatrix(3).update(true, pred).matrix
    for matrix in (streamed, hb.confusion_matrix(true, pred), hb.fast_hist(true, pred, 3)):
        assert matrix.tolist() == [[1, 2, 0], [0, 3, 0], [0, 0, 3]]
        assert matrix.dtype == np.int64


def test_the_cell_index_does_not_wrap_in_uint8():
    label = np.array([18], np.uint8)
    assert np.argwhere(hb.fast_hist(label, label, 19)).tolist() == [[18, 18]]


@pytest.mark.parametrize(("true", "pred"), [(0, 255), (1, -1)])
def test_a_bad_prediction_is_named_and_nothing_is_counted(true, pred):
    cm = hb.ConfusionMatrix(19).update([4], [4])
    with pytest.raises(ValueError, match=f"prediction holds {pred} at position 0"):
        cm.update([true], [pred])
    assert (cm.total, cm.matrix.sum(), cm.matrix[4, 4]) == (1, 1, 1)
    with pytest.raises(ValueError, match=f"prediction holds {pred} at position 0"):
        hb.fast_hist([true], [pred], 19)


@pytest.mark.parametrize("void", [255, -1, -100])
def test_predictions_under_ignored_truth_are_not_checked(void):
    cm = hb.ConfusionMatrix(2, ignore=void).update([0, 1, void], [0, 1, void])
    assert cm.matrix.tolist() == [[1, 0], [0, 1]]
    assert (cm.counted, cm.ignored, cm.total) == (2, 1, 3)


def test_a_0_255_mask_gets_a_hint_that_works():
    with pytest.raises(ValueError, match=r"255 at position 1.*0/255 mask.*remap.*ignore"):
        hb.ConfusionMatrix(2).update([0, 255, 255], [0, 1, 1])
    assert hb.ConfusionMatrix(2, remap={255: 1}).update([0, 255, 255], [0, 1, 1]).accuracy == 1


def test_an_ignored_class_has_no_iou_but_predicting_it_is_a_miss():
    cm = hb.ConfusionMatrix(3, ignore=0).update([0, 1, 2, 2], [1, 1, 2, 0])
    assert_array_equal(cm.iou, [NAN, 1, 0.5])
    assert cm.mean_iou() == cm.mean_iou("truth") == cm.mean_iou("all") == 0.75


def test_the_three_conventions_of_mean_iou():
    cm = hb.ConfusionMatrix(4).update([0, 0, 1, 1], [0, 2, 1, 1])
    assert_array_equal(cm.iou, [0.5, 1, 0, NAN])
    assert cm.mean_iou() == cm.mean_iou("either") == 0.5
    assert cm.mean_iou("truth") == 0.75
    assert cm.mean_iou("all") == 0.375


def test_mean_iou_does_not_depend_on_batching():
    a, b = ([0, 0, 0, 0], [0, 0, 0, 1]), ([1, 1, 1, 1], [1, 1, 1, 1])
    parts = [hb.ConfusionMatrix(2).update(*image) for image in (a, b)]
    for cm in (
        hb.ConfusionMatrix(2).update(*a).update(*b),
        hb.ConfusionMatrix(2).update([a[0], b[0]], [a[1], b[1]]),
        parts[1] + parts[0],
        sum(parts),
        hb.ConfusionMatrix.from_matrix(parts[0].matrix + parts[1].matrix),
    ):
        assert cm.mean_iou() == pytest.approx(0.775)


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        ((2, 3, 4, 5), "argmax over axis 1"),
        ((2, 2, 4, 5), "argmax over axis 1"),
        ((2, 4, 5, 3), "argmax over axis 3"),
        ((2, 1, 4, 5), "squeeze axis 1"),
        ((2, 5, 4), "transpose"),
    ],
)
def test_a_wrong_shape_gets_a_hint(shape, hint):
    with pytest.raises(ValueError, match=rf"truth has shape \(2, 4, 5\).*{hint}"):
        hb.ConfusionMatrix(3).update(np.zeros((2, 4, 5), int), np.zeros(shape, np.float32))


@pytest.mark.parametrize(
    "other", [{"labels": ["b", "a"]}, {"labels": ["a", "b", "c"]}, {"n_classes": 2}]
)
def test_matrices_with_different_labels_do_not_add(other):
    with pytest.raises(ValueError, match="cannot add"):
        hb.ConfusionMatrix(labels=["a", "b"]) + hb.ConfusionMatrix(**other)


def test_the_matrix_is_a_snapshot():
    cm = hb.ConfusionMatrix(2).update([0], [0])
    before = cm.matrix
    cm.update([1], [1])
    assert before.tolist() == [[1, 0], [0, 0]]
    before[:] = 9
    assert cm.matrix.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("labels", [[], [255, 255]])
def test_nothing_counted_gives_zeros_and_nan_without_a_warning(labels):
    cm = hb.ConfusionMatrix(2, ignore=255).update(labels, labels)
    assert cm.matrix.tolist() == [[0, 0], [0, 0]]
    assert cm.ignored == len(labels)
    means = [cm.mean_iou(over) for over in ("either", "truth", "all")]
    scores = [cm.accuracy, cm.kappa, cm.mcc, cm.frequency_weighted_iou, cm.mean("f1", "micro")]
    per_class = [*cm.precision, *cm.recall, *cm.specificity, *cm.f1, *cm.iou]
    assert np.isnan([*means, *scores, *per_class, *cm.normalized().flat]).all()
    assert "accuracy n/a" in str(cm)

"""The text, the HTML, the dictionary and the heat map."""

import json
import sys
import xml.etree.ElementTree as ET

import matplotlib.pyplot as plt
import numpy as np
import pytest

import hornbeam as hb

HOSTILE = ["x<y&z", "$\\frac$", "", "天空", "a\nb\x1b[0m"]


@pytest.fixture
def mushrooms():
    return hb.ConfusionMatrix.from_matrix([[4196, 12], [3, 3913]], labels=["edible", "poisonous"])


def many(n):
    counts = np.diag(np.full(n, 90))
    counts[n - 1, 1], counts[0, 2] = 10, 5
    return hb.ConfusionMatrix.from_matrix(counts, names=[f"class {i}" for i in range(n)])


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_misses_and_false_alarms_are_plain_to_read(mushrooms):
    assert str(mushrooms).splitlines()[:7] == [
        "                predicted edible  predicted poisonous",
        "true edible                4,196                   12",
        "true poisonous                 3                3,913",
        "",
        "class          support  missed  false alarms  precision  recall      F1     IoU",
        "edible           4,208      12             3     0.9993  0.9971  0.9982  0.9964",
        "poisonous        3,916       3            12     0.9969  0.9992  0.9981  0.9962",
    ]
    assert "8,124 counted, 15 wrong" in str(mushrooms)
    assert "accuracy 0.998 " in mushrooms.report(digits=3)


def test_a_large_matrix_lists_its_commonest_mistakes_instead_of_its_cells():
    lines = str(many(150)).splitlines()
    assert max(map(len, lines)) <= 100
    assert "class 149 class 1 10 0.1000" in [" ".join(line.split()) for line in lines]


def test_the_report_accounts_for_every_element():
    cm = hb.ConfusionMatrix(3, ignore=[0, 9], on_void="miss").update([0, 1, 1, 2], [0, 1, 9, 2])
    text = cm.report(over="truth", exclude=2)
    for part in ("(void)", "0 (ignored)", "2 (excluded)", "mean IoU 0.5000"):
        assert part in text
    assert text.endswith(
        "3 counted, 1 wrong (1 void), 1 ignored; means are over classes in the truth"
    )


def test_names_stay_text():
    cm = hb.ConfusionMatrix(labels=HOSTILE).update(HOSTILE, HOSTILE)
    shown = ["x<y&z", "$\\frac$", "''", "天空", "'a\\nb\\x1b[0m'"]
    header = ET.fromstring(cm._repr_html_().replace("<br>", "")).find("table/thead/tr")
    assert [cell.text for cell in header][1:] == shown
    grid = str(cm).splitlines()[:6]
    assert len({len(line.replace("天空", "wide")) for line in grid}) == 1
    ax = hb.ConfusionMatrix(labels=HOSTILE[:3]).plot()
    ax.figure.canvas.draw()  # as mathematics, the second name would not parse
    assert [label.get_text() for label in ax.get_yticklabels()] == shown[:3]


def test_to_dict_is_strict_json():
    cm = hb.ConfusionMatrix(labels=np.array([4, 5, 6]), ignore=9).update([4, 4, 5, 9], [4, 5, 5, 9])
    result = json.loads(json.dumps(cm.to_dict(), allow_nan=False))
    assert result["matrix"] == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
    assert (result["counted"], result["ignored"], result["mean_iou"]) == (3, 1, 0.5)
    assert (result["macro"]["recall"], result["micro"]["recall"]) == (0.75, 2 / 3)
    first, _, absent = result["classes"]
    assert (first["label"], first["fn"], first["iou"], absent["iou"]) == (4, 1, 0.5, None)


def test_a_small_plot_shows_counts_and_shares(mushrooms):
    cells = {text.get_position(): text.get_text() for text in mushrooms.plot().texts}
    assert cells[0, 0] == "4,196\n>99%"
    assert cells[1, 0] == "12\n<1%"
    _, ax = plt.subplots()
    assert mushrooms.plot(None, ax=ax) is ax
    assert ax.images[0].get_array().tolist() == mushrooms.matrix.tolist()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("predicted", "true")


@pytest.mark.parametrize("n", [19, 150])
def test_every_class_is_named_and_no_names_collide(n):
    ax = many(n).plot()
    ax.figure.draw_without_rendering()
    for labels, axis in ((ax.get_xticklabels(), 0), (ax.get_yticklabels(), 1)):
        assert len(labels) == n
        positions = ax.transData.transform([(0, 0), (1, 1)])[:, axis]
        pitch = abs(positions[1] - positions[0]) * 72 / ax.figure.dpi
        assert 5.5 <= labels[0].get_fontsize() <= pitch


def test_a_lone_mistake_survives_when_cells_outnumber_pixels():
    image = many(1300).plot().images[0].get_array()
    assert len(image) <= 600
    assert image[-1, 0] == 0.1


def test_plotting_without_matplotlib_names_the_extra(mushrooms, monkeypatch):
    monkeypatch.delitem(sys.modules, "hornbeam._confusion.plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ModuleNotFoundError, match=r"hornbeam\[plot\]"):
        mushrooms.plot()

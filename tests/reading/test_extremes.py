"""Odd text, odd numbers, and trees that are very deep or wide."""

import ast
import math
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from hornbeam._core.native import ModelBuilder
from support.specimens import grown
from support.views import Page, graphviz, read_json, svg_texts

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.HornbeamWarning")

ODD = ["a,b", "it's", "x<y&z", "*/", "", "蘑菇", " a", "a", "a\\", '"', "\\N", "&amp;", "a or b"]
ODD += ["</svg>", "<script>", "]]>", "\x00", "\x1b[2J", "a\nb", "\ufffe", "\u202e", "{0}", "$x$"]


def as_given(shown):
    return ast.literal_eval(shown) if shown[0] in "'\"" else shown


@pytest.fixture(scope="module")
def odd():
    """A leaf for each odd level, which answers with that same text."""
    name = '<b id="x">&\\'
    X = pd.DataFrame({name: pd.Series(ODD, dtype=object)})
    return hb.ID3Classifier().fit(X, pd.Series(ODD, dtype=object, name="</title>\x07")).model_


def test_odd_text_stays_distinct_in_words(odd):
    shown = [str(rule.conditions[0]).split(" = ", 1)[1] for rule in odd.rules()]
    shown = [text.removesuffix(" or missing)") for text in shown]
    assert sorted(map(as_given, shown)) == sorted(ODD)
    texts = [str(odd), str(odd.rules()), *(odd.explain([level]) for level in ODD)]
    assert all(line.isprintable() for text in texts for line in text.split("\n"))
    assert len(str(odd).split("\n\n")[1].splitlines()) == len(ODD) + 1


def test_odd_text_is_exact_in_json(odd):
    document = read_json(odd.to_json())
    assert sorted(document["classes"]) == sorted(document["features"][0]["levels"]) == sorted(ODD)


@pytest.mark.parametrize(
    "texts_of",
    [
        lambda model: svg_texts(model.to_svg()),
        lambda model: svg_texts(graphviz(model.to_dot())),
        lambda model: Page(model.to_html()).texts,
        lambda model: Page(model._repr_html_()).texts,
    ],
    ids=["svg", "dot", "html", "notebook"],
)
def test_odd_text_stays_text_in_pictures(odd, texts_of):
    texts = set(texts_of(odd))
    for text in [*ODD, *odd.features]:
        assert texts & {repr(text), text or None}, text


def test_odd_text_adds_no_element(odd):
    assert {"script", "b"}.isdisjoint(tag for tag, _ in Page(odd.to_html()).tags)


def check_views(model, row):
    """Every view is made, and those with a syntax parse."""
    assert len(model.rules()) == model.n_leaves
    assert len(str(model).split("\n\n")[1].splitlines()) == model.trees[0].n_nodes
    assert f"Leaf {model.apply([row])[0]} " in model.explain(row)
    assert len(read_json(model.to_json())["trees"][0]["nodes"]) == model.trees[0].n_nodes
    assert model.to_dot().count(" -> ") == model.trees[0].n_nodes - 1
    for element in ET.fromstring(model.to_svg()).iter():
        assert not any("nan" in v or "inf" in v for v in element.attrib.values())
    return Page(model.to_html())


@pytest.mark.parametrize("classes", [[], [-math.inf, 1.5]])
@pytest.mark.parametrize("cut", [math.inf, -math.inf, 5e-324, 1.7e308])
def test_figures_at_the_ends_of_the_range(classes, cut):
    huge = 1.7e308
    counts = [huge] * len(classes)
    builder = ModelBuilder("\x1b", [hb.Feature("", "numeric")], True, classes)
    builder.add_node(1, 5e-324, huge, 0, counts, tn=1)
    builder.add_cut(0, huge, cut, math.inf)
    builder.add_cut(0, huge, -cut, 0, inversed=True)
    builder.add_node(0, huge, 0, 0 if classes else huge, counts)
    builder.add_node(2**32 - 1, 0, huge, 0 if classes else -huge, [0.0] * len(classes))
    path = [
        (0, huge, huge, 2**32 - 1, 5e-324, huge, huge),
        (1, 0, 0, 1, huge, math.inf, math.nan),
        (2, 0, 0, 1, 0, 0, 0),
    ]
    model = hb.Model(builder.build(path))
    check_views(model, [None])
    graphviz(model.to_dot())


def test_a_name_too_long_to_draw_is_cut_short_in_pictures_only():
    name = "w" * 50_000
    model = grown({name: [name, "b"]}, [name, "b"])
    assert max(map(len, svg_texts(model.to_svg()))) < 100
    assert max(map(len, svg_texts(graphviz(model.to_dot())))) < 100
    assert f"{name} = {name}" in str(model.rules())


def chain(depth, columns):
    """Each node cuts one row off, by each of the columns in turn."""
    builder = ModelBuilder("cart", [hb.Feature(f"x{j}", "numeric") for j in range(columns)], True)
    for level in range(depth):
        rows = depth + 1 - level
        builder.add_node(rows, rows, 1, 0, fallback=1, tn=0)
        builder.add_cut(level % columns, 1, level + 0.5, 0)
        builder.add_node(1, 1, 0, level)
    builder.add_node(1, 1, 0, depth)
    return hb.Model(builder.build())


@pytest.mark.no_sanitizer
def test_a_tree_20000_deep():
    model = chain(20_000, columns=1)
    page = check_views(model, [1e9])
    assert page.deepest < 100
    anchors = {f"#{found['id']}" for _, found in page.tags if "id" in found}
    assert {found["href"] for tag, found in page.tags if tag == "a"} == anchors != set()


@pytest.mark.no_sanitizer
def test_rules_that_grow_as_the_square_are_refused():
    with pytest.raises(ValueError, match=r"pruned\(leaves="):
        chain(6000, columns=6000).rules()


@pytest.mark.no_sanitizer
def test_a_split_with_thousands_of_branches():
    levels = [f"level {i}" for i in range(3000)]
    model = hb.ID3Classifier().fit({"x": levels}, np.arange(3000) % 3).model_
    root = model.root
    assert root.split.levels is root.split.levels, "grouped once, or a picture takes quadratic time"
    check_views(model, ["level 7"])
    assert "+ 2500 branches" in svg_texts(model.to_svg())


def test_a_branch_with_thousands_of_levels_is_cut_short_except_in_rules():
    model = grown({"x": [f"v{i}" for i in range(5000)]}, np.arange(5000) % 2)
    check_views(model, ["v7"])
    assert "… 2481 more}" in str(model)
    assert sorted(len(rule.conditions[0].levels) for rule in model.rules()) == [2500, 2500]


def test_hundreds_of_classes():
    model = grown({"x": np.arange(600)}, np.arange(600) // 2, max_depth=12)
    check_views(model, [7])
    assert "other classes" in svg_texts(model.to_svg())
    assert "… 294 more" in str(model)

"""Trees that are very deep, very wide, or such as only a file could hold."""

import numpy as np
import pyarrow as pa
import pytest

from support.drawn_models import Node, balanced, chain, draw, split
from support.targets import assert_same_answers

X = {"x": "numeric"}


def test_a_deep_chain(target):
    depth = 20_000 if target.name == "c" else 1500
    model = draw(X, chain(range(depth)))
    assert_same_answers(target, model, {"x": [-1, 0.5, depth / 2, depth - 1.5, depth, None]})


def test_a_row_divided_all_the_way_down_a_deep_chain(target):
    depth = 20_000 if target.name == "c" else 200
    root = node = chain(range(depth), lambda k: Node(counts=(1 + k % 7, 3), share=0.001))
    while node.children:
        node = node.children[1]
        node.share = 0.999
    model = draw(X, root, classes=["a", "b"], fractional=True)
    assert_same_answers(target, model, {"x": [0.5, depth, None]})


@pytest.mark.parametrize("depth", [8, 9])
def test_a_full_tree_leaves_room_for_a_query_in_sqlites_parser(sqlite, depth):
    """The deepest nesting that is written as a CASE, and the first that is not."""
    levels = split(1, levels={0: 0, 1: 1})
    root = balanced(
        depth, lambda cut: [split(cut=cut), levels, *[split(cut=cut)] * (cut == 0.5) * 70]
    )
    model = draw({"x": "datetime", "c": ("categorical", ["a\nb", "c"])}, root)
    assert ("RECURSIVE" in model.to_sql("sqlite")) == (depth == 9)
    x = pa.array([*range(2**depth), None], pa.timestamp("us"))
    table = pa.table({"x": x, "c": ["c"] * len(x)})
    assert_same_answers(sqlite, model, table)
    scored = f"SELECT {model.to_sql('sqlite')} AS answer FROM t"
    sqlite.run(f"CREATE VIEW v AS WITH scored AS ({scored}) SELECT sum(answer) FROM scored")
    assert sqlite.run("SELECT * FROM v") == [(model.predict(table).sum(),)]


def test_a_wide_split_and_many_surrogates(target):
    n = 2500
    wide = Node([split(levels={k: k for k in range(n)})], [Node(value=k) for k in range(n)], 7)
    model = draw({"x": ("categorical", range(n))}, wide)
    assert_same_answers(target, model, {"x": [0, 7, n - 1, n, None]})

    pair = (Node(value=1), Node(value=2))
    many = Node([split(levels={k: k % 2}) for k in range(300)], pair)
    model = draw({"x": ("categorical", range(n))}, many)
    assert_same_answers(target, model, {"x": [0, 1, 298, 299, 301, None]})


def test_cuts_on_many_ordered_levels(target):
    levels = [f"level {k}" for k in range(400)]
    model = draw({"x": ("ordered", levels)}, chain(np.arange(399) + 0.5))
    assert_same_answers(target, model, {"x": [*levels[::57], "unseen", None]})


@pytest.mark.parametrize("shape", ["chain", "divided", "ordered"])
@pytest.mark.parametrize("language", ["c", "sqlite", "duckdb"])
def test_output_is_linear_in_the_nodes(shape, language):
    def size(n):
        features = X if shape in ("chain", "divided") else {"x": ("ordered", range(n))}
        root = chain(range(n), lambda k: Node())
        model = draw(features, root, classes=[0, 1], fractional=shape == "divided")
        return len(model.to_c() if language == "c" else model.to_sql(language))

    assert size(2000) < 4.6 * size(500)


def random_model(rng):
    """Any mix of splits, shares, ties, costs and votes. Returns it with rows to score."""
    features = {"a": "numeric", "b": "numeric", "none": ("ordered", [])}
    features |= {"c": ("categorical", list("pqrs")), "o": ("ordered", [5, 3, 9, 1])}
    classes = int(rng.integers(1, 5))

    def any_split(ways):
        kind = rng.integers(4) if ways == 2 else 0
        cut = float(rng.choice([-np.inf, 0, 0.5, 1, 2, np.inf]))
        if kind == 0:
            codes = np.flatnonzero(rng.random(4) < 0.6)
            return split(rng.choice([3, 4]), levels={k: rng.integers(ways) for k in codes})
        terms = [(rng.integers(2), rng.integers(-1, 3)) for _ in range(2)] if kind == 1 else ()
        feature = terms[0][0] if terms else rng.choice([0, 1, 2, 4])
        return split(feature, cut, rng.random() < 0.5, terms=terms)

    def any_node(share):
        counts = rng.integers(0, 3, classes).tolist() if rng.random() < 0.9 else ()
        return Node(label=rng.integers(classes), share=share, counts=counts)

    def any_tree():
        nodes = [any_node(1)]
        for node in nodes:
            if len(nodes) < 12 and rng.random() < 0.8:
                ways = rng.choice([2, 2, 3, 4])
                weights = rng.permutation([1, *rng.integers(0, 3, ways - 1)])
                node.children = [any_node(share) for share in weights / weights.sum()]
                node.splits = [
                    any_split(ways) for _ in range(rng.choice([1, 3]) if ways == 2 else 1)
                ]
                node.fallback = rng.integers(ways)
                nodes += node.children
        return nodes[0]

    model = draw(
        features,
        *(any_tree() for _ in range(rng.choice([1, 1, 3]))),
        classes=list("wxyz"[:classes]),
        fractional=rng.random() < 0.6,
        costs=rng.integers(0, 3, classes**2) if rng.random() < 0.5 else (),
    )
    numbers = [-np.inf, 0, 0.5, 1, 3, np.inf, np.nan]
    values = {"a": numbers, "b": numbers, "none": ["z"], "c": list("pqrsz"), "o": [5, 3, 9, 1, 0]}
    return model, {
        n: pa.array(rng.choice(v, 40), mask=rng.random(40) < 0.3) for n, v in values.items()
    }


@pytest.mark.parametrize("seed", range(12))
def test_random_models(target, seed):
    assert_same_answers(target, *random_model(np.random.default_rng(seed)))

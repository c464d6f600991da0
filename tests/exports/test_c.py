"""What is particular to C: its interface, its compilers and their settings."""

import ctypes
import platform
import subprocess

import numpy as np
import pytest

from support import needs
from support.drawn_models import Node, chain, draw, split
from support.targets import STRICT_C

X = {"x": "numeric"}
FUSSY = ["-O2", "-Wshadow", "-Wconversion", "-Wmissing-prototypes", "-Wcast-qual", "-Wundef"]


def two_labels(labels, *more, **settings):
    root = Node([split()], [Node(label=0, counts=(3, 1)), Node(label=1, counts=(1, 2))])
    return draw(X, root, *more, classes=labels, **settings)


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_no_warnings_and_no_clash_between_models(tmp_path, compiler):
    models = [
        draw({}, Node()),
        draw(X, Node(), classes=["only"], fractional=True),
        two_labels(["??/", "é" * 3000]),
        two_labels([-(2**63), 1], Node()),
        two_labels([0.5, np.inf], fractional=True, costs=[0, 1, 2, 0]),
        two_labels([1, 2**64 - 1], Node(), fractional=True),
    ]
    source = tmp_path / "all.c"
    source.write_text("".join(model.to_c(prefix=f"m{k}") for k, model in enumerate(models)))
    command = [needs.program(compiler), *STRICT_C, *FUSSY, "-c", source, "-o", tmp_path / "all.o"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize(("compiler", "suffix"), [("cc", "c"), ("c++", "cpp")])
def test_a_program_uses_the_file_as_its_header(tmp_path, compiler, suffix):
    root = Node([split(levels={0: 0, 1: 1})], [Node(label=0), Node(label=1)])
    model = draw({"odor": ("categorical", ["none", "foul"])}, root, classes=["eat", "don't"])
    (tmp_path / "fungi.c").write_text(model.to_c(prefix="fungi"))
    (tmp_path / f"main.{suffix}").write_text("""
        #include <stdio.h>
        #define FUNGI_DECLARATIONS_ONLY
        #include "fungi.c"
        int main(void) {
          double row[FUNGI_N_FEATURES] = {fungi_code(0, "foul smell", 4)};
          printf("%s %s", fungi_features[0], fungi_predict(row));
        }
    """)
    subprocess.run([needs.program("cc"), "-c", "fungi.c"], cwd=tmp_path, check=True)
    subprocess.run([needs.program(compiler), f"main.{suffix}", "fungi.o"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == b"odor don't"


@pytest.mark.parametrize(
    ("labels", "label_type", "c_type", "expected"),
    [
        (["'\"\\?*/\n汉", "é" * 3000], "", ctypes.c_char_p, None),
        ([-(2**63), 2**63 - 1], "int64", ctypes.c_longlong, None),
        ([0, 2**64 - 1], "uint64", ctypes.c_ulonglong, None),
        ([False, True], "bool", ctypes.c_longlong, None),
        ([0.1, 1e300], "float64", ctypes.c_double, None),
        ([0, 1], "datetime64[D]", ctypes.c_char_p, ["1970-01-01", "1970-01-02"]),
    ],
    ids=["text", "signed", "unsigned", "bool", "float", "date"],
)
def test_labels_keep_their_type(c, labels, label_type, c_type, expected):
    predict = c.load(two_labels(labels, label_type=label_type)).model_predict
    predict.restype = c_type
    found = [predict(np.array([x]).ctypes) for x in (-1.0, 1.0)]
    assert [x.decode() if isinstance(x, bytes) else x for x in found] == (expected or labels)


def test_a_code_out_of_range_is_missing(c):
    model = draw({"x": ("ordered", ["low", "high"])}, chain([0.5, 5]))
    predict = c.load(model).model_predict
    predict.restype = ctypes.c_double
    found = [predict(np.array([x], float).ctypes) for x in (0, 1, 0.5, -1, 2, 1e300, np.nan)]
    assert found == [0, 1, 2, 2, 2, 2, 2]


def test_a_compiler_that_fuses_products_changes_nothing(c):
    terms = [(0, 0.1), (1, 0.7)]
    root = Node([split(cut=0.2, terms=terms)], [Node(value=0), Node(value=1)])
    model = draw(dict.fromkeys("ab", "numeric"), root)
    a = np.random.default_rng(0).normal(size=300)
    rows = np.column_stack([a, (0.2 - 0.1 * a) / 0.7])
    native = ["-march=native"] if platform.machine() == "x86_64" else []
    predict = c.load(model, "-O2", "-ffp-contract=fast", *native).model_predict
    predict.restype = ctypes.c_double
    assert [predict(row.ctypes) for row in rows] == model.predict(rows).tolist()


def test_fast_math_is_refused(c, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        c.load(draw(X, Node()), "-ffast-math")
    assert "compile without -ffast-math" in capfd.readouterr().err


@pytest.mark.parametrize("prefix", ["", "9lives", "a-b", "a\n", "é", "_reserved", None])
def test_a_prefix_is_an_identifier(prefix):
    with pytest.raises(ValueError, match="prefix must be"):
        draw(X, Node()).to_c(prefix=prefix)


def test_a_walk_that_could_overflow_the_stack_is_refused():
    model = draw(X, chain(range(40_001)), classes=[0], fractional=True)
    with pytest.raises(ValueError, match="40001 levels deep"):
        model.to_c()

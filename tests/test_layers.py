"""tools/check_layers.py finds each kind of fault that it is there for."""

import shutil
import subprocess
import sys

import pytest

from support.tables import REPOSITORY

pytestmark = pytest.mark.no_sanitizer

INCLUDES = [
    ("src/model/model.cpp", "data/targets.hpp"),
    ("src/support/files.cpp", "hornbeam/model.hpp"),
    ("src/data/table.cpp", "hornbeam/learners.hpp"),
    ("src/learn/learners.cpp", "hornbeam/scorer.hpp"),
    ("src/learn/learners.cpp", "score/plan.hpp"),
    ("src/prune/folds.cpp", "grow/router.hpp"),
    ("src/score/scorer.cpp", "prune/folds.hpp"),
    ("src/confusion/tally.cpp", "hornbeam/tree.hpp"),
    ("include/hornbeam/tree.hpp", "hornbeam/table.hpp"),
]
FAULTS = [
    *(
        (
            f"native/{file}",
            f'#include "{header}"',
            f"{file.split('/', 1)[1]} may not include {header}",
        )
        for file, header in INCLUDES
    ),
    ("native/include/hornbeam/schema.hpp", '#include "hornbeam/tree.hpp"', "a circle: hornbeam/"),
    ("native/src/other/new.cpp", "", "other/new.cpp is in no layer"),
    ("src/hornbeam/_new.py", "", "hornbeam._new is in no layer"),
    (
        "src/hornbeam/_render/text.py",
        "def f(): from hornbeam import Model",
        "text may not import hornbeam\n",
    ),
    (
        "src/hornbeam/_export/c.py",
        "from .._render import svg",
        "c may not import hornbeam._render.svg",
    ),
    (
        "src/hornbeam/_core/native.pyi",
        "import hornbeam._model",
        "native may not import hornbeam._model",
    ),
    (
        "src/hornbeam/_render/words.py",
        "from hornbeam._render import captions",
        "a circle: hornbeam._",
    ),
    ("src/hornbeam/dask.py", "model._scorer", "dask uses the private model._scorer"),
]


def faults_in(repository):
    command = [sys.executable, REPOSITORY / "tools/check_layers.py", repository]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("circles", [False, True])
def test_each_fault_is_found(tmp_path, circles):
    """Only one circle is reported for each language, and other faults make circles too."""
    faults = [fault for fault in FAULTS if ("circle" in fault[2]) == circles]
    for folder in ("native", "src"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    before = faults_in(tmp_path).stderr
    for file, line, _ in faults:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        with (tmp_path / file).open("a", encoding="utf-8") as source:
            source.write(f"\n{line}\n")
    after = faults_in(tmp_path)
    assert after.returncode == 1
    assert [fault for *_, fault in faults if fault in before or fault not in after.stderr] == []

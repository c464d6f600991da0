"""The C++ API, in a program that is built without Python and without the trees."""

import os
import shlex
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "native"


def test_a_cpp_program_counts(tmp_path):
    support = [NATIVE / "src/support" / name for name in ("execution.cpp", "team.cpp")]
    sources = [HERE / "embedder.cpp", *NATIVE.glob("src/confusion/*.cpp"), *support]
    flags = ["-std=c++20", "-pthread", f"-I{NATIVE / 'include'}", f"-I{NATIVE / 'src'}"]
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    subprocess.run([*compiler, *flags, *sources, "-o", tmp_path / "embedder"], check=True)
    result = subprocess.run([tmp_path / "embedder"], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")

"""Peers that run in R or Java. Each times itself, so start-up and file reading are left out."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from harness import skip
from workloads import Array

PEERS = Path(__file__).parent / "peers"


def _timings(command: Sequence[str | Path], x: Array, y: Array, *more: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        pd.DataFrame(x).add_prefix("x").assign(y=[f"c{label}" for label in y]).to_csv(
            table, index=False
        )
        done = subprocess.run([*command, table, *more], check=True, capture_output=True, text=True)
    return [float(word) for word in done.stdout.split()]


def in_r(package: str, x: Array, y: Array, categorical: Sequence[int] = ()) -> list[float] | None:
    """The seconds that peers/<package>.R reports, under the first Rscript on PATH that has it."""
    for folder in os.get_exec_path():
        rscript = shutil.which("Rscript", path=folder)
        if (
            rscript
            and subprocess.run(
                [rscript, "-e", f"library({package})"], capture_output=True
            ).returncode
            == 0
        ):
            return _timings(
                [rscript, PEERS / f"{package}.R"], x, y, *(f"x{j}" for j in categorical)
            )
    skip(f"the R package {package}")
    return None


def j48(x: Array, y: Array) -> float | None:
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    if not (jar.exists() and shutil.which("javac")):
        skip("Weka (set WEKA_JAR) or a JDK")
        return None
    return _timings(["java", "-Xmx4g", "-cp", jar, PEERS / "TimeJ48.java"], x, y)[0]

"""Running a function in a fresh interpreter, where it may set limits on itself or be killed."""

import contextlib
import inspect
import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path


def run(function, *arguments, status=0):
    """The function sees the globals of its file but no closure, and its arguments go by `repr`.

    One without arguments can be run by decorating it with `@child.run`.
    """
    source = textwrap.dedent(inspect.getsource(function)).removeprefix("@child.run\n")
    prelude = f"import runpy; globals().update(runpy.run_path({inspect.getfile(function)!r}))"
    code = f"{prelude}\n{source}\n{function.__name__}(*{arguments!r})"
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    settings = {"PYTHONPATH": path.rstrip(os.pathsep), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}"


@contextlib.contextmanager
def memory_cap(megabytes):
    """Lets the process map only this much more than it has."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + int(megabytes * 2**20), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)

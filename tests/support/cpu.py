"""Forcing a CPU path. HORNBEAM_CPU is only a cap, so a path that is absent would run another."""

from pathlib import Path

import pytest

from hornbeam._core import native

_AVX2 = {"avx2", "bmi2"}
_FLAGS = {
    "portable": set(),
    "avx2": _AVX2,
    "avx512": _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}
CPU_PATHS = list(_FLAGS)
# By the kernel's account, so that a fault in the core's own detection fails and does not skip.
_PRESENT = set(Path("/proc/cpuinfo").read_text(encoding="utf-8").split())


def use_cpu_path(path, monkeypatch):
    if not _FLAGS[path] <= _PRESENT:
        pytest.skip(f"this CPU lacks the {path} path")
    monkeypatch.setenv("HORNBEAM_CPU", path)
    assert native.cpu_path() == path

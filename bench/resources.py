"""How time and memory scale: with threads, with rows and with folds."""

import ctypes
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import hornbeam as hb
from fitting import PLAIN
from harness import Report, race, skip
from workloads import numeric

STATUS = Path("/proc/self/status")


def fit(rows: int, **settings: Any) -> Callable[[], Any]:
    return partial(hb.CARTClassifier(**PLAIN | settings).fit, *numeric(rows))


def extra_memory(settings: dict[str, Any] | None) -> float:
    """The rise in peak memory, over the input size, in a fit or (given None) in scoring."""

    def peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", STATUS.read_text())[0])

    x, y = numeric(1_000_000)
    model = fit(20_000)().model_
    ctypes.CDLL(None).malloc_trim(0)  # or the fit would reuse freed memory unnoticed
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    if settings is None:
        model.predict(x)
    else:
        hb.CARTClassifier(**PLAIN | settings).fit(x, y)
    return (peak() - before) / x.nbytes


def run(report: Report) -> None:
    report.section("Two threads against one")
    for work, settings in (("one tree", {}), ("cross-validation", {"prune": "1se"})):
        report.race(
            work, fit(200_000, n_jobs=2, **settings), "one thread", fit(200_000, **settings), 1.6
        )
    predict = partial(fit(200_000)().model_.predict, numeric(2_000_000, seed=1)[0])
    report.race(
        "scoring", partial(predict, n_jobs=2), "one thread", partial(predict, n_jobs=1), 1.6
    )

    report.limits("Growth")
    for rows in (20_000, 100_000, 200_000):
        small, large = race(fit(rows), fit(10 * rows))
        report.limit(f"time for {10 * rows:,} rows over {rows:,}", large / small, 14)
    if not STATUS.exists():
        skip("Linux's /proc, for memory,")
        return
    cases = (
        ("one tree", {}, 3),
        ("one tree, 32 threads", {"n_jobs": 32}, 3),
        ("10 folds, one at a time", {"prune": "1se"}, 5.5),
        ("10 folds, two at a time", {"prune": "1se", "n_jobs": 2}, 8),
        ("scoring", None, 0.1),
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for work, settings, at_most in cases:
            report.limit(
                f"extra memory over the input, {work}",
                fresh.submit(extra_memory, settings).result(),
                at_most,
            )

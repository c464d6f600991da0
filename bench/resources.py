"""How time and memory scale: with threads, with rows and with folds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import hornbeam as hb
from fitting import PLAIN
from harness import Report, in_fresh_process, peak_rise, race, skip_without_proc
from workloads import numeric


def fit(rows: int, **settings: Any) -> Callable[[], Any]:
    return partial(hb.CARTClassifier(**PLAIN | settings).fit, *numeric(rows))


def extra_memory(settings: dict[str, Any] | None) -> float:
    """The rise in peak memory, over the input size, in a fit or (given None) in scoring."""
    x, y = numeric(1_000_000)
    model = fit(20_000)().model_
    if settings is None:
        return peak_rise(partial(model.predict, x)) / x.nbytes
    return peak_rise(partial(hb.CARTClassifier(**PLAIN | settings).fit, x, y)) / x.nbytes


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
    if skip_without_proc():
        return
    cases = (
        ("one tree", {}, 3),
        ("one tree, 32 threads", {"n_jobs": 32}, 3),
        ("10 folds, one at a time", {"prune": "1se"}, 5.5),
        ("10 folds, two at a time", {"prune": "1se", "n_jobs": 2}, 8),
        ("scoring", None, 0.1),
    )
    for work, settings, at_most in cases:
        rise = in_fresh_process(extra_memory, settings)
        report.limit(f"extra memory over the input, {work}", rise, at_most)

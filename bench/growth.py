"""Inputs whose cost could grow faster than the table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import hornbeam as hb
from harness import Report, best_time, in_fresh_process, peak_rise, race, skip_without_proc
from workloads import hours, mixed, numeric


def fit_mixed(rows: int) -> Callable[[], Any]:
    x, y, categorical = mixed(rows)
    return partial(hb.C45Classifier(categorical_features=categorical, n_jobs=1).fit, x, y)


def memory_of_mixed(rows: int) -> int:
    return peak_rise(fit_mixed(rows))


def memory_of_hours(learner: str, rows: int) -> int:
    return peak_rise(partial(getattr(hb, learner)(n_jobs=1).fit, *hours(rows)))


def run(report: Report) -> None:
    report.limits("Costs that could outgrow the table")
    small, large = race(fit_mixed(50_000), fit_mixed(500_000))
    report.limit("C4.5, time for mixed(500_000) over mixed(50_000)", large / small, 14)
    identifiers = partial(hb.CARTClassifier(n_jobs=1).fit, numeric(1000)[0], np.arange(1000))
    report.limit("CART, a class for each of 1,000 rows", best_time(identifiers), 3, " s")
    if skip_without_proc():
        return
    small, large = (in_fresh_process(memory_of_mixed, rows) for rows in (50_000, 500_000))
    report.limit("C4.5, memory for mixed(500_000) over mixed(50_000)", large / small, 12)
    for learner in ("C45Classifier", "C50Classifier"):
        small, large = (in_fresh_process(memory_of_hours, learner, n) for n in (10_000, 100_000))
        work = f"{learner}, memory for hours(100_000), {large / 1e6:.0f} MB, over hours(10_000)"
        report.limit(work, large / small, 12)

"""Fitting CART to real tables, and to few-valued ones, beside one full tree of scikit-learn."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import hornbeam as hb
from harness import Report, duration, race
from real_workloads import Workload, few_valued, from_folder

FULL: dict[str, Any] = {"prune": None, "max_surrogates": 0}
WAYS = ("full tree from an array", "full tree from a frame", "default settings from a frame")


def time_ways(workload: Workload) -> tuple[float, ...]:
    """The time of each of our ways, and lastly scikit-learn's."""
    ours = hb.CARTRegressor if workload.regression else hb.CARTClassifier
    theirs = DecisionTreeRegressor if workload.regression else DecisionTreeClassifier
    codes = workload.codes()
    return race(
        partial(ours(n_jobs=1, **FULL).fit, codes, workload.target),
        partial(ours(n_jobs=1, **FULL).fit, workload.frame, workload.target),
        partial(ours(n_jobs=1).fit, workload.frame, workload.target),
        partial(theirs(random_state=0).fit, codes, workload.target),
    )


def compare(
    report: Report,
    kind: str,
    workloads: Iterable[Workload],
    mean_targets: tuple[float, ...],
    worst_targets: tuple[float | None, ...],
) -> None:
    report.table(f"Fitting {kind}", "Table", "Rows", "Columns", "scikit-learn", *WAYS)
    ratios = []
    for workload in workloads:
        *ours, theirs = time_ways(workload)
        ratios.append([theirs / time for time in ours])
        cells = [f"{theirs / time:.3g}x" for time in ours]
        report.row(
            workload.name, *map("{:,}".format, workload.frame.shape), duration(theirs), *cells
        )
    report.table(f"All {len(ratios)} {kind}", "Work", "Ratio", "Target")
    for way, found, mean, worst in zip(
        WAYS, zip(*ratios, strict=True), mean_targets, worst_targets, strict=True
    ):
        report.ratio(f"fit {kind}, {way}", "scikit-learn", geometric_mean(found), mean)
        report.ratio(f"worst of the {kind}, {way}", "scikit-learn", min(found), worst)


def run(report: Report, folder: Path | None) -> None:
    if folder is None:
        print("skipped: real tables; name their folder with --tables", flush=True)
    else:
        compare(report, "real tables", from_folder(folder), (18, 13, 2.2), (7, 5, 1))
    compare(report, "synthetic few-valued tables", few_valued(), (10, 8, 1), (None, None, None))

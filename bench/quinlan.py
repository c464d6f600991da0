"""C4.5 and boosted C5.0 on one thread, beside Weka's J48 and R's C50."""

from functools import partial

import hornbeam as hb
import outside
from harness import Report, best_time
from workloads import numeric


def run(report: Report) -> None:
    x, y = numeric(100_000)
    j48, c50 = outside.j48(x, y), outside.in_r("C50", x, y)
    report.section("Fitting C4.5 and C5.0")
    if j48:
        ours = best_time(partial(hb.C45Classifier(n_jobs=1).fit, x, y))
        report.compare("fit numeric(100_000), C4.5", ours, "Weka J48", j48, 15)
    if c50:
        ours = best_time(partial(hb.C50Classifier(trials=10, n_jobs=1).fit, x, y), 4)
        report.compare("fit numeric(100_000), 10 trials", ours, "R C50", c50[0], 6)

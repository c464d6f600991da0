"""Rows misclassified over 10 folds, and leaves on all rows, beside the peers' stored figures."""

import json
import sys
from pathlib import Path

import hornbeam as hb
from harness import Report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import tables

PEERS = {"rpart": "rpart", "j48": "J48", "c50": "real C5.0", "c50_boosted": "real C5.0, 10 trials"}


def run(report: Report) -> None:
    learners = {
        "CART": hb.CARTClassifier(),
        "ID3": hb.ID3Classifier(),
        "C4.5": hb.C45Classifier(),
        "C5.0": hb.C50Classifier(trials=1),
        "C5.0, 10 trials": hb.C50Classifier(),
    }
    print("\n## Errors over 10 folds (leaves)\n")
    print("| Table | Rows | " + " | ".join([*learners, *PEERS.values()]) + " |")
    print("|---" * (2 + len(learners) + len(PEERS)) + "|")
    totals = dict.fromkeys([*learners, *PEERS.values()], 0)
    for table, stored in json.loads((tables.DATA / "ten_fold.json").read_text()).items():
        x, y = tables.load(table, ordered=False)
        found = {name: stored[key] for key, name in PEERS.items()}
        for name, learner in learners.items():
            if name != "ID3" or x.select_dtypes("number").empty:
                found[name] = (
                    tables.ten_fold_errors(learner, x, y),
                    learner.fit(x, y).model_.n_leaves,
                )
        for name, (errors, _) in found.items():
            totals[name] += errors
        cells = ("{} ({})".format(*found[name]) if name in found else "" for name in totals)
        print(f"| {table} | {len(y)} | " + " | ".join(cells) + " |")
    print(
        "| total | | "
        + " | ".join("" if name == "ID3" else str(total) for name, total in totals.items())
        + " |"
    )

    report.limits("C5.0's errors over the real program's")
    for name in ("C5.0", "C5.0, 10 trials"):
        report.limit(name, totals[name] / totals[f"real {name}"], 1.1)

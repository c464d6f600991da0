"""The real tables in tests/data, and what other programs answer on them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[1] / "data"
REPOSITORY = Path(__file__).parents[2]


def read_json(name):
    return json.loads(gzip.decompress((DATA / f"{name}.json.gz").read_bytes()))


def runs_of(program):
    """(table, run) for every stored run."""
    names = sorted(path.name.removesuffix(".json.gz") for path in (DATA / program).iterdir())
    return [(name, run) for name in names for run in read_json(f"{program}/{name}")["runs"]]


def load(name, ordered=True):
    """The features, and the target: numbers, or each class's position in its declared order."""
    about = read_json("datasets")["datasets"][name]
    frame = pd.read_csv(DATA / f"{name}.csv.gz", dtype=str, na_values="?", keep_default_na=False)
    for column in about["columns"]:
        in_order = ordered and column["kind"] == "ordered"
        dtype = pd.CategoricalDtype(column["levels"], in_order) if "levels" in column else float
        frame[column["name"]] = frame[column["name"]].astype(dtype)
    y = frame.pop(about["target"])
    return frame, (y if about["task"] == "regression" else y.cat.codes).to_numpy()


def blank(frame):
    """The frame without the cells that the stored `blanked` answers lack."""
    state, gone = 1, []
    for _ in range(frame.size):
        state = state * 48271 % 2147483647
        gone.append(state % 5 == 0)
    return frame.mask(np.reshape(gone, frame.shape))


def ten_fold_errors(estimator, X, y):
    fold = np.arange(len(y)) % 10
    return sum(
        int((estimator.fit(X[fold != k], y[fold != k]).predict(X[fold == k]) != y[fold == k]).sum())
        for k in range(10)
    )

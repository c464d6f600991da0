"""A frame with all that can go wrong between partitions, and models that read all of it."""

from functools import cache

import numpy as np
import pandas as pd

import hornbeam as hb

ROWS = 300
LEARNERS = {
    "cart": hb.CARTClassifier(prune=None),
    "votes": hb.C50Classifier(trials=3),
    "regression": hb.CARTRegressor(prune=None),
}


def awkward_frame():
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(rng.integers(0, 40_000, ROWS), "s").as_unit("us")
    times = pd.Timestamp("2024-03-30 20:00").as_unit("us") + seconds
    frame = pd.DataFrame(
        {
            "a.b": rng.normal(size=ROWS),
            "back`tick": rng.normal(size=ROWS).astype(np.float32),
            "id": pd.Categorical(2**53 + rng.integers(0, 4, ROWS)),  # as floats, these would merge
            "count": pd.array(rng.integers(0, 9, ROWS), "Int32"),
            "flag": pd.array(rng.random(ROWS) < 0.5, "boolean"),
            "the word": pd.array(np.sort(rng.choice(list("pqrstu"), ROWS)), "string"),
            "clock": times,
            "instant": rng.permutation(times.to_numpy()),
            "wait": rng.permutation(seconds.to_numpy()),
        }
    )
    frame["instant"] = frame["instant"].dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo")
    return frame.mask(rng.random(frame.shape) < 0.1)


@cache
def fitted(learner):
    y = np.random.default_rng(1).integers(0, 3, ROWS)
    y = y / 7 if learner == "regression" else np.array(["ant", "bee", "cow"])[y]
    model = LEARNERS[learner].fit(awkward_frame(), y).model_
    assert learner == "votes" or model.used_features == model.features
    return model


def rows_to_score():
    """The columns are in another order, beside one more. Rows 100 to 149 are all null."""
    frame = awkward_frame().iloc[:, ::-1]
    frame = frame.assign(
        id=pd.array([None if pd.isna(n) else int(n) for n in frame["id"]], "Int64")
    )
    frame.iloc[100:150] = None
    frame.loc[290:, "the word"] = "unseen"
    return frame.assign(row=range(ROWS), instant=frame["instant"].dt.tz_convert("Asia/Tokyo"))

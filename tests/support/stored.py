"""The files and pickles that every release must open, and the rows that they are scored on."""

import json
from pathlib import Path

import pandas as pd

STORED = Path(__file__).parents[1] / "compatibility" / "stored"
MODEL_FILES = sorted(STORED.glob("*.hb"))
COLUMNS = json.loads((STORED / "rows.json").read_text(encoding="utf-8"))


def frame():
    """The stored rows. Their times are kept as microseconds."""
    table = pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in COLUMNS.items()})
    numbers = ["length", "width", "depth", "code", "day", "clock", "moment", "wait"]
    table[numbers] = table[numbers].astype(float)
    table["size"] = pd.Categorical(table["size"], ["small", "medium", "large"], ordered=True)
    table["day"] = pd.to_datetime(table["day"], unit="us").dt.date
    table["clock"] = pd.to_datetime(table["clock"], unit="us")
    table["moment"] = pd.to_datetime(table["moment"], unit="us", utc=True)
    table["wait"] = pd.to_timedelta(table["wait"], unit="us")
    return table


def answers(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))

"""What the Dask and Spark adapters share.

Each task runs on one thread, since the engine already gives every core a task.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hornbeam._confusion import ConfusionMatrix
from hornbeam._input import tables
from hornbeam._input.columns import Column
from hornbeam._model import Model


def columns_in_use(model: Model, names: Sequence[Any]) -> dict[str, Any]:
    """For each used feature, the column that holds it. An absent one is an error here and now.

    A model that reads nothing is given one column, which tells it the number of rows.
    """
    found = {}

    def note(position: int, feature: str) -> Column:
        found[feature] = names[position]
        return Column(feature, np.empty(0))

    model.apply(tables.Source(0, len(names), note, list(names)), n_jobs=1)
    return found or dict(zip(["rows"], names, strict=False))


def check_model(model: object, with_classes: bool = False) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            f"model must be a Model, such as an estimator's model_, got {type(model).__name__}"
        )
    if with_classes and model.classes is None:
        raise ValueError("predict_proba needs a classifier, but this model is a regression")


def empty_copy(matrix: ConfusionMatrix) -> ConfusionMatrix:
    """A matrix with the same classes, for one task to count in."""
    return ConfusionMatrix(**matrix.settings, n_jobs=1)

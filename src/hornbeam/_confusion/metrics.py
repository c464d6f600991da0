"""The metrics, as functions of one snapshot of the counts. Undefined is NaN."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hornbeam._confusion.arrays import Array

Floats = NDArray[np.float64]
Metric = Literal["precision", "recall", "specificity", "f1", "dice", "iou"]
Average = Literal["macro", "micro", "weighted"]
Over = Literal["either", "truth", "all"]


def require_choice(setting: str, value: Any, choices: Any) -> None:
    if value not in get_args(choices):
        known = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{setting} must be one of {known}, got {value!r}")


def ratio(part: Any, whole: Any) -> Floats:
    result = np.full(np.broadcast(part, whole).shape, np.nan)
    np.divide(part, whole, out=result, where=np.not_equal(whole, 0))
    return result


@dataclass(frozen=True)
class Outcomes:
    """What the metrics need of a matrix: a few numbers for each class."""

    tp: Array
    support: Array  # true elements, those with a void prediction included
    predicted: Array
    void: Array
    scored: Array  # False for an ignored class

    @classmethod
    def of(cls, matrix: Array, void: Array, scored: Array) -> "Outcomes":
        support = matrix.sum(axis=1) + void
        return cls(matrix.diagonal().copy(), support, matrix.sum(axis=0), void.copy(), scored)

    @cached_property
    def counted(self) -> Any:
        return self.support.sum().item()

    @property
    def fp(self) -> Array:
        return np.asarray(self.predicted - self.tp)

    @property
    def fn(self) -> Array:
        return np.asarray(self.support - self.tp)

    @property
    def tn(self) -> Array:
        # Sums of float weights may round to just below zero.
        return np.asarray(np.maximum(self.counted - self.support - self.fp, 0))

    @property
    def accuracy(self) -> float:
        return float(ratio(self.tp.sum(), self.counted))

    def per_class(self, metric: Metric) -> Floats:
        return np.where(self.scored, ratio(*self._fraction(metric)), np.nan)

    def mean(self, metric: Metric, average: Average, over: Over, excluded: list[int]) -> float:
        require_choice("average", average, Average)
        require_choice("over", over, Over)
        chosen = self.scored.copy()
        chosen[excluded] = False
        if over != "all":
            chosen &= (self.support > 0) | ((self.predicted > 0) & (over == "either"))
        part, whole = (terms[chosen] for terms in self._fraction(metric))
        if average == "micro":
            return float(ratio(part.sum(), whole.sum()))
        if self.counted == 0:
            return math.nan
        weights = self.support[chosen] if average == "weighted" else np.ones(len(part))
        if over != "all":
            weights = weights * (whole > 0)
        return float(ratio((np.nan_to_num(ratio(part, whole)) * weights).sum(), weights.sum()))

    @property
    def kappa(self) -> float:
        total, true, predicted, excess = self._agreement()
        room = total * total - _dot(true, predicted)
        return excess / room if room > 0 else math.nan

    @property
    def mcc(self) -> float:
        total, true, predicted, excess = self._agreement()
        true_spread = total * total - _dot(true, true)
        predicted_spread = sum(predicted) ** 2 - _dot(predicted, predicted)
        if true_spread <= 0 or predicted_spread <= 0:
            return math.nan
        return math.copysign(math.sqrt(excess * excess / (true_spread * predicted_spread)), excess)

    def _agreement(self) -> tuple[float, list[float], list[float], float]:
        """The total, both margins, and total² times the agreement beyond chance.

        Void is one more predicted class. Counts become Python integers, so their products are exact
        at any size; float weights become shares, so theirs stay in range.
        """
        columns = (np.append(self.support, 0), np.append(self.predicted, self.void.sum()), self.tp)
        scale = self.counted if isinstance(self.counted, float) else 0
        true, predicted, right = ((c / scale if scale else c).tolist() for c in columns)
        total = sum(true)
        return total, true, predicted, total * sum(right) - _dot(true, predicted)

    def _fraction(self, metric: Metric) -> tuple[Floats, Floats]:
        require_choice("metric", metric, Metric)
        tp, fp, fn, tn = (c.astype(np.float64) for c in (self.tp, self.fp, self.fn, self.tn))
        part, rest = {
            "precision": (tp, fp),
            "recall": (tp, fn),
            "specificity": (tn, fp),
            "f1": (tp, (fp + fn) / 2),
            "dice": (tp, (fp + fn) / 2),
            "iou": (tp, fp + fn),
        }[metric]
        return part, part + rest


def _dot(left: list[float], right: list[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))

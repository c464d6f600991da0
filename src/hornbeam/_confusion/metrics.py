"""The metrics, as functions of one snapshot of the counts. Undefined is NaN."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hornbeam._settings import one_of
from hornbeam._types import Array

Floats = NDArray[np.float64]
Metric = Literal["precision", "recall", "specificity", "f1", "dice", "iou"]
Average = Literal["macro", "micro", "weighted"]
Over = Literal["either", "truth", "all"]


def ratio(part: Any, whole: Any) -> Floats:
    result = np.full(np.broadcast(part, whole).shape, np.nan)
    np.divide(part, whole, out=result, where=np.not_equal(whole, 0))
    return result


@dataclass(frozen=True)
class Outcomes:
    """What the metrics need of a matrix: a few numbers for each class."""

    tp: Array
    fp: Array
    fn: Array  # void predictions included
    void: Array
    scored: Array  # False for an ignored class

    @classmethod
    def of(cls, matrix: Array, void: Array, scored: Array) -> "Outcomes":
        tp = matrix.diagonal().copy()
        if matrix.dtype.kind == "f":  # subtracting a heavy diagonal would round light mistakes away
            wrong = ~np.eye(len(matrix), dtype=bool)
            fp, fn = (matrix.sum(axis, where=wrong) for axis in (0, 1))
        else:
            fp, fn = (matrix.sum(axis) - tp for axis in (0, 1))
        return cls(tp, fp, fn + void, void.copy(), scored)

    @property
    def support(self) -> Array:
        return np.asarray(self.tp + self.fn)

    @property
    def predicted(self) -> Array:
        return np.asarray(self.tp + self.fp)

    @property
    def tn(self) -> Array:
        # Sums of float weights may round to just below zero.
        return np.asarray(np.maximum(_others(self.support) - self.fp, 0))

    @property
    def counted(self) -> Any:
        return self.support.sum().item()

    @property
    def accuracy(self) -> float:
        return float(ratio(self.tp.sum(), self.counted))

    def per_class(self, metric: Metric) -> Floats:
        return np.where(self.scored, ratio(*self._fraction(metric)), np.nan)

    def mean(self, metric: Metric, average: Average, over: Over, excluded: list[int]) -> float:
        one_of("average", average, *get_args(Average))
        one_of("over", over, *get_args(Over))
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
        room = self._dot(self.support, _others(self.predicted) + self.void.sum())
        return self._beyond_chance() / room if room > 0 else math.nan

    @property
    def mcc(self) -> float:
        predicted = np.append(self.predicted, self.void.sum())  # void is one more predicted class
        spread = math.prod(self._dot(side, _others(side)) for side in (self.support, predicted))
        excess = self._beyond_chance()
        return math.copysign(math.sqrt(excess**2 / spread), excess) if spread > 0 else math.nan

    def _beyond_chance(self) -> float:
        """The observed less the expected agreement, times the square of the total."""
        return self._dot(self.tp, self.tn) - self._dot(self.fp, self.fn)

    def _dot(self, left: Array, right: Array) -> float:
        """Exact at any size for counts. Float weights become shares, to keep products in range."""
        if left.dtype.kind == "f" and (total := self.counted) > 0:
            left, right = left / total, right / total
        return sum(a * b for a, b in zip(left.tolist(), right.tolist(), strict=True))

    def _fraction(self, metric: Metric) -> tuple[Floats, Floats]:
        one_of("metric", metric, *get_args(Metric))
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


def _others(values: Array) -> Array:
    """For each value, the sum of all the others. Nothing is subtracted, so nothing cancels."""
    before = np.cumsum(np.append(0, values[:-1]))
    after = np.cumsum(np.append(0, values[:0:-1]))[::-1]
    return np.asarray(before + after)

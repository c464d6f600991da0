from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

MAX_CONFUSION_CLASSES: int

def available_threads() -> int: ...

class ConfusionCounter:
    def __init__(
        self,
        n_classes: int,
        *,
        labels: Sequence[int] = (),
        remap: dict[int, int] | None = None,
        ignore: Sequence[int] = (),
        ignore_unknown: bool = False,
        void_is_miss: bool = False,
    ) -> None: ...
    def add(
        self,
        totals: NDArray[Any],
        truth: NDArray[Any],
        prediction: NDArray[Any],
        weights: NDArray[Any] | None,
        n_jobs: int | None,
    ) -> None: ...

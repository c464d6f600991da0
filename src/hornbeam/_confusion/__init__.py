"""Confusion matrices and their metrics, on the core's fused counter."""

from hornbeam._confusion.functions import confusion_matrix, fast_hist
from hornbeam._confusion.matrix import ConfusionMatrix

__all__ = ["ConfusionMatrix", "confusion_matrix", "fast_hist"]

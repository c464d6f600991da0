"""Exact, readable decision trees and confusion matrices."""

from hornbeam._confusion import ConfusionMatrix, confusion_matrix, fast_hist

__all__ = ["ConfusionMatrix", "confusion_matrix", "fast_hist"]

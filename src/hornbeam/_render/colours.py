"""The colours of a model's classes or values, and the bar that sums up a node."""

from typing import NamedTuple

import numpy as np

from hornbeam._core.native import BaseModel, Node
from hornbeam._render import captions
from hornbeam._render.words import quoted

# Neighbours differ in lightness too, and the first few stay apart for colour-blind readers.
_CLASSES = (
    *("#2f7ec7", "#ec7a23", "#1fa187", "#c9477e", "#e3b505", "#7d5cc6", "#7fb93c", "#9a6240"),
    *("#55c3e6", "#d23c3c", "#27496d", "#f5a9c5", "#1d6b3c", "#c5aaf0", "#8c8a1f", "#f6bf8a"),
    *("#7a2456", "#9adbb8", "#b53fd1", "#5c3a1e"),
)
_OTHER = "#9aa4af"
_LOW, _MIDDLE, _HIGH = (0x2F, 0x7E, 0xC7), (0xA8, 0xA2, 0xB4), (0xE2, 0x5A, 0x1C)
_VALUES_IN_KEY = 5
BRIEF_DIGITS = 4


class Segment(NamedTuple):
    colour: str
    share: float


class Colours:
    def __init__(self, model: BaseModel, nodes: list[Node]) -> None:
        """If the classes outnumber the colours, those that these nodes answer with come first."""
        self._model = model
        self._labels = model.labels
        values = [0.0 if self._labels else node.value for node in nodes]
        self._low, self._high = min(values), max(values)
        answers = (node.class_index for node in sorted(nodes, key=lambda n: -n.weight))
        wanted = list(dict.fromkeys([*answers, *range(len(self._labels))])) if self._labels else []
        self._of_class = dict(zip(sorted(wanted[: len(_CLASSES)]), _CLASSES, strict=False))

    def of(self, node: Node) -> str:
        if self._labels:
            return self._of_class.get(node.class_index, _OTHER)
        return _on_scale(self._position(node.value))

    def bar(self, node: Node) -> list[Segment]:
        """The raw class shares, or how far the value lies from the lowest to the highest."""
        if not self._labels:
            return [Segment(self.of(node), 0.03 + 0.97 * self._position(node.value))]
        counts = node.counts
        if counts is None or not counts.any():
            return []
        shares = counts / counts.max()  # so that the sum cannot overflow
        shares /= shares.sum()
        bar = [Segment(colour, float(shares[k])) for k, colour in self._of_class.items()]
        bar.append(Segment(_OTHER, 1 - sum(segment.share for segment in bar)))
        return [segment for segment in bar if segment.share > 1e-9]

    def key(self) -> list[tuple[str, str]]:
        """(colour, meaning) pairs."""
        if self._labels:
            key = [(colour, quoted(self._labels[k])) for k, colour in self._of_class.items()]
            return key + [(_OTHER, "other classes")] * (len(self._labels) > len(key))
        if self._low == self._high:
            return []
        steps = np.linspace(0, 1, _VALUES_IN_KEY).tolist()
        values = ((1 - t) * self._low + t * self._high for t in steps)
        texts = (captions.number(self._model, value, BRIEF_DIGITS) for value in values)
        return list(zip(map(_on_scale, steps), texts, strict=True))

    def _position(self, value: float) -> float:
        spread = self._high / 2 - self._low / 2  # halved, so that it cannot overflow
        return min(max((value / 2 - self._low / 2) / spread, 0), 1) if spread else 0.5


def _on_scale(position: float) -> str:
    end, part = _LOW if position < 0.5 else _HIGH, abs(2 * position - 1)
    return "#" + bytes(round(a + part * (b - a)) for a, b in zip(_MIDDLE, end, strict=True)).hex()

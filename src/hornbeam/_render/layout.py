"""A tidy tree: subtrees as close as their contours allow, each parent midway over its children.

The idea is Reingold and Tilford's. Time is linear, since joining two contours costs only as much as
the shallower one is deep.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from hornbeam._render.outline import Item


@dataclass
class _Contour:
    """Where a subtree starts and ends at each depth, deepest first, once `shift` is added."""

    starts: list[float]
    ends: list[float]
    shift: float = 0


def _join(first: _Contour, second: _Contour, gap: float) -> tuple[_Contour, float]:
    """The contour of both, and how far the second had to move to clear the first."""
    shared = range(-min(len(first.ends), len(second.ends)), 0)
    overlap = max(first.ends[d] - second.starts[d] for d in shared)
    moved = overlap + first.shift - second.shift + gap
    second.shift += moved
    if len(first.ends) >= len(second.ends):
        for d in shared:
            first.ends[d] = second.ends[d] + second.shift - first.shift
        return first, moved
    for d in shared:
        second.starts[d] = first.starts[d] + first.shift - second.shift
    return second, moved


def centres(items: list[Item], breadths: Mapping[Item, float], gap: float) -> dict[Item, float]:
    """Each item's place across the tree, which starts at 0. Parents come first in `items`."""
    contours: dict[Item, _Contour] = {}
    places: dict[Item, float] = {items[0]: 0}  # from the parent's, until the last loop
    for item in reversed(items):
        contour = _Contour([], [])
        if item.children:
            contour, offsets = contours.pop(item.children[0]), [0.0]
            for child in item.children[1:]:
                contour, moved = _join(contour, contours.pop(child), gap)
                offsets.append(moved)
            middle = offsets[-1] / 2
            places.update(zip(item.children, (x - middle for x in offsets), strict=True))
            contour.shift -= middle
        contour.starts.append(-breadths[item] / 2 - contour.shift)
        contour.ends.append(breadths[item] / 2 - contour.shift)
        contours[item] = contour
    whole = contours[items[0]]
    for item in items:
        places[item] += places[item.parent] if item.parent else -min(whole.starts) - whole.shift
    return places

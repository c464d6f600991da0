"""Placing nodes across a tree, each parent midway between its first and last child.

Nodes come with parents first, and places start at 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

from hornbeam._render.outline import ShownNode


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


def packed(
    items: list[ShownNode], breadths: Mapping[ShownNode, float], gap: float
) -> dict[ShownNode, float]:
    """Subtrees as close as their contours allow, after Reingold and Tilford.

    Time is linear, since joining two contours costs only as much as the shallower one is deep.
    """
    contours: dict[ShownNode, _Contour] = {}
    places: dict[ShownNode, float] = {items[0]: 0}  # from the parent's, until the last loop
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


def in_lanes(
    items: list[ShownNode], breadths: Mapping[ShownNode, float], gap: float
) -> dict[ShownNode, float]:
    """Each subtree in a lane of its own, so that nodes of one depth need not line up."""
    before: dict[ShownNode, float] = {}  # how far the lane reaches on each side of the item
    after: dict[ShownNode, float] = {}
    places: dict[ShownNode, float] = {}
    for item in reversed(items):
        before[item] = after[item] = breadths[item] / 2
        if item.children:
            steps = (after[a] + gap + before[b] for a, b in pairwise(item.children))
            offsets = list(accumulate(steps, initial=0.0))
            middle = offsets[-1] / 2
            places.update(zip(item.children, (x - middle for x in offsets), strict=True))
            before[item] = max(before[item], middle + before[item.children[0]])
            after[item] = max(after[item], middle + after[item.children[-1]])
    places[items[0]] = 0
    for item in items:
        places[item] += places[item.parent] if item.parent else before[item]
    return places

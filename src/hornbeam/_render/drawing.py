"""One tree as SVG elements: a card for each node, and a labelled edge into it.

A tree grows downwards while that fits a page, and to the right otherwise. *Along* is the way it
grows, and *across* is the other axis.
"""

from dataclasses import dataclass
from html import escape
from itertools import accumulate
from typing import NamedTuple

from hornbeam._nodes import Node
from hornbeam._render import captions
from hornbeam._render.colours import Colours
from hornbeam._render.layout import centres
from hornbeam._render.lettering import px, tag, text_width, wrapped
from hornbeam._render.outline import Item
from hornbeam._render.words import amount, counted, tested_text

PAPER, INK, MUTED, RULE, TRACK = "#ffffff", "#1f2933", "#5f6b78", "#c3cad2", "#e6eaee"
HEAD_SIZE, LABEL_SIZE, SMALL_SIZE = 13, 12, 11
BOLD = 1.1  # how much wider bold text runs
LINE = 15
_PADDING = 9
_BAR = 6
_THICKEST_EDGE = 13
_WIDEST_PAGE = 1150
_MOST_LEVELS = 12


class Drawing(NamedTuple):
    width: float
    height: float
    elements: list[str]


@dataclass
class _Card:
    """A node's text, broken into lines, and the room it takes."""

    label: list[str]
    head: list[str]
    feet: list[str]
    down: bool

    def __post_init__(self) -> None:
        head = max(text_width(line, HEAD_SIZE * BOLD) for line in self.head)
        feet = max(text_width(line, SMALL_SIZE) for line in self.feet)
        self.width = max(head, feet, 56) + 2 * _PADDING
        self.height: float = LINE * (len(self.head) + len(self.feet)) + _BAR + 17
        if not self.down:  # the first of the feet stands beside the head
            beside = head + 10 + text_width(self.feet[0], SMALL_SIZE)
            self.width = max(beside, feet, 96) + 2 * _PADDING
            self.height -= LINE + 2
        label_width = max((text_width(line, LABEL_SIZE) for line in self.label), default=0)
        label_height: float = LINE * len(self.label)
        if self.down:
            self.along, self.label_along = self.height, label_height + 7.0
            self.across = max(self.width, label_width)
        else:
            self.along, self.label_along = self.width, label_width + 12
            self.across = max(self.height, label_height)


def _feet(item: Item, colours: Colours) -> list[str]:
    node = item.node
    size = counted(node.n_samples, "row")
    if captions.is_weighted(node):
        size = f"weight {_brief(node.weight)}"
    if node.is_leaf and (counts := node.counts) is not None:
        right = float(counts[node._fields["label"]])
        if counts.any(where=[k != node._fields["label"] for k in range(len(counts))]):
            of = _brief(node.weight) if captions.is_weighted(node) else size
            size = "weight " * captions.is_weighted(node) + f"{_brief(right)} of {of}"
    if not node.is_leaf and not node._model._labels:
        size = f"{colours.answer(node)} · {size}"
    if not item.hidden_branches:
        return [size]
    return [size, f"+ {counted(item.hidden_branches, 'branch', 'branches')}"]


def _brief(weight: float) -> str:
    return amount(round(weight, 1) if weight >= 1 else float(f"{weight:.2g}"))


def _card(item: Item, colours: Colours, down: bool) -> _Card:
    node, room = item.node, 150 if down else 210
    label = []
    if item.parent is not None:
        text = captions.edge_text(item.parent.node, item.branch, _MOST_LEVELS)
        # A no-break space keeps the mark from being left alone on a line.
        text = text.replace(f" {captions.FALLBACK_MARK}", f"\xa0{captions.FALLBACK_MARK}")
        label = wrapped(text, LABEL_SIZE, room, 8)
    head = colours.answer(node) if node.is_leaf else tested_text(node._primary)
    return _Card(label, wrapped(head, HEAD_SIZE * BOLD, room + 60, 5), _feet(item, colours), down)


class _Plan:
    """Where everything goes. Each depth has a band of edges, one of labels and one of cards."""

    def __init__(self, items: list[Item], colours: Colours, down: bool) -> None:
        self.down = down
        self.cards = {item: _card(item, colours, down) for item in items}
        breadths = {item: card.across for item, card in self.cards.items()}
        self.across = centres(items, breadths, 12 if down else 7)
        depths = 1 + max(item.depth for item in items)
        self.edges, self.labels, self.bands = ([0.0] * depths for _ in range(3))
        for item, card in self.cards.items():
            self.bands[item.depth] = max(self.bands[item.depth], card.along)
            if item.parent is not None:
                # An edge that swings far across needs more room to turn in.
                swing = abs(self.across[item] - self.across[item.parent])
                self.edges[item.depth] = max(self.edges[item.depth], min(24 + swing / 14, 90))
                self.labels[item.depth] = max(self.labels[item.depth], card.label_along)
        self.ends = list(
            accumulate(map(sum, zip(self.edges, self.labels, self.bands, strict=True)))
        )
        breadth = max(self.across[item] + breadths[item] / 2 for item in items)
        self.width, self.height = self.point(breadth, self.ends[-1])

    def point(self, across: float, along: float) -> tuple[float, float]:
        return (across, along) if self.down else (along, across)

    def start(self, item: Item) -> float:
        """Of its card, along the tree."""
        return self.ends[item.depth] - self.bands[item.depth]


def draw(items: list[Item], colours: Colours) -> Drawing:
    plan = _Plan(items, colours, down=True)
    if plan.width > _WIDEST_PAGE:
        plan = min(plan, _Plan(items, colours, down=False), key=lambda plan: plan.width)
    total = items[0].node.weight
    edges = [_edge(plan, item, item.parent, colours, total) for item in items if item.parent]
    return Drawing(plan.width, plan.height, edges + [_node(plan, i, colours) for i in items])


def _edge(plan: _Plan, item: Item, parent: Item, colours: Colours, total: float) -> str:
    source, target = plan.across[parent], plan.across[item]
    turn = plan.ends[parent.depth]
    middle, turned = turn + plan.edges[item.depth] / 2, turn + plan.edges[item.depth]
    points = [
        (source, plan.start(parent) + plan.cards[parent].along),
        (source, turn),
        (source, middle),
        (target, middle),
        (target, turned),
        (target, plan.start(item) - plan.cards[item].label_along),
    ]
    return tag(
        "path",
        d="M{} L{} C{} {} {} L{}".format(*(",".join(map(px, plan.point(*p))) for p in points)),
        fill="none",
        stroke=colours.of(item.node),
        stroke_opacity=0.6,
        stroke_width=1.2 + _THICKEST_EDGE * captions.part_of(item.node.weight, total),
    )


def _node(plan: _Plan, item: Item, colours: Colours) -> str:
    card, node = plan.cards[item], item.node
    half = (card.width if plan.down else card.height) / 2
    x, y = plan.point(plan.across[item] - half, plan.start(item))
    frame = {"width": card.width, "height": card.height, "rx": 6}
    if node.is_leaf:
        colour = colours.of(node)
        box = tag("rect", None, **frame, fill=colour, fill_opacity="0.14", stroke=colour)
    else:
        dashes = "4 3" if item.hidden_branches else "none"
        box = tag("rect", None, **frame, fill=PAPER, stroke=RULE, stroke_dasharray=dashes)
    bar_top = LINE * len(card.head) + 8
    parts = [tag("title", escape(_tooltip(item))), box, *_texts(card, bar_top)]
    parts += _bar(node, colours, bar_top, card.width - 2 * _PADDING)
    return tag("g", "".join(parts), transform=f"translate({px(x)} {px(y)})")


def _texts(card: _Card, bar_top: float) -> list[str]:
    middle, count, feet = card.width / 2, len(card.label), card.feet
    bold = {"font_size": str(HEAD_SIZE), "font_weight": "bold"}
    small = {"font_size": str(SMALL_SIZE), "fill": MUTED}
    if card.down:
        texts = text_lines(card.label, middle, 9 - LINE * count, "middle")
        texts += text_lines(card.head, middle, 18, "middle", **bold)
    else:
        texts = text_lines(card.label, -6, (card.height - LINE * count) / 2 + 11.5, "end")
        texts += text_lines(card.head, _PADDING, 17, "start", **bold)
        texts += text_lines(feet[:1], card.width - _PADDING, 17, "end", **small)
        feet = feet[1:]
    return texts + text_lines(feet, middle, bar_top + _BAR + 14, "middle", **small)


def text_lines(lines: list[str], x: float, y: float, anchor: str, **style: str) -> list[str]:
    return [
        tag("text", escape(line), x=x, y=y + LINE * i, text_anchor=anchor, **style)
        for i, line in enumerate(lines)
    ]


def _bar(node: Node, colours: Colours, y: float, width: float) -> list[str]:
    parts = [tag("rect", x=_PADDING, y=y, width=width, height=_BAR, fill=TRACK)]
    x = float(_PADDING)
    for colour, share in colours.bar(node):
        length = max(share * width, 1)  # a rare class still shows
        start = min(x, _PADDING + width - length)
        parts.append(tag("rect", x=start, y=y, width=length, height=_BAR, fill=colour))
        x += length
    return parts


def _tooltip(item: Item) -> str:
    node = item.node
    lines = [captions.branch_text(item.parent.node, item.branch)] if item.parent else []
    lines.append(f"{'leaf' if node.is_leaf else 'node'} {node.id} → {captions.answer(node)}")
    lines.append(captions.contents(node))
    if not node.is_leaf:
        lines.append(f"tests {tested_text(node._primary)}")
    return "\n".join(lines)

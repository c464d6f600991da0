"""Models that no learner would give but a file may hold, written straight into the file format."""

import struct
import zlib
from dataclasses import dataclass

import hornbeam as hb

KINDS = ("numeric", "categorical", "ordered", "date", "datetime", "instant", "duration")


@dataclass
class Node:
    splits: tuple = ()
    children: tuple = ()
    fallback: int = 0
    label: int = 0
    value: float = 0
    share: float = 0.5
    counts: tuple = ()


def _list(items):
    items = list(items)
    return struct.pack("<I", len(items)) + b"".join(items)


def _doubles(numbers):
    return _list(struct.pack("<d", number) for number in numbers)


def _text(text):
    return struct.pack("<I", len(text.encode())) + text.encode()


def _value(value):
    if isinstance(value, str):
        return b"\4" + _text(value)
    code = (
        "?"
        if isinstance(value, bool)
        else "d"
        if isinstance(value, float)
        else "qQ"[value >= 2**63]
    )
    return struct.pack(f"<B{code}", "?qQd".index(code), value)


def split(feature=0, cut=0.0, inversed=False, levels=None, terms=()):
    """By `levels` ({code: branch}), by `terms` ([(feature, coefficient)]) or by `cut` alone."""
    return (
        struct.pack("<B?Idd", 2 if terms else levels is not None, inversed, feature, cut, 0)
        + _list(struct.pack("<II", *pair) for pair in sorted((levels or {}).items()))
        + _list(struct.pack("<Idd", *term, 0) for term in terms)
        + bytes(24)
    )


def _tree(root):
    nodes, records = [root], []
    for node in nodes:
        family = (
            (len(nodes), len(node.children), node.fallback, 0) if node.children else (0, 0, 0, -1)
        )
        figures = struct.pack("<IIIiIIdddd", *family, 1, node.label, node.value, 1, node.share, 0)
        records.append(figures + _doubles(node.counts) + _list(node.splits))
        nodes += node.children
    return _list(records)


def draw(features, *roots, classes=(), label_type="", fractional=False, costs=()):
    """`features` gives each name its kind, or its kind and levels."""
    described = [(n, *((f, ()) if isinstance(f, str) else f)) for n, f in features.items()]
    parts = [
        _text("drawn"),
        _list(_text(n) + bytes([KINDS.index(k)]) + _list(map(_value, v)) for n, k, v in described),
        b"\1" + _text("y") + _list(map(_value, classes)) + _text(label_type),
        _list(map(_tree, roots)),
        bytes([fractional]) + _doubles([]) + _doubles(costs) + _list([]) + struct.pack("<i", -1),
    ]
    payload = b"".join(parts)
    data = b"HORNBEAM" + struct.pack("<IQ", 1, len(payload)) + payload
    return hb.Model.from_bytes(data + struct.pack("<I", zlib.crc32(data)))


def chain(cuts, leaf=lambda position: Node(value=position), splits=lambda cut: [split(cut=cut)]):
    """A level for each of the rising cuts."""
    node = leaf(len(cuts))
    for position in reversed(range(len(cuts))):
        node = Node(splits(cuts[position]), (leaf(position), node), fallback=1)
    return node


def balanced(depth, splits=lambda cut: [split(cut=cut)]):
    """A leaf for each whole number below 2**depth."""
    level = [Node(value=position) for position in range(2**depth)]
    for height in range(depth):
        level = [
            Node(splits((i + 1) * 2**height - 0.5), level[i : i + 2], fallback=i // 2 % 2)
            for i in range(0, len(level), 2)
        ]
    return level[0]

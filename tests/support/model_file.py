"""The model file as docs/format.md gives it, sharing no code with hornbeam.

The record layouts are read from the page's own tables, so the page cannot drift from the files.
"""

import math
import re
import struct
import zlib
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "format.md").read_text(encoding="utf-8")
RECORDS = {
    name: re.findall(r"^\| `(\w+)` \| `(\S+)` \|", body, re.MULTILINE)
    for name, body in re.findall(r"^### (\w+)\n(.*?)(?=^##)", PAGE, re.MULTILINE | re.DOTALL)
}
SCALARS = {"u8": "B", "flag": "B", "u32": "I", "u64": "Q", "i32": "i", "i64": "q", "f64": "d"}
VALUE_TYPES = ["flag", "i64", "u64", "f64", "text"]
SECTIONS = dict(re.findall(r"^\| (\w+) \| `(\S+)` \| [01] \|", PAGE, re.MULTILINE))
TIE = 1e-9


def seal(payload, version=1):
    body = b"HORNBEAM" + struct.pack("<IQ", version, len(payload)) + payload
    return body + struct.pack("<I", zlib.crc32(body))


def version_of(data):
    return struct.unpack_from("<I", data, 8)[0]


def read(data):
    """The Model record, as dicts and lists. In version 2 it has "sections" too."""
    assert data == seal(data[20:-4], version_of(data))
    if version_of(data) == 1:
        return _unpack(data[20:-4], "Model")[0]
    model, sections = _unpack(data[20:-4], "Model", "[Section]")
    return model | {"sections": sections}


def recorded(data):
    """What each section holds, by name."""
    sections = read(data).get("sections", [])
    return {s["name"]: _unpack(bytes(s["body"]), SECTIONS[s["name"]])[0] for s in sections}


def section(name, kind, item, required=False):
    return {"name": name, "required": required, "body": list(_pack(kind, item))}


def without_sections(data):
    """The file in version 1: all but the record of how the model was made."""
    return seal(_pack("Model", read(data)))


def _unpack(data, *kinds):
    at = 0

    def take(kind):
        nonlocal at
        if kind in SCALARS:
            (number,) = struct.unpack_from("<" + SCALARS[kind], data, at)
            at += struct.calcsize("<" + SCALARS[kind])
            return bool(number) if kind == "flag" else number
        if kind == "text":
            return bytes(take("[u8]")).decode()
        if kind in ("value", "setting"):
            held = [*VALUE_TYPES, None, "[f64]"][take("u8")]
            return held and take(held)
        if kind.startswith("["):
            return [take(kind[1:-1]) for _ in range(take("u32"))]
        return {field: take(field_kind) for field, field_kind in RECORDS[kind]}

    items = [take(kind) for kind in kinds]
    assert at == len(data)
    return items


def write(model):
    if "sections" not in model:
        return seal(_pack("Model", model))
    return seal(_pack("Model", model) + _pack("[Section]", model["sections"]), 2)


def _pack(kind, item):
    if kind in SCALARS:
        return struct.pack("<" + SCALARS[kind], item)
    if kind == "text":
        text = item.encode(errors="surrogateescape")
        return _pack("u32", len(text)) + text
    if kind == "setting" and (item is None or type(item) is list):
        return b"\5" if item is None else b"\6" + _pack("[f64]", item)
    if kind in ("value", "setting"):
        tag = 2 if type(item) is int and item >= 2**63 else _TAGS[type(item)]
        return bytes([tag]) + _pack(VALUE_TYPES[tag], item)
    if kind.startswith("["):
        return _pack("u32", len(item)) + b"".join(_pack(kind[1:-1], each) for each in item)
    return b"".join(_pack(field_kind, item[field]) for field, field_kind in RECORDS[kind])


_TAGS = {bool: 0, int: 1, float: 3, str: 4}


def record(name, /, **fields):
    """A record whose other fields are 0 or empty."""
    blank = {
        field: [] if kind.startswith("[") else "" if kind == "text" else 0
        for field, kind in RECORDS[name]
    }
    return blank | fields


def comb(depth, splits, **fields):
    """The nodes of a tree in which every first child is a leaf."""
    nodes = []
    for level in range(depth):
        inner = {"first_child": 2 * level + 1, "n_children": 2, "fallback": 1, "splits": splits}
        nodes += [record("Node", **inner, **fields), record("Node", tn=-1, **fields)]
    return [*nodes, record("Node", tn=-1, **fields)]


def answer(model, row):
    """A value, or a class's position and the probabilities. The row is a list; None is missing."""
    answers = [_tree_answer(model, tree["nodes"], row) for tree in model["trees"]]
    if len(answers) == 1:
        return answers[0]
    count = len(model["classes"])
    stakes = [sum(model["costs"][k * count : (k + 1) * count] or [1]) for k in range(count)]
    votes = [0.0] * count
    for label, probabilities in answers:
        weighed = [p * stake for p, stake in zip(probabilities, stakes, strict=True)]
        weighed = _scaled(weighed) if model["costs"] else probabilities
        votes[label] += weighed[label] if weighed else 1
    shares = _scaled(votes) or [1 / count] * count
    return next(k for k in range(count) if shares[k] >= max(shares) * (1 - TIE)), shares


def _scaled(amounts):
    return [each / sum(amounts) for each in amounts] if 0 < sum(amounts) < math.inf else None


def _branch(model, split, row):
    tested = row[split["feature"]]
    feature = model["features"][split["feature"]]
    if split["kind"] == 2:
        tested = 0.0
        for term in split["terms"]:
            cell = row[term["feature"]]
            tested += term["coefficient"] * (math.nan if cell is None else cell)
    elif feature["kind"] in (1, 2):
        tested = feature["levels"].index(tested) if tested in feature["levels"] else None
    if tested is None or math.isnan(tested):
        return None
    if split["kind"] == 1:
        return next((each["branch"] for each in split["levels"] if each["level"] == tested), None)
    return int((tested > split["threshold"]) != split["inversed"])


def _probabilities(model, node, root, parent):
    factors = model["class_factors"] or [1] * len(node["counts"])
    masses = [count * factor for count, factor in zip(node["counts"], factors, strict=False)]
    if len(model["trees"]) > 1 and root and node["weight"] > 0:
        masses = [mass + share for mass, share in zip(masses, root, strict=True)]
    certain = [float(k == node["label"]) for k in range(len(model["classes"]))]
    return _scaled(masses) or (masses and parent) or certain


def _tree_answer(model, nodes, row):
    root = _probabilities(model, nodes[0], None, None)
    pending, reached = [(nodes[0], 1.0, root)], []
    while pending:
        node, part, probabilities = pending.pop()
        if node["n_children"] == 0 or node["tn"] <= model["pruned_tree_index"]:
            reached.append((node, part, probabilities))
            continue
        children = nodes[node["first_child"] : node["first_child"] + node["n_children"]]
        branches = (_branch(model, split, row) for split in node["splits"])
        branch = next((branch for branch in branches if branch is not None), None)
        if branch is None and model["missing"] == 1:
            parts = [(child, part * child["share"]) for child in children]
        else:
            parts = [(children[node["fallback"] if branch is None else branch], part)]
        pending += [
            (child, size, _probabilities(model, child, root, probabilities))
            for child, size in parts
            if size > 0
        ]
    if len(reached) <= 1:
        node, _, probabilities = reached[0] if reached else (nodes[0], 1, root)
        return (node["label"], probabilities) if model["classes"] else node["value"]
    classes = range(len(model["classes"]))
    mixed = [sum(part * probabilities[k] for _, part, probabilities in reached) for k in classes]
    if not (costs := model["costs"]):
        return next(k for k in classes if mixed[k] >= max(mixed) * (1 - TIE)), mixed
    risks = [sum(mixed[k] * costs[k * len(classes) + said] for k in classes) for said in classes]
    return next(k for k in classes if risks[k] <= min(risks) * (1 + TIE)), mixed

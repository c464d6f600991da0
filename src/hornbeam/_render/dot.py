"""A model in Graphviz's DOT language."""

from hornbeam._core.native import BaseModel, Node
from hornbeam._render import captions
from hornbeam._render.colours import Colours
from hornbeam._render.lettering import wrapped
from hornbeam._render.words import primary, tested_text

# Graphviz reads escapes and HTML entities even in plain labels.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_EMS_A_LINE = 24
_EMS_ON_EDGE = 13
_MOST_LINES = 12


def as_dot(model: BaseModel) -> str:
    colours = Colours(model, list(captions.every_node(model)))
    lines = [
        "digraph tree {",
        f"  label={_label(captions.title(model), *captions.notes(model), ems=70)};",
        '  graph [fontname="Helvetica", fontsize=11, ordering=out, nodesep=0.6];',
        '  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled"];',
        '  node [color="#9aa4af", fillcolor="#ffffff"];',
        '  edge [fontname="Helvetica", fontsize=10, arrowhead=none, color="#9aa4af"];',
    ]
    for position, tree in enumerate(model.trees):
        total = tree.root.weight
        for node, _ in tree.walk():
            name = f"t{position}n{node.id}"
            heading = [f"tree {position}"] * (node.id == 0 and captions.has_voters(model))
            label = _label(*heading, *_node_lines(model, node))
            paint = ', color="{0}", fillcolor="{0}33"'.format(colours.of(node)) * node.is_leaf
            lines.append(f"  {name} [label={label}{paint}];")
            for branch, child in enumerate(node.children):
                label = _label(captions.edge_text(node, branch), ems=_EMS_ON_EDGE)
                width = 1 + 5 * captions.part_of(child.weight, total)
                edge = f"{name} -> t{position}n{child.id}"
                lines.append(f"  {edge} [label={label}, penwidth={width:.2f}];")
    return "\n".join([*lines, "}\n"])


def _node_lines(model: BaseModel, node: Node) -> list[str]:
    head = captions.answer(node) if node.is_leaf else tested_text(primary(node))
    value = "" if node.is_leaf or model.labels else f"value {captions.answer(node)}"
    return list(filter(None, [head, value, captions.size(node), captions.class_counts(node)]))


def _label(*texts: str, ems: int = _EMS_A_LINE) -> str:
    lines = (line for text in texts for line in wrapped(text, 1, ems, _MOST_LINES))
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'

"""A model as an indented tree."""

from collections.abc import Iterator

from hornbeam._model import Model
from hornbeam._nodes import Node, Tree
from hornbeam._render.words import amount, condition, quoted

# Deeper lines give their depth as a number, so that the text stays linear in the nodes.
_DEEPEST_INDENT = 40
_MOST_CLASSES_LISTED = 6


def as_text(model: Model) -> str:
    trees = model.trees
    task = "regression" if model.classes is None else "classification"
    voters = f"{len(trees)} voting trees, " if len(trees) > 1 else ""
    leaves = "1 leaf" if model.n_leaves == 1 else f"{model.n_leaves} leaves"
    lines = [f"{model.learner} {task}: {voters}{leaves}, depth {model.depth}"]
    if model.class_factors is not None or model.costs is not None:
        lines.append("Counts are raw; priors, class weights or costs shift the answers.")
    for position, tree in enumerate(trees):
        lines += ["", f"tree {position}"] if voters else [""]
        lines += _tree_lines(model, tree)
    return "\n".join(lines)


def _tree_lines(model: Model, tree: Tree) -> Iterator[str]:
    stack = [(tree.root, "all rows", "", "", 0)]
    while stack:
        node, test, lead, indent, depth = stack.pop()
        marker = f"(depth {depth}) " if depth > _DEEPEST_INDENT else ""
        yield f"{lead}{marker}{test}{_summary(model, node)}"
        children = node.children
        for branch in reversed(range(len(children))):
            assert node.split is not None
            last = branch == len(children) - 1
            deeper = indent + ("   " if last else "│  ") if depth < _DEEPEST_INDENT else indent
            test = condition(node.split, branch, model.schema)
            stack.append(
                (children[branch], test, indent + ("└─ " if last else "├─ "), deeper, depth + 1)
            )


def _summary(model: Model, node: Node) -> str:
    labels, counts = model._labels, node.counts
    size = "1 row" if node.weight == 1 else f"{amount(node.weight)} rows"
    if node.weight != node.n_samples:
        size = f"weight {amount(node.weight)}"
    if counts is not None:
        listed = [k for k in range(len(labels)) if counts[k] > 0]
        shown = sorted(sorted(listed, key=lambda k: -counts[k])[:_MOST_CLASSES_LISTED])
        parts = [f"{amount(float(counts[k]))} {quoted(labels[k])}" for k in shown]
        size += ": " * bool(parts) + ", ".join(parts + ["..."] * (len(listed) > len(shown)))
    answer = quoted(node.value) if labels else f"{node.value:.10g}"
    if node.is_leaf:
        return f" → {answer}  ({size})"
    return f"  ({size})" if labels else f"  ({size}, value {answer})"

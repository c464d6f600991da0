"""Scoring by a plain walk of a model's public nodes.

A table here is a dict of float columns, with NaN for a gap and levels that are numbers.
"""

import numpy as np

UNPLACED = -1


def branches_by(split, table, rows):
    """Each row's branch by this one split."""
    values = table[split.feature][rows].astype(float)
    if split.levels is not None:
        branches = np.full(len(rows), UNPLACED)
        for branch, levels in enumerate(split.levels):
            branches[np.isin(values, levels)] = branch
        return branches
    if split.terms:
        with np.errstate(invalid="ignore", over="ignore"):
            values = sum(factor * table[name][rows].astype(float) for name, factor in split.terms)
    return np.where(np.isnan(values), UNPLACED, (values > split.threshold) != split.inversed)


def branches_at(node, table, rows):
    """The same, by the first of the node's split and surrogates that can tell."""
    branches = np.full(len(rows), UNPLACED)
    for split in (node.split, *node.surrogates):
        gaps = branches == UNPLACED
        branches[gaps] = branches_by(split, table, rows[gaps])
    return branches


def count_rows(table):
    return len(next(iter(table.values())))


def visit(root, table, rows=None):
    """Yields each node with its rows and its depth, parents first."""
    pending = [(root, np.arange(count_rows(table)) if rows is None else rows, 0)]
    while pending:
        node, rows, depth = pending.pop()
        yield node, rows, depth
        if not node.is_leaf:
            branches = branches_at(node, table, rows)
            branches[branches == UNPLACED] = node.fallback
            pending += [
                (child, rows[branches == b], depth + 1) for b, child in enumerate(node.children)
            ]


def leaves(root, table):
    ids = np.empty(count_rows(table), int)
    for node, rows, _ in visit(root, table):
        ids[rows] = node.id
    return ids


def mixed_probabilities(root, table):
    """A row that no split can place goes down every branch, by the branch's share."""
    count = count_rows(table)
    mixture = np.zeros((count, len(root.probabilities)))
    pending = [(root, np.arange(count), np.ones(count))]
    while pending:
        node, rows, parts = pending.pop()
        if node.is_leaf:
            mixture[rows] += np.outer(parts, node.probabilities)
            continue
        branches = branches_at(node, table, rows)
        for b, child in enumerate(node.children):
            sent = parts * np.where(branches == UNPLACED, child.share, branches == b)
            pending.append((child, rows[sent > 0], sent[sent > 0]))
    return mixture

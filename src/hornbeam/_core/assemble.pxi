# A model from the plain data that an importer has read. The core validates it.

from libc.stdint cimport uint8_t, uint32_t
from libcpp.utility cimport move

from . cimport core

MAX_FEATURES = core.kMaxFeatures


cdef int fill_split(core.Split& out, object split) except -1:
    cdef bytes branches = split.branches
    cdef uint32_t code
    out.kind = <core.SplitKind><uint8_t>SPLIT_KINDS.index(
        "threshold" if branches is None else "levels"
    )
    out.feature = split.feature
    out.inversed = split.inversed
    out.threshold = split.threshold
    out.clearance = split.clearance
    out.improvement = split.improvement
    out.levels.resize(0 if branches is None else len(branches))
    for code in range(out.levels.size()):
        out.levels[code].level = <core.LevelCode>code
        out.levels[code].branch = branches[code]
    return 0


cdef int fill_node(core.Node& out, object node) except -1:
    out.first_child = node.first_child
    out.n_children = 2 if node.splits else 0
    out.fallback = node.fallback
    out.tn = node.tn
    out.n_samples = node.n_samples
    out.label = <core.ClassIndex><uint32_t>node.label
    out.value = node.value
    out.weight = node.weight
    out.share = node.share
    out.risk = node.risk
    out.counts = node.counts
    out.splits.resize(len(node.splits))
    for position, split in enumerate(node.splits):
        fill_split(out.splits[position], split)
    return 0


cdef int fill_schema(core.Schema& out, object schema) except -1:
    cdef size_t j
    out.named = schema.named
    out.label_type = schema.label_type.encode()
    fill_values(out.classes, schema.classes)
    out.features.resize(len(schema.names))
    for j, name in enumerate(schema.names):
        out.features[j].name = name.encode()
    for j, levels in schema.levels.items():
        out.features.at(j).kind = core.FeatureKind.categorical
        fill_values(out.features[j].levels, levels)
    return 0


def assemble(str learner, schema, nodes, pruning_path, pruned_tree_index):
    """One binary tree, from the records of `_importers.plain`, its nodes breadth first."""
    cdef core.ModelData data
    cdef core.Subtree row
    data.learner = learner.encode()
    fill_schema(data.schema, schema)
    data.trees.resize(1)
    data.trees[0].nodes.resize(len(nodes))
    for position, node in enumerate(nodes):
        fill_node(data.trees[0].nodes[position], node)
    for fields in pruning_path:
        row.index, row.alpha, row.cp, row.n_leaves = fields[:4]
        row.train_error, row.cv_error, row.cv_std = fields[4:]
        data.pruning_path.push_back(row)
    data.pruned_tree_index = pruned_tree_index
    return wrap_model(core.validated(move(data)))

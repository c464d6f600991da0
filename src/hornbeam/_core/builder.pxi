# How an importer writes a model: straight into the core's tree, which `Tree` then views.

MAX_FEATURES = core.kMaxFeatures


cdef class ModelBuilder:
    """One binary tree. Add its nodes breadth first, each followed by its splits, if it has any."""

    cdef core.ModelData data
    cdef uint32_t reached  # the root, and the children of the nodes so far

    def __cinit__(self, str learner, features, bint named, classes=(), str label_type=""):
        cdef core.Feature* out
        self.data.learner = learner.encode()
        self.data.schema.named = named
        self.data.schema.label_type = label_type.encode()
        fill_values(self.data.schema.classes, classes)
        self.data.schema.features.resize(len(features))
        for position, feature in enumerate(features):
            out = &self.data.schema.features[position]
            out.name = feature.name.encode()
            out.kind = <core.FeatureKind><uint8_t>FEATURE_KINDS.index(feature.kind)
            fill_values(out.levels, feature.levels)
        self.data.trees.resize(1)
        self.reached = 1

    def add_node(self, n_samples, weight, risk, value, counts=(), fallback=0, tn=-1):
        """For a classifier, `value` is the position of the node's class."""
        cdef core.Node* node = &self.data.trees[0].nodes.emplace_back()
        node.n_samples, node.weight, node.risk = n_samples, weight, risk
        node.counts, node.fallback, node.tn = counts, fallback, tn
        if self.data.schema.classes.empty():
            node.value = value
        else:
            node.label = <core.ClassIndex><uint32_t>value

    cdef core.Split* add_split(self, uint32_t column, double improvement) except NULL:
        cdef vector[core.Node]* nodes = &self.data.trees[0].nodes
        cdef core.Node* node = &nodes.at(nodes.size() - 1)
        if node.splits.empty():
            node.first_child, node.n_children = self.reached, 2
            self.reached += 2
        cdef core.Split* split = &node.splits.emplace_back()
        split.feature, split.improvement = column, improvement
        return split

    def add_cut(self, column, improvement, cut, clearance, inversed=False):
        cdef core.Split* split = self.add_split(column, improvement)
        split.threshold, split.clearance, split.inversed = cut, clearance, inversed

    def add_subset(self, column, improvement, bytes branches not None):
        """`branches` holds the child of every level of the column."""
        cdef core.Split* split = self.add_split(column, improvement)
        cdef uint32_t code
        split.kind = <core.SplitKind><uint8_t>SPLIT_KINDS.index("levels")
        split.levels.resize(len(branches))
        for code in range(split.levels.size()):
            split.levels[code].level = <core.LevelCode>code
            split.levels[code].branch = branches[code]

    def build(self, pruning_path=(), pruned_tree_index=-1):
        """The model so far, which the core validates. Subtrees are rows of `pruning_path`."""
        cdef core.Node* nodes = self.data.trees[0].nodes.data()
        cdef Py_ssize_t left
        cdef double total
        for left in range(1, <Py_ssize_t>self.data.trees[0].nodes.size() - 1, 2):
            total = nodes[left].weight + nodes[left + 1].weight
            nodes[left].share = nodes[left].weight / total if total > 0 else 0.5
            nodes[left + 1].share = nodes[left + 1].weight / total if total > 0 else 0.5
        self.data.pruning_path = [dict(zip(PATH_FIELDS, row)) for row in pruning_path]
        self.data.pruned_tree_index = pruned_tree_index
        return wrap_model(core.validated(self.data))

# A model's plain data, its file and its subtrees.

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.vector cimport vector

from . cimport core

# In the order of hornbeam::SplitKind.
cdef tuple SPLIT_KINDS = ("threshold", "levels", "linear")


cdef Model wrap_model(optional[core.Model]& model):
    cdef Model self = Model.__new__(Model)
    self.model = model
    return self


cdef dict split_fields(const core.Split& split):
    cdef size_t i
    return {
        "kind": SPLIT_KINDS[<uint8_t>split.kind],
        "feature": split.feature,
        "inversed": split.inversed,
        "threshold": split.threshold,
        "clearance": split.clearance,
        "levels": [
            (<uint32_t>split.levels[i].level, split.levels[i].branch)
            for i in range(split.levels.size())
        ],
        "terms": [
            (split.terms[i].feature, split.terms[i].coefficient) for i in range(split.terms.size())
        ],
        "improvement": split.improvement,
        "agreement": split.agreement,
        "gain_ratio": split.gain_ratio,
    }


cdef class Model:
    cdef optional[core.Model] model

    cdef const core.ModelData* data(self) except NULL:
        if not self.model.has_value():
            raise TypeError("a model comes from a learner, a file or an importer")
        return &self.model.value().data()

    cdef const core.Tree* tree(self, size_t tree) except NULL:
        if tree >= self.data().trees.size():
            raise IndexError(f"the model has no tree {tree}")
        return self.model.value().trees().data() + tree

    cdef const core.Node* node(self, size_t tree, size_t node) except NULL:
        if node >= self.tree(tree).nodes.size():
            raise IndexError(f"the tree has no node {node}")
        return &self.tree(tree).nodes[node]

    @staticmethod
    def load(string path):
        cdef optional[core.Model] model
        with nogil:
            model = core.Model.load(core.Path(path))
        return wrap_model(model)

    @staticmethod
    def from_bytes(bytes data not None):
        cdef optional[core.Model] model
        cdef const char* start = data
        cdef size_t size = len(data)
        with nogil:
            model = core.Model.from_bytes(core.Bytes(<const core.byte*>start, size))
        return wrap_model(model)

    def save(self, string path):
        with nogil:
            self.model.value().save(core.Path(path))

    def to_bytes(self):
        cdef vector[core.byte] data = self.model.value().to_bytes()
        return (<const char*>data.data())[:data.size()]

    def pruned(self, int32_t index):
        cdef optional[core.Model] model = self.model.value().pruned(index)
        return wrap_model(model)

    def pruned_to_leaves(self, size_t at_most):
        cdef optional[core.Model] model = self.model.value().pruned_to_leaves(at_most)
        return wrap_model(model)

    def pruned_to_cp(self, double cp):
        cdef optional[core.Model] model = self.model.value().pruned_to_cp(cp)
        return wrap_model(model)

    def header(self):
        cdef const core.ModelData* data = self.data()
        return {
            "learner": data.learner.decode(),
            "named": data.schema.named,
            "target": data.schema.target.decode(),
            "classes": list_values(data.schema.classes),
            "label_type": data.schema.label_type.decode(),
            "n_trees": data.trees.size(),
            "fractional": data.missing == core.MissingRule.fractional,
            "pruned_tree_index": data.pruned_tree_index,
        }

    def class_factors(self):
        return self.data().class_factors

    def costs(self):
        return self.data().costs

    def features(self):
        cdef const vector[core.Feature]* features = &self.data().schema.features
        cdef size_t j
        return [
            (
                features[0][j].name.decode(),
                FEATURE_KINDS[<uint8_t>features[0][j].kind],
                list_values(features[0][j].levels),
            )
            for j in range(features.size())
        ]

    def used_features(self):
        cdef core.Positions used = self.model.value().used_features()
        return [used.data()[i] for i in range(used.size())]

    def feature_importances(self):
        return self.model.value().feature_importances()

    def pruning_path(self):
        cdef core.Subtree row
        cdef size_t i
        rows = []
        for i in range(self.data().pruning_path.size()):
            row = self.data().pruning_path[i]
            figures = (row.train_error, row.cv_error, row.cv_std)
            rows.append((row.index, row.alpha, row.cp, row.n_leaves, *figures))
        return rows

    def tree_size(self, size_t tree):
        return self.tree(tree).nodes.size(), self.tree(tree).n_leaves(), self.tree(tree).depth()

    def node_fields(self, size_t tree, size_t position):
        cdef const core.Node* node = self.node(tree, position)
        return {
            "first_child": node.first_child,
            "n_children": node.n_children,
            "fallback": node.fallback,
            "tn": node.tn,
            "n_samples": node.n_samples,
            "label": <uint32_t>node.label,
            "value": node.value,
            "weight": node.weight,
            "share": node.share,
            "risk": node.risk,
            "counts": node.counts,
        }

    def splits(self, size_t tree, size_t position):
        cdef const core.Node* node = self.node(tree, position)
        return [split_fields(node.splits[i]) for i in range(node.splits.size())]

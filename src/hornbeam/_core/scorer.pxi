# Scoring tables and single rows.

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

from . cimport core

import numpy as np

cdef type NDARRAY = np.ndarray
cdef tuple NUMPY_NUMBERS = (np.floating, np.signedinteger)
cdef object ABSENT = object()


cdef class Scorer:
    cdef unique_ptr[core.Scorer] scorer
    cdef size_t n_classes, n_trees

    def __cinit__(self, Model model not None):
        self.n_classes = model.data().schema.classes.size()
        self.n_trees = model.data().trees.size()
        self.scorer.reset(new core.Scorer(model.model.value()))

    def predict_values(self, Table table not None, n_jobs):
        cdef Run run
        configure(run, n_jobs)
        out = np.empty(table.table.rows)
        cdef double* start = <double*>view_of_vector(out).data
        with nogil:
            self.scorer.get().predict(table.table, core.span[double](start, table.table.rows), run)
        return out

    def predict_labels(self, Table table not None, labels, n_jobs):
        """`labels` is a contiguous array, one item a class, of any dtype but object."""
        cdef Run run
        configure(run, n_jobs)
        out = np.empty(table.table.rows, labels.dtype)
        cdef core.VectorView source = view_of_vector(labels.view(np.uint8))
        cdef core.VectorView target = view_of_vector(out.view(np.uint8))
        with nogil:
            self.scorer.get().predict_labels(
                table.table,
                core.Bytes(<const core.byte*>source.data, source.size),
                core.span[core.byte](<core.byte*>target.data, target.size),
                run,
            )
        return out

    def predict_proba(self, Table table not None, n_jobs):
        cdef Run run
        configure(run, n_jobs)
        out = np.empty((table.table.rows, self.n_classes))
        cdef double* start = <double*>view_of_matrix(out).data
        cdef size_t size = out.size
        with nogil:
            self.scorer.get().predict_proba(table.table, core.span[double](start, size), run)
        return out

    def apply(self, Table table not None, n_jobs):
        cdef Run run
        configure(run, n_jobs)
        out = np.empty((table.table.rows, self.n_trees), np.int64)
        cdef int64_t* start = <int64_t*>view_of_matrix(out).data
        cdef size_t size = out.size
        with nogil:
            self.scorer.get().apply(table.table, core.span[int64_t](start, size), run)
        return out

    def count_gaps(self, Table table not None, n_jobs):
        cdef vector[core.Gaps] gaps
        cdef Run run
        configure(run, n_jobs)
        with nogil:
            gaps = self.scorer.get().count_gaps(table.table, run)
        return [(found.feature, found.missing, found.unseen) for found in gaps]

    def probabilities(self, size_t tree, size_t node):
        cdef core.Doubles shares = self.scorer.get().probabilities(tree, node)
        return [shares.data()[k] for k in range(shares.size())]

    def confidence(self, size_t tree, size_t node):
        return self.scorer.get().confidence(tree, node)


cdef class RowScorer:
    """Encodes everyday rows itself, and hands any other to `as_table`, which also words errors."""

    cdef unique_ptr[core.RowScorer] rows
    cdef Scorer scorer
    cdef list labels, used
    cdef object as_table
    cdef Py_ssize_t width
    cdef bint all_numeric

    def __cinit__(self, Model model not None, Scorer scorer not None, list labels, as_table):
        self.rows.reset(new core.RowScorer(scorer.scorer.get()[0], core.LevelsAs.codes))
        self.scorer = scorer
        self.labels = labels
        self.as_table = as_table
        features = model.features()
        self.width = len(features)
        self.all_numeric = True
        self.used = []
        for position in model.used_features():
            name, kind, levels = features[position]
            codes = {level: code for code, level in enumerate(levels)}
            self.used.append((position, name, None if kind == "numeric" else codes))
            self.all_numeric &= kind == "numeric"

    cdef bint encode_plainly(self, object row, vector[double]& cells) except -1:
        cdef bint by_name = type(row) is dict
        cdef size_t position
        cdef tuple feature
        if not by_name and not (type(row) in (list, tuple) and len(row) == self.width):
            return False
        cells.assign(self.width, NAN)
        for feature in self.used:
            position = feature[0]
            item = (<dict>row).get(feature[1], ABSENT) if by_name else row[position]
            if item is None:
                continue
            if type(item) is float and item != item:
                continue
            if feature[2] is None:
                if type(item) not in (float, int) and not isinstance(item, NUMPY_NUMBERS):
                    return False
                cells[position] = float(item)
            elif type(item) in (str, int, float, bool) and item in <dict>feature[2]:
                cells[position] = (<dict>feature[2])[item]
            else:
                return False
        return True

    cdef core.VectorView view(self, object row, vector[double]& cells) except *:
        if type(row) is NDARRAY and row.ndim == 1:
            dtype = row.dtype
            if dtype.char in "fd" and dtype.isnative:
                if self.all_numeric:
                    return view_of_vector(row)
                row = row.tolist()
        if not self.encode_plainly(row, cells):
            table = <Table?>self.as_table(row)
            cells = self.scorer.scorer.get().encode_row(table.table, 0)
        return core.VectorView(cells.data(), cells.size())

    def predict(self, row):
        cdef vector[double] cells
        cdef core.VectorView view = self.view(row, cells)
        if self.labels:
            return self.labels[<uint32_t>self.rows.get().predict_class(view)]
        return self.rows.get().predict_value(view)

    def trace(self, row):
        cdef vector[double] cells
        cdef core.VectorView view = self.view(row, cells)
        cdef vector[core.Move] moves = self.rows.get().trace(view)
        return [(move.tree, move.node, move.child, move.split, move.weight) for move in moves]

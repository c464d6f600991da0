# Bindings to the confusion counter.

cdef extern from "hornbeam/confusion.hpp" namespace "hornbeam" nogil:
    const size_t kMaxConfusionClasses

    cdef cppclass ArrayView:
        ArrayView(const void*, DType, vector[size_t], vector[ptrdiff_t]) except +

    cdef cppclass LabelRules:
        vector[int64_t] labels
        ordered_map[int64_t, int64_t] remap
        vector[int64_t] ignore
        bint ignore_unknown
        bint void_is_miss

    cdef cppclass CoreConfusionCounter "hornbeam::ConfusionCounter":
        CoreConfusionCounter(size_t, LabelRules) except +raise_current_exception
        void add[Count](
            span[Count], const ArrayView&, const ArrayView&, const ArrayView*, const Run&
        ) except +raise_current_exception


MAX_CONFUSION_CLASSES = kMaxConfusionClasses


def available_threads():
    return default_thread_count()


@cython.internal
cdef class BorrowedArray:
    """Keeps a NumPy array's memory in place while the core reads it."""

    cdef Py_buffer buffer
    cdef unique_ptr[ArrayView] view

    def __cinit__(self, array):
        cdef DType dtype = core_dtype(array.dtype)
        cdef vector[size_t] shape = array.shape
        cdef vector[ptrdiff_t] strides = array.strides
        PyObject_GetBuffer(array, &self.buffer, PyBUF_STRIDES)
        self.view.reset(new ArrayView(self.buffer.buf, dtype, shape, strides))

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)


cdef class ConfusionCounter:
    cdef unique_ptr[CoreConfusionCounter] core

    def __cinit__(
        self,
        size_t n_classes,
        *,
        labels=(),
        remap=None,
        ignore=(),
        bint ignore_unknown=False,
        bint void_is_miss=False,
    ):
        cdef LabelRules rules
        rules.labels = labels
        rules.remap = remap or {}
        rules.ignore = ignore
        rules.ignore_unknown = ignore_unknown
        rules.void_is_miss = void_is_miss
        self.core.reset(new CoreConfusionCounter(n_classes, rules))

    def add(self, totals, truth, prediction, weights, n_jobs):
        cdef Run run
        configure(run, n_jobs)
        cdef BorrowedArray true_labels = BorrowedArray(truth)
        cdef BorrowedArray predicted_labels = BorrowedArray(prediction)
        cdef BorrowedArray weighting = None if weights is None else BorrowedArray(weights)
        cdef const ArrayView* t = true_labels.view.get()
        cdef const ArrayView* p = predicted_labels.view.get()
        cdef const ArrayView* w = NULL
        if weighting is not None:
            w = weighting.view.get()
        cdef int64_t[::1] counts
        cdef double[::1] sums
        if totals.dtype.kind == "f":
            sums = totals
            with nogil:
                self.core.get().add[double](
                    span[double](&sums[0], <size_t>sums.shape[0]), t[0], p[0], w, run
                )
        else:
            counts = totals
            with nogil:
                self.core.get().add[int64_t](
                    span[int64_t](&counts[0], <size_t>counts.shape[0]), t[0], p[0], w, run
                )

# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
# cython: autotestdict=False
"""Bindings to the C++ core: one extension, one included file for each part of the core."""

include "common.pxi"
include "confusion.pxi"
include "table.pxi"
include "model.pxi"
include "tree.pxi"
include "assemble.pxi"
include "scorer.pxi"
include "learn.pxi"

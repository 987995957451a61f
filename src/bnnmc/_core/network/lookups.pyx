"""Inputs that are parameters of the model: a category's effects, and missing cells."""

from cython cimport final
from libc.stdint cimport int64_t, uint64_t

from bnnmc._core.base.buffers cimport Memory, address, read_doubles, read_indices

import numpy as np
from scipy.special import ndtri


cdef enum:
    NORMAL_BITS = 12

NORMALS = ndtri((np.arange(1 << NORMAL_BITS) + 0.5) / (1 << NORMAL_BITS))
cdef const double* normals = read_doubles(NORMALS, 1 << NORMAL_BITS)


cdef double hashed_normal(uint64_t key, uint64_t salt) noexcept nogil:
    return normals[scramble(scramble(key) + salt) >> (64 - NORMAL_BITS)]


@final
cdef class Lookups:
    """Each (row, line, index, factor) adds factor x weights[index] to that input of `X`.

    A negative index marks a value that was not sampled, such as a new level's effect. It gets a
    standard normal hashed from the index and `salt`, so no row's value depends on the other rows.
    """

    def __cinit__(
        self, lookups, X, input_lines, Py_ssize_t n_weights, Py_ssize_t tile_rows,
        Py_ssize_t stride, bint is_single,
    ):
        order = np.lexsort([lookups.rows, lookups.lines, lookups.rows // tile_rows])
        rows, lines, indices, factors = [np.ascontiguousarray(part[order]) for part in lookups]
        cdef Py_ssize_t count = len(rows), n_tiles = (len(X) + tile_rows - 1) // tile_rows, k
        cdef const int64_t* row = read_indices(rows, count, len(X))
        cdef const int64_t* line = read_indices(lines, count, X.shape[1])
        cdef const int64_t* index = <int64_t*>address(indices, "int64", count, False)
        cdef const double* factor = read_doubles(factors, count)
        if indices.max() >= n_weights:
            raise ValueError("a looked-up weight lies outside the network")
        bases, cells = X[rows, lines], input_lines[lines] * stride + rows % tile_rows
        cdef const int64_t* cell = read_indices(cells, count, X.shape[1] * stride)
        cdef const double* base = read_doubles(bases, count)
        self.memory, self.is_single = Memory(), is_single
        self.entries = <Lookup*>self.memory.zeros(count, sizeof(Lookup))
        for k in range(count):
            self.entries[k] = Lookup(
                line[k], row[k] % tile_rows, cell[k], index[k], base[k], factor[k]
            )
        self.kept = np.searchsorted(rows // tile_rows, np.arange(n_tiles + 1))
        self.starts = read_indices(self.kept, n_tiles + 1, count + 1)

    cdef void fill(self, Py_ssize_t tile, char* inputs, const char* weights) noexcept nogil:
        cdef Lookup* entry
        cdef Py_ssize_t k
        cdef double value
        for k in range(self.starts[tile], self.starts[tile + 1]):
            entry = self.entries + k
            if entry.index >= 0:
                value = number_at(weights, entry.index, self.is_single)
            else:
                value = hashed_normal(<uint64_t>entry.index, self.salt)
            value = entry.base + entry.factor * value
            if self.is_single:
                (<float*>inputs)[entry.cell] = <float>value
            else:
                (<double*>inputs)[entry.cell] = value

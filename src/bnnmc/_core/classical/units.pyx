"""Batches of stochastic binary units, one row for each pattern, and Adam's update of weights."""

from libc.stdint cimport int32_t, uint64_t, uintptr_t

from bnnmc._core.base.buffers cimport address, write_doubles
from bnnmc._core.base.kernels cimport AdamStep, Sparse, Strided, UnitKernels, active
from bnnmc._core.base.random cimport RandomStream

import numpy as np


cdef enum:
    BLOCK_BYTES = 4096  # of units sampled at once, so that their random bits fit on the stack
    LEAST_SPARSE_WIDTH = 128  # below this, finding the zeros costs more than it saves


cdef str precision(array):
    if array.dtype == np.float32:
        return "float32"
    return "float64"


cdef const UnitKernels* kernels_for(str dtype):
    return active.units32 if dtype == "float32" else active.units64


cdef class Batch:
    """The checked layout of a table of inputs and the biases of its columns."""

    cdef const UnitKernels* kernels
    cdef str dtype
    cdef char* inputs
    cdef const char* bias
    cdef Py_ssize_t rows, columns, itemsize, row_bytes

    def __cinit__(self, inputs, bias):
        self.rows, self.columns = inputs.shape
        self.dtype = precision(inputs)
        self.kernels = kernels_for(self.dtype)
        self.inputs = <char*>address(inputs, self.dtype, self.rows * self.columns, True)
        self.bias = <const char*>address(bias, self.dtype, self.columns, False)
        self.itemsize = inputs.itemsize
        self.row_bytes = self.columns * self.itemsize


def logistic(inputs, bias):
    """Replace `inputs` by logistic(inputs + bias), and return them."""
    cdef Batch batch = Batch(inputs, bias)
    cdef Py_ssize_t row
    with nogil:
        for row in range(batch.rows):
            batch.kernels.logistic(batch.inputs + row * batch.row_bytes, batch.bias, batch.columns)
    return inputs


def bernoulli(inputs, bias, RandomStream random not None, states):
    """As `logistic`, but return `states`, drawn with those probabilities. It may be `inputs`."""
    cdef Batch batch = Batch(inputs, bias)
    cdef char* out = <char*>address(states, batch.dtype, batch.rows * batch.columns, True)
    cdef uint64_t bits[BLOCK_BYTES >> 3]
    cdef Py_ssize_t row, done, size, start
    with nogil:
        for row in range(batch.rows):
            done = 0
            while done < batch.row_bytes:
                size = min(batch.row_bytes - done, <Py_ssize_t>BLOCK_BYTES)
                start = row * batch.row_bytes + done
                active.random.bits(random.stream.generators, bits, (size + 255) // 256 * 32)
                batch.kernels.bernoulli(
                    out + start, batch.inputs + start, batch.bias + done, bits,
                    size // batch.itemsize,
                )
                done += size
    return states


def softplus_sums(inputs, bias):
    """Each row's sum of log(1 + exp(inputs + bias)), in float64."""
    cdef Batch batch = Batch(inputs, bias)
    sums = np.empty(batch.rows)
    cdef double* out = write_doubles(sums, batch.rows)
    cdef Py_ssize_t row
    with nogil:
        for row in range(batch.rows):
            out[row] = batch.kernels.softplus_sum(
                batch.inputs + row * batch.row_bytes, batch.bias, batch.columns
            )
    return sums


cdef Strided strided(matrix, str dtype) except *:
    """Of a matrix that is contiguous by rows or by columns. The caller keeps it alive."""
    cdef Strided view
    view.rows, view.columns = matrix.shape
    if matrix.flags.c_contiguous:
        view.row_step, view.column_step = view.columns, 1
    else:
        matrix, view.row_step, view.column_step = matrix.T, 1, view.rows
    view.entries = address(matrix, dtype, view.rows * view.columns, False)
    return view


cdef class Factor:
    """The right factor of matrix products, which use sparse arithmetic if the left is mostly zero.

    With `keep`, the packed copy of `matrix` is made once, and again after `refresh`.
    """

    cdef object matrix, storage
    cdef str dtype
    cdef const UnitKernels* kernels
    cdef bint keep, packed

    def __cinit__(self, matrix, bint keep=True):
        self.matrix, self.keep = matrix, keep
        self.dtype = precision(matrix)
        self.kernels = kernels_for(self.dtype)

    def refresh(self):
        """Call this when the matrix has changed."""
        self.packed = False

    def times(self, states, out=None):
        """`states @ matrix`."""
        if self.matrix.shape[1] < LEAST_SPARSE_WIDTH or len(self.matrix) >= 2**31:
            return np.matmul(states, self.matrix, out=out)
        if not states.flags.f_contiguous:
            states = np.ascontiguousarray(states)
        cdef Strided left = strided(states, self.dtype), right = strided(self.matrix, self.dtype)
        if left.columns != right.rows:
            raise ValueError(f"the core needs {right.rows} columns, not {left.columns}")
        if out is None:
            out = np.empty((left.rows, right.columns), self.dtype)
        cdef void* result = address(out, self.dtype, left.rows * right.columns, True)

        cdef Py_ssize_t most = left.rows * left.columns // 3, room = most + left.columns
        ends, places = np.empty(left.rows, np.intp), np.empty(room, np.int32)
        values = np.empty(room, self.dtype)
        cdef Sparse sparse
        sparse.rows = left.rows
        sparse.ends = <ptrdiff_t*>address(ends, ends.dtype.name, left.rows, True)
        sparse.places = <int32_t*>address(places, "int32", room, True)
        sparse.values = address(values, self.dtype, room, True)
        if not self.kernels.compress(&sparse, left, most):
            return np.matmul(states, self.matrix, out=out)
        self.multiply(result, &sparse, right)
        return out

    cdef int multiply(self, void* out, const Sparse* left, Strided right) except -1:
        cdef Py_ssize_t width = self.kernels.panel_width, number
        cdef Py_ssize_t n_panels = (right.columns + width - 1) // width
        cdef Py_ssize_t panel_bytes = right.rows * width * self.matrix.itemsize
        cdef Py_ssize_t size = panel_bytes * (n_panels if self.keep else 1) + 64
        if self.storage is None:
            self.storage = np.empty(size, np.uint8)
        cdef uintptr_t start = <uintptr_t>address(self.storage, "uint8", size, True)
        cdef char* panel = <char*>((start + 63) & ~(<uintptr_t>63))
        with nogil:
            for number in range(n_panels):
                if not self.packed:
                    self.kernels.pack(panel, right, number * width)
                self.kernels.panel_product(out, left, panel, number * width, right.columns)
                if self.keep:
                    panel += panel_bytes
        self.packed = self.keep
        return 0


def product(states, right, out=None):
    """`states @ right`. If most units are off, skipping them is faster than BLAS."""
    return Factor(right, False).times(states, out)


def adam(
    values, mean, square, gradient, *,
    double rate, double decay, double mean_gain, double square_gain, double least_square,
):
    """Move `values` up `gradient - decay * values`, updating its running mean and mean square."""
    cdef str dtype = precision(values)
    cdef Py_ssize_t n = values.size
    cdef const UnitKernels* kernels = kernels_for(dtype)
    cdef void* w = address(values, dtype, n, True)
    cdef void* m = address(mean, dtype, n, True)
    cdef void* s = address(square, dtype, n, True)
    cdef const void* g = address(gradient, dtype, n, False)
    cdef AdamStep step = AdamStep(rate, decay, mean_gain, square_gain, least_square)
    with nogil:
        kernels.adam(w, m, s, g, n, step)

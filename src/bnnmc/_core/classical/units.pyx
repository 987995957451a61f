"""Batches of stochastic binary units, one row for each pattern, and Adam's update of weights."""

from libc.stdint cimport uint64_t

from bnnmc._core.base.buffers cimport Memory, address, write_doubles
from bnnmc._core.base.kernels cimport AdamStep, Sparse, UnitKernels, active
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


def product(states, right, out=None):
    """`states @ right`. If most units are off, skipping them is faster than BLAS."""
    cdef Sparse left
    left.rows, left.columns = states.shape
    cdef Py_ssize_t width = right.shape[1]
    if width < LEAST_SPARSE_WIDTH or left.columns >= 2**31:
        return np.matmul(states, right, out=out)
    cdef str dtype = precision(right)
    if states.flags.f_contiguous:
        stored, left.row_step, left.column_step = states.T, 1, left.rows
    else:
        stored, left.row_step, left.column_step = np.ascontiguousarray(states), left.columns, 1
    if out is None:
        out = np.empty((left.rows, width), dtype)
    left.entries = address(stored, dtype, left.rows * left.columns, False)
    left.most_nonzero = left.rows * left.columns // 4
    cdef const void* weights = address(right, dtype, left.columns * width, False)
    cdef void* result = address(out, dtype, left.rows * width, True)
    cdef Memory memory = Memory()
    cdef Py_ssize_t size = 524 * left.columns + 8 * left.rows + 12 * left.most_nonzero
    cdef void* scratch = memory.zeros(size, 1)
    cdef const UnitKernels* kernels = kernels_for(dtype)
    cdef bint done
    with nogil:
        done = kernels.sparse_product(result, left, weights, width, scratch)
    return out if done else np.matmul(states, right, out=out)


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

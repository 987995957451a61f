"""The likelihood of class labels."""

from bnnmc._core.base.buffers cimport read_indices
from bnnmc._core.base.kernels cimport ClassKernels, active
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np


cdef class Categorical(Likelihood):
    """A softmax over the outputs; a single output is the log-odds of class 1 against class 0."""

    cdef const ClassKernels* kernels
    cdef const ClassKernels* wide_kernels
    cdef char* rows
    cdef char* wide_rows
    cdef const double* variances  # of each output's indicator

    def __cinit__(self, Network network, labels, row_weights):
        self.attach(network, row_weights)
        labels = np.array(labels, dtype=np.int64)
        read_indices(labels, network.n_rows, max(2, network.n_outputs))
        lines = np.column_stack([row_weights, labels])
        self.rows, self.wide_rows = network.pack(lines), network.pack_as(lines, sizeof(double))
        self.kernels = active.classes32 if network.kernels.itemsize == 4 else active.classes64
        self.wide_kernels = active.classes64
        counts = np.bincount(labels, row_weights, max(2, network.n_outputs)) + 0.5
        shares = (counts / counts.sum())[-network.n_outputs:]
        self.variances = self.memory.copy(shares * (1 - shares), network.n_outputs)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t k, count = self.network.n_outputs
        for k in range(count):
            out[k] = self.beta * self.total_weight * 0.25 / max(2, count)

    cdef void row_curvatures(self, Py_ssize_t target, double* out) noexcept nogil:
        """A rare class has little. The inputs are taken to explain a quarter of its variance."""
        cdef Py_ssize_t i
        for i in range(self.network.n_rows):
            out[i] = self.beta * self.row_weight[i] * 0.75 * self.variances[target]

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        return self.wide_kernels.energy(
            self.network.tile(index), outputs,
            self.wide_rows + 2 * index * self.network.stride * sizeof(double),
            self.network.n_outputs, scale, each,
        )

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        return self.kernels.energy(
            self.network.tile(index), outputs, self.rows + 2 * index * self.network.line_bytes,
            self.network.n_outputs, self.slope_scale(differentiate), NULL,
        )

"""The likelihood of class labels."""

from libc.math cimport exp, fabs, fmax, log, log1p
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport read_indices
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np


cdef class Categorical(Likelihood):
    """A softmax over the outputs; a single output is the log-odds of class 1 against class 0."""

    cdef object labels
    cdef const int64_t* label

    def __cinit__(self, Network network, labels, row_weights):
        self.attach(network, row_weights)
        self.labels = np.array(labels, dtype=np.int64)
        self.label = read_indices(self.labels, network.n_rows, max(2, network.n_outputs))

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t k, count = self.network.n_outputs
        for k in range(count):
            out[k] = self.beta * self.total_weight * 0.25 / max(2, count)

    cdef double row_energy(
        self, Py_ssize_t row, double* outputs, double* scratch, double scale
    ) noexcept nogil:
        cdef Py_ssize_t k, count = self.network.n_outputs, stride = self.network.stride
        cdef Py_ssize_t label = self.label[row]
        cdef double largest = outputs[0], total = 0
        if count == 1:
            if scale == 0:
                return fmax(largest, 0) + log1p(exp(-fabs(largest))) - label * largest
            outputs[0] = scale * (1 / (1 + exp(-largest)) - label)
            return 0
        for k in range(1, count):
            largest = max(largest, outputs[k * stride])
        if scale == 0:
            for k in range(count):
                total += exp(outputs[k * stride] - largest)
            return log(total) + largest - outputs[label * stride]
        for k in range(count):
            outputs[k * stride] = exp(outputs[k * stride] - largest)
            total += outputs[k * stride]
        for k in range(count):
            outputs[k * stride] *= scale / total
        outputs[label * stride] -= scale
        return 0

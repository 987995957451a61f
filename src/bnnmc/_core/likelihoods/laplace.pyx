"""The likelihood of real targets under Laplace noise, independent between outputs."""

from libc.math cimport M_SQRT2, log, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport NoiseKernels, active
from bnnmc._core.base.random cimport Stream
from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np


cdef class Laplace(Likelihood):
    """Each target has its own two parameters of a 1 x 1 `covariance`. A NaN target is missing."""

    cdef const NoiseKernels* kernels
    cdef const double* rows
    cdef double* rate  # of each target: root 2 over its sd
    cdef double* log_peak

    def __cinit__(self, Network network, Covariance covariance not None, targets, row_weights):
        self.attach(network, row_weights)
        if covariance.size != 1:
            raise ValueError("Laplace noise has no correlations")
        self.covariance, self.learns = covariance, True
        self.reserve(2 * network.n_outputs, 0)
        lines = np.column_stack([row_weights, np.reshape(targets, (-1, network.n_outputs))])
        self.kernels, self.rows = active.noise, <double*>network.pack_as(lines, sizeof(double))
        self.rate = self.memory.doubles(network.n_outputs)
        self.log_peak = self.memory.doubles(network.n_outputs)

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t k
        cdef double variance
        for k in range(self.network.n_outputs):
            self.covariance.build(self.parameters + 2 * k, &variance)
            self.rate[k] = M_SQRT2 / sqrt(variance)
            self.log_peak[k] = log(self.rate[k] / 2)

    cdef double prior_energy(self) noexcept nogil:
        return self.covariance.summed_prior_energy(self.parameters, self.network.n_outputs)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """The Fisher information, since the second derivative is 0 except at the kink."""
        cdef Py_ssize_t k
        for k in range(self.network.n_outputs):
            out[k] = self.beta * self.total_weight * self.rate[k] * self.rate[k]

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef Py_ssize_t n = self.network.n_outputs
        return self.kernels.laplace(
            self.network.tile(index), outputs, self.rows + index * (1 + n) * self.network.stride,
            n, self.rate, self.log_peak, scale, each,
        )

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        cdef double width = 3 / sqrt(1 + self.beta * self.total_weight)
        self.fitted = fitted
        for k in range(0, self.n_parameters, 2):
            self.slice(k, self.parameters[k], width, stream)
            if self.covariance.cutoff_width:
                self.slice(k + 1, self.parameters[k + 1], 2, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))

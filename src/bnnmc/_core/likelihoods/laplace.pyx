"""The likelihood of real targets under Laplace noise, independent between outputs."""

from libc.math cimport M_SQRT2, copysign, fabs, isnan, log, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.random cimport Stream
from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network


cdef class Laplace(Likelihood):
    """Each target has its own two parameters of a 1 x 1 `covariance`. NaN is integrated out."""

    cdef const double* targets
    cdef double* rate  # of each target: root 2 over its sd
    cdef double* log_peak

    def __cinit__(self, Network network, Covariance covariance not None, targets, row_weights):
        self.attach(network, row_weights)
        if covariance.size != 1:
            raise ValueError("Laplace noise has no correlations")
        self.covariance, self.learns = covariance, True
        self.reserve(2 * network.n_outputs, 0)
        self.targets = self.memory.copy(targets, network.n_rows * network.n_outputs)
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
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(self.network.n_outputs):
            total += self.covariance.prior_energy(self.parameters + 2 * k)
        return total

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """The Fisher information, since the energy itself bends only at its kink."""
        cdef Py_ssize_t k
        for k in range(self.network.n_outputs):
            out[k] = self.beta * self.total_weight * self.rate[k] * self.rate[k]

    cdef double row_energy(
        self, Py_ssize_t row, double* outputs, double* scratch, double scale
    ) noexcept nogil:
        cdef Py_ssize_t n = self.network.n_outputs, stride = self.network.stride, k
        cdef double total = 0, residual
        cdef bint seen
        for k in range(n):
            seen = not isnan(self.targets[row * n + k])
            residual = outputs[k * stride] - self.targets[row * n + k]
            if scale:
                outputs[k * stride] = copysign(scale * self.rate[k], residual) if seen else 0
            elif seen:
                total += self.rate[k] * fabs(residual) - self.log_peak[k]
        return total

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        cdef double width = 3 / sqrt(1 + self.beta * self.total_weight)
        self.fitted = fitted
        for k in range(0, self.n_parameters, 2):
            self.slice(k, self.parameters[k], width, stream)
            if self.covariance.cutoff_width:
                self.slice(k + 1, self.parameters[k + 1], 2, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))

"""The noise covariance in unconstrained coordinates, and its normalised prior in them."""

from libc.math cimport INFINITY, M_LN2, cosh, exp, lgamma, log, log1p, tanh

from bnnmc._core.base.buffers cimport Memory, read_doubles, write_doubles
from bnnmc._core.base.slice_sampling cimport scale_energy

import numpy as np


cdef inline double beta_shape(Py_ssize_t size, Py_ssize_t column) noexcept nogil:
    """Partial correlations with these Beta shapes make the correlation matrix uniform.

    Lewandowski, Kurowicka and Joe (2009).
    """
    return (size - column) / 2.0


cdef class Covariance:
    """L L' + floor^2 I, where row i of the Cholesky factor L has length sd[i].

    The parameters are each log sd, the atanh of each partial correlation (row by row), and the log
    of the Jeffreys cut-off. Given its diagonal, L L' is uniform over positive-definite matrices.
    Each variance is Gamma(shape, rate), or else has the modified Jeffreys density v / (v^2 + c^2)
    up to `maximum`. Without either, the covariance is known.
    """

    def __cinit__(self, Py_ssize_t size, double floor, gamma=None, jeffreys=None):
        if not 1 <= size <= 4096:
            raise ValueError(f"no covariance for {size} outputs")
        self.size, self.floor = size, floor
        self.n_parameters = size * (size + 1) // 2 + 1
        self.known, self.jeffreys = gamma is None and jeffreys is None, jeffreys is not None
        if self.jeffreys:
            self.log_cutoff, self.cutoff_width, self.maximum = jeffreys
        elif not self.known:
            self.shape, self.rate = gamma
            self.constant = size * (lgamma(self.shape) - self.shape * log(self.rate))
        self.constant -= size * M_LN2
        self.memory = Memory()
        self.root = self.memory.doubles(size * size)
        cdef Py_ssize_t column
        cdef double shape
        for column in range(size - 1):
            shape = beta_shape(size, column)
            self.constant += (size - 1 - column) * (
                (2 * shape - 1) * M_LN2 + 2 * lgamma(shape) - lgamma(2 * shape)
            )

    cdef void build(self, const double* parameters, double* matrix) noexcept nogil:
        cdef Py_ssize_t i, j, k, n = self.size
        cdef const double* angle = parameters + n
        cdef double length, total
        for i in range(n):
            length = exp(parameters[i])
            for j in range(i):
                self.root[i * n + j] = length * tanh(angle[j])
                length /= cosh(angle[j])
            self.root[i * n + i] = length
            angle += i
            for j in range(i + 1):
                total = 0
                for k in range(j + 1):
                    total += self.root[i * n + k] * self.root[j * n + k]
                matrix[i * n + j] = matrix[j * n + i] = total
            matrix[i * n + i] += self.floor * self.floor

    cdef double summed_prior_energy(self, const double* parameters, Py_ssize_t n) noexcept nogil:
        """Of `n` independent blocks, whose parameters follow one another."""
        cdef Py_ssize_t k
        cdef double total = 0
        for k in range(n):
            total += self.prior_energy(parameters + k * self.n_parameters)
        return total

    cdef double prior_energy(self, const double* parameters) noexcept nogil:
        if self.known:
            return 0
        cdef Py_ssize_t i, j, n = self.size
        cdef const double* angle = parameters + n
        cdef double total = self.constant, variance
        cdef double log_cutoff = parameters[self.n_parameters - 1]
        for i in range(n):
            variance = exp(2 * parameters[i])
            if not self.jeffreys:
                total += self.rate * variance - 2 * self.shape * parameters[i]
            elif variance > self.maximum:
                return INFINITY
            else:
                total += log1p(exp(2 * log_cutoff - 4 * parameters[i]))
            for j in range(i):
                total += 2 * beta_shape(n, j) * log(cosh(angle[j]))
            angle += i
        if not self.jeffreys:
            return total
        total += n * log(log1p(self.maximum * self.maximum * exp(-2 * log_cutoff)) / 2)
        if self.cutoff_width:
            total += scale_energy(log_cutoff - self.log_cutoff, self.cutoff_width)
        return total

    def matrices(self, parameters):
        """(draw, size, size) from (draw, n_parameters)."""
        cdef Py_ssize_t count = len(parameters), area = self.size * self.size, draw
        result = np.empty((count, self.size, self.size))
        cdef const double* values = read_doubles(parameters, count * self.n_parameters)
        cdef double* out = write_doubles(result, count * area)
        for draw in range(count):
            self.build(values + draw * self.n_parameters, out + draw * area)
        return result

"""Gaussian and Student noise (the paper's equations 9 and 10), and the update of its covariance."""

from libc.math cimport INFINITY, M_PI, lgamma, log, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.base.kernels cimport LINEAR, NOISE_VECTORS, EllipticalShape, Tile, active
from bnnmc._core.likelihoods.likelihood cimport Augmented, Likelihood
from bnnmc._core.base.linalg cimport cholesky, invert_factored, log_diagonal, solve_lower
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.base.random cimport Stream, below

import numpy as np


cdef enum:
    ALL_SCALES = -1  # the direction that multiplies every sd by the same factor


cdef class Noise(Likelihood):
    """Gaussian noise, or Student's if `df` is not zero.

    Targets that are NaN are integrated out. `error_variances` add to the covariance's diagonal.
    A network with twice as many outputs as targets gives, in the second half, the log of a factor
    on each sd.
    """

    def __cinit__(
        self, Network network, Covariance covariance not None, targets, row_weights,
        error_variances=None, double df=0,
    ):
        self.attach(network, row_weights)
        cdef Py_ssize_t n = covariance.size, seen
        if network.n_outputs not in (n, 2 * n):
            raise ValueError(f"{network.n_outputs} outputs cannot describe {n} targets")
        self.covariance, self.n_targets, self.df = covariance, n, df
        self.reserve(covariance.n_parameters, 8 * n * (n + NOISE_VECTORS))
        self.learns = not covariance.known
        self.heteroscedastic = network.n_outputs == 2 * n
        self.sliced_at_once = 12
        self.targets = self.memory.copy(targets, network.n_rows * n)
        if error_variances is not None:
            self.errors = self.memory.copy(error_variances, network.n_rows * n)
        self.normalizer = self.memory.copy([
            lgamma(df / 2) - lgamma((df + seen) / 2) + seen * log(df * M_PI) / 2
            if df else seen * log(2 * M_PI) / 2
            for seen in range(n + 1)
        ], n + 1)
        targets = np.reshape(targets, (-1, n))
        missing = np.isnan(targets).sum(axis=1)
        normalizers = np.array([self.normalizer[seen] for seen in range(n + 1)])
        lines = [row_weights, normalizers[n - missing], missing, targets]
        if error_variances is not None:
            lines.append(np.reshape(error_variances, (-1, n)))
        self.kernels = active.noise
        self.rows = <double*>network.pack_as(np.column_stack(lines), sizeof(double))
        self.start = self.memory.doubles(n)
        self.matrix = self.memory.doubles(n * n)
        self.factor = self.memory.doubles(n * n)
        self.precision = self.memory.doubles(n * n)

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets
        self.covariance.build(self.parameters, self.matrix)
        memcpy(self.factor, self.matrix, n * n * sizeof(double))
        self.factored = cholesky(self.factor, n)
        self.log_determinant = 2 * log_diagonal(self.factor, n)
        invert_factored(self.factor, self.precision, n)
        self.constant = 0 if self.factored else INFINITY

    cdef double prior_energy(self) noexcept nogil:
        return self.covariance.prior_energy(self.parameters)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, row, k
        cdef double variance
        for k in range(n):
            variance = 1 / self.precision[k * n + k]
            out[k] = self.beta * self.total_weight / variance
            if self.errors != NULL:
                out[k] = 0
                for row in range(self.network.n_rows):
                    out[k] += self.row_weight[row] / (variance + self.errors[row * n + k])
                out[k] *= self.beta
            if self.heteroscedastic:
                out[n + k] = 2 * self.beta * self.total_weight

    cdef bint augment(
        self, Py_ssize_t target, const double* fitted, Augmented* rows, Stream* stream
    ) noexcept nogil:
        cdef Py_ssize_t i
        cdef bint is_known
        if self.n_targets > 1 or self.df or self.heteroscedastic:
            return False
        rows.ceiling, rows.scale, rows.is_learned = INFINITY, 0, self.learns
        for i in range(self.network.n_rows):
            is_known = self.targets[i] == self.targets[i]
            rows.values[i], rows.ratios[i] = self.targets[i] if is_known else 0, 1
            rows.weights[i] = self.beta * self.row_weight[i] * is_known
            rows.added[i] = self.covariance.floor**2 + (self.errors[i] if self.errors else 0)
        return True

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef EllipticalShape shape = EllipticalShape(
            self.n_targets, self.heteroscedastic, self.errors != NULL, self.df,
            self.log_determinant, self.matrix, self.factor,
        )
        cdef Py_ssize_t lines = 3 + self.n_targets * (1 + shape.has_errors)
        return self.kernels.elliptical(
            self.network.tile(index), outputs, self.rows + index * lines * self.network.stride,
            &shape, scale, each, scratch,
        )

    cdef void summarize(self) noexcept nogil:
        """Prepare `fitted_energy` for new outputs."""

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        cdef Py_ssize_t k
        if index == ALL_SCALES:
            for k in range(self.n_targets):
                self.parameters[k] = self.start[k] + value
        else:
            self.parameters[index] = value
        if index == self.n_parameters - 1:
            return self.prior_energy()
        Noise.derive(self)
        return self.prior_energy() + self.beta * self.fitted_energy() if self.factored else INFINITY

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t count = self.n_parameters - 1, turn, index
        cdef double width = 3 / sqrt(1 + self.beta * self.total_weight)
        self.fitted = fitted
        self.summarize()
        for turn in range(min(count, self.sliced_at_once)):
            index = turn if count <= self.sliced_at_once else below(stream, count)
            self.slice(index, self.parameters[index], width, stream)
        if self.n_targets > 1:
            # Strongly correlated outputs pin the ratio of their sds, and can only move together.
            memcpy(self.start, self.parameters, self.n_targets * sizeof(double))
            self.slice(ALL_SCALES, 0, width, stream)
        if self.covariance.cutoff_width:
            self.slice(count, self.parameters[count], 2, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))
        self.derive()


cdef class PlainNoise(Noise):
    """Gaussian noise with one covariance for every row, computed in the network's own dtype."""

    def __cinit__(self, Network network, Covariance covariance, targets, row_weights):
        if self.heteroscedastic or np.isnan(targets).any():
            raise ValueError("plain noise needs one output for each target, and every target")
        self.sliced_at_once = 36
        self.packed_targets = network.pack(targets)
        self.packed_weights = network.pack(np.reshape(row_weights, (-1, 1)))
        self.whitener = <char*>self.memory.doubles(self.n_targets * self.n_targets)
        self.scatter = self.memory.doubles(self.n_targets * self.n_targets)

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, k
        Noise.derive(self)
        self.constant += self.total_weight * (self.normalizer[n] + self.log_determinant / 2)
        memset(self.scratch, 0, n * n * sizeof(double))
        for k in range(n):
            self.scratch[k * n + k] = 1
            solve_lower(self.factor, self.scratch + k * n, n)
        self.network.kernels.from_double(self.whitener, self.scratch, n * n)

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, line = self.network.line_bytes, k
        cdef Tile tile = self.network.tile(index)
        cdef char* targets = self.packed_targets + index * n * line
        cdef char* weights = self.packed_weights + index * line
        cdef char* white = <char*>scratch
        cdef double total = 0
        if n == 1:
            return self.precision[0] / 2 * self.network.kernels.residual(
                outputs, targets, weights, self.beta * self.precision[0], tile.columns
            )
        # Whitened first: in float32, a scatter matrix would lose a nearly singular direction.
        for k in range(n):
            self.network.kernels.residual(
                outputs + k * line, targets + k * line, NULL, 1, tile.columns
            )
        self.network.kernels.forward(tile, white, outputs, self.whitener, NULL, n, n, LINEAR)
        for k in range(n):
            total += self.network.kernels.residual(
                white + k * line, NULL, weights, self.beta, tile.columns
            )
        if differentiate:
            self.network.kernels.backward(tile, outputs, white, self.whitener, n, n, LINEAR)
        return total / 2

    cdef void summarize(self) noexcept nogil:
        """The residuals matter only through their scatter matrix, so sum that just once."""
        cdef Py_ssize_t n = self.n_targets, stride = self.network.stride
        cdef Py_ssize_t index, column, first, i, j
        cdef const double* fitted
        cdef const double* target
        cdef double total
        memset(self.scatter, 0, n * n * sizeof(double))
        for index in range(self.network.n_tiles):
            first = index * self.network.tile_rows
            fitted, target = self.fitted + index * n * stride, self.targets + first * n
            for i in range(n):
                for j in range(i + 1):
                    total = 0
                    for column in range(self.network.rows_in(index)):
                        total += (
                            self.row_weight[first + column]
                            * (fitted[i * stride + column] - target[column * n + i])
                            * (fitted[j * stride + column] - target[column * n + j])
                        )
                    self.scatter[i * n + j] += total if i == j else 2 * total

    cdef double fitted_energy(self) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = self.total_weight * self.log_determinant
        for k in range(self.n_targets * self.n_targets):
            total += self.precision[k] * self.scatter[k]
        return total / 2

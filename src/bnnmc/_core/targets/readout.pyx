"""The output layer as a Bayesian linear regression on the last hidden layer.

Under Gaussian noise this gives the marginal likelihood, and the output weights' conditional.
"""

from libc.math cimport INFINITY, fmax, isfinite, log, sqrt
from libc.string cimport memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport Tile, arrays, tile_kernels
from bnnmc._core.base.linalg cimport cholesky_row, diagonalize, solve_transposed
from bnnmc._core.likelihoods.elliptical cimport PlainNoise
from bnnmc._core.base.random cimport Stream, normal

import numpy as np


cdef enum:
    GRAM_COLUMNS = 128
    GRAM_LINES = 6

cdef double LEAST_SQUARES_RIDGE = 1e-10  # for each unit of row weight; units can be collinear
# The least prior precision, as a share of the Gram matrix's diagonal. Rounding would lose a smaller
# one and fail the factorisation, leaving moved hidden units with stale output weights.
cdef double LEAST_RIDGE = 1e-14


cdef class Readout:
    """The output weights' prior precision must be a feature's factor times an output's.

    One rotation of the outputs then diagonalises both that and the noise, which leaves a separate
    regression for each. All of it is in float64, since the features are nearly collinear.
    """

    def __cinit__(self, PlainNoise noise not None, bint least_squares):
        self.noise, self.network, self.memory = noise, noise.network, Memory()
        self.least_squares, self.kernels64 = least_squares, tile_kernels("float64")
        self.first_weight = self.network.layers[self.network.n_layers - 1].first_weight
        cdef Py_ssize_t m = self.network.layers[self.network.n_layers - 1].n_in + 1
        cdef Py_ssize_t n = noise.n_targets, row
        self.n_features, self.n_targets, self.n_lines = m, n, m + n
        self.stride = ((self.network.n_rows + 7) // 8 | 1) * 8
        self.order = <Py_ssize_t*>self.memory.zeros(m, sizeof(Py_ssize_t))
        self.workspace = self.network.new_workspace()
        self.lines = self.memory.doubles(self.n_lines * self.stride)
        self.gram = self.memory.doubles(self.n_lines * self.n_lines)
        self.spare = self.memory.doubles(max(GRAM_LINES * self.n_lines, n * n))
        self.ridge = self.memory.copy(np.ones(m), m)
        self.eigenvalues = self.memory.doubles(n)
        self.directions = self.memory.doubles(n * n)
        self.target_loadings = self.memory.doubles(n * n)
        self.factors = self.memory.doubles(n * m * m)
        self.solved = self.memory.doubles(n * m)
        self.partial = self.memory.doubles(m + 1)
        self.targets = self.memory.doubles(self.network.n_rows * n)
        # The lines are the units, the bias and the targets, each times the root of the row weights.
        self.root_weight = self.lines + (m - 1) * self.stride
        for row in range(self.network.n_rows):
            self.root_weight[row] = sqrt(noise.row_weight[row])
        self.take_targets()

    cdef void take_targets(self) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, row, k
        cdef double value
        for row in range(self.network.n_rows):
            for k in range(n):
                value = self.noise.targets[row * n + k] - self.network.offset(row, k)
                self.targets[row * n + k] = value
                value *= self.root_weight[row]
                self.lines[(self.n_features + k) * self.stride + row] = value

    cdef void condition(self, const double* prior_precision) noexcept nogil:
        """Take the current noise, and the prior precisions of all the network's weights."""
        cdef Py_ssize_t n = self.n_targets, i, j, k
        cdef const double* precision = prior_precision + self.first_weight
        cdef double* matrix = self.spare
        for i in range(n):
            for j in range(n):
                matrix[i * n + j] = self.noise.beta * self.noise.precision[i * n + j]
                if not self.least_squares:
                    matrix[i * n + j] /= sqrt(precision[i] * precision[j])
        diagonalize(matrix, self.directions, n)
        for j in range(n):
            self.eigenvalues[j] = fmax(matrix[j * n + j], 0)
            for k in range(n):
                self.target_loadings[j * n + k] = self.eigenvalues[j] * self.directions[j * n + k]
                if not self.least_squares:
                    self.target_loadings[j * n + k] *= sqrt(precision[k])
                    self.directions[j * n + k] /= sqrt(precision[k])
        if not self.least_squares:
            for i in range(self.n_features):
                self.ridge[i] = precision[i * n] / precision[0]

    cdef void store_line(self, Py_ssize_t line, Py_ssize_t index, char* values) noexcept nogil:
        cdef Py_ssize_t first = index * self.network.tile_rows, rows = self.network.rows_in(index)
        cdef double* out = self.lines + line * self.stride + first
        self.network.kernels.to_double(out, values, rows)
        arrays.add_product(out, NULL, 1, out, self.root_weight + first, rows)

    cdef void subtract_linear_path(self, Py_ssize_t index) noexcept nogil:
        """Regress on the residuals of the linear path, in place of the targets."""
        cdef Py_ssize_t first = index * self.network.tile_rows, n = self.n_targets, k, row
        cdef char* path = self.network.linear_outputs(index, self.workspace)
        cdef double* line
        for k in range(self.network.linear.n_out):
            self.store_line(self.n_features + k, index, path + k * self.network.line_bytes)
            line = self.lines + (self.n_features + k) * self.stride
            for row in range(first, first + self.network.rows_in(index)):
                line[row] = self.root_weight[row] * self.targets[row * n + k] - line[row]

    cdef void set_features(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t index, unit, first = 0, count, start, i, j, size = self.n_lines
        cdef char* hidden
        if self.network.has_moving_offsets:
            self.take_targets()
        self.network.set_weights(weights, self.first_weight)
        for index in range(self.network.n_tiles):
            hidden = self.network.forward(index, self.workspace, self.network.n_layers - 1)
            for unit in range(self.n_features - 1):
                self.store_line(unit, index, hidden + unit * self.network.line_bytes)
            if self.network.linear.n_out:
                self.subtract_linear_path(index)
        memset(self.gram, 0, size * size * sizeof(double))
        # The Gram matrix is symmetric, so compute its lower triangle, a band of rows at a time.
        while first < size:
            count = min(GRAM_LINES, size - first)
            memset(self.spare, 0, count * (first + count) * sizeof(double))
            start = 0
            while start < self.stride:
                self.kernels64.outer(
                    Tile(min(GRAM_COLUMNS, self.stride - start), self.stride), self.spare,
                    self.lines + first * self.stride + start, self.lines + start,
                    count, first + count,
                )
                start += GRAM_COLUMNS
            for i in range(count):
                for j in range(first + i + 1):
                    self.gram[(first + i) * size + j] = self.spare[i * (first + count) + j]
                    self.gram[j * size + first + i] = self.spare[i * (first + count) + j]
            first += count
        self.put_last(self.n_features - 1)

    cdef void set_feature(self, const double* weights, Py_ssize_t unit) noexcept nogil:
        """Recompute one unit of a network with a single hidden layer."""
        cdef Py_ssize_t index, j, size = self.n_lines
        cdef double* row = self.gram + unit * size
        self.network.set_unit(weights, unit)
        for index in range(self.network.n_tiles):
            self.network.forward_unit(index, self.workspace)
            self.store_line(unit, index, self.workspace)
        memset(row, 0, size * sizeof(double))
        self.kernels64.outer(
            Tile(self.stride, self.stride), row, self.lines + unit * self.stride, self.lines,
            1, size,
        )
        for j in range(size):
            self.gram[j * size + unit] = row[j]

    cdef void put_last(self, Py_ssize_t feature) noexcept nogil:
        """Eliminate this feature last, so that a change to it alters one row of each factor."""
        cdef Py_ssize_t i
        for i in range(self.n_features):
            self.order[i] = i
        self.order[feature], self.order[self.n_features - 1] = self.n_features - 1, feature

    cdef double eliminate(self, Py_ssize_t first_row) noexcept nogil:
        """Redo the Cholesky factors from this row on. Gives the tempered marginal energy."""
        cdef Py_ssize_t m = self.n_features, n = self.n_targets, row, i, j, k
        cdef const double* gram
        cdef double* factor
        cdef double* solved
        cdef double total = self.noise.constant, ridge, right_side, volume
        if first_row == 0:
            for i in range(n):
                for k in range(n):
                    total += (
                        self.noise.precision[i * n + k] * self.gram[(m + i) * self.n_lines + m + k]
                    ) / 2
            self.partial[0] = self.noise.beta * total
        for row in range(first_row, m):
            gram = self.gram + self.order[row] * self.n_lines
            total = self.partial[row]
            for j in range(n):
                factor, solved = self.factors + j * m * m, self.solved + j * m
                for i in range(row + 1):
                    factor[row * m + i] = self.eigenvalues[j] * gram[self.order[i]]
                if self.least_squares:
                    ridge = LEAST_SQUARES_RIDGE * self.noise.total_weight * self.eigenvalues[j]
                else:
                    ridge = fmax(self.ridge[self.order[row]], LEAST_RIDGE * factor[row * m + row])
                factor[row * m + row] += ridge
                if not cholesky_row(factor, m, row):
                    total = INFINITY
                right_side = 0
                for k in range(n):
                    right_side += self.target_loadings[j * n + k] * gram[m + k]
                volume = factor[row * m + row]
                solved[row] = (right_side - arrays.dot(factor + row * m, solved, row)) / volume
                total -= solved[row] * solved[row] / 2
                if not self.least_squares:
                    total += log(volume * volume / ridge) / 2
            self.partial[row + 1] = total
        return self.partial[m]

    cdef void draw(self, double* weights, Stream* stream) noexcept nogil:
        """Set the output weights, given the hidden ones: a draw, or with no stream their mean."""
        cdef Py_ssize_t m = self.n_features, n = self.n_targets, i, j, k
        cdef double* out = weights + self.first_weight
        cdef double* solved
        self.set_features(weights)
        if not isfinite(self.eliminate(0)):
            return
        memset(out, 0, m * n * sizeof(double))
        for j in range(n):
            solved = self.solved + j * m
            if stream != NULL and not self.least_squares:
                for i in range(m):
                    solved[i] += normal(stream)
            solve_transposed(self.factors + j * m * m, solved, m)
            for i in range(m):
                for k in range(n):
                    out[i * n + k] += solved[i] * self.directions[j * n + k]

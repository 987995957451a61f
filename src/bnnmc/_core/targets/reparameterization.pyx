"""A linear reparameterisation, in which the hidden units cannot move an output's level or slopes.

The data determine those most tightly, and every weight affects them, so they limit the leapfrog's
step. Call the linear path and the output biases the linear values. In their place, a position
holds their sum with the coefficients of a ridge regression of the hidden units' output on the
inputs. When another weight moves, the linear values then cancel the linear part of the change.

The regression uses the leading rows, and the prior's precision as its ridge. It depends only on the
other weights and the scales, so the map has a unit Jacobian, and a poor fit costs only speed.
"""

from cython cimport final
from libc.math cimport INFINITY, fmax
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport LINEAR, arrays
from bnnmc._core.base.linalg cimport cholesky, invert_factored
from bnnmc._core.network.prior cimport Prior
from bnnmc._core.targets.sweep cimport Sweep

import numpy as np

from bnnmc._core.network.prior import DISTANT_BOUND


cdef enum:
    LEADING_ROWS = 512
    ROWS_FOR_EACH_INPUT = 8

# Keeps the regression's rounding errors small where inputs are collinear and the noise is tiny.
cdef double LEAST_RIDGE = 1e-5


@final
cdef class Reparameterization:
    """The linear values are a (line, target) matrix, then a bias for each further output.

    Its lines are those of the network's inputs, so the last is the targets' biases.
    """

    def __cinit__(self, Sweep sweep not None, X, row_weights):
        self.sweep, self.network, self.memory = sweep, sweep.network, Memory()
        self.n_lines, self.n_targets = self.network.n_inputs + 1, self.network.linear.n_out
        if X.shape != (self.network.n_rows, self.network.n_inputs) or not self.n_targets:
            raise ValueError("a reparameterisation needs a linear path, and its network's rows")
        cdef Py_ssize_t n = self.n_lines, n_outputs = self.network.n_outputs, i, k
        cdef Py_ssize_t n_leading = max(LEADING_ROWS, ROWS_FOR_EACH_INPUT * n), n_rows
        self.n_tiles = min((n_leading - 1) // self.network.tile_rows + 1, self.network.n_tiles)
        self.size = (n - 1) * self.n_targets + n_outputs

        self.places = <int64_t*>self.memory.zeros(self.size, sizeof(int64_t))
        for i in range(n - 1):
            for k in range(self.n_targets):
                self.places[self.network.input_lines[i] * self.n_targets + k] = (
                    self.network.linear.first_weight + i * self.n_targets + k
                )
        for k in range(1, n_outputs + 1):
            self.places[self.size - k] = self.network.n_weights - k

        n_rows = min(self.n_tiles * self.network.tile_rows, self.network.n_rows)
        order = np.argsort([self.network.input_lines[i] for i in range(n)])
        inputs = np.column_stack([X[:n_rows], np.ones(n_rows)])[:, order]
        # Not whole tiles: a float32 draft has other tiles, and must make the same map.
        shares = row_weights[:n_rows] * (np.arange(n_rows) < n_leading)
        weighted = inputs * (shares / np.sum(shares))[:, None]
        self.weighted = self.network.pack_tiles(
            weighted, self.n_tiles, self.network.kernels.itemsize
        )
        self.moments = self.memory.copy(np.einsum("ri,rj->ij", weighted, inputs), n * n)

        self.workspaces = <char**>self.memory.zeros(self.n_tiles, sizeof(char*))
        for i in range(self.n_tiles):
            self.workspaces[i] = self.network.new_workspace()
        self.factor, self.inverse = self.memory.doubles(n * n), self.memory.doubles(n * n)
        self.bias_gains, self.line = self.memory.doubles(n_outputs), self.memory.doubles(2 * n)
        self.sums, self.values = self.memory.doubles(self.size), self.memory.doubles(self.size)
        self.offset_sums = self.memory.doubles(self.size)
        self.rounded = <char*>self.memory.zeros(self.size, self.network.kernels.itemsize)
        self.spare = <char*>self.memory.zeros(n_outputs, self.network.line_bytes)
        self.slopes = <char*>self.memory.zeros(self.n_targets, self.network.line_bytes)
        self.weights = self.memory.doubles(self.network.n_weights)

    cdef int take_bounds(self, Prior prior) except -1:
        """Only the linear values change coordinates, so only their bounds cannot reflect."""
        if not prior.bounded:
            return 0
        cdef Py_ssize_t k, place, n = prior.n_weights
        self.lower = <double*>memcpy(self.memory.doubles(n), prior.lower, n * sizeof(double))
        self.upper = <double*>memcpy(self.memory.doubles(n), prior.upper, n * sizeof(double))
        for k in range(self.size):
            place = self.places[k]
            if self.lower[place] > -DISTANT_BOUND or self.upper[place] < DISTANT_BOUND:
                raise ValueError(
                    "a reparameterisation allows only distant bounds on the linear path and the "
                    "output biases"
                )
            self.lower[place], self.upper[place] = -INFINITY, INFINITY
        return 0

    cdef void condition(self, const double* curvature, const double* precision) noexcept nogil:
        """Set the ridge, which the targets share, from curvatures and prior precisions."""
        cdef Py_ssize_t n = self.n_lines, first_bias = (n - 1) * self.n_targets, i, k
        cdef double stiffest = 0
        for k in range(self.network.n_outputs):
            self.bias_gains[k] = curvature[k] / (
                curvature[k] + precision[self.places[first_bias + k]]
            )
            if k < self.n_targets:
                stiffest = fmax(stiffest, curvature[k])
        memcpy(self.factor, self.moments, n * n * sizeof(double))
        for i in range(n):
            self.factor[i * n + i] += fmax(
                precision[self.places[i * self.n_targets]] / stiffest,
                LEAST_RIDGE * self.moments[i * n + i],
            )
        if stiffest > 0 and cholesky(self.factor, n):
            invert_factored(self.factor, self.inverse, n)
        else:
            memset(self.inverse, 0, n * n * sizeof(double))

    cdef void take_offsets(self) noexcept nogil:
        """Keep them out of the regression. Random effects are among them, and differ between a
        trajectory and its reverse, which must have the same coordinates.
        """
        memset(self.weights, 0, self.network.n_weights * sizeof(double))
        memset(self.sums, 0, self.size * sizeof(double))
        self.add_leading_products(self.weights)
        memcpy(self.offset_sums, self.sums, self.size * sizeof(double))

    cdef void add_leading_products(self, const double* weights) noexcept nogil:
        cdef Py_ssize_t k
        self.network.set_weights(weights, self.network.n_weights)
        for k in range(self.n_tiles):
            self.network.forward(k, self.workspaces[k], self.network.n_layers)
            self.add_products(k, self.weighted)

    cdef void shift(self, double* weights, double sign) noexcept nogil:
        """Weights become a position if `sign` is 1, and the reverse if it is -1."""
        cdef Py_ssize_t k
        for k in range(self.size):
            self.values[k], weights[self.places[k]] = weights[self.places[k]], 0
            self.sums[k] = -self.offset_sums[k]
        self.add_leading_products(weights)
        for k in range(self.size):
            weights[self.places[k]] = self.values[k]
        self.solve()
        for k in range(self.size):
            weights[self.places[k]] += sign * self.values[k]

    cdef const double* weights_at(self, const double* position) noexcept nogil:
        memcpy(self.weights, position, self.network.n_weights * sizeof(double))
        self.shift(self.weights, -1)
        return self.weights

    cdef void complete_outputs(self) noexcept nogil:
        """Add the linear values to the leading tiles' outputs from `weights_at`."""
        cdef Py_ssize_t k
        for k in range(self.size):
            self.values[k] = -self.weights[self.places[k]]
        self.network.kernels.from_double(self.rounded, self.values, self.size)
        for k in range(self.n_tiles):
            self.subtract_linear(k, self.network.inputs)

    cdef void differentiate(self) noexcept nogil:
        """Replace those outputs by the energy's slopes in them."""
        cdef Py_ssize_t k
        for k in range(self.n_tiles):
            self.sweep.likelihood.tile_energy(
                k, self.outputs(k), self.sweep.workspaces[0].scratch, True
            )

    cdef void finish_gradient(self, double* gradient) noexcept nogil:
        """Turn a gradient in the weights, less the leading tiles, into the position's gradient.

        Those tiles hold their slopes. Their outputs enter the regression, so their backward pass
        must wait for the gradient in the linear values.
        """
        cdef Py_ssize_t k
        for k in range(self.size):
            self.sums[k] = gradient[self.places[k]]
        for k in range(self.n_tiles):
            self.add_products(k, self.network.inputs)
        self.solve()
        self.network.kernels.from_double(self.rounded, self.values, self.size)
        for k in range(self.n_tiles):
            memcpy(self.slopes, self.outputs(k), self.n_targets * self.network.line_bytes)
            self.subtract_linear(k, self.weighted)
            self.network.backward(k, self.workspaces[k], gradient, self.slopes)
        for k in range(self.size):
            gradient[self.places[k]] = self.sums[k]

    cdef char* outputs(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t line = self.network.layers[self.network.n_layers - 1].first_line
        return self.workspaces[index] + line * self.network.line_bytes

    cdef void add_products(self, Py_ssize_t index, char* table) noexcept nogil:
        """Add to `sums` the products of one tile's output lines with its lines in `table`."""
        cdef Py_ssize_t n_inputs = self.n_lines - 1, step = self.network.line_bytes
        cdef char* lines = table + index * self.n_lines * step
        self.network.kernels.outer(
            self.network.tile(index), self.sums, lines, self.outputs(index), n_inputs,
            self.n_targets,
        )
        self.network.kernels.outer(
            self.network.tile(index), self.sums + n_inputs * self.n_targets,
            lines + n_inputs * step, self.outputs(index), 1, self.network.n_outputs,
        )

    cdef void solve(self) noexcept nogil:
        """Solve for the coefficients, `values`. The map is symmetric, so gradients use it too."""
        cdef Py_ssize_t n = self.n_lines, first_bias = (n - 1) * self.n_targets, i, k
        cdef double* solved = self.line + n
        for k in range(self.n_targets):
            for i in range(n):
                self.line[i] = self.sums[i * self.n_targets + k]
            memset(solved, 0, n * sizeof(double))
            arrays.eliminate(solved, -1, self.line, 1, self.inverse, n, n, n)
            for i in range(n):
                self.values[i * self.n_targets + k] = solved[i]
        for k in range(self.n_targets, self.network.n_outputs):
            self.values[first_bias + k] = self.bias_gains[k] * self.sums[first_bias + k]

    cdef void subtract_linear(self, Py_ssize_t index, char* table) noexcept nogil:
        """Subtract from a tile's output lines its lines in `table` times the `rounded` values."""
        cdef Py_ssize_t n = self.n_lines, step = self.network.line_bytes, k
        cdef Py_ssize_t n_further = self.network.n_outputs - self.n_targets
        cdef char* lines = table + index * n * step
        self.network.kernels.forward(
            self.network.tile(index), self.spare, lines, self.rounded, NULL, n, self.n_targets,
            LINEAR,
        )
        if n_further:
            self.network.kernels.forward(
                self.network.tile(index), self.spare + self.n_targets * step,
                lines + (n - 1) * step,
                self.rounded + n * self.n_targets * self.network.kernels.itemsize, NULL, 1,
                n_further, LINEAR,
            )
        for k in range(self.network.n_outputs):
            self.network.kernels.residual(
                self.outputs(index) + k * step, self.spare + k * step, NULL, 1,
                self.network.tile(index).columns,
            )

"""A mass matrix for a network's weights, from its hyperparameters and data alone.

The idea is Neal's (Bayesian Learning for Neural Networks, A.4). Here a weight's mass is the
curvature when its whole layer moves together, since that is what limits the leapfrog's step. The
first layer's mass is dense over the inputs, so that correlated inputs do not slow the chain.
"""

from libc.math cimport fmax, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, write_doubles
from bnnmc._core.base.kernels cimport LOGISTIC, RELU
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.targets.metric cimport Block, Metric
from bnnmc._core.network.lookups cimport Lookup
from bnnmc._core.network.perceptron cimport Layer, Network
from bnnmc._core.network.prior cimport Prior

import numpy as np

cdef Py_ssize_t ROWS_AT_ONCE = 65536  # bounds memory
cdef double COHERENCE = 0.4  # the share of a layer's activity in its first principal component
# A looked-up value's mass over its typical curvature, since some rows have far more than most.
cdef double STEEPNESS = 4
# Factors on the masses of the first, middle and output layers, and of looked-up values, that mix
# best once the linear reparameterisation, or deflation, has removed the stiffest directions.
cdef double FIRST_SHARE = 0.12, MIDDLE_SHARE = 0.7, OUTPUT_SHARE = 0.3, LOOKUP_SHARE = 0.25
# A dense mass takes reflections one at a time, and a narrower range would need too many.
cdef double NARROWEST_RANGE = 1


cdef bint suits_dense_mass(Prior prior, Network network) noexcept:
    """Units share one matrix, which rules out Jeffreys weights: each has its own precision."""
    cdef Py_ssize_t k, n_columns = network.layers[0].n_out + network.linear.n_out
    for k in range(network.n_inputs * n_columns + network.layers[0].n_out):
        if prior.upper[k] - prior.lower[k] < NARROWEST_RANGE:
            return False
    return not prior.has_jeffreys


cdef class Curvature:
    def __cinit__(self, Likelihood likelihood not None, Prior prior not None, X, row_weights):
        self.network, self.likelihood, self.prior = likelihood.network, likelihood, prior
        self.memory = Memory()
        cdef Py_ssize_t lines = self.network.n_inputs + 1, widest = 0, k
        inputs = np.column_stack([X, np.ones(len(X))])
        shares = row_weights / np.sum(row_weights)
        # einsum stays out of BLAS, whose sums depend on its number of threads.
        spread = np.zeros(lines)
        if self.network.lookups is not None:
            self.measure_lookups(write_doubles(spread, lines))
        squares = np.einsum("r,ri,ri->i", shares, inputs, inputs) + spread
        self.squares, self.of_inputs = self.memory.copy(squares, lines), self.memory.doubles(lines)
        # On a wide table the matrix costs too much. A linear path is worth more of that cost,
        # since correlated inputs make its posterior ill-conditioned.
        most = self.network.n_rows if self.network.linear.n_out else self.network.n_rows // 2
        if 2 < lines <= min(256, most) and suits_dense_mass(prior, self.network):
            self.dense_rows = lines
            moments = np.diag(spread)
            for k in range(0, len(X), ROWS_AT_ONCE):
                rows = slice(k, k + ROWS_AT_ONCE)
                moments += np.einsum("ri,rj->ij", inputs[rows] * shares[rows, None], inputs[rows])
            self.moments = self.memory.copy(moments, lines * lines)
        for k in range(self.network.n_layers):
            widest = max(widest, self.network.layers[k].n_out)
        self.activity = self.memory.doubles(self.network.n_layers)
        self.slope = self.memory.doubles(self.network.n_layers)
        self.of_units = self.memory.doubles(self.network.n_layers)
        self.of_weights = self.memory.doubles(self.network.n_weights)
        self.above = self.memory.doubles(widest)
        self.below = self.memory.doubles(widest)
        self.of_outputs = self.memory.doubles(self.network.n_outputs)

    cdef void measure_lookups(self, double* spread) noexcept nogil:
        """What looked-up values of unit size add to each input's mean square."""
        cdef const int64_t* starts = self.network.lookups.starts
        cdef Py_ssize_t tile, k
        for tile in range(self.network.n_tiles):
            for k in range(starts[tile], starts[tile + 1]):
                spread[self.network.lookups.entries[k].line] += self.usage(tile, k)

    cdef double usage(self, Py_ssize_t tile, Py_ssize_t entry) noexcept nogil:
        cdef Lookup* lookup = self.network.lookups.entries + entry
        cdef Py_ssize_t row = tile * self.network.tile_rows + lookup.column
        cdef double share = self.likelihood.row_weight[row] / self.likelihood.total_weight
        return share * lookup.factor * lookup.factor

    cdef double precision(self, Py_ssize_t weight) noexcept nogil:
        """The prior's. A Jeffreys weight has one only in a trajectory, and otherwise gets 1."""
        return self.prior.precision[weight] if self.prior.precision[weight] > 0 else 1

    cdef double share(self, Py_ssize_t depth) noexcept nogil:
        if self.is_deflated:
            return OUTPUT_SHARE if depth else FIRST_SHARE
        if not self.is_reparameterized:
            return 1
        if depth == 0:
            return FIRST_SHARE
        return OUTPUT_SHARE if depth == self.network.n_layers - 1 else MIDDLE_SHARE

    cdef void propagate_signal(self) noexcept nogil:
        """Approximate the prior mean squares of each hidden layer's activations and slopes."""
        cdef Layer* layer
        cdef Py_ssize_t k, i, j
        cdef double variance, square
        for k in range(self.network.n_layers - 1):
            layer = self.network.layers + k
            variance = 0
            for i in range(layer.n_in + 1):
                square = self.squares[i] if k == 0 else 1
                if k > 0 and i < layer.n_in:
                    square = self.activity[k - 1]
                for j in range(layer.n_out):
                    variance += square / self.precision(layer.first_weight + i * layer.n_out + j)
            variance /= layer.n_out
            if self.network.activation == RELU:
                self.activity[k], self.slope[k] = variance / 2, 0.5
            elif self.network.activation == LOGISTIC:
                self.activity[k] = 0.25 / COHERENCE + variance / (4 * variance + 24)
                self.slope[k] = 1 / (16 * sqrt(1 + variance))
            else:
                self.activity[k] = variance / (variance + 1.5)
                self.slope[k] = 1 / sqrt(1 + 4 * variance)

    cdef void fill(self, Metric metric) noexcept nogil:
        cdef Py_ssize_t last = self.network.n_layers - 1, k, i, j, weight, together
        cdef double* above = self.above  # the curvature in each unit's summed input
        cdef double* below = self.below
        cdef Layer* layer
        cdef double square, alone, loosest = 1
        self.propagate_signal()
        self.likelihood.fill_curvature(self.of_outputs)
        for k in range(self.network.n_offsets if self.shares else 0):
            self.of_outputs[k] *= self.shares[k]
        memcpy(above, self.of_outputs, self.network.n_outputs * sizeof(double))
        for weight in range(self.network.n_weights):
            metric.mass[weight] = self.precision(weight)
        self.fill_linear_path(metric)
        for k in range(last, -1, -1):
            layer = self.network.layers + k
            self.of_units[k] = above[0]
            together = 1 if k == last else layer.n_out
            for i in range(layer.n_in + 1):
                if k == 0:
                    square = alone = self.squares[i]
                elif i == layer.n_in:
                    square = alone = 1
                else:
                    alone = self.activity[k - 1]
                    square = alone * fmax(1, COHERENCE * layer.n_in)
                    below[i] = 0
                if k < last or i < layer.n_in:
                    square *= self.share(k)
                for j in range(layer.n_out):
                    weight = layer.first_weight + i * layer.n_out + j
                    self.of_weights[weight] = above[j] * alone
                    metric.mass[weight] = self.precision(weight) + together * above[j] * square
                    if k > 0 and i < layer.n_in:
                        below[i] += self.slope[k - 1] * above[j] / self.precision(weight)
                        if k == last:
                            loosest = fmax(loosest, metric.mass[weight] / self.precision(weight))
            if k > 0:
                above, below = below, above
        metric.time_scale = sqrt(loosest)
        if metric.n_blocks:
            self.fill_block(metric.blocks[0], self.share(0) * metric.blocks[0].width * above[0])
        if self.network.lookups is not None:
            self.fill_lookups(metric, above)

    cdef void fill_block(self, Block block, double curvature) noexcept nogil:
        cdef Py_ssize_t i, j
        for i in range(block.rows):
            for j in range(block.rows):
                block.matrix[i * block.rows + j] = curvature * self.moments[i * self.dense_rows + j]
            block.matrix[i * block.rows + i] += self.precision(block.first + i * block.width)

    cdef void fill_linear_path(self, Metric metric) noexcept nogil:
        """Also starts `of_inputs`, the curvature in each input, with this path's share."""
        cdef Layer path = self.network.linear
        cdef Py_ssize_t i, k, weight
        cdef double stiffest = 0
        for i in range(path.n_in):
            self.of_inputs[i] = 0
            for k in range(path.n_out):
                weight = path.first_weight + i * path.n_out + k
                metric.mass[weight] += self.of_outputs[k] * self.squares[i]
                self.of_inputs[i] += self.of_outputs[k] / self.precision(weight)
                stiffest = fmax(stiffest, self.of_outputs[k])
        if metric.n_blocks > 1:
            self.fill_block(metric.blocks[1], stiffest)

    cdef void fill_lookups(self, Metric metric, const double* of_units) noexcept nogil:
        cdef Layer first = self.network.layers[0]
        cdef const int64_t* starts = self.network.lookups.starts
        cdef Lookup* entry
        cdef Py_ssize_t i, j, tile
        cdef double steepness = STEEPNESS * (LOOKUP_SHARE if self.is_reparameterized else 1)
        for i in range(first.n_in):
            for j in range(first.n_out):
                self.of_inputs[i] += (
                    of_units[j] / self.precision(first.first_weight + i * first.n_out + j)
                )
        for tile in range(self.network.n_tiles):
            for i in range(starts[tile], starts[tile + 1]):
                entry = self.network.lookups.entries + i
                if entry.index >= 0:
                    metric.mass[entry.index] += (
                        steepness * self.usage(tile, i) * self.of_inputs[entry.line]
                    )

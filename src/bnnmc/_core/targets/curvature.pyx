"""Step sizes for a network's weights, from its hyperparameters and data alone.

The idea is Neal's (Bayesian Learning for Neural Networks, A.4). Here a weight's mass is the
curvature when its whole layer moves in step, since that is what limits the leapfrog; and the
first layer's is a matrix, so that correlated inputs do not slow the chain.
"""

from libc.math cimport fmax, sqrt

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport LOGISTIC, RELU
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.network.perceptron cimport Layer
from bnnmc._core.network.prior cimport Prior

import numpy as np

cdef double COHERENCE = 0.4  # the share of a hidden layer's activity along its main direction


cdef class Curvature:
    def __cinit__(self, Likelihood likelihood not None, Prior prior not None, X, row_weights):
        self.network, self.likelihood, self.prior = likelihood.network, likelihood, prior
        self.memory = Memory()
        cdef Py_ssize_t lines = self.network.n_inputs + 1, widest = 0, k
        inputs = np.column_stack([X, np.ones(len(X))])
        shares = row_weights / np.sum(row_weights)
        # einsum stays out of BLAS, whose sums depend on its number of threads.
        self.squares = self.memory.copy(np.einsum("r,ri,ri->i", shares, inputs, inputs), lines)
        # Reflection off bounds needs a diagonal mass, and wide tables make the matrix too dear.
        if 2 < lines <= min(256, self.network.n_rows // 2) and not prior.bounded:
            self.dense_rows = lines
            moments = np.einsum("ri,rj->ij", inputs * shares[:, None], inputs)
            self.moments = self.memory.copy(moments, lines * lines)
        for k in range(self.network.n_layers):
            widest = max(widest, self.network.layers[k].n_out)
        self.activity = self.memory.doubles(self.network.n_layers)
        self.slope = self.memory.doubles(self.network.n_layers)
        self.above = self.memory.doubles(widest)
        self.below = self.memory.doubles(widest)

    cdef double precision(self, Py_ssize_t weight) noexcept nogil:
        """A Jeffreys weight has none outside a trajectory, and is then taken as of size one."""
        return self.prior.precision[weight] if self.prior.precision[weight] > 0 else 1

    cdef void propagate_signal(self) noexcept nogil:
        """The mean squares of each hidden layer's activations and slopes, roughly, by the prior."""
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
        cdef double square, loosest = 1
        self.propagate_signal()
        self.likelihood.fill_curvature(above)
        for k in range(last, -1, -1):
            layer = self.network.layers + k
            together = 1 if k == last else layer.n_out
            for i in range(layer.n_in + 1):
                if k == 0:
                    square = self.squares[i]
                elif i == layer.n_in:
                    square = 1
                else:
                    square = self.activity[k - 1] * fmax(1, COHERENCE * layer.n_in)
                    below[i] = 0
                for j in range(layer.n_out):
                    weight = layer.first_weight + i * layer.n_out + j
                    metric.mass[weight] = self.precision(weight) + together * above[j] * square
                    if k > 0 and i < layer.n_in:
                        below[i] += self.slope[k - 1] * above[j] / self.precision(weight)
                        if k == last:
                            loosest = fmax(loosest, metric.mass[weight] / self.precision(weight))
            if k > 0:
                above, below = below, above
        metric.slowest = sqrt(loosest)
        for i in range(metric.rows):
            for j in range(metric.rows):
                metric.block[i * metric.rows + j] = (
                    metric.width * above[0] * self.moments[i * metric.rows + j]
                )
            metric.block[i * metric.rows + i] += self.precision(i * metric.width)

"""The likelihood of a latent mixture of normals, observed exactly or only within an interval."""

from libc.math cimport M_PI, exp, fabs, log, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport (
    LOGIT_GAIN, MOST_COMPONENTS, ROW_LINES, LatentKernels, LatentShape, active
)
from bnnmc._core.base.random cimport Stream
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np

MAX_COMPONENTS, LOGIT_OUTPUT_GAIN = MOST_COMPONENTS, LOGIT_GAIN

# Stands for an infinite end of an interval. Its products still fit in float32.
cdef double FAR = 1e15
# The weight of each warm-up iteration in the running estimate of a curvature.
cdef double LEARNING_GAIN = 0.2


cdef class LatentMixture(Likelihood):
    """Each target is a mixture of normals, independent of the other targets given the outputs.

    `lower` and `upper` are (row, target): equal where the value is exact, and both infinite where
    it is missing. `variances`, of the same shape, are added to every component's variance. For each
    target, `spreads` has the unit of its components' offsets, and `ceilings` their largest sd.

    A target's parameters are, in order:

    - the first component's log sd. The sd is half-normal with scale 1, or fixed if `known_sd`;
    - each further component's offset, log sd and logit, relative to the first component. These have
      normal `priors`, given as (mean, sd);
    - a log curvature for each component. These only set step sizes, and are 0 until warm-up has
      estimated them.

    The outputs come in blocks of one for each target. The first block is the first component's
    mean. If there are more, the second adds to every log sd, and the rest add to the further
    components' parameters, all multiplied by `gain`.
    """

    cdef const LatentKernels* kernels
    cdef LatentShape* shapes
    cdef Py_ssize_t n_targets, n_components, n_sampled, each
    cdef bint known_sd
    cdef const double* priors
    cdef const double* least_variance
    cdef char* rows
    cdef char* outputs

    def __cinit__(
        self, Network network, lower, upper, variances, row_weights, int n_components, spreads,
        ceilings, priors, double gain, bint known_sd,
    ):
        self.attach(network, row_weights)
        cdef Py_ssize_t n = len(spreads), target
        outputs_fit = network.n_outputs in (n, n * (3 * n_components - 1))
        if not (1 <= n_components <= MOST_COMPONENTS and outputs_fit):
            raise ValueError(f"{network.n_outputs} outputs cannot describe {n} such mixtures")
        if not lower.shape == upper.shape == variances.shape == (network.n_rows, n):
            raise ValueError("the intervals do not fit the network's rows")
        if not np.all((lower <= upper) & (variances >= 0)):
            raise ValueError("an interval is empty, or a variance is negative")
        self.kernels = active.latent32 if network.kernels.itemsize == 4 else active.latent64
        self.n_targets, self.n_components, self.known_sd = n, n_components, known_sd
        self.n_sampled, self.each = 3 * n_components - 2, 4 * n_components - 2
        self.learns = True
        self.reserve(n * self.each, 0)
        self.priors = self.memory.copy(priors, 2 * (self.n_sampled - 1))
        self.least_variance = self.memory.copy(1 / np.mean(1 / np.maximum(variances, 1e-30), 0), n)
        lower, upper = np.clip(lower, -FAR, FAR), np.clip(upper, -FAR, FAR)
        weights = np.broadcast_to(np.reshape(row_weights, (-1, 1)), lower.shape)
        lines = np.stack([lower, upper, upper - lower, variances, weights], axis=2)
        self.rows = network.pack(lines.reshape(network.n_rows, -1))
        self.outputs = <char*>self.memory.zeros(
            network.n_tiles * network.n_outputs, network.line_bytes
        )
        self.shapes = <LatentShape*>self.memory.zeros(n, sizeof(LatentShape))
        for target in range(n):
            self.shapes[target].n_components, self.shapes[target].gap = n_components, n
            self.shapes[target].varying = network.n_outputs > n
            self.shapes[target].intervals = bool(np.any(lower[:, target] < upper[:, target]))
            self.shapes[target].gain, self.shapes[target].spread = gain, spreads[target]
            self.shapes[target].log_ceiling = log(ceilings[target])

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t target, k
        cdef const double* own
        cdef LatentShape* shape
        for target in range(self.n_targets):
            own, shape = self.parameters + target * self.each, self.shapes + target
            shape.log_sd[0] = own[0]
            for k in range(1, self.n_components):
                shape.offset[k] = shape.spread * own[3 * k - 2]
                shape.log_sd[k] = own[0] + own[3 * k - 1]
                shape.logit[k] = own[3 * k]

    cdef double prior_energy(self) noexcept nogil:
        cdef Py_ssize_t target, k
        cdef const double* own
        cdef double total = 0, sd
        for target in range(self.n_targets):
            own = self.parameters + target * self.each
            if not self.known_sd:
                total += exp(2 * own[0]) / 2 - own[0] + log(M_PI / 2) / 2
            for k in range(self.n_sampled - 1):
                sd = self.priors[2 * k + 1]
                total += ((own[k + 1] - self.priors[2 * k]) / sd) ** 2 / 2
                total += log(sd * sqrt(2 * M_PI))
        return total

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, target, k
        cdef double count = self.beta * self.total_weight, precision, square
        cdef const double* learnt
        cdef LatentShape* shape
        for target in range(n):
            shape = self.shapes + target
            learnt = self.parameters + target * self.each + self.n_sampled
            precision = 1 / (exp(2 * shape.log_sd[0]) + self.least_variance[target])
            out[target] = count * (exp(learnt[0]) if learnt[0] else precision)
            if not shape.varying:
                continue
            square = shape.gain * shape.gain
            out[n + target] = 2 * count * square
            for k in range(1, self.n_components):
                out[(3 * k - 1) * n + target] = count * (
                    exp(learnt[k]) if learnt[k] else precision * square * shape.spread ** 2
                )
                out[3 * k * n + target] = count * square
                out[(3 * k + 1) * n + target] = count * square * LOGIT_GAIN * LOGIT_GAIN / 4

    cdef inline double target_energy(
        self, Py_ssize_t index, Py_ssize_t target, char* outputs, double scale, void* each
    ) noexcept nogil:
        cdef Py_ssize_t line = self.network.line_bytes
        return self.kernels.energy(
            self.network.tile(index), outputs + target * line,
            self.rows + (index * self.n_targets + target) * ROW_LINES * line,
            self.shapes + target, scale, each,
        )

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        cdef Py_ssize_t target
        cdef double total = 0
        cdef double scale = self.slope_scale(differentiate)
        for target in range(self.n_targets):
            total += self.target_energy(index, target, outputs, scale, NULL)
        return total

    cdef void row_energies(
        self, Py_ssize_t index, double* fitted, double* scratch, double* out
    ) noexcept nogil:
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, target, column
        cdef Py_ssize_t rows = self.network.rows_in(index)
        self.network.kernels.from_double(self.outputs, fitted, size)
        for target in range(self.n_targets):
            self.target_energy(index, target, self.outputs, 0, scratch + size)
            self.network.kernels.to_double(scratch, scratch + size, rows)
            for column in range(rows):
                out[column] = scratch[column] + (out[column] if target else 0)

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        cdef Py_ssize_t size = self.network.n_outputs * self.network.line_bytes, tile
        cdef double total = 0
        self.parameters[index] = value
        self.derive()
        for tile in range(self.network.n_tiles):
            total += self.target_energy(
                tile, index // self.each, self.outputs + tile * size, 0, NULL
            )
        return self.prior_energy() + self.beta * total

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, target, k, index
        cdef double width = 3 / sqrt(1 + self.beta * self.total_weight)
        self.network.kernels.from_double(self.outputs, fitted, self.network.n_tiles * size)
        for target in range(self.n_targets):
            for k in range(self.known_sd, 1 if self.held else self.n_sampled):
                index = target * self.each + k
                self.slice(index, self.parameters[index], 3 * width if k else width, stream)
        if self.tuning and self.shapes[0].varying:
            for target in range(self.n_targets):
                self.learn_curvatures(target)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))

    cdef void learn_curvatures(self, Py_ssize_t target) noexcept nogil:
        """Estimate the curvature in each component's mean by the mean squared derivative.

        Once the outputs change the sds, the parameters alone do not give it. Overwrites `outputs`.
        """
        cdef Py_ssize_t line = self.network.line_bytes, tile, k, column, first
        cdef double* learnt = self.parameters + target * self.each + self.n_sampled
        cdef double[MOST_COMPONENTS] squares
        cdef double weight, found
        cdef char* outputs
        for k in range(self.n_components):
            squares[k] = 0
        for tile in range(self.network.n_tiles):
            outputs = self.outputs + tile * self.network.n_outputs * line
            first = tile * self.network.tile_rows
            self.target_energy(tile, target, outputs, 1, NULL)
            for k in range(self.n_components):
                self.network.kernels.to_double(
                    self.scratch, outputs + (max(0, 3 * k - 1) * self.n_targets + target) * line,
                    self.network.stride,
                )
                for column in range(self.network.rows_in(tile)):
                    weight = self.row_weight[first + column]
                    squares[k] += self.scratch[column] ** 2 / weight if weight > 0 else 0
        for k in range(self.n_components):
            found = log((squares[k] + 1) / (self.total_weight + 1))
            if fabs(found) < 100:
                learnt[k] += (LEARNING_GAIN if learnt[k] else 1) * (found - learnt[k])

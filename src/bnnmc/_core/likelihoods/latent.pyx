"""The likelihood of a latent mixture of normals, observed exactly or only within an interval."""

from libc.math cimport INFINITY, M_PI, exp, fabs, log, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport (
    LOGIT_GAIN, MOST_COMPONENTS, ROW_LINES, LatentKernels, LatentShape, Tile, active
)
from bnnmc._core.base.random cimport Stream, uniform
from bnnmc._core.base.special cimport log_normal_mass, truncated_normal
from bnnmc._core.likelihoods.likelihood cimport Augmented, Likelihood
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
    With an `entry`, of that shape too, a value was observed only because it exceeded that.

    A target's parameters are, in order:

    - the first component's log sd. The sd is half-normal with scale 1, or fixed if `known_sd`;
    - each further component's offset, log sd and logit, relative to the first component. These have
      normal `priors`, given as (mean, sd);
    - a log curvature for each component. These only set step sizes, and are 0 until warm-up has
      estimated them. Beside random effects, which let the sd range widely, they are relative to it.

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
    cdef const double* observed  # [row][target][lower, upper, variance]
    cdef bint has_unit_weights
    cdef char* rows
    cdef char* entry_rows  # the same for the event of exceeding the entry, or NULL
    cdef char* outputs

    def __cinit__(
        self, Network network, lower, upper, variances, row_weights, int n_components, spreads,
        ceilings, priors, double gain, bint known_sd, entry=None,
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
        self.reserve(n * self.each, 0 if entry is None else network.n_outputs * network.stride)
        self.priors = self.memory.copy(priors, 2 * (self.n_sampled - 1))
        self.least_variance = self.memory.copy(1 / np.mean(1 / np.maximum(variances, 1e-30), 0), n)
        observed = np.stack([lower, upper, variances], axis=2)
        self.observed = self.memory.copy(observed, observed.size)
        self.has_unit_weights = bool(np.all(np.equal(row_weights, 1)))
        if entry is not None:
            if entry.shape != lower.shape or not np.all((entry < upper) | (entry <= lower)):
                raise ValueError("a value lies below its entry, or an entry is NaN")
            self.entry_rows = pack_rows(network, entry, INFINITY, variances, row_weights)
            lower = np.maximum(lower, entry)
        self.rows = pack_rows(network, lower, upper, variances, row_weights)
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

    cdef inline double precision(self, Py_ssize_t target) noexcept nogil:
        return 1 / (exp(2 * self.shapes[target].log_sd[0]) + self.least_variance[target])

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t n = self.n_targets, target, k
        cdef double count = self.beta * self.total_weight, precision, square, unit
        cdef const double* learnt
        cdef LatentShape* shape
        for target in range(n):
            shape = self.shapes + target
            learnt = self.parameters + target * self.each + self.n_sampled
            precision = self.precision(target)
            unit = precision if self.has_effects else 1
            out[target] = count * (unit * exp(learnt[0]) if learnt[0] else precision)
            if not shape.varying:
                continue
            square = shape.gain * shape.gain
            out[n + target] = 2 * count * square
            for k in range(1, self.n_components):
                out[(3 * k - 1) * n + target] = count * (
                    unit * exp(learnt[k]) if learnt[k] else precision * square * shape.spread ** 2
                )
                out[3 * k * n + target] = count * square
                out[(3 * k + 1) * n + target] = count * square * LOGIT_GAIN * LOGIT_GAIN / 4

    cdef bint augment(
        self, Py_ssize_t target, const double* fitted, Augmented* rows, Stream* stream
    ) noexcept nogil:
        """Draw each row's component, and its value within any interval."""
        cdef const LatentShape* shape = self.shapes + target
        cdef Py_ssize_t stride = self.network.stride, size = self.network.tile_rows, i
        # The power of a mixture, or of an interval's mass, is no such integral.
        cdef bint is_normal = self.n_components == 1 and not shape.intervals
        if self.entry_rows or not (is_normal or (self.has_unit_weights and self.beta == 1)):
            return False
        rows.ceiling, rows.scale = exp(2 * shape.log_ceiling), target * self.each
        rows.is_learned = not self.known_sd
        for i in range(self.network.n_rows):
            rows.weights[i] = self.beta * self.row_weight[i]
            augment_row(
                shape, fitted + (i // size * self.network.n_outputs + target) * stride + i % size,
                shape.gap * stride, self.observed + 3 * (i * self.n_targets + target),
                rows, i, stream,
            )
        return True

    cdef inline double target_energy(
        self, Py_ssize_t index, Py_ssize_t target, char* outputs, double scale, char* each,
        char* spare,
    ) noexcept nogil:
        """`spare` has room for the outputs, and is needed only with an entry."""
        cdef Py_ssize_t line = self.network.line_bytes, k
        cdef Py_ssize_t first = (index * self.n_targets + target) * ROW_LINES * line
        cdef Tile tile = self.network.tile(index)
        cdef LatentShape shape = self.shapes[target]
        if self.entry_rows and scale != 0:
            memcpy(spare, outputs, self.network.n_outputs * line)
        cdef double total = self.kernels.energy(
            tile, outputs + target * line, self.rows + first, &shape, scale, each
        )
        if not self.entry_rows:
            return total
        shape.intervals = True
        total -= self.kernels.energy(
            tile, (spare if scale != 0 else outputs) + target * line, self.entry_rows + first,
            &shape, scale, spare if each else NULL,
        )
        if each:
            self.network.kernels.residual(each, spare, NULL, 1, tile.columns)
        k = target if scale != 0 else self.network.n_outputs
        while k < self.network.n_outputs:
            self.network.kernels.residual(
                outputs + k * line, spare + k * line, NULL, 1, tile.columns
            )
            k += self.n_targets
        return total

    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil:
        cdef Py_ssize_t target
        cdef double total = 0
        cdef double scale = self.slope_scale(differentiate)
        for target in range(self.n_targets):
            total += self.target_energy(index, target, outputs, scale, NULL, <char*>scratch)
        return total

    cdef void row_energies(
        self, Py_ssize_t index, double* fitted, double* scratch, double* out
    ) noexcept nogil:
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, target, column
        cdef Py_ssize_t rows = self.network.rows_in(index)
        self.network.kernels.from_double(self.outputs, fitted, size)
        for target in range(self.n_targets):
            self.target_energy(
                index, target, self.outputs, 0, <char*>(scratch + size), <char*>scratch
            )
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
                tile, index // self.each, self.outputs + tile * size, 0, NULL, <char*>self.scratch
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
            self.target_energy(tile, target, outputs, 1, NULL, <char*>self.scratch)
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
            found -= log(self.precision(target)) if self.has_effects else 0
            if fabs(found) < 100:
                learnt[k] += (LEARNING_GAIN if learnt[k] else 1) * (found - learnt[k])


cdef char* pack_rows(Network network, lower, upper, variances, row_weights) except NULL:
    lower, upper = np.clip(lower, -FAR, FAR), np.clip(upper, -FAR, FAR)
    lines = np.broadcast_arrays(
        lower, upper, upper - lower, variances, np.reshape(row_weights, (-1, 1))
    )
    return network.pack(np.stack(lines, axis=2).reshape(network.n_rows, -1))


cdef void augment_row(
    const LatentShape* shape, const double* outputs, Py_ssize_t gap, const double* observed,
    Augmented* rows, Py_ssize_t row, Stream* stream,
) noexcept nogil:
    """The row's outputs are `gap` apart. Their meaning is that of simd/latent.c."""
    cdef double lower = observed[0], upper = observed[1], gain = shape.gain * shape.varying
    cdef double[MOST_COMPONENTS] means, sds, log_sds, chances
    cdef double total = 0, best = -INFINITY, z
    cdef Py_ssize_t k
    rows.added[row] = observed[2]
    if lower == -INFINITY and upper == INFINITY:
        rows.values[row], rows.ratios[row], rows.weights[row] = 0, 1, 0
        return
    for k in range(shape.n_components):
        means[k], log_sds[k], chances[k] = outputs[0] + shape.offset[k], shape.log_sd[k], 0
        if shape.varying:
            log_sds[k] += gain * outputs[gap]
        if shape.varying and k:
            means[k] += gain * shape.spread * outputs[(3 * k - 1) * gap]
            log_sds[k] += gain * outputs[3 * k * gap]
            chances[k] = LOGIT_GAIN * gain * outputs[(3 * k + 1) * gap]
        sds[k] = sqrt(exp(2 * min(log_sds[k], shape.log_ceiling)) + observed[2])
        z = (lower - means[k]) / sds[k]
        chances[k] += shape.logit[k]
        if lower < upper:
            chances[k] += log_normal_mass(z, (upper - means[k]) / sds[k])
        else:
            chances[k] -= z * z / 2 + log(sds[k])
        best = max(best, chances[k])
    for k in range(shape.n_components):
        total += 1 if chances[k] == best else exp(chances[k] - best)
        chances[k] = total
    total, k = total * uniform(stream), 0
    while k + 1 < shape.n_components and chances[k] < total:
        k += 1
    z = (lower - means[k]) / sds[k]
    if lower < upper:
        z = truncated_normal(stream, z, (upper - means[k]) / sds[k])
    rows.values[row] = outputs[0] + sds[k] * z
    rows.ratios[row] = exp(2 * min(log_sds[k] - shape.log_sd[0], 100))

"""One hidden layer's posterior with the output weights integrated out, as a target for tempering.

Given the output weights, any change to a unit spoils the fit. Integrated out, they absorb whatever
the other units can make up for, so units can saturate, become active and change roles.
"""

from libc.math cimport INFINITY, exp, fmax, fmin, log1p, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport Stream, accept, below, fill_normal, normal, uniform
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.targets.posterior cimport NetworkTarget
from bnnmc._core.targets.saturated cimport ACTIVE, HiddenLayer

import numpy as np


cdef enum:
    # In a refresh: the mean number of units that jump, proposals for each, and proposals of scales.
    JUMPING_UNITS = 24
    TRIES = 10
    SATURATED_RESCALINGS = 20
    RESCALINGS = 6

cdef double FRESH_SHARE = 0.35  # of a unit's proposals, which are independent draws from the prior
# Activations are clipped by this share of the noise that tempering adds, so that more units count
# as saturated. At the posterior only the least gap is left, which is float32's rounding.
cdef double GAP_SHARE = 0.4, WIDEST_GAP = 5e-3, LEAST_GAP = 3e-8
cdef double ABSORBED = 300  # the curvature given the output weights, over the marginal curvature
cdef double LOG_MOST_SPEED = 2.1


cdef class CollapsedTarget(NetworkTarget):
    """The position is the hidden weights. The state's output weights are neither used nor kept.

    A few units carry the fit and limit the step size. Unless `tuning`, a trajectory therefore gives
    the others longer steps: their weights move `speed` times as far from the `anchor` as the
    position does. Which units are fast is an auxiliary variable, whose probability is part of the
    energy. `refresh` turns the position back into weights.
    """

    cdef HiddenLayer layer
    cdef Py_ssize_t n_units, n_lines
    cdef double last_floor, speed
    cdef const double* moments
    cdef double* anchor
    cdef double* speeds  # of each weight
    cdef double* scaled_lower  # the bounds on a position
    cdef double* scaled_upper
    cdef double* located
    cdef double* odds  # for each unit, against being fast
    cdef double* factors  # one for each line
    cdef double* outputs

    def __cinit__(self, likelihood, prior, readout, X, row_weights):
        if self.prior.has_jeffreys:
            raise ValueError("this target is for Gaussian weights")
        inputs = np.column_stack([X, np.ones(len(X))])
        self.layer = HiddenLayer(self.readout, inputs)
        cdef Py_ssize_t units = self.layer.n_units, lines = self.layer.n_lines
        self.n_units, self.n_lines, self.size = units, lines, units * lines
        cdef Py_ssize_t k
        for k in range(self.size, self.n_weights):
            if self.prior.lower[k] > -INFINITY or self.prior.upper[k] < INFINITY:
                raise ValueError("output weights with bounds cannot be integrated out")
        self.scaled_lower = self.memory.doubles(self.size)
        self.scaled_upper = self.memory.doubles(self.size)
        self.dense_shapes = [(lines, units)]
        self.last_floor, self.speed = self.likelihood.covariance.floor, 1
        # einsum stays out of BLAS, whose sums depend on its number of threads.
        moments = np.einsum("r,ri,rj->ij", row_weights / np.sum(row_weights), inputs, inputs)
        self.moments = self.memory.copy(moments, lines * lines)
        self.anchor, self.located = self.memory.doubles(self.size), self.memory.doubles(self.size)
        self.speeds = self.memory.doubles(self.size)
        self.odds, self.factors = self.memory.doubles(units), self.memory.doubles(lines)
        self.outputs = self.memory.doubles(self.readout.n_targets * self.readout.stride)

    @property
    def work(self):
        """The multiplications so far, roughly. A move's depend on how many units are active."""
        return self.layer.basis.work

    cdef void load(self, const double* state) noexcept nogil:
        """The clipping depends on the tempering level alone, so no move changes it."""
        NetworkTarget.load(self, state)
        cdef double now = self.likelihood.covariance.floor, last = self.last_floor
        cdef Py_ssize_t n = self.readout.n_targets, k
        if not self.likelihood.learns:
            last = INFINITY
            for k in range(n):
                now = last = fmin(last, sqrt(self.readout.noise.matrix[k * (n + 1)]))
        cdef double added = now / sqrt(self.likelihood.beta) - last
        self.layer.set_gap(fmin(WIDEST_GAP, LEAST_GAP + GAP_SHARE * added))

    cdef double tempered_energy(self, const double* position) noexcept nogil:
        return self.layer.energy(position)

    cdef void begin_trajectory(self, const double* position, Stream* stream) noexcept nogil:
        cdef Py_ssize_t unit, i
        cdef double speed
        if self.tuning:
            return
        self.speed = exp(LOG_MOST_SPEED * uniform(stream))
        self.layer.energy(position)
        self.set_odds()
        memcpy(self.anchor, position, self.size * sizeof(double))
        for unit in range(self.n_units):
            speed = self.speed if uniform(stream) * (1 + self.odds[unit]) < 1 else 1
            for i in range(self.n_lines):
                self.speeds[i * self.n_units + unit] = speed
        if self.prior.bounded:
            for i in range(self.size):
                speed = self.speeds[i]
                self.scaled_lower[i] = position[i] + (self.prior.lower[i] - position[i]) / speed
                self.scaled_upper[i] = position[i] + (self.prior.upper[i] - position[i]) / speed
            self.lower, self.upper = self.scaled_lower, self.scaled_upper

    cdef void enter(self, double* position) noexcept nogil:
        """The change of coordinates lasts from `begin_trajectory` until `refresh`."""

    cdef void leave(self, double* position) noexcept nogil:
        pass

    cdef void set_odds(self) noexcept nogil:
        """The odds are even for a unit that, if fast, would have half the leading curvature."""
        cdef double total = 0, ratio
        cdef Py_ssize_t unit
        self.layer.fill_curvatures(self.odds)
        for unit in range(self.n_units):
            total += self.odds[unit]
        cdef double stiff = arrays.dot(self.odds, self.odds, self.n_units) / total
        for unit in range(self.n_units):
            ratio = 2 * self.speed * self.speed * self.odds[unit] / stiff if stiff > 0 else 0
            self.odds[unit] = ratio * ratio

    cdef const double* locate(self, const double* position) noexcept nogil:
        """The weights for which a position stands."""
        cdef double* weights = self.located
        cdef Py_ssize_t k
        if self.speed == 1:
            return position
        for k in range(self.size):
            weights[k] = self.anchor[k] + self.speeds[k] * (position[k] - self.anchor[k])
        return weights

    cdef double energy(self, const double* position) noexcept nogil:
        cdef const double* weights = self.locate(position)
        cdef double total = self.prior.energy(weights, self.size) + self.layer.energy(weights)
        cdef Py_ssize_t unit
        if self.speed != 1:
            self.set_odds()
            for unit in range(self.n_units):
                total += log1p(1 / self.odds[unit] if self.speeds[unit] == 1 else self.odds[unit])
        return total

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        cdef const double* weights = self.locate(position)
        arrays.add_product(out, NULL, 1, self.prior.precision, weights, self.size)
        self.layer.add_gradient(weights, out)
        if self.speed != 1:
            arrays.add_product(out, NULL, 1, out, self.speeds, self.size)

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        """Shifting a pre-activation gets less mass than tilting it: other units absorb more."""
        cdef Py_ssize_t lines = self.n_lines, i, k
        cdef const double* means = self.moments + (lines - 1) * lines
        cdef double* matrix = metric.blocks.matrix
        cdef double stiffness = 0, lightening = 1 - 1.0 / (lines - 1), precision
        for k in range(self.readout.n_targets):
            stiffness += self.readout.eigenvalues[k] * self.likelihood.total_weight / ABSORBED
        metric.time_scale = 1
        for i in range(lines):
            for k in range(lines):
                matrix[i * lines + k] = stiffness * (
                    self.moments[i * lines + k] - lightening * means[i] * means[k]
                )
            precision = self.prior.precision[i * self.n_units]
            matrix[i * lines + i] += precision
            metric.time_scale = fmax(metric.time_scale, sqrt(matrix[i * lines + i] / precision))
            for k in range(self.n_units):
                metric.mass[i * self.n_units + k] = matrix[i * lines + i]

    cdef double refresh(self, double* state, Stream* stream) noexcept nogil:
        cdef Py_ssize_t _move
        if self.speed != 1:
            memcpy(state, self.locate(state), self.size * sizeof(double))
            self.speed = 1
        self.jump_units(state, stream)
        for _move in range(SATURATED_RESCALINGS):
            self.rescale_saturated(state, stream)
        cdef double energy = self.layer.energy(state)
        for _move in range(RESCALINGS):
            energy = self.rescale(state, energy, stream)
        return self.refresh_noise(state, stream)

    cdef void jump_units(self, double* state, Stream* stream) noexcept nogil:
        """Take out some units in turn, move each against the rest, and put it back."""
        cdef Py_ssize_t units = self.n_units, unit, i
        cdef double* weights = self.located
        cdef double omitted = -1  # the saturated square that the factors omit; -1 if stale
        cdef int side
        self.layer.set_features(state)
        for unit in range(units):
            if uniform(stream) * units > JUMPING_UNITS:
                continue
            for i in range(self.n_lines):
                weights[i] = state[i * units + unit]
            side = self.layer.take_out(unit)
            if side == ACTIVE or self.layer.saturated_square(side) != omitted:
                self.layer.basis.factor()
            side = self.jump(unit, weights, side, stream)
            self.layer.put_back(unit, weights, side)
            omitted = -1 if side == ACTIVE else self.layer.saturated_square(side)
            for i in range(self.n_lines):
                state[i * units + unit] = weights[i]

    cdef int jump(self, Py_ssize_t unit, double* weights, int side, Stream* stream) noexcept nogil:
        """Preconditioned Crank-Nicolson proposals of many sizes, for the unit that is out."""
        cdef Py_ssize_t lines = self.n_lines, i, _try
        cdef double energy = self.layer.energy_of_unit(weights, side), proposed, size, sd, fresh
        cdef int new_side
        for _try in range(TRIES):
            size = INFINITY if uniform(stream) < FRESH_SHARE else exp(0.4 - 3 * uniform(stream))
            fill_normal(stream, self.proposal, lines)
            for i in range(lines):
                sd = 1 / sqrt(self.prior.precision[i * self.n_units])
                fresh = fmin(1, size / (sd * sqrt(self.moments[i * (lines + 1)] * lines)))
                self.proposal[i] = (
                    sqrt(1 - fresh * fresh) * weights[i] + fresh * sd * self.proposal[i]
                )
            if not self.allows_unit(self.proposal, unit):
                continue
            new_side, proposed = self.layer.side_of(self.proposal), energy
            if side == ACTIVE or new_side == ACTIVE or (
                self.layer.saturated_square(side) != self.layer.saturated_square(new_side)
            ):
                proposed = self.layer.energy_of_unit(self.proposal, new_side)
            if accept(stream, proposed - energy):
                energy, side = proposed, new_side
                memcpy(weights, self.proposal, lines * sizeof(double))
        return side

    cdef bint allows_unit(self, const double* weights, Py_ssize_t unit) noexcept nogil:
        cdef Py_ssize_t i, k
        for i in range(self.n_lines if self.prior.bounded else 0):
            k = i * self.n_units + unit
            if not self.prior.lower[k] <= weights[i] <= self.prior.upper[k]:
                return False
        return True

    cdef double shift_scale(
        self, const double* state, Py_ssize_t index, double change, bint with_children
    ) noexcept nogil:
        """Propose a change to one log scale. Gives the rise in hyperprior and truncation energy.

        The prior is left at the proposal, and `factors` hold each line's ratio of new to old sd.
        """
        cdef Py_ssize_t n = self.n_weights, units = self.n_units, child, i
        cdef double before = self.prior.hyper_energy(0) + self.prior.truncation_energy()
        memcpy(self.proposal, state, self.noise_start * sizeof(double))
        self.proposal[n + index] += change
        child = self.prior.scales[index].first_child if with_children else -1
        while child >= 0:
            self.proposal[n + child] += change
            child = self.prior.scales[child].next_sibling
        for i in range(self.n_lines):
            self.factors[i] = self.prior.precision[i * units]
        self.prior.load(self.proposal + n)
        for i in range(self.n_lines):
            self.factors[i] = sqrt(self.factors[i] / self.prior.precision[i * units])
        return self.prior.hyper_energy(0) + self.prior.truncation_energy() - before

    cdef bint accept_scale(self, double* state, double rise, Stream* stream) noexcept nogil:
        """Accept or reject the proposal of a scale."""
        if self.prior.allows(self.proposal, self.size) and accept(stream, rise):
            memcpy(state, self.proposal, self.noise_start * sizeof(double))
            return True
        self.prior.load(state + self.n_weights)
        return False

    cdef double rescale(self, double* state, double energy, Stream* stream) noexcept nogil:
        """Move a scale together with all its weights, since given them it can barely move."""
        cdef Py_ssize_t index = below(stream, self.prior.n_scales), i, unit
        if self.prior.scales[index].width == 0:
            return energy
        cdef double change = normal(stream) * exp(0.7 - 3 * uniform(stream))
        cdef double rise = self.shift_scale(state, index, change, True)
        for i in range(self.n_lines):
            for unit in range(self.n_units):
                self.proposal[i * self.n_units + unit] *= self.factors[i]
        self.readout.condition(self.prior.precision)
        cdef double proposed = self.layer.energy(self.proposal)
        return proposed if self.accept_scale(state, rise + proposed - energy, stream) else energy

    cdef void rescale_saturated(self, double* state, Stream* stream) noexcept nogil:
        """Move a hidden scale with the saturated units' weights, which leaves the fit unchanged."""
        cdef Py_ssize_t index = below(stream, self.prior.n_scales), i
        cdef Py_ssize_t group = self.prior.scales[index].first_group
        cdef bint is_output = group >= 0 and self.prior.groups[group].first >= self.size
        if is_output or self.prior.scales[index].width == 0:
            return
        cdef double change = normal(stream) * exp(-2 * uniform(stream))
        cdef double rise = -self.prior.energy(state, self.size)
        rise += self.shift_scale(state, index, change, uniform(stream) < 0.5)
        # For saturated units the Jacobian cancels the prior's normaliser.
        cdef Py_ssize_t n_active = self.layer.stretch_saturated(self.proposal, self.factors)
        for i in range(self.n_lines):
            if self.factors[i] != 1:
                rise += n_active * change
        self.accept_scale(state, rise + self.prior.energy(self.proposal, self.size), stream)

    cdef double refresh_noise(self, double* state, Stream* stream) noexcept nogil:
        """Draw the outputs, then update the noise given them. Gives their log-likelihood."""
        cdef Py_ssize_t n = self.readout.n_targets, tile_rows = self.network.tile_rows, k, row
        cdef const double* root = self.readout.root_weight
        self.load(state)
        if self.layer.energy(state) == INFINITY:
            return -INFINITY
        self.layer.basis.draw(self.outputs, stream)
        for row in range(self.network.n_rows):
            for k in range(n):
                self.fitted[(row // tile_rows * n + k) * self.network.stride + row % tile_rows] = (
                    self.outputs[k * self.readout.stride + row] / root[row] if root[row] else 0
                ) + self.network.offset(row, k)
        if self.likelihood.learns:
            self.likelihood.refresh(state + self.noise_start, self.fitted, stream)
        else:
            self.likelihood.fitted = self.fitted
            self.readout.noise.summarize()
        cdef double normalizer = self.likelihood.total_weight * self.readout.noise.normalizer[n]
        return -self.likelihood.fitted_energy() - normalizer

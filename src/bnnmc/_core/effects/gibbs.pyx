"""Updates of the random effects given the network, with each effect integrated out of its scales.

Those need Gaussian data. Where the likelihood can be augmented to give them, the draws are exact,
and the noise's sd moves with the scales. For any other likelihood, the data are auxiliary values
around a Newton step, and a Metropolis-Hastings test corrects for them (after Titsias and
Papaspiliopoulos 2018). Their `damping` is tuned: more of it makes shorter moves.
"""

from cython cimport final
from libc.math cimport ceil, exp, fmax, fmin, log, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream, accept, acceptance, below, fill_normal, uniform
from bnnmc._core.effects.effect cimport Effect, LogSum, add_log, log_sum
from bnnmc._core.likelihoods.likelihood cimport Augmented, Likelihood


cdef enum:
    MOST_SHRINKS = 60

cdef double SLICE_WIDTH = 4
cdef double WANTED_ACCEPTANCE = 0.6, TUNING_GAIN = 0.4, LEAST_LOG_DAMPING = -6, MOST_LOG_DAMPING = 6
# Before the test is applied, a Newton step is cut to this length, so that it cannot overshoot.
cdef double LONGEST_STEP = 2


@final
cdef class Effects:
    """`effects` has a list for each of the first outputs. They lie in a state from `first` on.

    Each has there its parameters, its log damping and its values. A refresh makes `n_rounds` rounds
    of the effects, in which each slice-samples `slice_share` times as many parameters as it has.
    """

    def __cinit__(self, Likelihood likelihood not None, effects, Py_ssize_t first):
        self.likelihood, self.network, self.memory = likelihood, likelihood.network, Memory()
        self.n_targets, self.n_each = len(effects), len(effects[0])
        self.n_rounds, self.slice_share = 1, 1
        self.kept = [effect for own in effects for effect in own]
        if self.n_targets != self.network.n_offsets or set(map(len, effects)) != {self.n_each}:
            raise ValueError("each output with an offset needs the same number of effects")
        cdef Py_ssize_t n = self.network.n_rows, k, largest = 0
        cdef Py_ssize_t tile_size = self.network.n_outputs * self.network.stride
        cdef Effect effect
        self.each = <void**>self.memory.zeros(len(self.kept), sizeof(void*))
        for k, effect in enumerate(self.kept):
            if effect is None or effect.n_rows != n:
                raise ValueError("an effect is for other rows")
            self.each[k], effect.target = <void*>effect, k // self.n_each
            effect.first = first + self.size
            self.size += effect.n_parameters + 1 + effect.n_values
            largest = max(largest, effect.n_parameters + 1 + effect.n_values)
        self.known_offsets = <double*>memcpy(
            self.memory.doubles(n * self.n_targets), self.network.offsets,
            n * self.n_targets * sizeof(double),
        )
        self.cells = <int64_t*>self.memory.zeros(n, sizeof(int64_t))
        for k in range(n):
            self.cells[k] = k // self.network.tile_rows * tile_size + k % self.network.tile_rows
        self.augmented.values = self.memory.doubles(n)
        self.augmented.ratios = self.memory.doubles(n)
        self.augmented.added = self.memory.doubles(n)
        self.augmented.weights = self.memory.doubles(n)
        self.residuals, self.precisions = self.memory.doubles(n), self.memory.doubles(n)
        self.scratch = self.memory.doubles(likelihood.scratch_size)
        self.previous = self.memory.doubles(largest)
        self.outputs = <char*>self.memory.zeros(tile_size, self.network.kernels.itemsize)
        likelihood.has_effects = self.network.has_moving_offsets = True

    cdef void load(self, const double* state) noexcept nogil:
        """Make the effects part of the network's offsets."""
        cdef Py_ssize_t target, i, k
        for target in range(self.n_targets):
            for i in range(self.network.n_rows):
                self.residuals[i] = self.known_offsets[i * self.n_targets + target]
            for k in range(target * self.n_each, (target + 1) * self.n_each):
                add_totals(<Effect>self.each[k], state, self.residuals)
            self.network.set_offsets(target, self.residuals)

    cdef void refresh(
        self, double* state, double* fitted, bint is_exact, Stream* stream
    ) noexcept nogil:
        """`fitted` has the stored outputs, and is kept up to date. So are the noise's parameters in
        the likelihood, but not in the state. Unless it `is_exact`, every proposal is accepted.
        """
        cdef Py_ssize_t target, k, _round
        cdef bint is_augmented
        cdef void** own
        self.fitted = fitted
        for target in range(self.n_targets):
            own = self.each + target * self.n_each
            is_augmented = self.likelihood.augment(target, fitted, &self.augmented, stream)
            if not is_augmented:
                self.likelihood.row_curvatures(target, self.precisions)
            for _round in range(self.n_rounds):
                for k in range(self.n_each):
                    if is_augmented:
                        self.draw_given_augmented(<Effect>own[k], state, stream)
                    else:
                        self.propose(<Effect>own[k], state, is_exact, stream)
        self.likelihood.derive()
        self.load(state)

    cdef void add_to_fitted(self, Effect effect, double sign) noexcept nogil:
        cdef double* fitted = self.fitted + effect.target * self.network.stride
        cdef Py_ssize_t i
        for i in range(effect.n_rows):
            fitted[self.cells[i]] += sign * effect.totals[effect.knots[i]]

    cdef void draw_given_augmented(
        self, Effect effect, double* state, Stream* stream
    ) noexcept nogil:
        cdef const double* fitted = self.fitted + effect.target * self.network.stride
        cdef double* parameters = state + effect.first
        cdef Py_ssize_t i
        self.add_to_fitted(effect, -1)
        for i in range(effect.n_rows):
            self.residuals[i] = self.augmented.values[i] - fitted[self.cells[i]]
        self.pool_augmented(effect)
        # Where rows seldom share a knot, the noise and the effect can stand in for each other.
        cdef bint with_noise = self.augmented.is_learned and 4 * effect.n_knots > effect.n_rows
        self.slice_parameters(effect, parameters, with_noise, stream)
        effect.draw(parameters + effect.n_parameters + 1, stream)
        self.add_to_fitted(effect, 1)

    cdef void pool_augmented(self, Effect effect) noexcept nogil:
        """Give the effect its data at the present noise. The rest of their energy is kept."""
        cdef Augmented rows = self.augmented
        cdef double square = exp(2 * self.likelihood.parameters[rows.scale]), total = 0, variance
        cdef LogSum logs = LogSum(0, 1)
        cdef Py_ssize_t i
        for i in range(effect.n_rows):
            variance = min(square * rows.ratios[i], rows.ceiling) + rows.added[i]
            self.precisions[i] = rows.weights[i] / variance
            if rows.weights[i] == 1:
                add_log(&logs, variance)
            else:
                total += rows.weights[i] * log(variance)
        effect.take_data(self.residuals, self.precisions)
        for i in range(effect.n_rows):
            total += self.precisions[i] * (self.residuals[i] - effect.data[effect.knots[i]]) ** 2
        self.rows_energy = (total + log_sum(logs)) / 2 + self.likelihood.prior_energy()

    cdef void propose(
        self, Effect effect, double* state, bint is_exact, Stream* stream
    ) noexcept nogil:
        cdef Py_ssize_t n = effect.n_knots, k
        cdef double* parameters = state + effect.first
        cdef double* log_damping = parameters + effect.n_parameters
        cdef double damping = exp(log_damping[0]), share = damping / (1 + damping), step
        cdef size_t size = (effect.n_parameters + 1 + effect.n_values) * sizeof(double)
        cdef double rise = -self.differentiate(effect)
        effect.gather(self.precisions, NULL, effect.precision)
        fill_normal(stream, effect.data, n)
        for k in range(n):
            effect.precision[k] *= 1 + damping
            if effect.precision[k] > 0:
                step = -effect.solved[k] / effect.precision[k]
                step = step if is_exact else fmax(-LONGEST_STEP, fmin(LONGEST_STEP, step))
                effect.data[k] *= sqrt(share / effect.precision[k])
                effect.data[k] += effect.totals[k] + step
        rise -= mismatch(effect, share)

        memcpy(self.previous, parameters, size)
        self.add_to_fitted(effect, -1)
        self.rows_energy = 0
        self.slice_parameters(effect, parameters, False, stream)
        effect.draw(log_damping + 1, stream)
        self.add_to_fitted(effect, 1)
        rise += self.differentiate(effect)
        rise += mismatch(effect, share)
        if rise != rise or (is_exact and not accept(stream, rise)):
            self.add_to_fitted(effect, -1)
            memcpy(parameters, self.previous, size)
            effect.sum_values(log_damping + 1, effect.totals)
            self.add_to_fitted(effect, 1)
        if self.likelihood.tuning:
            log_damping[0] += TUNING_GAIN * (WANTED_ACCEPTANCE - acceptance(rise))
            log_damping[0] = fmax(LEAST_LOG_DAMPING, fmin(MOST_LOG_DAMPING, log_damping[0]))

    cdef double differentiate(self, Effect effect) noexcept nogil:
        """The tempered energy of the fitted outputs. Its slope at each knot goes to `solved`."""
        cdef Py_ssize_t size = self.network.n_outputs * self.network.stride, index
        cdef double total = 0
        for index in range(self.network.n_tiles):
            self.network.kernels.from_double(self.outputs, self.fitted + index * size, size)
            total += self.likelihood.tile_energy(index, self.outputs, self.scratch, False)
            self.network.kernels.from_double(self.outputs, self.fitted + index * size, size)
            self.likelihood.tile_energy(index, self.outputs, self.scratch, True)
            self.network.kernels.to_double(
                self.residuals + index * self.network.tile_rows,
                self.outputs + effect.target * self.network.line_bytes, self.network.rows_in(index),
            )
        effect.gather(self.residuals, NULL, effect.solved)
        return self.likelihood.beta * total

    cdef void slice_parameters(
        self, Effect effect, double* parameters, bint with_noise, Stream* stream
    ) noexcept nogil:
        """Leaves the effect conditioned on them. The random order makes the whole reversible.

        A slice only shrinks (Neal 2003), since each trial takes a pass of the filter.
        """
        cdef double energy = self.marginal_energy(effect, parameters, False)
        cdef double start, level, left, right
        cdef double* value
        cdef Py_ssize_t n = effect.n_parameters + with_noise, index, _slice, shrink
        cdef bint is_noise
        for _slice in range(<Py_ssize_t>ceil(self.slice_share * n)):
            index = below(stream, n)
            is_noise = index == effect.n_parameters
            value = parameters + index
            if is_noise:
                value = self.likelihood.parameters + self.augmented.scale
            start, level = value[0], energy - log(uniform(stream))
            left = start - SLICE_WIDTH * uniform(stream)
            right = left + SLICE_WIDTH
            for shrink in range(MOST_SHRINKS, -1, -1):
                value[0] = left + (right - left) * uniform(stream) if shrink else start
                energy = self.marginal_energy(effect, parameters, is_noise)
                if energy < level:
                    break
                if value[0] < start:
                    left = value[0]
                else:
                    right = value[0]

    cdef double marginal_energy(
        self, Effect effect, const double* parameters, bint noise_moved
    ) noexcept nogil:
        if noise_moved:
            self.pool_augmented(effect)
        return self.rows_energy + effect.prior_energy(parameters) + effect.condition(parameters)


cdef void add_totals(Effect effect, const double* state, double* rows) noexcept nogil:
    cdef Py_ssize_t i
    effect.sum_values(state + effect.first + effect.n_parameters + 1, effect.totals)
    for i in range(effect.n_rows):
        rows[i] += effect.totals[effect.knots[i]]


cdef double mismatch(Effect effect, double share) noexcept nogil:
    """The energy of the auxiliary data as they were drawn, less that which the proposal assumes."""
    cdef Py_ssize_t k
    cdef double total = 0, precision, gap
    for k in range(effect.n_knots):
        precision, gap = effect.precision[k], effect.data[k] - effect.totals[k]
        if precision > 0:
            total += precision * ((gap + effect.solved[k] / precision) ** 2 / share - gap * gap)
    return total / 2

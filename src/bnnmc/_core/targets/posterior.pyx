"""A network's posterior as a target, with the Gibbs and Metropolis updates between moves."""

from libc.math cimport INFINITY, exp, fmin, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.base.buffers cimport read_doubles, write_doubles
from bnnmc._core.targets.curvature cimport Curvature
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.effects.following cimport Following
from bnnmc._core.effects.gibbs cimport Effects
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.targets.kronecker cimport KroneckerMetric
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.network.prior cimport Group, Prior
from bnnmc._core.base.random cimport RandomStream, Stream, accept, below, normal, uniform
from bnnmc._core.targets.readout cimport Readout
from bnnmc._core.targets.reparameterization cimport Reparameterization
from bnnmc._core.targets.sweep cimport Sweep
from bnnmc._core.targets.target cimport Target

import numpy as np


cdef enum:
    BATCH_ROWS = 256
    DRAFTED_SIGNAL = 200  # about the ratio of signal to noise up to which float32 gradients suffice
    # The coarse tanh's error, times a metric's `time_scale`, is about the error in the energy.
    COARSE_TIME_SCALE = 1000


cdef double stretch_scale(
    NetworkTarget target, Py_ssize_t index, double* state, double energy, Stream* stream
) noexcept nogil:
    """A Metropolis move that multiplies a scale, its children and their weights by one factor."""
    cdef Py_ssize_t n = target.n_weights, member = index, count = 0
    cdef double truncation = 0
    cdef double log_factor = normal(stream) * exp(0.7 - 3 * uniform(stream))
    memcpy(target.proposal, state, target.effects_start * sizeof(double))
    while member >= 0:
        target.proposal[n + member] += log_factor
        target.prior.stretch(target.proposal, member, log_factor)
        count += target.prior.scales[member].count
        if not target.prior.has_jeffreys:
            truncation += target.prior.truncation_rise(member, log_factor)
        if member == index:
            member = target.prior.scales[index].first_child
        else:
            member = target.prior.scales[member].next_sibling
    cdef double rise
    if target.prior.has_jeffreys:
        rise = -count * log_factor  # the Jacobian
        rise -= target.prior.energy(state, n) + target.prior.hyper_energy(n)
        target.prior.load(target.proposal + n)
        rise += target.prior.energy(target.proposal, n) + target.prior.hyper_energy(n)
        energy = target.try_proposal(state, energy, rise, stream)
        target.prior.load(state + n)
        return energy
    # For Gaussian weights the Jacobian cancels the change in their density, but for its truncation.
    # That spares a wide table a sum over its inputs. `refresh` reloads their stale precisions.
    rise = truncation - target.prior.own_energy(index)
    if not target.prior.allows(target.proposal, n):
        rise = INFINITY
    target.prior.log_scale[index] = target.proposal[n + index]
    energy = target.try_proposal(state, energy, rise + target.prior.own_energy(index), stream)
    memcpy(target.prior.log_scale, state + n, target.prior.n_scales * sizeof(double))
    return energy


cdef void draw_output_weights(NetworkTarget target, double* state, Stream* stream) noexcept nogil:
    """The conditional ignores any bounds, so its draw is an independence proposal."""
    cdef Py_ssize_t first = target.readout.first_weight
    cdef size_t size = (target.n_weights - first) * sizeof(double)
    memcpy(target.proposal, state + first, size)
    target.readout.draw(state, stream)
    if not target.prior.allows(state, target.n_weights):
        memcpy(state + first, target.proposal, size)


cdef inline void set_coordinates(NetworkTarget target, bint reparameterized) noexcept nogil:
    target.reparameterized = reparameterized
    if target.prior.bounded:
        target.lower = target.reparameterization.lower if reparameterized else target.prior.lower
        target.upper = target.reparameterization.upper if reparameterized else target.prior.upper


cdef inline void set_coarse(NetworkTarget target, bint coarse) noexcept nogil:
    if target.drafting:
        target.sweep.draft.network.coarse = coarse
    else:
        target.network.coarse = coarse


cdef class NetworkTarget(Target):
    """The state is the weights, the prior's log scales, any effects, and the noise's parameters.

    Given a `readout`, each refresh draws the output weights from their conditional. It also tries
    `n_stretches` joint moves of a scale and its weights, and `n_flips` changes of sign. Warm-up
    sets `tuning`, and may `hold_scales` fixed. Where they are accurate enough, gradients come from
    a `draft`, which is the likelihood in float32, and use a coarse tanh. Energies use neither, so
    the chain stays exact.
    """

    def __cinit__(
        self, Likelihood likelihood not None, Prior prior not None, Readout readout, X, row_weights,
        Py_ssize_t n_workers=1, Likelihood draft=None,
    ):
        self.sweep = Sweep(likelihood, n_workers, draft)
        if draft is not None:  # one covariance for both, since tempering moves its floor
            if type(draft) is not type(likelihood):
                raise ValueError("the draft is of another model")
            draft.covariance = likelihood.covariance
        self.network, self.likelihood, self.prior = likelihood.network, likelihood, prior
        if prior.n_weights != self.network.n_weights:
            raise ValueError("the prior is for another network")
        if readout is not None and readout.noise is not likelihood:
            raise ValueError("the readout is for another likelihood")
        self.readout = readout
        self.curvature = Curvature(likelihood, prior, X, row_weights)
        self.size = self.n_weights = prior.n_weights
        self.effects_start = self.noise_start = self.n_weights + prior.n_scales
        self.state_size = self.noise_start + likelihood.n_parameters
        self.dense_shapes = [(self.curvature.dense_rows, self.network.layers[0].n_out)]
        if self.curvature.dense_rows and self.network.linear.n_out:
            self.dense_shapes.append((self.network.n_inputs, self.network.linear.n_out))
        set_coordinates(self, False)
        self.proposal = self.memory.doubles(self.noise_start)
        self.fitted = self.memory.doubles(
            self.network.n_tiles * self.network.n_outputs * self.network.stride
        )

    def add_effects(self, effects, probe):
        """Random effects, as `Effects` and `Following` take them. It must precede any sampler."""
        if type(self) is not NetworkTarget or self.sweep.draft is not None or self.effects:
            raise ValueError("effects need a target that moves all its weights, and has no draft")
        self.effects = Effects(self.likelihood, effects, self.effects_start)
        self.following = Following(self.effects, probe)
        self.noise_start += self.effects.size
        self.state_size += self.effects.size

    def add_reparameterization(self, X, row_weights):
        """Run trajectories in the coordinates of reparameterization.pyx."""
        if self.prior.has_jeffreys:
            raise ValueError("a reparameterisation needs Gaussian weights")
        cdef Reparameterization coordinates = Reparameterization(self.sweep, X, row_weights)
        coordinates.take_bounds(self.prior)
        self.reparameterization, self.curvature.is_reparameterized = coordinates, True
        for k in range(coordinates.n_tiles if self.following else 0):
            self.following.workspaces[k] = coordinates.workspaces[k]
        if self.sweep.draft is not None:
            self.draft_reparameterization = Reparameterization(self.sweep.draft, X, row_weights)

    @property
    def work_queue(self):
        return self.sweep

    @property
    def beta(self):
        """The power to which the likelihood is raised: 0 is the prior, 1 the posterior."""
        return self.likelihood.beta

    @beta.setter
    def beta(self, double value):
        self.likelihood.beta = value

    cdef void load(self, const double* state) noexcept nogil:
        self.prior.load(state + self.n_weights)
        self.likelihood.load(state + self.noise_start)
        if self.readout is not None:
            self.readout.condition(self.prior.precision)
        if self.effects is not None:
            self.effects.load(state)
        self.drafting = self.coarse = self.is_following = False
        set_coordinates(self, False)
        if self.sweep.draft is not None:
            self.sweep.draft.likelihood.beta = self.likelihood.beta
            self.sweep.draft.likelihood.load(state + self.noise_start)

    cdef double tempered_energy(self, const double* position) noexcept nogil:
        if self.is_following:
            return self.following.energy(position)
        return self.likelihood.beta * self.sweep.energy(position)

    cdef double energy(self, const double* position) noexcept nogil:
        if self.reparameterized:
            position = self.reparameterization.weights_at(position)
            return self.prior.unbounded_energy(position, self.size) + self.tempered_energy(position)
        cdef double energy = self.prior.energy(position, self.size)
        return energy + self.tempered_energy(position) if energy < INFINITY else energy

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        set_coarse(self, self.coarse)
        if not self.reparameterized:
            self.weights_of_gradient = position
            self.prior.gradient(position, out)
            if self.is_following:
                self.following.add_gradient(position, out, 0)
            else:
                self.sweep.add_gradient(position, out, self.drafting, 0)
        elif self.drafting:
            self.reparameterized_gradient(self.draft_reparameterization, position, out)
        else:
            self.reparameterized_gradient(self.reparameterization, position, out)
        set_coarse(self, False)

    cdef void reparameterized_gradient(
        self, Reparameterization reparameterization, const double* position, double* out
    ) noexcept nogil:
        cdef const double* weights = reparameterization.weights_at(position)
        self.weights_of_gradient = weights
        self.prior.gradient(weights, out)
        reparameterization.complete_outputs()
        if self.is_following:
            self.following.add_gradient(weights, out, reparameterization.n_tiles)
        else:
            self.sweep.add_gradient(weights, out, self.drafting, reparameterization.n_tiles)
            reparameterization.differentiate()
        reparameterization.finish_gradient(out)

    cdef void stochastic_gradient(
        self, const double* position, double* out, Stream* stream
    ) noexcept nogil:
        cdef Py_ssize_t count = max(1, BATCH_ROWS // self.network.tile_rows), index, _pick
        memset(self.proposal, 0, self.n_weights * sizeof(double))
        self.network.set_weights(position, self.n_weights)
        for _pick in range(count):
            index = below(stream, self.network.n_tiles)
            self.sweep.tiles(index, index + 1, 0, self.proposal)
        self.prior.gradient(position, out)
        arrays.add_scaled(out, <double>self.network.n_tiles / count, self.proposal, self.n_weights)
        # At their best values, missing cells would explain the noise away.
        memset(out + self.network.first_missing, 0, self.network.n_missing * sizeof(double))

    cdef void begin_trajectory(self, const double* position, Stream* stream) noexcept nogil:
        self.prior.augment(position, stream)
        self.begin_effects(position)

    cdef void begin_effects(self, const double* state) noexcept nogil:
        if self.effects is not None:
            self.following.condition(state)
            self.curvature.shares = self.following.shares

    cdef Metric new_metric(self, Py_ssize_t size):
        if not self.has_kronecker_metric:
            return Target.new_metric(self, size)
        if self.prior.has_jeffreys or self.size != self.n_weights:
            raise ValueError("a Kronecker metric needs Gaussian weights, all in the position")
        return KroneckerMetric(size, self.dense_shapes, self.curvature)

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        self.curvature.fill(metric)
        self.drafting = self.sweep.draft is not None and (
            metric.time_scale < DRAFTED_SIGNAL * sqrt(self.likelihood.total_weight)
        )
        self.coarse = metric.time_scale < COARSE_TIME_SCALE

    cdef void enter(self, double* position) noexcept nogil:
        set_coordinates(self, self.reparameterization is not None)
        self.is_following = self.curvature.shares != NULL
        if self.is_following:
            self.following.begin(position)
        if self.reparameterized:
            self.reparameterization.condition(self.curvature.of_outputs, self.prior.precision)
            if self.effects is not None:
                self.reparameterization.take_offsets()
            if self.drafting:
                self.draft_reparameterization.condition(
                    self.curvature.of_outputs, self.prior.precision
                )
            self.reparameterization.shift(position, 1)

    cdef void leave(self, double* position) noexcept nogil:
        if self.reparameterized:
            self.reparameterization.shift(position, -1)
        set_coordinates(self, False)
        self.is_following = False

    cdef void arrive(self, double* state) noexcept nogil:
        if self.effects is not None:
            self.following.arrive(state)

    cdef double refresh(self, double* state, Stream* stream) noexcept nogil:
        cdef Py_ssize_t _move, index
        self.prior.load(state + self.n_weights)
        if self.readout is not None:
            draw_output_weights(self, state, stream)
        self.likelihood.held, self.likelihood.tuning = self.hold_scales, self.tuning
        if self.likelihood.learns or self.effects is not None:
            self.sweep.store_outputs(state, self.fitted)
        if self.effects is not None:
            self.effects.refresh(state, self.fitted, not self.hold_scales, stream)
        if self.likelihood.learns:
            self.likelihood.refresh(state + self.noise_start, self.fitted, stream)
        cdef double energy = self.sweep.energy(state)
        if not self.hold_scales:
            self.prior.refresh(state, state + self.n_weights, stream)
            for _move in range(self.n_stretches):
                energy = self.stretch(state, energy, stream)
            # The linear path and the hidden units compete for the signal by their shared scales.
            for index in range(self.prior.n_scales if self.network.linear.n_out else 0):
                if self.prior.scales[index].first_child >= 0:
                    energy = stretch_scale(self, index, state, energy, stream)
        for _move in range(self.n_flips):
            energy = self.flip_signs(state, energy, stream)
        self.load(state)
        return -energy

    cdef double try_proposal(
        self, double* state, double energy, double prior_rise, Stream* stream
    ) noexcept nogil:
        """Accept or reject `proposal`, and give the likelihood's energy at the outcome."""
        cdef double proposed = self.sweep.energy(self.proposal)
        if not accept(stream, prior_rise + self.likelihood.beta * (proposed - energy)):
            return energy
        memcpy(state, self.proposal, self.effects_start * sizeof(double))
        return proposed

    cdef double stretch(self, double* state, double energy, Stream* stream) noexcept nogil:
        """Stretch a random scale. Given its weights it can barely move, so Gibbs steps are slow."""
        cdef Py_ssize_t index = below(stream, self.prior.n_scales)
        if self.prior.scales[index].width == 0 or self.prior.scales[index].count == 0:
            return energy
        return stretch_scale(self, index, state, energy, stream)

    cdef double flip_signs(self, double* state, double energy, Stream* stream) noexcept nogil:
        """Negate some small Jeffreys weights: no trajectory crosses zero, where they have no mass.

        The choice depends on absolute values alone, so the proposal is symmetric.
        """
        cdef Group* group
        cdef Py_ssize_t index, k, i
        cdef double reach = exp(2 - 6 * uniform(stream)), size
        memcpy(self.proposal, state, self.effects_start * sizeof(double))
        for index in range(self.prior.n_groups):
            group = self.prior.groups + index
            size = reach * self.prior.group_scale(group)
            for k in range(group.count if group.jeffreys else 0):
                i = group.first + k * group.step
                if group.lower <= -state[i] <= group.upper:
                    if uniform(stream) < fmin(0.5, (size / state[i]) ** 2):
                        self.proposal[i] = -state[i]
        return self.try_proposal(state, energy, 0, stream)

    def evaluate(self, states):
        """The normalised log prior and tempered log-likelihood of each row of `states`.

        Both leave out whatever the target integrates out, and fixed parameters have no prior.
        """
        cdef Py_ssize_t count = len(states), row
        result = np.empty((2, count))
        cdef const double* state = read_doubles(states, count * self.state_size)
        cdef double* out = write_doubles(result, 2 * count)
        with nogil:
            for row in range(count):
                self.load(state)
                out[row] = -(
                    self.prior.energy(state, self.size) + self.prior.hyper_energy(self.size)
                    + self.likelihood.prior_energy()
                )
                out[count + row] = -self.tempered_energy(state)
                state += self.state_size
        return result[0], result[1]

    def settle_effects(self, states, RandomStream random not None, Py_ssize_t n_updates):
        """In each row, bring the effects near their conditional. It is for a start, and inexact."""
        cdef Py_ssize_t count = len(states) * (self.effects is not None), _row, _update
        cdef double* state = write_doubles(states, len(states) * self.state_size)
        with nogil:
            for _row in range(count):
                self.load(state)
                self.sweep.store_outputs(state, self.fitted)
                for _update in range(n_updates):
                    self.effects.refresh(state, self.fitted, False, random.stream)
                memcpy(
                    state + self.noise_start, self.likelihood.parameters,
                    self.likelihood.n_parameters * sizeof(double),
                )
                state += self.state_size

    def set_output_weights(self, states, RandomStream random):
        """In each row, draw the output weights from their conditional; with no stream, its mean.

        This ignores any bounds on them.
        """
        if self.readout is None:
            raise ValueError("the output weights have no closed-form conditional")
        cdef Py_ssize_t count = len(states), row
        cdef double* state = write_doubles(states, count * self.state_size)
        cdef Stream* stream = NULL if random is None else random.stream
        with nogil:
            for row in range(count):
                self.load(state + row * self.state_size)
                self.readout.draw(state + row * self.state_size, stream)

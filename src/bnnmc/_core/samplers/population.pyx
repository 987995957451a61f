"""Sequential Monte Carlo: weighted particles, tempered from the prior to the posterior."""

from libc.math cimport INFINITY, exp, fmax, fmin, isfinite, log, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, StopFlag, read_doubles, write_doubles
from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.targets.posterior cimport NetworkTarget
from bnnmc._core.network.prior cimport Prior, Scale
from bnnmc._core.base.random cimport RandomStream, uniform
from bnnmc._core.samplers.transition cimport Tally, Transition

import numpy as np


cdef class Population:
    """`states` start as draws from the prior, at `level` 0, and the posterior is at level 1.

    The level is a factor on the likelihood's precision. Given a `widest_noise`, it first raises
    the likelihood's power with the noise's floor at that sd, and then lowers the floor. Powers
    alone would leave particles in a mode that explains the signal as noise.

    Given a `first_prior`, the states are draws from that. The medians and widths of its scales
    are interpolated to the target's as the level rises.

    The weights have a mean of 1. exp(`log_evidence`) is unbiased for the level's normaliser, if
    the levels and steps do not depend on this population.
    """

    cdef Memory memory
    cdef Transition transition
    cdef NetworkTarget target
    cdef RandomStream random
    cdef StopFlag stop
    cdef Covariance covariance
    cdef Prior first_prior
    cdef Scale* last_scales
    cdef double last_floor, full_power
    cdef Py_ssize_t count, size
    cdef double* state
    cdef double* spare
    cdef double* weight
    cdef double* log_likelihood
    cdef readonly object states, weights, log_likelihoods
    cdef readonly double level, log_evidence
    cdef readonly Py_ssize_t steps_done

    def __cinit__(
        self, Transition transition not None, states, RandomStream random not None,
        StopFlag stop not None, double widest_noise=0, Prior first_prior=None,
    ):
        if not isinstance(transition.target, NetworkTarget) or len(states) < 1:
            raise ValueError("a population needs a network's target and at least one state")
        self.transition, self.target = transition, transition.target
        self.random, self.stop, self.memory = random, stop, Memory()
        self.count, self.size = len(states), self.target.state_size
        self.states = np.array(states, dtype=np.float64, order="C")
        self.weights, self.log_likelihoods = np.ones(self.count), np.zeros(self.count)
        self.state = write_doubles(self.states, self.count * self.size)
        self.weight = write_doubles(self.weights, self.count)
        self.log_likelihood = write_doubles(self.log_likelihoods, self.count)
        self.spare = self.memory.doubles(self.count * self.size)
        self.full_power = 1
        if widest_noise > 0:
            self.covariance = <Covariance?>self.target.likelihood.covariance
            if self.covariance is None:
                raise ValueError("this likelihood has no noise to widen")
            self.last_floor = self.covariance.floor
            self.full_power = fmin(1, (self.last_floor / widest_noise) ** 2)
        cdef Py_ssize_t n_scales = self.target.prior.n_scales
        if first_prior is not None:
            if first_prior.n_scales != n_scales:
                raise ValueError("the first prior has other scales")
            self.first_prior = first_prior
            self.last_scales = <Scale*>self.memory.zeros(n_scales, sizeof(Scale))
            memcpy(self.last_scales, self.target.prior.scales, n_scales * sizeof(Scale))

    def temper(self, levels, log_steps, double gain=0):
        """At each level in turn, reweight and move every state once, with that row of steps.

        A `gain` tunes the transition's steps. Returns early if stopped.
        """
        cdef Py_ssize_t n_stages = len(levels), width = len(self.transition.log_steps), stage
        cdef const double* level = read_doubles(levels, n_stages)
        cdef const double* log_step = read_doubles(log_steps, n_stages * width)
        with nogil:
            for stage in range(n_stages):
                if self.stop.raised or self.log_evidence == -INFINITY:
                    break
                if level[stage] != self.level and self.reweight(level[stage]) < self.count / 2.0:
                    self.resample()
                memcpy(self.transition.log_step, log_step + stage * width, width * sizeof(double))
                self.move(gain)
                self.steps_done += 1

    def tempered_log_likelihoods(self, double level):
        """What each state would have at another level."""
        result = np.zeros(self.count)
        cdef double* out = write_doubles(result, self.count)
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.count):
                if not self.stop.raised:
                    out[k] = -self.energy_at(self.state + k * self.size, level)
        return result

    cdef void set_level(self, double level) noexcept nogil:
        self.target.likelihood.beta = fmin(1, level / self.full_power)
        if self.covariance is not None:
            self.covariance.floor = self.last_floor / sqrt(fmax(level, self.full_power))
        if self.first_prior is None:
            return
        if self.full_power < 1:  # late, since the fit is mostly made while the floor is high
            self.blend_scales(fmax(0, 1 - log(level) / log(self.full_power)) ** 2)
        else:
            self.blend_scales(level)

    cdef void blend_scales(self, double done) noexcept nogil:
        cdef Scale first, last
        cdef Py_ssize_t k
        for k in range(self.first_prior.n_scales):
            first, last = self.first_prior.scales[k], self.last_scales[k]
            last.log_median += (1 - done) * (first.log_median - last.log_median)
            last.width += (1 - done) * (first.width - last.width)
            self.target.prior.scales[k] = last

    cdef double energy_at(self, const double* state, double level) noexcept nogil:
        if level == 0 and self.first_prior is None:
            return 0
        self.set_level(level)
        self.target.load(state)
        cdef double energy = self.target.tempered_energy(state) if level else 0
        return energy if self.first_prior is None else energy + self.target.prior.hyper_energy(0)

    cdef double reweight(self, double level) noexcept nogil:
        """Update the weights and the evidence for a new level. Gives the effective sample size."""
        cdef double* logs = self.spare
        cdef double largest = -INFINITY, total = 0, squares = 0
        cdef Py_ssize_t k
        for k in range(self.count):
            if self.stop.raised:
                return self.count
            logs[k] = log(self.weight[k]) + self.energy_at(self.state + k * self.size, self.level)
            logs[k] -= self.energy_at(self.state + k * self.size, level)
            if not isfinite(logs[k]):  # the prior's far tails can overflow the network
                logs[k] = -INFINITY
            largest = fmax(largest, logs[k])
        self.level = level
        if largest == -INFINITY:
            self.log_evidence = -INFINITY
            return self.count
        for k in range(self.count):
            self.weight[k] = exp(logs[k] - largest)
            total += self.weight[k]
        for k in range(self.count):
            self.weight[k] *= self.count / total
            squares += self.weight[k] * self.weight[k]
        self.log_evidence += largest + log(total / self.count)
        return self.count / squares * self.count

    cdef void resample(self) noexcept nogil:
        """Systematic resampling: evenly spaced picks from one random offset."""
        cdef Py_ssize_t k, source = 0, length = self.size * sizeof(double)
        cdef double offset = uniform(self.random.stream), reach = self.weight[0]
        memcpy(self.spare, self.state, self.count * length)
        for k in range(self.count):
            while reach < k + offset and source < self.count - 1:
                source += 1
                reach += self.weight[source]
            memcpy(self.state + k * self.size, self.spare + source * self.size, length)
        for k in range(self.count):
            self.weight[k] = 1

    cdef void move(self, double gain) noexcept nogil:
        cdef Tally tally = Tally(0, 0, 0, 0)
        cdef double* state
        cdef Py_ssize_t k
        self.set_level(self.level)
        for k in range(self.count):
            if self.weight[k] > 0 and not self.stop.raised:
                state = self.state + k * self.size
                self.target.load(state)
                self.transition.move(state, gain, self.random.stream, self.stop, &tally)
                self.log_likelihood[k] = self.target.refresh(state, self.random.stream)

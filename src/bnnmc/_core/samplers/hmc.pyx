"""Hamiltonian Monte Carlo with the leapfrog integrator, reflecting off the target's bounds."""

from libc.math cimport NAN, ceil, exp, fmax, fmin, fmod, isfinite, isnan
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport StopFlag, write_doubles
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport Stream, accept, acceptance, uniform
from bnnmc._core.targets.target cimport Target
from bnnmc._core.samplers.transition cimport Tally, Transition

import numpy as np


cdef enum:
    DIVERGENT_RANGE = 1000
    STEPS_BETWEEN_CHECKS = 48
    MOVES_A_RADIAN = 13


cdef inline void reflect(double* x, double* velocity, double lower, double upper) noexcept nogil:
    cdef double width = upper - lower
    cdef double beyond = lower - x[0] if x[0] < lower else x[0] - upper
    cdef double inside = fmod(beyond, 2 * width)
    if inside > width:
        inside = 2 * width - inside
    else:
        velocity[0] = -velocity[0]
    x[0] = lower + inside if x[0] < lower else upper - inside


cdef class Hamiltonian(Transition):
    """A move is one trajectory, whose `length` is in radians of the loosest directions.

    Its steps number between `min_steps` and `max_steps`. Their size is the tuned one, shortened
    by a random factor of up to exp(`jitter`), so that a stiff region cannot hold the chain.
    When a radian would take over 13 x `max_steps`, a `fallback` transition moves too, untuned.
    That depends on the target's hints alone, which neither move changes.
    """

    cdef Metric metric
    cdef Transition fallback
    cdef Py_ssize_t min_steps, max_steps
    cdef public double length
    cdef double jitter, wanted
    cdef double* position
    cdef double* velocity
    cdef double* slope

    def __cinit__(
        self, Target target, Py_ssize_t min_steps, Py_ssize_t max_steps, double length,
        double step, double jitter, double wanted_acceptance, Transition fallback=None,
    ):
        self.attach(target, np.log(step))
        if fallback is not None and fallback.target.state_size != target.state_size:
            raise ValueError("the fallback is for another state")
        self.fallback = fallback
        self.min_steps, self.max_steps, self.length = min_steps, max_steps, length
        self.jitter, self.wanted = jitter, wanted_acceptance
        self.metric = Metric(target.size, target.dense_shapes)
        self.position = self.memory.doubles(target.size)
        self.velocity = self.memory.doubles(target.size)
        self.slope = self.memory.doubles(target.state_size)

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        self.target.begin_trajectory(state, stream)
        self.target.fill_metric(self.metric)
        self.metric.factor()
        self.metric.draw_velocity(self.velocity, stream)
        memcpy(self.position, state, self.target.size * sizeof(double))

        cdef double shortening = uniform(stream)
        cdef double step = exp(self.log_step[0] - self.jitter * shortening * shortening)
        cdef double steps_a_radian = self.metric.slowest * (0.5 + uniform(stream)) / step
        cdef double steps = ceil(self.length * steps_a_radian)
        steps = fmin(fmax(steps, self.min_steps), self.max_steps)
        cdef double rise = self.integrate(step, <Py_ssize_t>steps, stop, tally)
        if accept(stream, rise):
            memcpy(state, self.position, self.target.size * sizeof(double))
        cdef Tally uncounted = Tally(0, 0, 0, 0)
        if self.fallback is not None and steps_a_radian > MOVES_A_RADIAN * self.max_steps:
            self.fallback.move(state, 0, stream, stop, &uncounted)

        cdef double probability = acceptance(rise)
        self.tune(0, gain * (probability - self.wanted))
        tally.acceptance += probability
        tally.proposals += 1
        tally.divergences += isnan(rise)

    cdef double integrate(
        self, double step, Py_ssize_t steps, StopFlag stop, Tally* tally
    ) noexcept nogil:
        """Follow the trajectory and give the rise in total energy, or NaN if it diverges.

        The checks lie symmetrically about its middle and look at the energy's range, so the
        reverse trajectory is abandoned exactly when this one is.
        """
        cdef double start = self.total_energy(), total = start, lowest = start, highest = start
        cdef double kick = step / 2
        cdef Py_ssize_t done
        self.target.gradient(self.position, self.slope)
        for done in range(1, steps + 1):
            self.metric.kick(self.velocity, kick, self.slope)
            self.drift(step)
            self.target.gradient(self.position, self.slope)
            tally.steps += 1
            kick = step
            if min(done, steps - done) % STEPS_BETWEEN_CHECKS == 0:
                kick = step / 2
                self.metric.kick(self.velocity, kick, self.slope)
                total = self.total_energy()
                lowest, highest = fmin(lowest, total), fmax(highest, total)
                if not isfinite(total) or highest - lowest > DIVERGENT_RANGE:
                    return NAN
            if stop.raised or self.target.failed:
                return NAN
        return total - start

    cdef inline double total_energy(self) noexcept nogil:
        return self.target.energy(self.position) + self.metric.kinetic_energy(self.velocity)

    cdef inline void drift(self, double time) noexcept nogil:
        cdef const double* lower = self.target.lower
        cdef const double* upper = self.target.upper
        cdef Py_ssize_t i
        arrays.add_scaled(self.position, time, self.velocity, self.target.size)
        if lower != NULL:
            for i in range(self.target.size):
                if self.position[i] < lower[i] or self.position[i] > upper[i]:
                    reflect(self.position + i, self.velocity + i, lower[i], upper[i])

    def leapfrog(self, state, velocity, double step, Py_ssize_t steps):
        """Integrate from a given start, in place, and give the rise in total energy."""
        cdef double* position = write_doubles(state, self.target.state_size)
        cdef double* speed = write_doubles(velocity, self.target.size)
        cdef size_t size = self.target.size * sizeof(double)
        cdef Tally tally = Tally(0, 0, 0, 0)
        self.target.load(position)
        self.target.fill_metric(self.metric)
        self.metric.factor()
        self.target.load(position)  # back to exact gradients, if the hints chose approximate ones
        memcpy(self.position, position, size)
        memcpy(self.velocity, speed, size)
        rise = self.integrate(step, steps, StopFlag(), &tally)
        memcpy(position, self.position, size)
        memcpy(speed, self.velocity, size)
        return rise

"""Hamiltonian Monte Carlo with the leapfrog integrator, reflecting off the target's bounds."""

from libc.math cimport INFINITY, NAN, ceil, exp, fabs, fmax, fmin, isfinite, isnan, sqrt
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport StopFlag, write_doubles
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport RandomStream, Stream, accept, acceptance, fill_normal, uniform
from bnnmc._core.targets.target cimport Target
from bnnmc._core.samplers.transition cimport Tally, Transition

import numpy as np


cdef enum:
    DIVERGENT_RANGE = 1000
    STEPS_BETWEEN_CHECKS = 48
    REFINEMENT = 4

cdef double LEVEL_DRIFT = 0.1


cdef class Hamiltonian(Transition):
    """A move is one trajectory, of `length` radians of oscillation in the widest directions.

    It has from `min_steps` to `max_steps` steps. Their size is the tuned one, shortened by a
    random factor of up to exp(`jitter`), so that a region of high curvature cannot trap the chain.
    When a radian would take `too_many_steps`, an untuned `fallback` transition moves too. That
    choice keeps the target, since it depends only on the metric, which neither move changes.
    """

    cdef Metric metric
    cdef Transition fallback
    cdef Py_ssize_t min_steps, max_steps
    cdef public double length
    cdef double jitter, wanted, too_many_steps
    cdef double blocked  # the share of the last trajectory that tuning counts as rejected
    cdef double* position
    cdef double* velocity
    cdef double* slope

    def __cinit__(
        self, Target target, Py_ssize_t min_steps, Py_ssize_t max_steps, double length,
        double step, double jitter, double wanted_acceptance, Transition fallback=None,
        double too_many_steps=0,
    ):
        self.attach(target, np.log(step))
        if fallback is not None:
            if fallback.target.state_size != target.state_size:
                raise ValueError("the fallback is for another state")
            fallback.must_be_reversible = True
        self.fallback, self.too_many_steps = fallback, too_many_steps
        self.min_steps, self.max_steps, self.length = min_steps, max_steps, length
        self.jitter, self.wanted = jitter, wanted_acceptance
        self.metric = target.new_metric(target.size)
        self.position = self.memory.doubles(target.size)
        self.velocity = self.memory.doubles(target.size)
        self.slope = self.memory.doubles(target.state_size)

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        self.target.begin_trajectory(state, stream)
        self.target.fill_metric(self.metric)
        self.metric.factor()
        self.refresh_velocity(stream)
        memcpy(self.position, state, self.target.size * sizeof(double))
        self.target.enter(self.position)

        cdef double shortening = uniform(stream)
        cdef double step = exp(self.log_step[0] - self.jitter * shortening * shortening)
        cdef double steps_a_radian = self.metric.time_scale * (0.5 + uniform(stream)) / step
        cdef double steps = ceil(self.length * steps_a_radian)
        steps = fmin(fmax(steps, self.min_steps), self.max_steps)
        cdef double rise = self.integrate(step, <Py_ssize_t>steps, stop, tally)
        self.target.leave(self.position)
        if not (isnan(rise) or self.target.allows(self.position)):
            rise = INFINITY
        if self.accepts(rise, stream):
            memcpy(state, self.position, self.target.size * sizeof(double))
            self.target.arrive(state)
        if self.fallback is not None and steps_a_radian > self.too_many_steps:
            self.fall_back(state, stream, stop)

        cdef double probability = acceptance(rise) * (1 - self.blocked)
        self.tune(0, gain * (probability - self.wanted))
        tally.acceptance += probability
        tally.proposals += 1
        tally.divergences += isnan(rise)

    cdef void fall_back(self, double* state, Stream* stream, StopFlag stop) noexcept nogil:
        """Make the fallback's move, and draw what its target integrates out.

        That integral ignores the bounds. The two steps together are reversible for the unbounded
        density, so as a Metropolis-Hastings proposal they are accepted just if within the bounds.
        """
        cdef Tally uncounted = Tally(0, 0, 0, 0)
        memcpy(self.position, state, self.target.size * sizeof(double))
        self.target.load(state)  # the trajectory may have moved what the fallback is given
        self.fallback.move(state, 0, stream, stop, &uncounted)
        self.fallback.target.complete(state, stream)
        if not self.target.allows(state):
            memcpy(state, self.position, self.target.size * sizeof(double))

    cdef void refresh_velocity(self, Stream* stream) noexcept nogil:
        self.metric.draw_velocity(self.velocity, stream)

    cdef bint accepts(self, double rise, Stream* stream) noexcept nogil:
        return accept(stream, rise)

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
        self.metric.locate(self.position)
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
        self.metric.drift(self.position, time, self.velocity, self.target.lower, self.target.upper)

    def leapfrog(
        self, state, velocity, double step, Py_ssize_t steps, given=None, RandomStream random=None
    ):
        """Integrate from a given start, in place, and give the rise in total energy.

        The metric, and all that is held fixed, come from the state `given`, or else from the start.
        With `random`, it is set up as a move is, so that any random effects follow.
        """
        cdef double* held = write_doubles(state if given is None else given, self.target.state_size)
        cdef double* position = write_doubles(state, self.target.state_size)
        cdef double* speed = write_doubles(velocity, self.target.size)
        cdef size_t size = self.target.size * sizeof(double)
        cdef Tally tally = Tally(0, 0, 0, 0)
        self.target.load(held)
        if random is not None:
            self.target.begin_trajectory(held, random.stream)
        self.target.fill_metric(self.metric)
        self.metric.factor()
        self.target.load(held)  # back to exact gradients, if the hints chose approximate ones
        memcpy(self.position, position, size)
        memcpy(self.velocity, speed, size)
        self.target.enter(self.position)
        rise = self.integrate(step, steps, StopFlag(), &tally)
        self.target.leave(self.position)
        memcpy(position, self.position, size)
        memcpy(speed, self.velocity, size)
        if random is not None:
            self.target.arrive(position)
        return rise


cdef class PersistentHamiltonian(Hamiltonian):
    """HMC with partial momentum refreshment (Horowitz 1991).

    Short trajectories then add up to a long one, with Gibbs updates in between. The momentum is
    stored whitened, so that it is independent of the scales that those updates change.
    A rejection reverses it, so rejections are best clustered: the uniform value of the accept step
    drifts instead of being redrawn (Neal 2020, arXiv 2001.11950). That value is the last entry of
    `momentum`, and is zero before the first move.

    With a `tolerance` the move is for warm-up only, and is not exact: it accepts any rise in
    energy below that, and damps the excess momentum gained on the way to the typical set.
    """

    cdef public double persistence, tolerance
    cdef double* kept
    cdef double* slice_level

    def __cinit__(self, *settings, **named):
        self.momentum = np.zeros(self.target.size + 1)
        self.kept = write_doubles(self.momentum, self.target.size + 1)
        self.slice_level = self.kept + self.target.size

    cdef void refresh_velocity(self, Stream* stream) noexcept nogil:
        cdef Py_ssize_t i, size = self.target.size
        cdef double old = self.persistence if self.slice_level[0] else 0, new = sqrt(1 - old * old)
        self.slice_level[0] += LEVEL_DRIFT if self.slice_level[0] else 2 * uniform(stream)
        if self.slice_level[0] > 1:
            self.slice_level[0] -= 2
        if self.tolerance:
            old /= sqrt(fmax(1, arrays.dot(self.kept, self.kept, size) / size))
        fill_normal(stream, self.velocity, size)
        for i in range(size):
            self.velocity[i] = self.kept[i] = old * self.kept[i] + new * self.velocity[i]
        self.metric.color(self.velocity)

    cdef bint accepts(self, double rise, Stream* stream) noexcept nogil:
        cdef Py_ssize_t i
        cdef bint accepted = fabs(self.slice_level[0]) < exp(-rise)
        if self.tolerance:
            accepted = rise < self.tolerance
        elif accepted:
            self.slice_level[0] *= exp(rise)
        if accepted:
            self.metric.whiten(self.velocity, self.kept)
        else:
            for i in range(self.target.size):
                self.kept[i] = -self.kept[i]
        return accepted


cdef class GuardedHamiltonian(Hamiltonian):
    """HMC for a density of unknown support, which checks the energy after every step.

    A step that would leave the support reverses the velocity instead. That is reversible and
    keeps volume at an edge of any shape, and asks for no gradient outside. Such steps count
    against acceptance in tuning, or a flat density would let the step grow until all were blocked.
    With `retries`, a trajectory that diverges is followed again in steps a quarter as long.
    Its one note is the total energy at the start.
    """

    cdef public bint retries
    cdef double* origin  # a position, then its velocity
    cdef double* last_position
    cdef double* synced_velocity  # at the time of `position`; `velocity` runs half a step ahead

    def __cinit__(self, *settings, **named):
        self.origin = self.memory.doubles(2 * self.target.size)
        self.last_position = self.memory.doubles(self.target.size)
        self.synced_velocity = self.memory.doubles(self.target.size)
        self.n_notes = 1
        self.notes = self.memory.doubles(self.n_notes)

    cdef double integrate(
        self, double step, Py_ssize_t steps, StopFlag stop, Tally* tally
    ) noexcept nogil:
        """Delayed rejection: a retry is valid only if the reverse move would need one too."""
        cdef Py_ssize_t i
        cdef double start = self.total_energy()
        self.notes[0] = start
        self.save_origin()
        cdef double rise = self.follow(start, step, steps, stop, tally)
        if not (isnan(rise) and self.retries) or stop.raised or self.target.failed:
            return rise
        self.restore_origin()
        rise = self.follow(start, step / REFINEMENT, steps * REFINEMENT, stop, tally)
        if not isnan(rise):
            self.save_origin()
            for i in range(self.target.size):
                self.velocity[i] = -self.velocity[i]
            if not isnan(self.follow(start + rise, step, steps, stop, tally)):
                rise = INFINITY
            self.restore_origin()
        self.blocked = 1
        return rise

    cdef void save_origin(self) noexcept nogil:
        memcpy(self.origin, self.position, self.target.size * sizeof(double))
        memcpy(self.origin + self.target.size, self.velocity, self.target.size * sizeof(double))

    cdef void restore_origin(self) noexcept nogil:
        memcpy(self.position, self.origin, self.target.size * sizeof(double))
        memcpy(self.velocity, self.origin + self.target.size, self.target.size * sizeof(double))

    cdef double follow(
        self, double start, double step, Py_ssize_t steps, StopFlag stop, Tally* tally
    ) noexcept nogil:
        cdef size_t size = self.target.size * sizeof(double)
        cdef double total = start, lowest = start, highest = start, kick = step / 2, potential
        cdef Py_ssize_t i, _step
        self.blocked = 0
        self.target.gradient(self.position, self.slope)
        memcpy(self.synced_velocity, self.velocity, size)
        for _step in range(steps):
            memcpy(self.last_position, self.position, size)
            self.metric.kick(self.velocity, kick, self.slope)
            self.drift(step)
            potential = self.target.energy(self.position)
            tally.steps += 1
            if potential < INFINITY:
                self.target.gradient(self.position, self.slope)
                memcpy(self.synced_velocity, self.velocity, size)
                self.metric.kick(self.synced_velocity, step / 2, self.slope)
                total = potential + self.metric.kinetic_energy(self.synced_velocity)
                kick = step
            else:
                memcpy(self.position, self.last_position, size)
                for i in range(self.target.size):
                    self.velocity[i] = self.synced_velocity[i] = -self.synced_velocity[i]
                self.blocked = fmin(1, self.blocked + 1.0 / steps)
                kick = step / 2
            lowest, highest = fmin(lowest, total), fmax(highest, total)
            if not isfinite(total) or highest - lowest > DIVERGENT_RANGE:
                return NAN
            if stop.raised or self.target.failed:
                return NAN
        memcpy(self.velocity, self.synced_velocity, size)
        return total - start

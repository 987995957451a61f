"""The base class of the distributions that samplers explore."""

from libc.math cimport NAN

from bnnmc._core.base.buffers cimport Memory, read_doubles, write_doubles
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport Stream

import numpy as np


cdef class Target:
    """A density over a state vector, for use by one thread at a time.

    Samplers move the first `size` values, the position; the target updates the rest itself. All
    that it caches follows from the state, so a saved state resumes exactly. `lower` and `upper`
    bound the position, or are NULL.
    """

    def __cinit__(self):
        self.memory, self.dense_shapes = Memory(), []

    @property
    def work_queue(self):
        """The queue through which spare threads can share this target's work, or None."""

    cdef void load(self, const double* state) noexcept nogil:
        """Condition on the values after the position."""

    cdef bint allows(self, const double* position) noexcept nogil:
        """Whether a position is within the bounds."""
        cdef Py_ssize_t i
        for i in range(0 if self.lower == NULL else self.size):
            if position[i] < self.lower[i] or position[i] > self.upper[i]:
                return False
        return True

    cdef double energy(self, const double* position) noexcept nogil:
        """-log density, up to a term that does not depend on the position."""
        return NAN

    cdef void gradient(self, const double* position, double* out) noexcept nogil:
        """The energy's gradient. An approximation is valid if it depends on the position alone."""

    cdef void stochastic_gradient(
        self, const double* position, double* out, Stream* stream
    ) noexcept nogil:
        """A cheap estimate of the gradient, for stochastic gradient descent."""
        self.gradient(position, out)

    cdef void begin_trajectory(self, const double* position, Stream* stream) noexcept nogil:
        """Draw auxiliary variables, which the energy is conditional on until `refresh`."""

    cdef Metric new_metric(self, Py_ssize_t size):
        """One for trajectories, in a position that starts with this target's."""
        return Metric(size, self.dense_shapes)

    cdef void fill_metric(self, Metric metric) noexcept nogil:
        """Set the mass matrix, which must not depend on the position."""

    cdef void enter(self, double* position) noexcept nogil:
        """Change to the coordinates of a trajectory, if they differ.

        The energy, with any Jacobian, its gradient and the bounds are in them until `leave` or
        `load`. Bounds that they cannot express are lifted, so the caller must check `allows` after
        `leave`.
        """

    cdef void leave(self, double* position) noexcept nogil:
        """The inverse of `enter`."""

    cdef void arrive(self, double* state) noexcept nogil:
        """A trajectory's end was accepted: move whatever else its coordinates took along."""

    cdef double focus(self, const double* position, Py_ssize_t block, bint is_first) noexcept nogil:
        """Prepare for changes to one block alone, and give the energy.

        Unless the block `is_first` in its round, only the last block has changed since that call.
        """
        return self.energy(position)

    cdef double block_energy(self, const double* position) noexcept nogil:
        return self.energy(position)

    cdef void release(self, const double* position) noexcept nogil:
        """Finish with the block in focus, whose final value is in this position."""

    cdef void complete(self, double* state, Stream* stream) noexcept nogil:
        """Draw whatever the energy integrates out."""

    cdef double refresh(self, double* state, Stream* stream) noexcept nogil:
        """The target's own Gibbs updates. Gives the log-likelihood at the new state."""
        return -self.energy(state)

    def energy_and_gradient(self, state):
        gradient = np.zeros(self.state_size)
        cdef const double* values = read_doubles(state, self.state_size)
        cdef double* out = write_doubles(gradient, self.state_size)
        cdef double energy
        with nogil:
            self.load(values)
            energy = self.energy(values)
            self.gradient(values, out)
        return energy, gradient[:self.size]

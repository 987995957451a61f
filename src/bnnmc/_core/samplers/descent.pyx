"""Stochastic gradient descent by Adam (Kingma and Ba 2015), to start warm-up on a large table.

This is optimisation, not sampling. Full passes would take many times as long to reach the same fit.
"""

from libc.math cimport isfinite, sqrt
from libc.string cimport memset

from bnnmc._core.base.buffers cimport StopFlag
from bnnmc._core.base.random cimport Stream
from bnnmc._core.targets.target cimport Target
from bnnmc._core.samplers.transition cimport Tally, Transition


cdef class Descent(Transition):
    """A move is `steps` steps, with the gain as their learning rate."""

    cdef Py_ssize_t steps
    cdef double* slope
    cdef double* mean
    cdef double* square

    def __cinit__(self, Target target, Py_ssize_t steps):
        self.attach(target, [])
        self.steps = steps
        self.slope = self.memory.doubles(target.state_size)
        self.mean = self.memory.doubles(target.size)
        self.square = self.memory.doubles(target.size)

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        cdef Py_ssize_t size = self.target.size, _step, i
        cdef double filled = 0, rate, moved
        cdef double* slope = self.slope
        cdef double* mean = self.mean
        cdef double* square = self.square
        memset(mean, 0, size * sizeof(double))
        memset(square, 0, size * sizeof(double))
        self.target.begin_trajectory(state, stream)
        for _step in range(self.steps):
            self.target.stochastic_gradient(state, slope, stream)
            filled += 0.01 * (1 - filled)
            # The mean is left biased towards zero, so that each move starts with small steps.
            rate = gain * sqrt(filled)
            for i in range(size):
                mean[i] += 0.1 * (slope[i] - mean[i])
                square[i] += 0.01 * (slope[i] * slope[i] - square[i])
                slope[i] = rate * mean[i] / (sqrt(square[i]) + 1e-12)
            for i in range(size):
                moved = state[i] - slope[i]
                if isfinite(moved) and (
                    self.target.lower == NULL or self.target.lower[i] < moved < self.target.upper[i]
                ):
                    state[i] = moved
            if stop.raised:
                return
        tally.acceptance += 1
        tally.proposals += 1
        tally.steps += self.steps

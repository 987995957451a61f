"""Gibbs updates of single hyperparameters by slice sampling (Neal 2003), and a prior for scales."""

from libc.math cimport M_PI_2, exp, fabs, log, log1p

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream, below, uniform


cdef enum:
    MAX_WIDTHS = 32
    MAX_SHRINKS = 60


cdef class SliceSampler:
    """A base for objects that give each parameter's full conditional, up to a constant."""

    def __cinit__(self):
        self.memory = Memory()

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        return 0

    cdef double slice(
        self, Py_ssize_t index, double value, double width, Stream* stream
    ) noexcept nogil:
        """Draw one parameter by stepping out and shrinking, and leave it set to that value."""
        cdef double level = self.conditional_energy(index, value) - log(uniform(stream))
        cdef double left = value - width * uniform(stream), right = left + width, candidate
        cdef Py_ssize_t steps_left = below(stream, MAX_WIDTHS), _shrink
        cdef Py_ssize_t steps_right = MAX_WIDTHS - 1 - steps_left
        while steps_left > 0 and self.conditional_energy(index, left) < level:
            left -= width
            steps_left -= 1
        while steps_right > 0 and self.conditional_energy(index, right) < level:
            right += width
            steps_right -= 1
        for _shrink in range(MAX_SHRINKS):
            candidate = left + (right - left) * uniform(stream)
            if self.conditional_energy(index, candidate) < level:
                return candidate
            if candidate < value:
                left = candidate
            else:
                right = candidate
        self.conditional_energy(index, value)
        return value


cdef double scale_energy(double log_ratio, double width) noexcept nogil:
    """-log density of width * log|Cauchy|, the prior of log(scale / its median)."""
    cdef double distance = fabs(log_ratio) / width
    return distance + log1p(exp(-2 * distance)) + log(M_PI_2 * width)

"""How a level, its slope and an autocorrelated error move in continuous time.

The level is a random walk plus the integral of the slope. The slope and the error are
Ornstein-Uhlenbeck processes, which for even gaps are autoregressions. So any gap is exact.
"""

from libc.math cimport exp, expm1, fmax, sqrt

# Under this many time constants, a series replaces a difference that would lose its digits.
cdef double SHORT_GAP = 1e-3


cdef Dynamics dynamics_of(const double* parameters) noexcept nogil:
    """The error's parameter is the sd of its shocks, which the data fix better than its own."""
    cdef double error_time = exp(parameters[ERROR_TIME])
    return Dynamics(
        exp(2 * parameters[START_SD]), exp(2 * parameters[LEVEL_SD]),
        exp(2 * parameters[SLOPE_SD]),
        exp(2 * parameters[ERROR_SD]) / -expm1(-2 / error_time),
        exp(parameters[SLOPE_TIME]), error_time,
    )


cdef Step step_of(const Dynamics* own, double gap) noexcept nogil:
    """A negative gap starts a series."""
    if gap < 0:
        return Step(0, 0, 0, 0, own.start, 0, own.slope, own.error)
    cdef double x = gap / own.slope_time, lost = -expm1(-x), reach = own.slope_time * lost
    cdef double forgotten = -expm1(-gap / own.error_time), area = 2 * (x - lost) - lost * lost
    if x < SHORT_GAP:
        area = x * x * x * (2.0 / 3 - x / 2 + 7 * x * x / 30)
    return Step(
        1, reach, 1 - lost, 1 - forgotten,
        own.level * gap + own.slope * own.slope_time * own.slope_time * area,
        own.slope * reach * lost, own.slope * lost * (2 - lost),
        own.error * forgotten * (2 - forgotten),
    )


cdef void color(const Step* step, double* normals) noexcept nogil:
    """Turn three standard normal values into a step's noise."""
    cdef double gain = step.cross / step.slope if step.slope > 0 else 0
    normals[SLOPE] *= sqrt(step.slope)
    normals[LEVEL] *= sqrt(fmax(step.level - gain * step.cross, 0))
    normals[LEVEL] += gain * normals[SLOPE]
    normals[ERROR] *= sqrt(step.error)

cdef enum:
    # The parameters that lead a process's own, and the values that it has at each knot.
    START_SD, LEVEL_SD, SLOPE_SD, SLOPE_TIME, ERROR_SD, ERROR_TIME, N_DYNAMICS

cdef enum:
    LEVEL, SLOPE, ERROR, N_MOVING


cdef struct Dynamics:
    double start, level, slope, error  # variances: the level's for each unit of time
    double slope_time, error_time


# The moving values after a gap: level = keep x level + reach x slope, slope = damping x slope,
# and error = memory x error, each plus noise. The rest is that noise's covariance.
cdef struct Step:
    double keep, reach, damping, memory
    double level, cross, slope, error


cdef Dynamics dynamics_of(const double* parameters) noexcept nogil
cdef Step step_of(const Dynamics* dynamics, double gap) noexcept nogil
cdef void color(const Step* step, double* normals) noexcept nogil


cdef inline void advance(const Step* step, double* moving) noexcept nogil:
    moving[LEVEL] = step.keep * moving[LEVEL] + step.reach * moving[SLOPE]
    moving[SLOPE] *= step.damping
    moving[ERROR] *= step.memory


cdef inline void retreat(const Step* step, double* adjoint) noexcept nogil:
    """The transpose of `advance`."""
    adjoint[SLOPE] = step.reach * adjoint[LEVEL] + step.damping * adjoint[SLOPE]
    adjoint[LEVEL] *= step.keep
    adjoint[ERROR] *= step.memory

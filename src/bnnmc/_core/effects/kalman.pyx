"""The Kalman filter and smoother of a process: three moving values, and drifting coefficients."""

from libc.string cimport memset

from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.effects.dynamics cimport ERROR, LEVEL, N_MOVING, SLOPE, Step, advance, retreat
from bnnmc._core.effects.effect cimport LogSum, add_log, log_sum


cdef enum:
    # The rows of the filter's matrix: the coefficients' covariance with each moving value, their
    # mean, and then their own covariance.
    MEAN = N_MOVING
    SQUARE = N_MOVING + 1


cdef double run_filter(Filter* own, const double* data, const double* precisions) noexcept nogil:
    """Store the gains, and give the energy that `Effect.condition` describes."""
    cdef int width = own.width
    cdef Py_ssize_t k, i, j
    cdef double* matrix = own.matrix
    cdef double* column = matrix + (SQUARE + width) * width  # their covariance with a knot's total
    cdef double* gain
    cdef const Step* step
    cdef LogSum logs = LogSum(0, 1)
    cdef double squares = 0, ratio, inverse, error
    cdef double[3][3] moving
    cdef double[3] mean
    cdef double[5] products
    for k in range(own.n_knots):
        step, gain = own.steps + own.gap_of[k], own.moving_gains + N_MOVING * k
        if own.ages[k] < 0:
            memset(matrix, 0, (SQUARE + width) * width * sizeof(double))
            memset(moving, 0, sizeof(moving))
            memset(mean, 0, sizeof(mean))
        for j in range(width if own.ages[k] else 0):
            matrix[(SQUARE + j) * width + j] += (
                own.starting[j] if own.ages[k] < 0 else own.ages[k] * own.drifting[j]
            )
        advance(step, mean)
        advance_covariance(step, moving)
        arrays.advance_rows(matrix, column, step.reach, step.damping, step.memory, width)

        arrays.project(column, products, matrix, own.basis + k * width, SQUARE, width)
        for i in range(N_MOVING):
            products[i] += moving[i][LEVEL] + moving[i][ERROR]
        ratio = 1 + precisions[k] * (products[LEVEL] + products[ERROR] + products[SQUARE])
        own.inverses[k] = inverse = precisions[k] / ratio
        error = data[k] - mean[LEVEL] - mean[ERROR] - products[MEAN]
        squares += inverse * error * error
        add_log(&logs, ratio)

        products[MEAN] = -error
        arrays.downdate(matrix, own.gains + k * width, inverse, products, column, SQUARE, width)
        for i in range(N_MOVING):
            gain[i] = inverse * products[i]
            mean[i] += gain[i] * error
            for j in range(N_MOVING):
                moving[i][j] -= inverse * (products[i] * products[j])
    return (squares + log_sum(logs)) / 2


cdef inline void advance_covariance(const Step* step, double[3][3] moving) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(N_MOVING):
        moving[LEVEL][j] += step.reach * moving[SLOPE][j]
        moving[SLOPE][j] *= step.damping
        moving[ERROR][j] *= step.memory
    for j in range(N_MOVING):
        advance(step, moving[j])
    moving[LEVEL][LEVEL] += step.level
    moving[LEVEL][SLOPE] += step.cross
    moving[SLOPE][LEVEL] += step.cross
    moving[SLOPE][SLOPE] += step.slope
    moving[ERROR][ERROR] += step.error


cdef void innovate(const Filter* own, double* line) noexcept nogil:
    """Replace each value by the error of its prediction from the earlier ones."""
    cdef int width = own.width
    cdef double* mean = own.matrix
    cdef double[3] moving = [0, 0, 0]
    cdef double error = 0, regression
    cdef Py_ssize_t k, i
    for k in range(own.n_knots):
        if own.ages[k] < 0:
            memset(mean, 0, width * sizeof(double))
            regression = 0
        else:
            regression = arrays.add_then_dot(
                mean, error, own.gains + (k - 1) * width, own.basis + k * width, width
            )
        advance(own.steps + own.gap_of[k], moving)
        line[k] = error = line[k] - moving[LEVEL] - moving[ERROR] - regression
        for i in range(N_MOVING):
            moving[i] += error * own.moving_gains[N_MOVING * k + i]


cdef void smooth(const Filter* own, double* line) noexcept nogil:
    """From those errors to the inverse covariance times the values (de Jong 1989)."""
    cdef int width = own.width
    cdef double* adjoint = own.matrix
    cdef const double* gain
    cdef double[3] moving = [0, 0, 0]
    cdef double value = 0, regression
    cdef Py_ssize_t k
    for k in range(own.n_knots - 1, -1, -1):
        if k + 1 == own.n_knots or own.ages[k + 1] < 0:
            memset(adjoint, 0, width * sizeof(double))
            regression = 0
        else:
            regression = arrays.add_then_dot(
                adjoint, value, own.basis + (k + 1) * width, own.gains + k * width, width
            )
        gain = own.moving_gains + N_MOVING * k
        value = line[k] * own.inverses[k] - gain[SLOPE] * moving[SLOPE]
        value -= gain[LEVEL] * moving[LEVEL] + gain[ERROR] * moving[ERROR] + regression
        line[k] = value
        moving[LEVEL] += value
        moving[ERROR] += value
        retreat(own.steps + own.gap_of[k], moving)

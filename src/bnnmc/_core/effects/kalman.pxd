from libc.stdint cimport int64_t

from bnnmc._core.effects.dynamics cimport Step


cdef enum:
    WIDEST = 16


# A process as the filter takes it. Its functions are padded with zeros to a `width` of 8 or 16.
cdef struct Filter:
    Py_ssize_t n_knots, width
    Step* steps  # for each distinct gap
    const int64_t* gap_of
    const double* ages  # the time since the last epoch; 0 within one, and -1 at a series' start
    const double* basis  # [knot][width]
    double[WIDEST] starting  # the coefficients' variances
    double[WIDEST] drifting
    double* gains  # [knot][width]
    double* moving_gains  # [knot][3]
    double* inverses  # of each innovation's variance
    double* matrix  # room for 5 rows and a square


cdef double run_filter(Filter* own, const double* data, const double* precisions) noexcept nogil
cdef void innovate(const Filter* own, double* line) noexcept nogil
cdef void smooth(const Filter* own, double* line) noexcept nogil

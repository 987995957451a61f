from libc.math cimport log
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream


cdef class Effect:
    cdef Memory memory
    cdef readonly Py_ssize_t n_rows, n_knots, n_parameters, n_values
    cdef Py_ssize_t target, first  # the output that it adds to, and its place in a state
    cdef const int64_t* knots  # of each row
    cdef const double* priors  # [parameter][log median, width]
    cdef object kept
    # These hold a value for each knot.
    cdef double* totals  # the effect itself
    cdef double* precision
    cdef double* data
    cdef double* line
    cdef double* solved

    cdef int attach(self, object knots, Py_ssize_t n_knots, object priors) except -1
    cdef double prior_energy(self, const double* parameters) noexcept nogil
    cdef void gather(self, const double* rows, const double* weights, double* line) noexcept nogil
    cdef void take_data(self, const double* rows, const double* precisions) noexcept nogil
    cdef void draw(self, double* values, Stream* stream) noexcept nogil

    cdef double condition(self, const double* parameters) noexcept nogil
    cdef void solve(self, double* line) noexcept nogil
    cdef void add_response(self, const double* line, double factor, double* values) noexcept nogil
    cdef void fill_prior(self, double* values, Stream* stream) noexcept nogil
    cdef void sum_values(self, const double* values, double* line) noexcept nogil


# Sums logarithms by multiplying their arguments, since a logarithm costs as much as the rest.
cdef struct LogSum:
    double total, product


cdef inline void add_log(LogSum* logs, double value) noexcept nogil:
    logs.product *= value
    if not 1e-150 < logs.product < 1e150:
        logs.total += log(logs.product)
        logs.product = 1


cdef inline double log_sum(LogSum logs) noexcept nogil:
    return logs.total + log(logs.product)

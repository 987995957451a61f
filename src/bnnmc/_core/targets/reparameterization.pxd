from cython cimport final
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.network.prior cimport Prior
from bnnmc._core.targets.sweep cimport Sweep


@final
cdef class Reparameterization:
    cdef Memory memory
    cdef Sweep sweep
    cdef Network network
    cdef Py_ssize_t n_tiles, n_lines, n_targets, size
    cdef int64_t* places  # of the linear values, among the weights
    cdef char** workspaces
    cdef char* weighted  # the leading rows' inputs, times their shares of those rows
    cdef const double* moments
    cdef double* factor
    cdef double* inverse
    cdef double* bias_gains
    cdef double* sums
    cdef double* offset_sums
    cdef double* line
    cdef double* values
    cdef char* rounded  # `values`, as the kernels take them
    cdef char* spare
    cdef char* slopes
    cdef double* weights
    cdef double* lower  # the bounds on a position, or NULL
    cdef double* upper

    cdef int take_bounds(self, Prior prior) except -1
    cdef void condition(self, const double* curvature, const double* precision) noexcept nogil
    cdef void take_offsets(self) noexcept nogil
    cdef void add_leading_products(self, const double* weights) noexcept nogil
    cdef void shift(self, double* weights, double sign) noexcept nogil
    cdef const double* weights_at(self, const double* position) noexcept nogil
    cdef void complete_outputs(self) noexcept nogil
    cdef void differentiate(self) noexcept nogil
    cdef void finish_gradient(self, double* gradient) noexcept nogil
    cdef char* outputs(self, Py_ssize_t index) noexcept nogil
    cdef void add_products(self, Py_ssize_t index, char* table) noexcept nogil
    cdef void solve(self) noexcept nogil
    cdef void subtract_linear(self, Py_ssize_t index, char* table) noexcept nogil

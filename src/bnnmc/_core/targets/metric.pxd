from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream


cdef struct Block:
    Py_ssize_t first, rows, width
    double* matrix
    double* inverse


cdef class Metric:
    cdef Memory memory
    cdef Py_ssize_t size, n_blocks, n_dense
    cdef Block* blocks
    cdef double* mass
    cdef double* inverse
    cdef double* root_inverse
    cdef double* line
    cdef double time_scale

    cdef void factor(self) noexcept nogil
    cdef void draw_velocity(self, double* velocity, Stream* stream) noexcept nogil
    cdef void color(self, double* values) noexcept nogil
    cdef void whiten(self, const double* velocity, double* out) noexcept nogil
    cdef double kinetic_energy(self, const double* velocity) noexcept nogil
    cdef void reflect(
        self, double* position, double* velocity, const double* lower, const double* upper
    ) noexcept nogil
    cdef void kick(self, double* velocity, double time, const double* gradient) noexcept nogil

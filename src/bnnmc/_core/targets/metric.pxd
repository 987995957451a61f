from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream


cdef struct Block:
    Py_ssize_t first, rows, width
    double* matrix
    double* inverse


cdef struct Stretch:  # evenly spaced coordinates, and the one that is their log scale
    Py_ssize_t first, count, step, scale
    double factor


cdef class Metric:
    cdef Memory memory
    cdef Py_ssize_t size, n_blocks, n_dense
    cdef Block* blocks
    cdef double* mass
    cdef double* inverse
    cdef double* root_inverse
    cdef double* line
    cdef double time_scale
    cdef Py_ssize_t n_stretches
    cdef Stretch* stretches

    cdef void factor(self) noexcept nogil
    cdef void draw_velocity(self, double* velocity, Stream* stream) noexcept nogil
    cdef void color(self, double* values) noexcept nogil
    cdef void whiten(self, const double* velocity, double* out) noexcept nogil
    cdef double kinetic_energy(self, const double* velocity) noexcept nogil
    cdef void reflect(
        self, double* position, double* velocity, const double* lower, const double* upper
    ) noexcept nogil
    cdef void locate(self, const double* position) noexcept nogil
    cdef void set_stretches(self, double time, const double* velocity) noexcept nogil
    cdef void stretch(self, double* position) noexcept nogil
    cdef void drift(
        self, double* position, double time, double* velocity, const double* lower,
        const double* upper,
    ) noexcept nogil
    cdef void kick(self, double* velocity, double time, const double* gradient) noexcept nogil

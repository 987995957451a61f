from cython cimport final

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport Tile
from bnnmc._core.base.random cimport Stream
from bnnmc._core.targets.readout cimport Readout


@final
cdef class Basis:
    cdef Memory memory
    cdef Readout readout
    cdef Tile tile
    cdef Py_ssize_t m, n, width, n_lines
    cdef double constant_variance, work
    cdef double* lines
    cdef double* gram
    cdef double* roots
    cdef double* band
    cdef double* picked
    cdef double* mixing

    cdef double* line(self, Py_ssize_t feature) noexcept nogil
    cdef void update_gram(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil
    cdef void remove(self, Py_ssize_t feature) noexcept nogil
    cdef void factor(self) noexcept nogil
    cdef double energy(self) noexcept nogil
    cdef double energy_of_next(self) noexcept nogil
    cdef void differentiate(self, double* slopes) noexcept nogil
    cdef void fill_mean_squares(self, double* out) noexcept nogil
    cdef void draw(self, double* outputs, Stream* stream) noexcept nogil

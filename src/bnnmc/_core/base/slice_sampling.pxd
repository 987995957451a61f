from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream


cdef class SliceSampler:
    cdef Memory memory

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil
    cdef double slice(
        self, Py_ssize_t index, double value, double width, Stream* stream
    ) noexcept nogil


cdef double scale_energy(double log_ratio, double width) noexcept nogil

from bnnmc._core.base.random cimport Stream


cdef double log_normal_mass(double lower, double upper) noexcept nogil
cdef double truncated_normal(Stream* stream, double lower, double upper) noexcept nogil
cdef double stirling_remainder(double x) noexcept nogil

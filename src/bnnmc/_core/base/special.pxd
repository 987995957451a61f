from bnnmc._core.base.random cimport Stream


cdef double log_normal_mass(double lower, double upper) noexcept nogil
cdef double truncated_normal(Stream* stream, double lower, double upper) noexcept nogil
cdef double stirling_remainder(double x) noexcept nogil
cdef double half_normal_energy(const double* logs, Py_ssize_t n, double log_scale) noexcept nogil

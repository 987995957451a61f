from libc.math cimport exp, fmax, isnan, log
from libc.stdint cimport uint64_t

from bnnmc._core.base.buffers cimport Memory


cdef enum:
    BUFFERED_BITS = 64
    BUFFERED_NORMALS = 256


cdef struct Stream:
    uint64_t generators[32]
    uint64_t bits[BUFFERED_BITS]
    double normals[BUFFERED_NORMALS]
    uint64_t bits_left
    uint64_t normals_left


cdef class RandomStream:
    cdef Memory memory
    cdef Stream* stream


cdef void refill_bits(Stream* stream) noexcept nogil
cdef void fill_normal(Stream* stream, double* out, Py_ssize_t n) noexcept nogil


cdef inline uint64_t random_bits(Stream* stream) noexcept nogil:
    if stream.bits_left == 0:
        refill_bits(stream)
    stream.bits_left -= 1
    return stream.bits[stream.bits_left]


cdef inline double uniform(Stream* stream) noexcept nogil:
    """Uniform on (0, 1), ends excluded."""
    return (<double><long long>(random_bits(stream) >> 12) + 0.5) * (1.0 / 4503599627370496.0)


cdef inline Py_ssize_t below(Stream* stream, Py_ssize_t n) noexcept nogil:
    """Uniform on 0, ..., n - 1."""
    return <Py_ssize_t>(uniform(stream) * n)


cdef inline double normal(Stream* stream) noexcept nogil:
    cdef double value
    fill_normal(stream, &value, 1)
    return value


cdef inline double acceptance(double energy_rise) noexcept nogil:
    """The probability that `accept` is true."""
    return 0 if isnan(energy_rise) else exp(-fmax(energy_rise, 0))


cdef inline bint accept(Stream* stream, double energy_rise) noexcept nogil:
    """The Metropolis rule: true with probability min(1, exp(-energy_rise)), false for NaN."""
    if energy_rise <= 0:
        return True
    return energy_rise < -log(uniform(stream))

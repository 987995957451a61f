from cython cimport final
from libc.stdint cimport int64_t, uint64_t

from bnnmc._core.base.buffers cimport Memory


cdef struct Lookup:
    int line, column
    int64_t cell, index
    double base, factor


@final
cdef class Lookups:
    cdef Memory memory
    cdef Lookup* entries
    cdef const int64_t* starts  # of each tile's entries, and the end of the last
    cdef object kept
    cdef bint is_single
    cdef uint64_t salt

    cdef void fill(self, Py_ssize_t tile, char* inputs, const char* weights) noexcept nogil


cdef double hashed_normal(uint64_t key, uint64_t salt) noexcept nogil


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The finaliser of SplitMix64."""
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return x ^ (x >> 31)


cdef inline double number_at(const char* values, Py_ssize_t i, bint is_single) noexcept nogil:
    return (<const float*>values)[i] if is_single else (<const double*>values)[i]

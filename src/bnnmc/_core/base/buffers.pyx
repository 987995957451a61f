"""Checked pointers into NumPy arrays, and memory that lives as long as its owner.

Typed memoryviews would add some 20,000 lines of C to every module and check no sizes.
"""

from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport memcpy

import numpy as np


cdef extern from *:
    """
    /* Padding would hide overruns from AddressSanitizer, so it gets exact blocks, never freed. */
    #ifdef __SANITIZE_ADDRESS__
    static void *sanitized_block(size_t size)
    {
        void *block;
        return posix_memalign(&block, 64, size) ? NULL : memset(block, 0, size);
    }
    #else
    #define sanitized_block(size) NULL
    #endif
    """
    void* sanitized_block(size_t size)


cdef void* address(object array, str dtype, Py_ssize_t size, bint writable) except NULL:
    """The data of a C-contiguous array of exactly `size` items. The caller keeps it alive."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise TypeError(f"the core needs an array of {dtype}")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned) or (writable and not flags.writeable):
        raise ValueError("the core needs a contiguous array, and a writable one for results")
    if array.size != size:
        raise ValueError(f"the core needs {size} values, not {array.size}")
    return <void*><uintptr_t>array.__array_interface__["data"][0]


cdef const double* read_doubles(object array, Py_ssize_t size) except NULL:
    return <const double*>address(array, "float64", size, False)


cdef double* write_doubles(object array, Py_ssize_t size) except NULL:
    return <double*>address(array, "float64", size, True)


cdef const int64_t* read_indices(object array, Py_ssize_t size, Py_ssize_t limit) except NULL:
    """The data of an int64 array whose values all lie in [0, limit)."""
    cdef const int64_t* indices = <const int64_t*>address(array, "int64", size, False)
    cdef Py_ssize_t i
    for i in range(size):
        if not 0 <= indices[i] < limit:
            raise ValueError(f"index {indices[i]} is outside [0, {limit})")
    return indices


cdef class Memory:
    """Hands out zeroed blocks, each on cache lines of its own, and frees them all at once."""

    def __cinit__(self):
        self.blocks = []

    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t itemsize) except NULL:
        if count < 0:
            raise ValueError("a size is negative")
        block = np.zeros(<object>count * itemsize + 128, dtype=np.uint8)
        cdef void* exact = sanitized_block(count * itemsize)
        if exact != NULL:
            return exact
        self.blocks.append(block)
        cdef uintptr_t start = block.__array_interface__["data"][0]
        return <void*>((start + 63) & ~(<uintptr_t>63))

    cdef double* doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.zeros(count, sizeof(double))

    cdef double* copy(self, object values, Py_ssize_t count) except NULL:
        source = np.ascontiguousarray(values, dtype=np.float64)
        cdef const double* data = read_doubles(source, count)
        return <double*>memcpy(self.doubles(count), data, count * sizeof(double))


cdef class StopFlag:
    """Asks loops that run without the GIL to return soon."""

    def set(self):
        self.raised = True

    def is_set(self):
        return self.raised

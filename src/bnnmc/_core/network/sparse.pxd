from cython cimport final

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.kernels cimport SparseKernels, SparseLayer


@final
cdef class SparseInputs:
    cdef Memory memory
    cdef const SparseKernels* kernels
    cdef SparseLayer layer
    cdef object order, kept
    cdef Py_ssize_t panels_a_tile, scratch_bytes

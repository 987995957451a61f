"""Seeded random streams whose whole state can be saved and restored."""

from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, address, write_doubles
from bnnmc._core.base.kernels cimport active

import numpy as np


cdef void refill_bits(Stream* stream) noexcept nogil:
    active.random.bits(stream.generators, stream.bits, BUFFERED_BITS)
    stream.bits_left = BUFFERED_BITS


cdef void fill_normal(Stream* stream, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t count
    while n > 0:
        if stream.normals_left == 0:
            active.random.normals(stream.generators, stream.normals, BUFFERED_NORMALS)
            stream.normals_left = BUFFERED_NORMALS
        count = min(n, <Py_ssize_t>stream.normals_left)
        memcpy(out, stream.normals + BUFFERED_NORMALS - stream.normals_left, count * sizeof(double))
        stream.normals_left -= count
        out += count
        n -= count


STATE_WORDS = sizeof(Stream) // 8


cdef class RandomStream:
    """One thread's random numbers, seeded from a numpy SeedSequence."""

    def __cinit__(self, seed):
        self.memory = Memory()
        self.stream = <Stream*>self.memory.zeros(1, sizeof(Stream))
        words = seed.generate_state(32, np.uint64)
        memcpy(self.stream.generators, address(words, "uint64", 32, False), 32 * 8)

    @property
    def state(self):
        words = np.empty(STATE_WORDS, dtype=np.uint64)
        memcpy(address(words, "uint64", STATE_WORDS, True), self.stream, sizeof(Stream))
        return words

    @state.setter
    def state(self, words):
        cdef const Stream* saved = <const Stream*>address(words, "uint64", STATE_WORDS, False)
        # A generator whose state is all zero gives zeros for ever.
        alive = words[:32].reshape(4, 8).any(axis=0).all()
        if not alive or saved.bits_left > BUFFERED_BITS or saved.normals_left > BUFFERED_NORMALS:
            raise ValueError("the state of a random stream is damaged")
        memcpy(self.stream, saved, sizeof(Stream))

    def normal(self, Py_ssize_t n):
        values = np.empty(n)
        fill_normal(self.stream, write_doubles(values, n), n)
        return values

    def uniform(self, Py_ssize_t n):
        values = np.empty(n)
        cdef double* out = write_doubles(values, n)
        cdef Py_ssize_t i
        for i in range(n):
            out[i] = uniform(self.stream)
        return values

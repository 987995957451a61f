"""The path of a finite Markov chain."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport address, read_doubles
from bnnmc._core.base.random cimport RandomStream, Stream, uniform

import numpy as np

cdef enum:
    STEPS_BETWEEN_SIGNALS = 500000


cdef inline Py_ssize_t choose(
    Stream* stream, const double* cumulative, Py_ssize_t n
) noexcept nogil:
    """The first state whose cumulative probability passes a uniform draw."""
    cdef double draw = uniform(stream) * cumulative[n - 1]
    cdef Py_ssize_t first = 0, half
    while n > 1:
        half = n // 2
        first += half * (cumulative[first + half - 1] <= draw)
        n -= half
    return first


def walk(transitions, start, Py_ssize_t n_steps, RandomStream random not None):
    """A state drawn from the distribution `start`, and the `n_steps` states that follow it."""
    cdef Py_ssize_t n = len(start), done = 0, end, step
    if n == 0 or n_steps < 0:
        raise ValueError("a walk needs a state, and zero or more steps")
    cumulative_rows, cumulative_start = np.cumsum(transitions, axis=1), np.cumsum(start)
    states = np.empty(<object>n_steps + 1, dtype=np.int64)
    cdef const double* rows = read_doubles(cumulative_rows, n * n)
    cdef int64_t* path = <int64_t*>address(states, "int64", n_steps + 1, True)
    path[0] = choose(random.stream, read_doubles(cumulative_start, n), n)
    while done < n_steps:
        end = min(done + STEPS_BETWEEN_SIGNALS, n_steps)
        with nogil:
            for step in range(done, end):
                path[step + 1] = choose(random.stream, rows + path[step] * n, n)
        done = end
        PyErr_CheckSignals()
    return states

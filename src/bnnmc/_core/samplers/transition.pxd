from bnnmc._core.base.buffers cimport Memory, StopFlag
from bnnmc._core.base.random cimport Stream
from bnnmc._core.targets.target cimport Target


cdef struct Tally:
    double acceptance  # the sum over proposals of their acceptance, or its probability
    double proposals
    double steps
    double divergences


cdef class Transition:
    cdef Memory memory
    cdef readonly Target target
    cdef readonly object log_steps, momentum
    cdef double* log_step
    cdef readonly Py_ssize_t n_notes
    cdef double* notes
    cdef bint must_be_reversible  # set by a transition that uses this one's move as a proposal

    cdef int attach(self, Target target, object log_steps) except -1
    cdef void tune(self, Py_ssize_t index, double change) noexcept nogil
    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil

from cython cimport final
from libc.stdint cimport int64_t

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.base.random cimport Stream
from bnnmc._core.effects.effect cimport Effect
from bnnmc._core.likelihoods.likelihood cimport Augmented, Likelihood
from bnnmc._core.network.perceptron cimport Network


@final
cdef class Effects:
    cdef Memory memory
    cdef Likelihood likelihood
    cdef Network network
    cdef list kept
    cdef void** each  # [target][effect]
    cdef Py_ssize_t n_targets, n_each, size
    cdef public Py_ssize_t n_rounds
    cdef public double slice_share
    cdef const double* known_offsets  # [row][target]
    cdef int64_t* cells  # each row's place among stored outputs
    cdef Augmented augmented
    cdef double* fitted
    cdef double* residuals
    cdef double* precisions
    cdef double* scratch
    cdef double* previous
    cdef char* outputs
    cdef double rows_energy

    cdef void load(self, const double* state) noexcept nogil
    cdef void refresh(
        self, double* state, double* fitted, bint is_exact, Stream* stream
    ) noexcept nogil
    cdef void add_to_fitted(self, Effect effect, double sign) noexcept nogil
    cdef void draw_given_augmented(
        self, Effect effect, double* state, Stream* stream
    ) noexcept nogil
    cdef void pool_augmented(self, Effect effect) noexcept nogil
    cdef void propose(
        self, Effect effect, double* state, bint is_exact, Stream* stream
    ) noexcept nogil
    cdef double differentiate(self, Effect effect) noexcept nogil
    cdef void slice_parameters(
        self, Effect effect, double* parameters, bint with_noise, Stream* stream
    ) noexcept nogil
    cdef double marginal_energy(
        self, Effect effect, const double* parameters, bint noise_moved
    ) noexcept nogil

from cython cimport final

from bnnmc._core.base.buffers cimport Memory
from bnnmc._core.effects.effect cimport Effect
from bnnmc._core.effects.gibbs cimport Effects
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network


@final
cdef class Following:
    cdef Memory memory
    cdef Effects effects
    cdef Likelihood likelihood
    cdef Network network
    cdef char** workspaces
    cdef const double* probe
    cdef double* shares  # of each output's curvature, that is left
    # These are [target][row].
    cdef double* precisions
    cdef double* start
    cdef double* rows

    cdef void condition(self, const double* state) noexcept nogil
    cdef void begin(self, const double* weights) noexcept nogil
    cdef double energy(self, const double* weights) noexcept nogil
    cdef void add_gradient(
        self, const double* weights, double* gradient, Py_ssize_t n_done
    ) noexcept nogil
    cdef void arrive(self, double* state) noexcept nogil
    cdef void forward(self, const double* weights, Py_ssize_t n_done) noexcept nogil
    cdef char* outputs(self, Py_ssize_t index, Py_ssize_t target) noexcept nogil
    cdef void read_rows(self, Py_ssize_t target, double* rows) noexcept nogil
    cdef void write_rows(self, Py_ssize_t target) noexcept nogil
    cdef double follow(self) noexcept nogil
    cdef double absorb(self, Effect effect, const double* precisions) noexcept nogil
    cdef void pull_back(self, Effect effect, const double* precisions) noexcept nogil

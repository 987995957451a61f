from bnnmc._core.targets.curvature cimport Curvature
from bnnmc._core.effects.following cimport Following
from bnnmc._core.effects.gibbs cimport Effects
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network
from bnnmc._core.network.prior cimport Prior
from bnnmc._core.base.random cimport Stream
from bnnmc._core.targets.readout cimport Readout
from bnnmc._core.targets.reparameterization cimport Reparameterization
from bnnmc._core.targets.sweep cimport Sweep
from bnnmc._core.targets.target cimport Target


cdef class NetworkTarget(Target):
    cdef Network network
    cdef readonly Likelihood likelihood
    cdef readonly Prior prior
    cdef readonly Readout readout
    cdef Curvature curvature
    cdef readonly Sweep sweep
    cdef public bint hold_scales, tuning, has_kronecker_metric
    cdef public Py_ssize_t n_stretches, n_flips
    cdef Py_ssize_t n_weights, effects_start, noise_start
    cdef readonly Effects effects
    cdef Following following
    cdef Reparameterization reparameterization, draft_reparameterization
    cdef bint drafting, coarse, reparameterized, is_following
    cdef const double* weights_of_gradient  # the last one's, outside any reparameterisation
    cdef double* fitted
    cdef double* proposal

    cdef void begin_effects(self, const double* state) noexcept nogil
    cdef void reparameterized_gradient(
        self, Reparameterization reparameterization, const double* position, double* out
    ) noexcept nogil
    cdef double stretch(self, double* state, double energy, Stream* stream) noexcept nogil
    cdef double flip_signs(self, double* state, double energy, Stream* stream) noexcept nogil
    cdef double try_proposal(
        self, double* state, double energy, double prior_rise, Stream* stream
    ) noexcept nogil
    cdef double tempered_energy(self, const double* position) noexcept nogil

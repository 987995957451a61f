from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.slice_sampling cimport SliceSampler
from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.network.perceptron cimport Network


# Each row as a Gaussian observation of one output, counted by its weight. Its variance is
# min(ratio x exp(2 x parameters[scale]), ceiling) + added.
cdef struct Augmented:
    double* values
    double* ratios
    double* added
    double* weights
    double ceiling
    Py_ssize_t scale
    bint is_learned  # that parameter


cdef class Likelihood(SliceSampler):
    cdef readonly Network network
    cdef readonly Py_ssize_t n_parameters
    cdef double beta, constant, total_weight
    cdef Py_ssize_t scratch_size
    cdef bint learns  # whether `refresh` has parameters to sample
    # Warm-up only. `held`: keep the noise's shape fixed. `tuning`: curvatures may be adapted.
    cdef bint held, tuning
    cdef bint has_effects
    cdef Covariance covariance  # of the noise, if there is any
    cdef const double* row_weight
    cdef double* parameters
    cdef double* fitted
    cdef double* scratch
    cdef double* curvatures

    cdef int attach(self, Network network, object row_weights) except -1
    cdef int reserve(self, Py_ssize_t n_parameters, Py_ssize_t more_scratch) except -1
    cdef void derive(self) noexcept nogil
    cdef void load(self, const double* parameters) noexcept nogil
    cdef double prior_energy(self) noexcept nogil
    cdef void fill_curvature(self, double* out) noexcept nogil
    cdef void row_curvatures(self, Py_ssize_t target, double* out) noexcept nogil
    cdef bint augment(
        self, Py_ssize_t target, const double* fitted, Augmented* rows, Stream* stream
    ) noexcept nogil
    cdef double slope_scale(self, bint differentiate) noexcept nogil
    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil
    cdef void row_energies(
        self, Py_ssize_t index, double* fitted, double* scratch, double* out
    ) noexcept nogil
    cdef double tile_energy(
        self, Py_ssize_t index, char* outputs, double* scratch, bint differentiate
    ) noexcept nogil
    cdef double fitted_energy(self) noexcept nogil
    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil

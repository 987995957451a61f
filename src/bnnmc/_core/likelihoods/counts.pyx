"""The negative binomial likelihood of counts, with a log link.

The textbook formula subtracts huge log gammas when a count or the size is large. So a count's
energy is split into its value where the mean equals the count, which Stirling's series gives, and
half the deviance. Neither loses digits, and only the second depends on the network.
"""

from libc.math cimport INFINITY, M_PI, exp, expm1, fabs, isfinite, isnan, log, log1p
from libc.string cimport memcpy, memset

from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.special cimport half_normal_energy, stirling_remainder
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np

# Exponentials of more than this are avoided, so that their products cannot overflow.
cdef double LARGEST_EXPONENT = 300
# A smaller log s counts as this. It is Poisson to every digit, and the size stays finite.
cdef double LEAST_LOG_S = -100
# Smaller derivatives become 0, as in simd/likelihood.h: subnormal products are very slow.
cdef double LEAST_SLOPE = 1e-14


cdef struct Counts:  # of one target
    const double* values  # by row
    const double* logs
    # The terms that are free of the outputs are computed once for each distinct count.
    Py_ssize_t n_distinct
    const double* distinct
    const double* distinct_weights
    double pseudocount
    double size, size_remainder  # 1 / s^2, and its `stirling_remainder`
    double saturated  # the weighted sum of `saturated_energy`


cdef class NegativeBinomial(Likelihood):
    """`counts` is (row, target), and NaN where missing. Each target's output is its log mean.

    Each target has one parameter, log s. The variance is mean + (s mean)^2, so s = 0 is Poisson.
    The prior of s is half-normal with scale `prior_scale`.
    """

    cdef Counts* targets
    cdef double log_prior_scale

    def __cinit__(self, Network network, counts, row_weights, double prior_scale):
        self.attach(network, row_weights)
        shape, weights = (network.n_rows, network.n_outputs), np.ravel(row_weights)
        counts = np.asarray(counts, dtype=np.float64)
        if counts.shape != shape:
            raise ValueError(f"the counts need the shape {shape}, not {counts.shape}")
        seen = counts[~np.isnan(counts)]
        if not np.all(np.isfinite(seen) & (seen >= 0) & (seen == np.floor(seen))):
            raise ValueError("a count is not a whole number of at least 0")
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError("a row's weight is negative or not finite")
        if not 0 < prior_scale < INFINITY:
            raise ValueError(f"the prior's scale must be positive and finite, not {prior_scale}")
        self.log_prior_scale, self.learns = log(prior_scale), True
        self.reserve(network.n_outputs, 0)
        self.targets = <Counts*>self.memory.zeros(network.n_outputs, sizeof(Counts))
        cdef Py_ssize_t k
        for k in range(network.n_outputs):
            self.store(self.targets + k, counts[:, k], weights)

    cdef int store(self, Counts* out, object counts, object weights) except -1:
        out.values = self.memory.copy(counts, len(counts))
        out.logs = self.memory.copy(np.log(np.fmax(counts, 1)), len(counts))
        is_seen = ~np.isnan(counts)
        distinct, which = np.unique(counts[is_seen], return_inverse=True)
        totals = np.bincount(which, weights[is_seen], len(distinct))
        out.n_distinct = len(distinct)
        out.distinct = self.memory.copy(distinct, out.n_distinct)
        out.distinct_weights = self.memory.copy(totals, out.n_distinct)
        # Zeros carry some information too, but where events are rare no more than the mean count.
        out.pseudocount = min(0.1, (np.sum(totals * distinct) + 1) / (np.sum(totals) + 1))
        return 0

    cdef void derive_target(self, Py_ssize_t target) noexcept nogil:
        cdef Counts* own = self.targets + target
        cdef double log_s = self.parameters[target]
        cdef Py_ssize_t i
        own.size = exp(-2 * (LEAST_LOG_S if log_s < LEAST_LOG_S else log_s))
        own.size_remainder = stirling_remainder(own.size)
        own.saturated = 0
        for i in range(own.n_distinct):
            own.saturated += own.distinct_weights[i] * saturated_energy(own, own.distinct[i])

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t k
        self.constant = 0
        for k in range(self.n_parameters):
            self.derive_target(k)
            self.constant += self.targets[k].saturated

    cdef double prior_energy(self) noexcept nogil:
        return half_normal_energy(self.parameters, self.n_parameters, self.log_prior_scale)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """The Fisher information, mean / (1 + s^2 mean), with each count in place of its mean."""
        cdef Py_ssize_t k, i
        cdef const Counts* own
        cdef double mean
        for k in range(self.n_parameters):
            own, out[k] = self.targets + k, 0
            for i in range(own.n_distinct):
                mean = own.distinct[i] + own.pseudocount
                out[k] += self.beta * own.distinct_weights[i] * mean / (1 + mean / own.size)

    cdef void row_curvatures(self, Py_ssize_t target, double* out) noexcept nogil:
        cdef const Counts* own = self.targets + target
        cdef Py_ssize_t i
        cdef double mean
        for i in range(self.network.n_rows):
            mean = 0 if isnan(own.values[i]) else own.values[i] + own.pseudocount
            out[i] = self.beta * self.row_weight[i] * mean / (1 + mean / own.size)

    cdef double target_energy(
        self, Py_ssize_t index, Py_ssize_t target, const double* line, double* each
    ) noexcept nogil:
        """One target's weighted half deviance in a tile. Each row's full energy adds to `each`."""
        cdef const Counts* own = self.targets + target
        cdef Py_ssize_t first = index * self.network.tile_rows, i
        cdef double total = 0, count, term
        for i in range(self.network.rows_in(index)):
            count = own.values[first + i]
            term = half_deviance(count, own.logs[first + i], line[i], own.size)
            total += self.row_weight[first + i] * term
            if each != NULL:
                each[i] += term + saturated_energy(own, count)
        return total

    cdef void differentiate(
        self, Py_ssize_t index, Py_ssize_t target, double* line, double scale
    ) noexcept nogil:
        cdef Py_ssize_t first = index * self.network.tile_rows, rows = self.network.rows_in(index)
        cdef const double* count = self.targets[target].values + first
        cdef const double* weight = self.row_weight + first
        cdef double dispersion = 1 / self.targets[target].size, mean, slope
        cdef Py_ssize_t i
        for i in range(rows):
            mean = exp(LARGEST_EXPONENT if line[i] > LARGEST_EXPONENT else line[i])
            slope = scale * weight[i] * (mean - count[i]) / (1 + dispersion * mean)
            line[i] = 0 if isnan(count[i]) or fabs(slope) < LEAST_SLOPE else slope
        # The backward pass also reads the columns that pad the tile.
        memset(line + rows, 0, (self.network.stride - rows) * sizeof(double))

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef Py_ssize_t stride = self.network.stride, k
        cdef double total = 0
        if each != NULL:
            memset(each, 0, stride * sizeof(double))
        for k in range(self.n_parameters):
            if scale != 0:
                self.differentiate(index, k, outputs + k * stride, scale)
            else:
                total += self.target_energy(index, k, outputs + k * stride, each)
        return total

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        cdef Py_ssize_t tile
        cdef const double* line
        self.parameters[index] = value
        self.derive_target(index)
        cdef double total = self.targets[index].saturated
        for tile in range(self.network.n_tiles):
            line = self.fitted + (tile * self.n_parameters + index) * self.network.stride
            total += self.target_energy(tile, index, line, NULL)
        return self.prior_energy() + self.beta * total

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        self.fitted = fitted
        for k in range(self.n_parameters):
            # A fixed width: with Poisson data, log s stays uncertain on any number of rows.
            self.slice(k, self.parameters[k], 1, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))
        self.derive()


cdef inline double half_deviance(
    double count, double log_count, double log_mean, double size
) noexcept nogil:
    """The energy at this mean, less that at a mean equal to the count. 0 for a missing count."""
    if isnan(count) or not isfinite(log_mean):
        return log_mean - log_mean  # NaN for a bad output, so that it rejects the proposal
    if count == 0:
        if log_mean > LARGEST_EXPONENT:
            return size * (log_mean + log(1 / size + exp(-log_mean)))
        return size * log1p(exp(log_mean) / size)
    # With x = log(mean / count), it is (count + size) log(1 + p (e^x - 1)) - count x, where
    # p = count / (count + size). Exchanging count and size, and negating x, leaves that unchanged.
    # The form with p <= 1 / 2 has the smaller terms.
    cdef double total = count + size, least = min(count, size), p = least / total
    cdef double x = log_mean - log_count if count <= size else log_count - log_mean
    if x > LARGEST_EXPONENT:
        return total * (x + log(p + exp(-x))) - least * x
    return total * log1p(p * expm1(x)) - least * x


cdef inline double saturated_energy(const Counts* target, double count) noexcept nogil:
    """-log probability of a count under a mean that equals it. 0 for a missing count."""
    if not count > 0:
        return 0
    return (
        log(2 * M_PI * count * (1 + count / target.size)) / 2 + stirling_remainder(count)
        + target.size_remainder - stirling_remainder(count + target.size)
    )

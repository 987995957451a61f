"""The beta-binomial likelihood of successes in a known number of trials, with a logit link.

It is written as the binomial's energy plus corrections that vanish with the extra spread, so that
no huge log gammas are subtracted.
"""

from libc.math cimport INFINITY, exp, fabs, fmax, fmin, isfinite, isnan, log, log1p
from libc.string cimport memcpy, memset

from bnnmc._core.base.random cimport Stream
from bnnmc._core.base.special cimport half_normal_energy, stirling_remainder
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

import numpy as np
from scipy.special import betaln


cdef enum:
    FEW = 8  # up to this many terms are taken one by one

# Beyond these, nothing changes but the binomial's own energy.
cdef double LARGEST_LOGIT = 30, LARGEST_LOG_S = 20
# Smaller derivatives become 0, as in simd/likelihood.h: subnormal products are very slow.
cdef double LEAST_SLOPE = 1e-14


cdef class BetaBinomial(Likelihood):
    """`successes` is (row, target), and NaN where missing. Each output is a mean chance's logit.

    Each target has one parameter, log s. The rows' chances are beta with concentration 1 / s^2, so
    s = 0 is binomial. The prior of s is half-normal with scale `prior_scale`.
    """

    cdef const double* successes  # [target][row]
    cdef const double* log_choices
    cdef const double* information  # the binomial's, at about the observed share
    cdef const double* trials
    cdef double log_prior_scale

    def __cinit__(self, Network network, successes, trials, row_weights, double prior_scale):
        self.attach(network, row_weights)
        k, n = np.asarray(successes, dtype=np.float64).T, np.asarray(trials, dtype=np.float64)
        if k.shape != (network.n_outputs, network.n_rows) or n.shape != (network.n_rows,):
            raise ValueError("the successes and trials do not fit the network")
        is_whole = np.isfinite(n) & (n == np.floor(n)) & (k == np.floor(k))
        if not np.all(np.isnan(k) | (is_whole & (0 <= k) & (k <= n))):
            raise ValueError("successes must be whole numbers from 0 to their trials")
        if not 0 < prior_scale < INFINITY:
            raise ValueError(f"the prior's scale must be positive and finite, not {prior_scale}")
        self.successes, self.trials = self.memory.copy(k, k.size), self.memory.copy(n, n.size)
        self.log_choices = self.memory.copy(-np.log1p(n) - betaln(k + 1, n - k + 1), k.size)
        overall = (np.nansum(k, axis=1, keepdims=True) + 0.5) / (n.sum() + 1)
        shares = (k + 4 * overall) / (n + 4)
        self.information = self.memory.copy(np.nan_to_num(n * shares * (1 - shares)), k.size)
        self.log_prior_scale, self.learns = log(prior_scale), True
        self.reserve(network.n_outputs, 0)

    cdef double prior_energy(self) noexcept nogil:
        return half_normal_energy(self.parameters, self.n_parameters, self.log_prior_scale)

    cdef inline double concentration(self, Py_ssize_t target) noexcept nogil:
        return exp(-2 * fmax(-LARGEST_LOG_S, fmin(LARGEST_LOG_S, self.parameters[target])))

    cdef inline double curvature(
        self, Py_ssize_t target, Py_ssize_t row, double size
    ) noexcept nogil:
        cdef double share = (size + 1) / (size + fmax(self.trials[row], 1))
        share *= self.beta * self.row_weight[row]
        return share * self.information[target * self.network.n_rows + row]

    cdef void row_curvatures(self, Py_ssize_t target, double* out) noexcept nogil:
        cdef double size = self.concentration(target)
        cdef Py_ssize_t row
        for row in range(self.network.n_rows):
            out[row] = self.curvature(target, row, size)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        cdef Py_ssize_t target, row
        cdef double size
        for target in range(self.n_parameters):
            size, out[target] = self.concentration(target), 0
            for row in range(self.network.n_rows):
                out[target] += self.curvature(target, row, size)

    cdef double target_energy(
        self, Py_ssize_t index, Py_ssize_t target, double* line, double scale, double* each
    ) noexcept nogil:
        """`float64_energy` for one target, whose outputs are `line`. It adds to `each`."""
        cdef Py_ssize_t first = index * self.network.tile_rows, rows = self.network.rows_in(index)
        cdef Py_ssize_t own = target * self.network.n_rows + first, i
        cdef double size = self.concentration(target), total = 0, k, n, logit, odds, p, q, term
        for i in range(rows):
            k, n, logit = self.successes[own + i], self.trials[first + i], line[i]
            odds = exp(max(-LARGEST_LOGIT, min(LARGEST_LOGIT, logit)))
            q = 1 / (1 + odds)
            p = odds * q
            if isnan(k) or not isfinite(logit):
                term = logit - logit  # NaN for a bad output, so that it rejects the proposal
            elif scale != 0:
                term = p * log_rise_slope(q * size, n - k) - q * log_rise_slope(p * size, k)
            else:
                term = n * (max(logit, 0) - log(max(p, q))) - k * logit - self.log_choices[own + i]
                term += log_rise(size, n) - log_rise(p * size, k) - log_rise(q * size, n - k)
            if scale != 0:
                term *= scale * self.row_weight[first + i]
                line[i] = 0 if fabs(term) < LEAST_SLOPE else term
                continue
            total += self.row_weight[first + i] * term
            if each != NULL:
                each[i] += term
        if scale != 0:  # the backward pass also reads the columns that pad the tile
            memset(line + rows, 0, (self.network.stride - rows) * sizeof(double))
        return total

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        if each != NULL:
            memset(each, 0, self.network.stride * sizeof(double))
        for k in range(self.n_parameters):
            total += self.target_energy(index, k, outputs + k * self.network.stride, scale, each)
        return total

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        self.fitted = fitted
        for k in range(self.n_parameters):
            # A fixed width: with binomial data, log s stays uncertain on any number of rows.
            self.slice(k, self.parameters[k], 1, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))


cdef inline double log_rise(double a, double k) noexcept nogil:
    """log(a (a + 1) ... (a + k - 1) / a^k)."""
    cdef double product = 1, inverse = 1 / a
    cdef int j
    if k > FEW:
        product = stirling_remainder(a + k) - stirling_remainder(a)
        return (a + k - 0.5) * log1p(k * inverse) - k + product
    for j in range(1, <int>k):
        product *= 1 + j * inverse
    return log(product) if k > 1 else 0


cdef inline double log_rise_slope(double a, double k) noexcept nogil:
    """a times (digamma(a + k) - digamma(a))."""
    cdef double total = 0, start = a, end = a + k
    while k > 0 and (start < FEW or k <= 2):
        total += 1 / start
        start, k = start + 1, k - 1
    if k > 0:
        total += log1p(k / start) + digamma_remainder(end) - digamma_remainder(start)
    return a * total


cdef inline double digamma_remainder(double x) noexcept nogil:
    """digamma(x) - log(x), for x of at least 8."""
    cdef double r = 1 / x, r2 = r * r
    return -r / 2 - r2 * (1.0 / 12 - r2 * (1.0 / 120 - r2 * (1.0 / 252 - r2 / 240)))

"""Normal, Student or Laplace noise on targets that may be censored or truncated."""

from libc.math cimport INFINITY, M_LN2, M_SQRT2, copysign, exp, expm1, fabs, isfinite, log, sqrt
from libc.string cimport memcpy, memset

from bnnmc._core.base.random cimport Stream
from bnnmc._core.likelihoods.covariance cimport Covariance
from bnnmc._core.likelihoods.likelihood cimport Likelihood
from bnnmc._core.network.perceptron cimport Network

from functools import lru_cache

import numpy as np


cdef enum:
    # The table of tail probabilities has this many polynomials, of this many terms.
    PIECES = 64
    TERMS = 8

# A standardised end beyond this counts as infinite, so that its square cannot overflow.
cdef double FAR = 1e140
# An interval whose probability is under this fraction of its tail's is integrated directly, since
# a difference of two tails would lose digits.
cdef double NARROW = 2e-3
# Smaller derivatives become 0, as in simd/likelihood.h: subnormal products are very slow.
cdef double LEAST_SLOPE = 1e-14


cdef struct Observation:
    double lower, upper, entry, error_variance


# The noise at location 0 and scale 1. The normal is Student's t with an inverse_df of 0.
cdef struct Standard:
    bint is_laplace
    double inverse_df
    double power  # (df + 1) / 2
    double log_peak  # the log density at 0
    double narrow, knee
    const double* table  # from `tail_table`


cdef class IntervalNoise(Likelihood):
    """Independent targets, each with one output and its own two parameters of a 1 x 1 `covariance`.

    Let v be that variance plus the value's error variance. The `distribution` is "normal" or
    "laplace" with variance v, or "student" with scale sqrt(v). Only the last reads `df`.

    `lower`, `upper`, `error_variances` and `entry` are (row, target). Equal ends are an exact
    value, which has a density. Other ends give the probability of the interval, so a value with
    two infinite ends is missing. A value was observed only because it exceeded its `entry`, so its
    interval starts no lower than that, and its likelihood is divided by P(value > entry).
    """

    cdef Standard standard
    cdef bint has_errors
    cdef const Observation* observations  # [target][row]
    cdef const double* observed_weight  # of each target: the total over rows that have it
    cdef double* variance

    def __cinit__(
        self, Network network, Covariance covariance not None, lower, upper, error_variances,
        row_weights, distribution, double df=0, entry=None,
    ):
        self.attach(network, row_weights)
        if covariance.size != 1:
            raise ValueError("censored or truncated noise has no correlations")
        weights = np.ravel(row_weights)
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError("a row's weight is negative or not finite")
        cdef Py_ssize_t n = network.n_outputs
        fields = checked_observations((network.n_rows, n), lower, upper, entry, error_variances)
        self.observations = <Observation*>self.memory.copy(fields.T, fields.size)
        is_observed = (fields[0] > fields[2]) | (fields[1] < INFINITY)
        self.observed_weight = self.memory.copy((weights[:, None] * is_observed).sum(axis=0), n)
        self.has_errors = bool(fields[3].any())
        self.covariance, self.learns = covariance, not covariance.known
        self.reserve(2 * n, 0)
        self.variance = self.memory.doubles(n)
        self.set_distribution(distribution, df)

    cdef int set_distribution(self, object name, double df) except -1:
        if name == "laplace":
            self.standard.is_laplace, self.standard.log_peak = True, -M_LN2
            return 0
        if name == "normal":
            df = INFINITY
        elif name != "student":
            raise ValueError(f"the distribution is normal, student or laplace, not {name!r}")
        elif not 0 < df < INFINITY:
            raise ValueError(f"Student's t needs a positive, finite df, not {df}")
        table, knee, log_peak = tail_table(df)
        self.standard = Standard(
            False, 1 / df, (df + 1) / 2, log_peak, NARROW * min(1, df), knee,
            self.memory.copy(table, PIECES * TERMS),
        )
        return 0

    cdef void derive(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.network.n_outputs):
            self.covariance.build(self.parameters + 2 * k, self.variance + k)

    cdef double prior_energy(self) noexcept nogil:
        return self.covariance.summed_prior_energy(self.parameters, self.network.n_outputs)

    cdef void fill_curvature(self, double* out) noexcept nogil:
        """As if every observed value were exact: censoring only loses information."""
        cdef Py_ssize_t rows = self.network.n_rows, k, row
        cdef const Observation* seen
        for k in range(self.network.n_outputs):
            out[k] = 0 if self.has_errors else self.observed_weight[k] / self.variance[k]
            for row in range(rows if self.has_errors else 0):
                seen = self.observations + k * rows + row
                if seen.lower > seen.entry or seen.upper < INFINITY:
                    out[k] += self.row_weight[row] / (self.variance[k] + seen.error_variance)
            out[k] *= self.beta * (2 if self.standard.is_laplace else 1)

    cdef double target_energy(
        self, Py_ssize_t index, Py_ssize_t target, double* line, double scale, double* each
    ) noexcept nogil:
        """`float64_energy` for one target, whose outputs are `line`. It adds to `each`."""
        cdef Py_ssize_t first = index * self.network.tile_rows, rows = self.network.rows_in(index)
        cdef const Observation* seen = self.observations + target * self.network.n_rows + first
        cdef const double* weight = self.row_weight + first
        cdef Standard standard = self.standard
        cdef double unit = M_SQRT2 if standard.is_laplace else 1, variance = self.variance[target]
        cdef double rate = unit / sqrt(variance), log_rate = log(rate), total = 0, term
        cdef Py_ssize_t i
        if scale != 0:
            for i in range(rows):
                if self.has_errors:
                    rate = unit / sqrt(variance + seen[i].error_variance)
                term = scale * weight[i] * rate * observation_term(
                    &standard, seen + i, line[i], rate, 0, True
                )
                line[i] = 0 if fabs(term) < LEAST_SLOPE else term
            # The backward pass also reads the columns that pad the tile.
            memset(line + rows, 0, (self.network.stride - rows) * sizeof(double))
            return 0
        for i in range(rows):
            if self.has_errors:
                rate = unit / sqrt(variance + seen[i].error_variance)
                log_rate = log(rate)
            term = observation_term(&standard, seen + i, line[i], rate, log_rate, False)
            total += weight[i] * term
            if each != NULL:
                each[i] += term
        return total

    cdef double float64_energy(
        self, Py_ssize_t index, double* outputs, double* scratch, double scale, double* each
    ) noexcept nogil:
        cdef Py_ssize_t k
        cdef double total = 0
        if each != NULL:
            memset(each, 0, self.network.stride * sizeof(double))
        for k in range(self.network.n_outputs):
            total += self.target_energy(index, k, outputs + k * self.network.stride, scale, each)
        return total

    cdef double conditional_energy(self, Py_ssize_t index, double value) noexcept nogil:
        """A log sd affects one target alone, and a cut-off only the prior."""
        cdef Py_ssize_t target = index // 2, n = self.network.n_outputs, tile
        cdef double* own = self.parameters + 2 * target
        cdef double* line
        self.parameters[index] = value
        self.covariance.build(own, self.variance + target)
        cdef double total = 0
        for tile in range(self.network.n_tiles if index == 2 * target else 0):
            line = self.fitted + (tile * n + target) * self.network.stride
            total += self.target_energy(tile, target, line, 0, NULL)
        return self.covariance.prior_energy(own) + self.beta * total

    cdef void refresh(self, double* parameters, double* fitted, Stream* stream) noexcept nogil:
        cdef Py_ssize_t k
        cdef double width
        self.fitted = fitted
        for k in range(self.network.n_outputs):
            width = 3 / sqrt(1 + self.beta * self.observed_weight[k])
            self.slice(2 * k, self.parameters[2 * k], width, stream)
            if self.covariance.cutoff_width:
                self.slice(2 * k + 1, self.parameters[2 * k + 1], 2, stream)
        memcpy(parameters, self.parameters, self.n_parameters * sizeof(double))


cdef object checked_observations(shape, lower, upper, entry, error_variances):
    """(field of `Observation`, row, target), with each interval cut off at its entry."""
    entry = np.full(shape, -INFINITY) if entry is None else entry
    error_variances = np.zeros(shape) if error_variances is None else error_variances
    for field in (lower, upper, entry, error_variances):
        if np.shape(field) != shape:
            raise ValueError(f"the observations need the shape {shape}, not {np.shape(field)}")
    fields = np.array([lower, upper, entry, error_variances], dtype=np.float64)
    lower, upper, entry, error_variances = fields
    if not np.all((lower <= upper) & (lower < INFINITY) & (upper > -INFINITY)):
        raise ValueError("an interval is empty, or has an end that is NaN")
    if not np.all((entry < upper) | (entry <= lower)):
        raise ValueError("a value lies below its entry, or an entry is NaN")
    if not np.all(np.isfinite(error_variances) & (error_variances >= 0)):
        raise ValueError("an error variance is negative or not finite")
    np.maximum(lower, entry, out=lower)
    return fields


# Each `_term` below is -log likelihood or, if `slope`, its derivative in the location of the
# standardised noise. Trajectories ask only for derivatives, which need fewer logarithms.

cdef inline double observation_term(
    const Standard* noise, const Observation* seen, double output, double rate, double log_rate,
    bint slope,
) noexcept nogil:
    """`rate` is 1 / scale."""
    if not isfinite(output):
        return output - output  # NaN, even for a missing value
    cdef double a = (seen.lower - output) * rate, width = seen.upper - seen.lower, term
    if width * rate < 1 / FAR:  # exact, or so narrow that it is the density times the width
        term = point_term(noise, a, slope)
        if not slope:
            term -= log_rate + (log(width) if width > 0 else 0)
    else:
        term = interval_term(noise, a, (seen.upper - output) * rate, width * rate, slope)
    if seen.entry > -INFINITY:
        term -= interval_term(noise, (seen.entry - output) * rate, INFINITY, INFINITY, slope)
    return term


cdef inline double point_term(const Standard* noise, double z, bint slope) noexcept nogil:
    if noise.is_laplace:
        return -copysign(1, z) if slope else fabs(z) - noise.log_peak
    if slope:
        return -(1 + noise.inverse_df) * z / (1 + noise.inverse_df * z * z)
    return log_drop(noise, 0, z) - noise.log_peak


cdef double interval_term(
    const Standard* noise, double a, double b, double width, bint slope
) noexcept nogil:
    """Of (a, b). The width is given too, since b - a may have lost its digits."""
    if a < -FAR and b > FAR:
        return 0
    cdef double sign = 1
    if a + b < 0:  # by symmetry, make `a` the end that is nearer to 0
        a, b, sign = -b, -a, -1 if slope else 1
    if noise.is_laplace:
        return sign * laplace_term(a, b, width, slope)
    return sign * student_term(noise, a, b, width, slope)


cdef inline double laplace_term(double a, double b, double width, bint slope) noexcept nogil:
    if a >= 0:
        return -1 if slope else a - log(-expm1(-width) / 2)
    cdef double left = -expm1(a), right = 1 if b > FAR else -expm1(-b)  # twice each side's mass
    return (left - right) / (left + right) if slope else -log((left + right) / 2)


cdef inline double student_term(
    const Standard* noise, double a, double b, double width, bint slope
) noexcept nogil:
    """In a tail, everything is relative to the density at `a`, so that nothing underflows."""
    cdef double at_a, at_b = 0, beyond_a, mass
    if a > 0:
        at_a, beyond_a = 1, mills_ratio(noise, a)
        if b < FAR:
            at_b = exp(-log_drop(noise, a, width))
    else:
        at_a = exp(noise.log_peak - log_drop(noise, 0, a))
        beyond_a = 1 - at_a * mills_ratio(noise, -a)
        if b < FAR:
            at_b = exp(noise.log_peak - log_drop(noise, 0, b))
    mass = beyond_a - at_b * mills_ratio(noise, b) if at_b > 0 else beyond_a
    if mass < noise.narrow * beyond_a:
        return narrow_term(noise, a, width, slope)
    if slope:
        return (at_b - at_a) / mass
    return (point_term(noise, a, False) if a > 0 else 0) - log(mass)


cdef double narrow_term(const Standard* noise, double a, double width, bint slope) noexcept nogil:
    """By two-point Gauss-Legendre quadrature, whose relative error is about NARROW^4 / 100."""
    cdef double gap = width / sqrt(3), first = a + (width - gap) / 2
    cdef double ratio = exp(-log_drop(noise, first, gap))  # of the second density to the first
    cdef double term = point_term(noise, first, slope)
    if slope:
        return (term + ratio * point_term(noise, first + gap, True)) / (1 + ratio)
    return term - log(width * (1 + ratio) / 2)


cdef inline double log_drop(const Standard* noise, double z, double step) noexcept nogil:
    """log f(z) - log f(z + step) for the density f, without cancellation."""
    cdef double rise = step * (2 * z + step)  # of z^2
    if noise.inverse_df == 0:
        return rise / 2
    rise *= noise.inverse_df
    if z != 0:
        rise /= 1 + noise.inverse_df * z * z
    # This is log1p(rise), which libm is slower at. The quotient corrects for the sum's rounding.
    cdef double total = 1 + rise
    return noise.power * (log(total) + ((rise - (total - 1)) / total if rise < 1 else 0))


cdef inline double mills_ratio(const Standard* noise, double z) noexcept nogil:
    """P(Z > z) / f(z) for z >= 0, from the table."""
    cdef double t = noise.knee / (noise.knee + z), place = PIECES * t
    cdef int piece = <int>place if 0 <= place < PIECES else PIECES - 1  # NaN stays in bounds too
    cdef const double* c = noise.table + piece * TERMS
    cdef double u = place - piece - 0.5, u2 = u * u
    cdef double low = c[0] + c[1] * u + (c[2] + c[3] * u) * u2
    cdef double high = c[4] + c[5] * u + (c[6] + c[7] * u) * u2
    return (low + high * (u2 * u2)) * t * (1 + noise.inverse_df * z * z)


@lru_cache(maxsize=16)
def tail_table(double df):
    """The polynomials that `mills_ratio` reads, its knee, and the log density at 0.

    A continued fraction for every row would cost many times the network's own pass. But with
    t = knee / (knee + z), the function P(Z > z) / (f(z) (1 + z^2 / df) t) is smooth and bounded on
    0 <= t <= 1 for every df. Interpolation at Chebyshev points gives it to about 14 digits.
    """
    cdef double inverse_df = 1 / df, split = sqrt(min(1, df)), knee = 3 * split, z, ratio
    # The two expansions meet at `split`, where their masses must sum to a half. That gives the
    # normalising constant, which a difference of log gammas would lose for a large df.
    cdef double peak = 0.5 / relative_density(split, df) / (
        outer_ratio(split, inverse_df) + inner_ratio(split, inverse_df)
    )
    nodes = np.cos(np.pi * (np.arange(TERMS) + 0.5) / TERMS) / 2
    values = []
    for t in np.ravel(np.arange(PIECES)[:, None] + 0.5 + nodes) / PIECES:
        z = knee / t - knee
        if z < split:
            ratio = 0.5 / (peak * relative_density(z, df)) - inner_ratio(z, inverse_df)
        else:
            ratio = outer_ratio(z, inverse_df)
        values.append(ratio / (1 + inverse_df * z * z) / t)
    table = np.linalg.solve(np.vander(nodes, increasing=True), np.reshape(values, (-1, TERMS)).T)
    return table.T, knee, log(peak)


cdef double relative_density(double z, double df) noexcept:
    """f(z) / f(0)."""
    cdef Standard noise
    noise.inverse_df, noise.power = 1 / df, (df + 1) / 2
    return exp(-log_drop(&noise, 0, z))


cdef double inner_ratio(double z, double inverse_df) noexcept:
    """P(0 < Z < z) / f(z) = z 2F1((df + 1) / 2, 1; 3 / 2; z^2 / (df + z^2)), for a small z."""
    cdef double square = z * z / (1 + inverse_df * z * z), term = z, total = 0
    cdef int n
    for n in range(60):  # the terms at least halve, after the first few
        total += term
        term *= square * (1 + (2 * n + 1) * inverse_df) / (2 * n + 3)
    return total


cdef double outer_ratio(double z, double inverse_df) noexcept:
    """P(Z > z) / f(z) = (1 / z + z / df) 2F1(1 / 2, 1; df / 2 + 1; -df / z^2), for a large z.

    This is Gauss's continued fraction, whose terms are all positive. For an infinite df it is
    Laplace's for the normal.
    """
    cdef double fraction = z, v = inverse_df
    cdef int n
    for n in range(500, 0, -1):  # enough for the slowest case, the normal at z = 1
        fraction = z + n * (1 + (n - 1) * v) / ((1 + 2 * (n - 1) * v) * (1 + 2 * n * v) * fraction)
    return (1 + v * z * z) / fraction

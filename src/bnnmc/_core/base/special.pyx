"""Special functions that keep their digits far out, and draws from a truncated normal."""

from libc.math cimport INFINITY, M_PI, M_SQRT1_2, erfc, exp, expm1, fmax, log, sqrt

from bnnmc._core.base.random cimport Stream, normal, uniform


cdef enum:
    MOST_TRIES = 1000  # each succeeds over a third of the time, unless an end is NaN


cdef double log_normal_tail(double z) noexcept nogil:
    """log P(Z > z). Far out erfc underflows, and its asymptotic series takes over."""
    if z == -INFINITY:
        return 0
    if z < 35:
        return log(erfc(z * M_SQRT1_2) / 2)
    cdef double r = 1 / (z * z)
    return log((1 - r * (1 - 3 * r * (1 - 5 * r))) / (z * sqrt(2 * M_PI))) - z * z / 2


cdef double log_normal_mass(double lower, double upper) noexcept nogil:
    """log P(lower < Z < upper)."""
    if upper <= 0:
        lower, upper = -upper, -lower
    cdef double total = log_normal_tail(lower)
    return total + log(-expm1(log_normal_tail(upper) - total)) if upper < INFINITY else total


cdef double truncated_normal(Stream* stream, double lower, double upper) noexcept nogil:
    """By rejection from a uniform, a normal or an exponential (Robert 1995)."""
    if lower + upper < 0:
        return -truncated_normal(stream, -upper, -lower)
    cdef double peak = fmax(lower, 0), rate = (lower + sqrt(lower * lower + 4)) / 2, z, energy
    cdef Py_ssize_t _try
    for _try in range(MOST_TRIES):
        if upper * upper - peak * peak < 2:
            z = lower + (upper - lower) * uniform(stream)
            energy = (z * z - peak * peak) / 2
        elif lower < 0:
            z, energy = normal(stream), 0
        else:
            z = lower - log(uniform(stream)) / rate
            energy = (z - rate) * (z - rate) / 2
        if lower <= z <= upper and energy < -log(uniform(stream)):
            return z
    return peak


cdef double stirling_remainder(double x) noexcept nogil:
    """log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), for x > 0.

    It avoids libm's lgamma, which writes a global and so is not safe in threads.
    """
    cdef double shifted = x, product = 1
    while 0 <= shifted < 15:  # Gamma(x + 1) = x Gamma(x), until the series has all its digits
        product *= shifted
        shifted += 1
    cdef double r = 1 / shifted, r2 = r * r
    cdef double series = r * (
        1.0 / 12 - r2 * (1.0 / 360 - r2 * (1.0 / 1260 - r2 * (1.0 / 1680 - r2 / 1188)))
    )
    if shifted == x:
        return series
    series += (shifted - 0.5) * log(shifted) - shifted
    return series - ((x - 0.5) * log(x) - x) - log(product)


cdef double half_normal_energy(const double* logs, Py_ssize_t n, double log_scale) noexcept nogil:
    """Minus the log density of the logarithms of half-normal values."""
    cdef Py_ssize_t k
    cdef double total = 0, log_ratio
    for k in range(n):
        log_ratio = logs[k] - log_scale
        total += exp(2 * log_ratio) / 2 - log_ratio + log(M_PI / 2) / 2
    return total

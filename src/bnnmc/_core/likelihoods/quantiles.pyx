"""Quantiles of mixtures of many normals.

One pass over the components gives the distribution function near a point as a power series, with a
bound on its error. Every level that lies where that bound is small needs no further pass.
"""

from libc.math cimport INFINITY, NAN, fabs, isfinite, log, pow, sqrt

from bnnmc._core.base.buffers cimport Memory, read_doubles, write_doubles
from bnnmc._core.base.kernels cimport (
    COMPONENT_GRAIN, FEW_TERMS, MANY_TERMS, Components, Extent, active
)

import numpy as np
from scipy.special import ndtri


cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) nogil


cdef enum:
    BLOCK = 8  # rows that are gathered together, since they lie in the same cache lines
    AHEAD = 16  # components to prefetch, since a processor does not foresee such long strides
    MOST_STEPS = 400

# The error allowed in a level, as a fraction of the probability in the nearer tail.
cdef double TOLERANCE = 1e-10
# Levels whose standard normal quantiles are within CLOSE of each other reuse one long series. It is
# centred beyond the first of them, by the fraction LEAD of its radius, so as to cover more.
cdef double CLOSE = 0.5, LEAD = 0.7


cdef struct Table:
    const double* values  # (component, row), or (component, 1)
    Py_ssize_t width
    double* lines  # a block of its rows, each `step` after the last
    Py_ssize_t step


cdef struct Group:
    Table means, sds, weights
    const double* group_weights
    Py_ssize_t n, padded


cdef struct Mixture:
    Group* groups
    Py_ssize_t n_groups, row
    Extent extent
    double unit, centre
    int n_terms
    double terms[MANY_TERMS + 1]
    double reach  # in `unit`s: the series' error at t is at most (t / reach)^n_terms


cdef struct Level:
    double chance, standard, few_radius, many_radius


def normal_quantiles(levels, groups):
    """The quantiles, as (level, row), of each row's mixture. `levels` must be increasing.

    The components come in groups, each (means, sds, weights, group_weights). The first three are
    (component, row) or (component, 1), and a row's weights sum to 1 within the group.
    `group_weights` has the weight of the whole group in each row's mixture.
    """
    cdef Py_ssize_t n_levels = len(levels), n_rows = len(groups[0][3]), k, row
    cdef Memory memory = Memory()
    cdef Mixture mixture
    mixture.n_groups = len(groups)
    mixture.groups = <Group*>memory.zeros(mixture.n_groups, sizeof(Group))
    for k, (means, sds, weights, group_weights) in enumerate(groups):
        mixture.groups[k] = Group(
            table_of(means, len(means), n_rows, memory),
            table_of(sds, len(means), n_rows, memory),
            table_of(weights, len(means), n_rows, memory),
            read_doubles(group_weights, n_rows), len(means), padded(len(means)),
        )
    allowed = TOLERANCE * np.minimum(levels, 1 - levels)
    radii = allowed ** (1.0 / FEW_TERMS), allowed ** (1.0 / MANY_TERMS)
    described = np.array([levels, ndtri(levels), *radii]).T.copy()
    result = np.empty((n_levels, n_rows))
    cdef const Level* level = <const Level*>read_doubles(described, 4 * n_levels)
    cdef double* out = write_doubles(result, n_levels * n_rows)
    with nogil:
        for row in range(n_rows):
            if row % BLOCK == 0:
                for k in range(mixture.n_groups):
                    gather_group(mixture.groups + k, row)
            mixture.row = row
            solve_row(&mixture, level, n_levels, out + row, n_rows)
    return result


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + COMPONENT_GRAIN - 1) // COMPONENT_GRAIN * COMPONENT_GRAIN


cdef Table table_of(object values, Py_ssize_t n, Py_ssize_t n_rows, Memory memory) except *:
    if n < 1 or values.shape not in ((n, n_rows), (n, 1)):
        raise ValueError(f"no mixture of {n} components in {n_rows} rows has shape {values.shape}")
    cdef Py_ssize_t width = values.shape[1]
    # Lines a power of two apart would compete for the same few cache sets.
    cdef Py_ssize_t step = padded(n) | COMPONENT_GRAIN
    cdef double* lines = memory.doubles(step * min(width, BLOCK))
    return Table(read_doubles(values, n * width), width, lines, step if width > 1 else 0)


cdef void gather_group(Group* group, Py_ssize_t first) noexcept nogil:
    """Copy a block of rows, padded to whole vectors with the first component at zero weight."""
    gather(group.means, group.n, first, group.padded)
    gather(group.sds, group.n, first, group.padded)
    gather(group.weights, group.n, first, group.n)


cdef void gather(Table table, Py_ssize_t n, Py_ssize_t first, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t component, row, count = min(table.width - first, BLOCK)
    cdef const double* values
    if count <= 0:
        return
    for component in range(length):
        values = table.values + (component if component < n else 0) * table.width + first
        if component + AHEAD < n:
            prefetch(values + AHEAD * table.width)
            prefetch(values + AHEAD * table.width + count - 1)
        for row in range(count):
            table.lines[row * table.step + component] = values[row]


cdef inline Components components_of(Group* group, Py_ssize_t row) noexcept nogil:
    row %= BLOCK
    return Components(
        group.means.lines + row * group.means.step, group.sds.lines + row * group.sds.step,
        group.weights.lines + row * group.weights.step, group.padded,
    )


cdef void solve_row(
    Mixture* mix, const Level* levels, Py_ssize_t n_levels, double* out, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t k
    cdef double weight, mean, found = -INFINITY
    cdef bint is_close
    mix.extent = Extent(0, 0, INFINITY, -INFINITY, 0)
    for k in range(mix.n_groups):
        weight = mix.groups[k].group_weights[mix.row]
        if weight != 0:
            active.mixture.extent(&mix.extent, components_of(mix.groups + k, mix.row), weight)
    mean = mix.extent.first
    mix.unit = mix.extent.second - mean * mean
    mix.unit = sqrt(mix.unit) if mix.unit > 0 else mix.extent.widest
    for k in range(n_levels):
        if not isfinite(mix.extent.second):
            out[k * step] = NAN
            continue
        is_close = k + 1 < n_levels and levels[k + 1].standard - levels[k].standard < CLOSE
        if k == 0 or levels[k].standard - levels[k - 1].standard >= CLOSE:
            expand(mix, mean + levels[k].standard * mix.unit, MANY_TERMS if is_close else FEW_TERMS)
        found = out[k * step] = max(found, solve_level(mix, levels[k], found, is_close))


cdef void expand(Mixture* mix, double centre, int n_terms) noexcept nogil:
    cdef Py_ssize_t k
    cdef double weight
    for k in range(n_terms + 1):
        mix.terms[k] = 0
    for k in range(mix.n_groups):
        weight = mix.groups[k].group_weights[mix.row]
        if weight != 0:
            active.mixture.series(
                mix.terms, n_terms, components_of(mix.groups + k, mix.row), weight, centre,
                mix.unit,
            )
    mix.n_terms, mix.centre = n_terms, centre
    mix.reach = pow(mix.terms[n_terms], -1.0 / n_terms)


cdef double solve_level(Mixture* mix, Level level, double last, bint leads) noexcept nogil:
    """Recentre the series, by safeguarded Newton steps on logit(cdf), until it covers the root."""
    cdef double chance = level.chance, margin = fabs(level.standard) * mix.extent.widest
    cdef double low = max(last, mix.extent.least - margin), high = mix.extent.greatest + margin
    cdef double end, edge, cdf, slope, move, last_move = INFINITY
    cdef bint is_above
    cdef int _
    for _ in range(MOST_STEPS):
        is_above = mix.terms[0] < chance
        end = mix.reach * (level.few_radius if mix.n_terms == FEW_TERMS else level.many_radius)
        end = end if is_above else -end
        cdf = evaluate(mix, end, &slope)
        if cdf >= chance if is_above else cdf <= chance:
            return mix.centre + mix.unit * root(mix, chance, end, (last - mix.centre) / mix.unit)
        if fabs(mix.terms[0] - chance) <= TOLERANCE * min(chance, 1 - chance):
            break
        edge = mix.centre + mix.unit * end if isfinite(cdf) else mix.centre
        low, high = (max(low, edge), high) if is_above else (low, min(high, edge))
        move = mix.unit * log(chance / cdf * (1 - cdf) / (1 - chance)) * cdf * (1 - cdf) / slope
        if leads and is_above:
            move, leads = move + LEAD * mix.unit * end, False
        if not (low <= edge + move <= high and fabs(move) <= last_move / 2):
            move = low / 2 + high / 2 - edge
        if edge + move == mix.centre:
            break
        last_move = fabs(edge + move - mix.centre)
        expand(mix, edge + move, MANY_TERMS)
    return mix.centre


cdef inline double evaluate(Mixture* mix, double t, double* slope) noexcept nogil:
    cdef double value = mix.terms[mix.n_terms - 1], rise = 0
    cdef int k
    for k in range(mix.n_terms - 2, -1, -1):
        value, rise = value * t + mix.terms[k], rise * t + value
    slope[0] = rise
    return value


cdef double root(Mixture* mix, double chance, double end, double guess) noexcept nogil:
    """Where the series equals `chance`, between 0 and `end`, by safeguarded Newton steps."""
    cdef double low = min(0, end), high = max(0, end), slope, gap, after
    cdef double t = min(max(guess, low), high)
    cdef int _
    for _ in range(MOST_STEPS):
        gap = evaluate(mix, t, &slope) - chance
        low, high = (t, high) if gap < 0 else (low, t)
        after = t - gap / slope
        if not low <= after <= high:
            after = low / 2 + high / 2
        elif fabs(after - t) <= 1e-7 * fabs(end):  # the step has squared that error
            return after
        if after == t or gap == 0:
            break
        t = after
    return t

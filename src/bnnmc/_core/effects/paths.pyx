"""Effects where no training row lies: between a process's knots, beyond them, and at new levels.

Such values are drawn from their conditional prior, with normals that are hashed from the draw and
the place. So each draw is a fixed function, whichever rows are asked for together.
"""

from libc.math cimport fabs, fmax, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport Memory, address, read_doubles, read_indices, write_doubles
from bnnmc._core.effects.dynamics cimport (
    ERROR, LEVEL, N_DYNAMICS, N_MOVING, SLOPE, Dynamics, Step, advance, color, dynamics_of, step_of
)
from bnnmc._core.network.lookups cimport hashed_normal, scramble

import numpy as np


cdef enum:
    # Beyond its knots, a path takes this many steps of one unit, and then ever longer ones.
    UNIT_STEPS = 32
    MOST_STEPS = 256

cdef double GROWTH = 0.1


# A path from a knot, and the values at the two ends of its latest step.
cdef struct Walk:
    uint64_t key
    Py_ssize_t n_steps
    double start, end
    double[3] before
    double[3] after


def hashed_normals(salts, keys):
    """(draw, key): standard normal values, from a float for each draw and int64 keys."""
    cdef Py_ssize_t n_draws = len(salts), n_keys = len(keys), draw, k
    result = np.empty((n_draws, n_keys))
    cdef const double* salt = read_doubles(salts, n_draws)
    cdef const uint64_t* key = <const uint64_t*>address(keys, "int64", n_keys, False)
    cdef double* out = write_doubles(result, n_draws * n_keys)
    with nogil:
        for draw in range(n_draws):
            for k in range(n_keys):
                out[draw * n_keys + k] = hashed_normal(key[k], bits_of(salt[draw]))
    return result


def moving_totals(parameters, salts, moving, ends, distances, keys):
    """(draw, place): the level plus the error, from (draw, knot, 3) `moving` values.

    `ends` is (place, 2): the knot that a place is measured from, and the next one if it lies
    between two. The others have the first knot's number twice, or `n_knots` for a new series.
    `distances` are the times to those knots: the first is negative before a series' start.
    Places beyond one end share a key, and are quickest in order of key and distance.
    """
    cdef Py_ssize_t n_draws = len(salts), n_knots = moving.shape[1], n = len(keys), draw, k
    result, memory = np.empty((n_draws, n)), Memory()
    cdef const double* own = read_doubles(parameters, n_draws * N_DYNAMICS)
    cdef const double* salt = read_doubles(salts, n_draws)
    cdef const double* values = read_doubles(moving, n_draws * n_knots * N_MOVING)
    cdef const int64_t* end = read_indices(ends, 2 * n, n_knots + 1)
    cdef const double* distance = read_doubles(distances, 2 * n)
    cdef const uint64_t* key = <const uint64_t*>address(keys, "int64", n, False)
    cdef double* out = write_doubles(result, n_draws * n)
    cdef Step* steps = <Step*>(<Memory>memory).zeros(MOST_STEPS, sizeof(Step))
    cdef Dynamics dynamics
    cdef Walk walk
    cdef uint64_t seed
    cdef const double* knot
    if (ends[:, 0] != ends[:, 1])[ends.max(axis=1, initial=0) == n_knots].any():
        raise ValueError("a new series has no knots to lie between")
    with nogil:
        for draw in range(n_draws):
            dynamics, walk.n_steps = dynamics_of(own + draw * N_DYNAMICS), -1
            steps[0].keep = 0  # none has been worked out yet
            for k in range(n):
                seed = scramble(key[k]) + bits_of(salt[draw])
                if end[2 * k] != end[2 * k + 1]:
                    out[k] = bridge(
                        &dynamics, values + N_MOVING * end[2 * k],
                        values + N_MOVING * end[2 * k + 1], distance[2 * k], distance[2 * k + 1],
                        seed,
                    )
                    continue
                if walk.n_steps < 0 or walk.key != seed or fabs(distance[2 * k]) < walk.start:
                    knot = NULL
                    if end[2 * k] < n_knots:
                        knot = values + N_MOVING * end[2 * k]
                    begin_walk(&walk, &dynamics, seed, distance[2 * k] < 0, knot)
                out[k] = walk_to(&walk, &dynamics, steps, fabs(distance[2 * k]))
            values += n_knots * N_MOVING
            out += n
    return result


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef void add_noise(const Step* step, double* moving, uint64_t number, uint64_t key) noexcept nogil:
    cdef double[3] noise
    cdef Py_ssize_t j
    for j in range(N_MOVING):
        noise[j] = hashed_normal(N_MOVING * number + j, key)
    color(step, noise)
    for j in range(N_MOVING):
        moving[j] += noise[j]


cdef void begin_walk(
    Walk* walk, const Dynamics* dynamics, uint64_t key, bint is_backward, const double* knot
) noexcept nogil:
    """Without a knot it starts a new series."""
    cdef Step start = step_of(dynamics, -1)
    cdef Py_ssize_t j
    walk.key, walk.n_steps, walk.start, walk.end = key, 0, 0, 0
    for j in range(N_MOVING):
        walk.after[j] = 0 if knot == NULL else knot[j]
    if knot == NULL:
        add_noise(&start, walk.after, 0, key)
    if is_backward:
        walk.after[SLOPE] = -walk.after[SLOPE]


cdef double walk_to(
    Walk* walk, const Dynamics* dynamics, Step* steps, double distance
) noexcept nogil:
    """`steps` caches the walk's steps, up to the first whose `keep` is 0."""
    cdef double gap
    while walk.end < distance and walk.n_steps + 1 < MOST_STEPS:
        gap = 1 if walk.n_steps < UNIT_STEPS else GROWTH * walk.end
        if not steps[walk.n_steps].keep:
            steps[walk.n_steps], steps[walk.n_steps + 1].keep = step_of(dynamics, gap), 0
        memcpy(walk.before, walk.after, sizeof(walk.after))
        advance(steps + walk.n_steps, walk.after)
        add_noise(steps + walk.n_steps, walk.after, walk.n_steps + 1, walk.key)
        walk.n_steps, walk.start, walk.end = walk.n_steps + 1, walk.end, walk.end + gap
    if distance >= walk.end:
        return walk.after[LEVEL] + walk.after[ERROR]
    return bridge(
        dynamics, walk.before, walk.after, distance - walk.start, walk.end - distance,
        scramble(walk.key + walk.n_steps),
    )


cdef double bridge(
    const Dynamics* dynamics, const double* first, const double* last, double since, double until,
    uint64_t key,
) noexcept nogil:
    """The level plus the error between two known times. Each place has its exact marginal.

    Places in one gap share the level's normal value, and have their own for the error.
    """
    cdef Step a = step_of(dynamics, since), b = step_of(dynamics, until)
    cdef double[3] mean
    cdef double[3] expected
    memcpy(mean, first, sizeof(mean))
    advance(&a, mean)
    memcpy(expected, mean, sizeof(mean))
    advance(&b, expected)

    cdef double variance = a.error * b.memory * b.memory + b.error
    cdef double gain = a.error * b.memory / variance
    cdef double error = mean[ERROR] + gain * (last[ERROR] - expected[ERROR])
    error += sqrt(a.error * b.error / variance) * hashed_normal(bits_of(since), key)

    # Condition the level on the last slope, then on the last level.
    cdef double with_slope = b.damping * a.cross, with_level = a.level + b.reach * a.cross
    cdef double slopes = b.damping * b.damping * a.slope + b.slope
    cdef double both = b.damping * (a.cross + b.reach * a.slope) + b.cross
    cdef double levels = with_level + b.reach * (a.cross + b.reach * a.slope) + b.level
    cdef double surprise = (last[SLOPE] - expected[SLOPE]) / slopes
    with_level -= with_slope * both / slopes
    levels -= both * both / slopes
    cdef double level = mean[LEVEL] + with_slope * surprise
    level += with_level / levels * (last[LEVEL] - expected[LEVEL] - both * surprise)
    variance = a.level - with_slope * with_slope / slopes - with_level * with_level / levels
    return error + level + sqrt(fmax(variance, 0)) * hashed_normal(0, key + 1)

"""Loops over points that were chosen in advance: on a grid, or by an independence proposal."""

from libc.math cimport exp, log

from bnnmc._core.base.buffers cimport read_doubles, write_doubles
from bnnmc._core.network.prior cimport Prior
from bnnmc._core.base.random cimport RandomStream, accept

import numpy as np


def average_prior(Prior prior not None, positions, log_scales):
    """The log prior of each row of leading weights, as an equal mixture over `log_scales`."""
    cdef Py_ssize_t count = positions.shape[0], size = positions.shape[1]
    cdef Py_ssize_t n_nodes = len(log_scales), node, k
    if size > prior.n_weights:
        raise ValueError("the prior is for another network")
    result, sums = np.full(count, -1e300), np.zeros(count)
    cdef const double* position = read_doubles(positions, count * size)
    cdef const double* log_scale = read_doubles(log_scales, n_nodes * prior.n_scales)
    cdef double* largest = write_doubles(result, count)
    cdef double* total = write_doubles(sums, count)
    cdef double normalizer, value
    with nogil:
        for node in range(n_nodes):
            prior.load(log_scale + node * prior.n_scales)
            normalizer = prior.hyper_energy(size)
            for k in range(prior.n_scales):
                normalizer -= prior.own_energy(k)
            for k in range(count):
                value = -normalizer - prior.energy(position + k * size, size)
                if value > largest[k]:
                    total[k] = total[k] * exp(largest[k] - value) + 1
                    largest[k] = value
                elif value > largest[k] - 30:
                    total[k] += exp(value - largest[k])
        for k in range(count):
            largest[k] += log(total[k] / n_nodes)
    return result


def independence_visits(log_weights, Py_ssize_t start, RandomStream random not None):
    """The path of an independence sampler that proposes each point in turn.

    `log_weights` are the points' log ratios of target to proposal density.
    """
    cdef Py_ssize_t count = len(log_weights), current = start, k
    if not 0 <= start < count:
        raise ValueError("the chain must start at one of the points")
    visits = np.empty(count)
    cdef const double* log_weight = read_doubles(log_weights, count)
    cdef double* visit = write_doubles(visits, count)
    with nogil:
        for k in range(count):
            if accept(random.stream, log_weight[current] - log_weight[k]):
                current = k
            visit[k] = current
    return visits.astype(np.intp)

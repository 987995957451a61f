"""Metropolis and Gibbs sweeps over spins, with each spin's local field kept up to date."""

cimport cython
from libc.math cimport INFINITY, M_LN2, exp
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport (
    Memory, StopFlag, address, read_doubles, read_indices, write_doubles
)
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.base.random cimport RandomStream, Stream, accept, random_bits, uniform

import numpy as np


cdef struct Graph:
    Py_ssize_t n
    const double* fields
    const double* weights
    const int64_t* row_starts  # NULL if the weights are a dense matrix
    const int64_t* neighbours


@cython.final
cdef class Couplings:
    """A symmetric matrix with a zero diagonal, dense or as compressed rows, and the fields."""

    cdef Graph graph
    cdef tuple owned

    def __cinit__(self, fields, weights, row_starts=None, neighbours=None):
        cdef Py_ssize_t n = len(fields), size = n * n
        if row_starts is not None:
            # Copies, so that the indices stay as they were when checked.
            row_starts, neighbours = np.array(row_starts, "int64"), np.array(neighbours, "int64")
            size = len(neighbours)
            self.graph.row_starts = read_indices(row_starts, n + 1, size + 1)
            self.graph.neighbours = read_indices(neighbours, size, n)
        self.graph.n = n
        self.graph.fields = read_doubles(fields, n)
        self.graph.weights = read_doubles(weights, size)
        self.owned = (fields, weights, row_starts, neighbours)


cdef inline void add_row(
    const Graph* graph, double* local, Py_ssize_t spin, double scale
) noexcept nogil:
    cdef int64_t k
    if graph.row_starts == NULL:
        arrays.add_scaled(local, scale, graph.weights + spin * graph.n, graph.n)
    else:
        for k in range(graph.row_starts[spin], graph.row_starts[spin + 1]):
            local[graph.neighbours[k]] += scale * graph.weights[k]


cdef inline bint metropolis_flips(Stream* stream, double rise) noexcept nogil:
    """The Metropolis rule, made lazy: one proposal in 16 is skipped.

    Without the skips, spins that cost nothing to flip would all flip in every sweep, and the
    chain would cycle through a few states for ever.
    """
    cdef uint64_t bits = random_bits(stream)
    # exp(-rise) = 2^-k exp(k ln 2 - rise). Tossing k coins first refuses most flips without a log.
    cdef double halvings = rise * (1 / M_LN2)
    halvings = halvings if halvings < 56 else 56
    cdef int k = <int>(halvings if halvings > 0 else 0)
    if bits & ((<uint64_t>1 << k) - 1) or bits >> 60 == 0:
        return False
    return accept(stream, rise - k * M_LN2)


cdef inline bint gibbs_flips(Stream* stream, double rise) noexcept nogil:
    return uniform(stream) * (1 + exp(rise)) < 1


@cython.final
cdef class SpinChain:
    """One thread's spins. It keeps the state of lowest energy after any sweep of a run."""

    cdef Couplings couplings
    cdef RandomStream random
    cdef StopFlag stop
    cdef Memory memory
    cdef Py_ssize_t n
    cdef bint gibbs
    cdef double* spins
    cdef double* local
    cdef double* lowest_spins
    cdef readonly double energy
    cdef readonly Py_ssize_t steps_done

    def __cinit__(
        self, Couplings couplings not None, RandomStream random not None, bint gibbs,
        StopFlag stop not None,
    ):
        self.couplings, self.random, self.gibbs, self.stop = couplings, random, gibbs, stop
        self.n = couplings.graph.n
        self.memory = Memory()
        self.spins = self.memory.doubles(self.n)
        self.local = self.memory.doubles(self.n)
        self.lowest_spins = self.memory.doubles(self.n)

    cdef void load(self, const double* spins) noexcept nogil:
        """Take these spins, tossing a coin for each that is zero."""
        cdef const Graph* graph = &self.couplings.graph
        cdef Py_ssize_t i
        memcpy(self.local, graph.fields, self.n * sizeof(double))
        for i in range(self.n):
            self.spins[i] = spins[i]
            if spins[i] == 0:
                self.spins[i] = 2.0 * (random_bits(self.random.stream) >> 63) - 1
            add_row(graph, self.local, i, self.spins[i])
        self.energy = -0.5 * (
            arrays.dot(self.spins, self.local, self.n)
            + arrays.dot(self.spins, graph.fields, self.n)
        )

    cdef void sweep(self, double beta, const uint8_t* clamped) noexcept nogil:
        cdef Graph graph = self.couplings.graph
        cdef Stream* stream = self.random.stream
        cdef double* spins = self.spins
        cdef double* local = self.local
        cdef bint gibbs = self.gibbs
        cdef double rise, change = 0
        cdef Py_ssize_t i
        for i in range(graph.n):
            if clamped != NULL and clamped[i]:
                continue
            rise = 2 * spins[i] * local[i]
            if gibbs_flips(stream, beta * rise) if gibbs else metropolis_flips(stream, beta * rise):
                spins[i] = -spins[i]
                change += rise
                add_row(&graph, local, i, 2 * spins[i])
        self.energy += change
        self.steps_done += 1

    cdef object copy_of(self, const double* values):
        copy = np.empty(self.n)
        memcpy(write_doubles(copy, self.n), values, self.n * sizeof(double))
        return copy

    @property
    def state(self):
        return self.copy_of(self.spins)

    @property
    def lowest_state(self):
        return self.copy_of(self.lowest_spins)

    @property
    def rises(self):
        """What flipping each spin would add to the energy."""
        return 2 * self.state * self.copy_of(self.local)

    def start_at(self, spins):
        cdef const double* values = read_doubles(spins, self.n)
        with nogil:
            self.load(values)

    def run(self, betas):
        """One sweep at each inverse temperature. Returns the energy after each."""
        cdef Py_ssize_t step, n_steps = len(betas)
        energies = np.zeros(n_steps)
        cdef const double* beta = read_doubles(betas, n_steps)
        cdef double* trace = write_doubles(energies, n_steps)
        cdef double lowest = INFINITY
        with nogil:
            for step in range(-1, n_steps):
                if self.stop.raised:
                    break
                if step >= 0:
                    self.sweep(beta[step], NULL)
                    trace[step] = self.energy
                if self.energy < lowest:
                    lowest = self.energy
                    memcpy(self.lowest_spins, self.spins, self.n * sizeof(double))
        return energies

    def draw(self, double beta, Py_ssize_t n_draws, Py_ssize_t thin):
        """The state after every `thin` sweeps."""
        draws = np.zeros((n_draws, self.n))
        cdef double* out = write_doubles(draws, n_draws * self.n)
        cdef Py_ssize_t row, _
        with nogil:
            for row in range(n_draws):
                if self.stop.raised:
                    break
                for _ in range(thin):
                    if self.stop.raised:
                        break
                    self.sweep(beta, NULL)
                memcpy(out + row * self.n, self.spins, self.n * sizeof(double))
        return draws

    def descend(self):
        """Flip spins that lower the energy until none does."""
        cdef Py_ssize_t i, _
        cdef double before
        with nogil:
            # Bounded, since rounding errors could make flips of no real gain cycle for ever.
            for _ in range(self.n + 100):
                before = self.energy
                for i in range(self.n):
                    if self.spins[i] * self.local[i] < 0:
                        self.energy += 2 * self.spins[i] * self.local[i]
                        self.spins[i] = -self.spins[i]
                        add_row(&self.couplings.graph, self.local, i, 2 * self.spins[i])
                if self.energy == before or self.stop.raised:
                    break

    def relax(self, states, clamped, betas):
        """Run each row of `states` in place, leaving alone the cells that `clamped` marks."""
        cdef Py_ssize_t row, step, n_rows = len(states), n_steps = len(betas)
        cdef double* rows = write_doubles(states, n_rows * self.n)
        cdef const uint8_t* held = <const uint8_t*>address(clamped, "bool", n_rows * self.n, False)
        cdef const double* beta = read_doubles(betas, n_steps)
        with nogil:
            for row in range(n_rows):
                if self.stop.raised:
                    break
                self.load(rows + row * self.n)
                for step in range(n_steps):
                    if self.stop.raised:
                        break
                    self.sweep(beta[step], held + row * self.n)
                memcpy(rows + row * self.n, self.spins, self.n * sizeof(double))

    def jump(self, states, proposals):
        """Replace each row of `states` by that of `proposals`, under the Metropolis rule."""
        cdef Py_ssize_t row, n_rows = len(states)
        cdef double* rows = write_doubles(states, n_rows * self.n)
        cdef const double* proposed = read_doubles(proposals, n_rows * self.n)
        cdef double before
        with nogil:
            for row in range(n_rows):
                if self.stop.raised:
                    break
                self.load(rows + row * self.n)
                before = self.energy
                self.load(proposed + row * self.n)
                if accept(self.random.stream, self.energy - before):
                    memcpy(rows + row * self.n, self.spins, self.n * sizeof(double))

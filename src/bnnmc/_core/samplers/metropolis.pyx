"""Random-walk Metropolis (the paper's equation 12), on all coordinates at once or by block."""

from libc.math cimport exp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport StopFlag, read_indices
from bnnmc._core.base.kernels cimport arrays
from bnnmc._core.targets.metric cimport Metric
from bnnmc._core.base.random cimport Stream, accept, acceptance, fill_normal, uniform
from bnnmc._core.targets.target cimport Target
from bnnmc._core.samplers.transition cimport Tally, Transition

import numpy as np


cdef class RandomWalk(Transition):
    """A move is `repeats` proposals for each block in turn; `blocks=None` proposes all at once.

    If `hinted`, steps are scaled by the target's mass matrix. They vary between proposals by a
    factor of up to exp(`jitter`). With `keep_pair` the notes are the move's last proposal: the
    state it left from, the state it proposed, and its probability of acceptance.
    """

    cdef Metric metric
    cdef object indices, ends
    cdef const int64_t* index
    cdef const int64_t* end
    cdef Py_ssize_t n_blocks
    cdef public Py_ssize_t repeats
    cdef double jitter, wanted
    cdef bint hinted
    cdef double* proposal
    cdef double* normals

    def __cinit__(
        self, Target target, blocks, Py_ssize_t repeats, double step, bint hinted, double jitter,
        double wanted_acceptance, bint keep_pair=False,
    ):
        self.n_blocks = 1 if blocks is None else len(blocks)
        self.attach(target, np.full(self.n_blocks, np.log(step)))
        if blocks is not None:
            if max([len(block) for block in blocks]) > target.size:
                raise ValueError("a block is larger than the position")
            self.indices = np.concatenate(blocks).astype(np.int64)
            self.ends = np.cumsum([0] + [len(block) for block in blocks], dtype=np.int64)
            self.index = read_indices(self.indices, len(self.indices), target.size)
            self.end = read_indices(self.ends, self.n_blocks + 1, len(self.indices) + 1)
        self.repeats, self.jitter, self.wanted = repeats, jitter, wanted_acceptance
        self.hinted = hinted
        self.metric = Metric(target.size, [])
        self.metric.mass = self.memory.copy(np.ones(target.size), target.size)
        self.metric.factor()
        self.proposal = self.memory.doubles(target.size)
        self.normals = self.memory.doubles(target.size)
        self.n_notes = 2 * target.state_size + 1 if keep_pair else 0
        self.notes = self.memory.doubles(self.n_notes)

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        cdef Py_ssize_t turn, block
        cdef double accepted
        # A fixed order keeps the target, but only a random direction gives detailed balance.
        cdef bint backwards = self.must_be_reversible and uniform(stream) < 0.5
        if self.hinted:
            self.target.fill_metric(self.metric)
            self.metric.factor()
        for turn in range(self.n_blocks):
            block = self.n_blocks - 1 - turn if backwards else turn
            accepted = self.walk(state, block, turn == 0, stream, stop)
            self.tune(block, gain * (accepted / self.repeats - self.wanted))
            tally.acceptance += accepted
            tally.proposals += self.repeats
            tally.steps += self.repeats
            if stop.raised:
                return
        if self.n_notes:
            self.target.complete(self.notes, stream)
            self.target.complete(self.notes + self.target.state_size, stream)

    cdef Py_ssize_t walk(
        self, double* state, Py_ssize_t block, bint is_first, Stream* stream, StopFlag stop
    ) noexcept nogil:
        """Make one block's proposals, and count those accepted."""
        cdef Py_ssize_t size = self.target.size, accepted = 0, repeat
        cdef bint joint = self.index == NULL
        cdef double* current = state
        cdef double* proposal = self.proposal
        cdef double step = exp(self.log_step[block]), proposed_energy
        cdef double energy = (
            self.target.energy(state) if joint else self.target.focus(state, block, is_first)
        )
        memcpy(proposal, state, size * sizeof(double))
        for repeat in range(self.repeats):
            self.propose(current, proposal, block, step, stream)
            if joint:
                proposed_energy = self.target.energy(proposal)
            else:
                proposed_energy = self.target.block_energy(proposal)
            if self.n_notes and repeat == self.repeats - 1:
                self.note_pair(state, current, proposal, proposed_energy - energy)
            if accept(stream, proposed_energy - energy):
                current, proposal = proposal, current
                energy = proposed_energy
                accepted += 1
            if stop.raised or self.target.failed:
                break
        if current != state:
            memcpy(state, current, size * sizeof(double))
        if not joint:
            self.target.release(state)
        return accepted

    cdef inline void propose(
        self, const double* current, double* proposal, Py_ssize_t block, double step, Stream* stream
    ) noexcept nogil:
        cdef const double* hint = self.metric.root_inverse
        cdef Py_ssize_t k, i
        if self.jitter:
            step *= exp(self.jitter * (2 * uniform(stream) - 1))
        if self.index == NULL:
            fill_normal(stream, self.normals, self.target.size)
            arrays.add_product(proposal, current, step, hint, self.normals, self.target.size)
            return
        fill_normal(stream, self.normals, self.end[block + 1] - self.end[block])
        for k in range(self.end[block + 1] - self.end[block]):
            i = self.index[self.end[block] + k]
            proposal[i] = current[i] + step * hint[i] * self.normals[k]

    cdef void note_pair(
        self, const double* state, const double* current, const double* proposal, double rise
    ) noexcept nogil:
        cdef Py_ssize_t size = self.target.size, whole = self.target.state_size
        memcpy(self.notes, state, whole * sizeof(double))
        memcpy(self.notes + whole, state, whole * sizeof(double))
        memcpy(self.notes, current, size * sizeof(double))
        memcpy(self.notes + whole, proposal, size * sizeof(double))
        self.notes[2 * whole] = acceptance(rise)

"""The loop that alternates a transition with the target's own updates, and writes the draws."""

from libc.string cimport memcpy

from bnnmc._core.base.buffers cimport StopFlag, read_doubles, write_doubles
from bnnmc._core.base.random cimport RandomStream
from bnnmc._core.samplers.transition cimport Tally, Transition

STATS = ("accept_rate", "n_steps", "divergences", "log_likelihood")


def advance(
    Transition transition not None,
    state,
    RandomStream random not None,
    gains,
    Py_ssize_t thin,
    draws,
    stats,
    StopFlag stop not None,
):
    """Make one draw of `thin` iterations for each tuning gain, changing `state` in place.

    A row of `stats` holds STATS, then the transition's notes. Gives False if stopped early, which
    leaves the state, the stream and the transition's steps partly updated.
    """
    if transition.target is None or thin < 1:
        raise ValueError("a chain needs a target, and at least one iteration for each draw")
    cdef Py_ssize_t count = len(gains), size = transition.target.state_size
    cdef Py_ssize_t n_stats = len(STATS), width = n_stats + transition.n_notes, draw, _repeat
    cdef const double* gain = read_doubles(gains, count)
    cdef double* current = write_doubles(state, size)
    cdef double* draw_row = write_doubles(draws, count * size)
    cdef double* stat_row = write_doubles(stats, count * width)
    cdef double log_likelihood = 0
    cdef bint stopped = False
    cdef Tally tally
    with nogil:
        transition.target.load(current)
        for draw in range(count):
            tally = Tally(0, 0, 0, 0)
            for _repeat in range(thin):
                transition.move(current, gain[draw], random.stream, stop, &tally)
                stopped = stop.raised or transition.target.failed
                if stopped:
                    break
                log_likelihood = transition.target.refresh(current, random.stream)
            if stopped:
                break
            memcpy(draw_row, current, size * sizeof(double))
            stat_row[0] = tally.acceptance / tally.proposals
            stat_row[1] = tally.steps
            stat_row[2] = tally.divergences
            stat_row[3] = log_likelihood
            if transition.n_notes:
                memcpy(stat_row + n_stats, transition.notes, transition.n_notes * sizeof(double))
            draw_row += size
            stat_row += width
    return not (stopped or transition.target.failed)

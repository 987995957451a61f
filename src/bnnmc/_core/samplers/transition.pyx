"""The base class of Markov transitions."""

from libc.math cimport fmax, fmin

from bnnmc._core.base.buffers cimport Memory, StopFlag, write_doubles
from bnnmc._core.base.random cimport Stream
from bnnmc._core.targets.target cimport Target

import numpy as np


cdef class Transition:
    """One kind of move on one target.

    All that it remembers between moves is in the arrays `log_steps` and `momentum`, which may be
    read and written in place. `notes` holds `n_notes` diagnostics to store with each draw.
    """

    cdef int attach(self, Target target, object log_steps) except -1:
        if target is None or target.size < 1:
            raise ValueError("a sampler needs a target with something to move")
        self.memory = Memory()
        self.target, self.momentum = target, np.zeros(0)
        self.log_steps = np.array(log_steps, dtype=np.float64, ndmin=1)
        self.log_step = write_doubles(self.log_steps, len(self.log_steps))
        return 0

    cdef void tune(self, Py_ssize_t index, double change) noexcept nogil:
        """Change a log step, within limits: on a flat or impossible target it would run away."""
        self.log_step[index] = fmin(30, fmax(-60, self.log_step[index] + change))

    cdef void move(
        self, double* state, double gain, Stream* stream, StopFlag stop, Tally* tally
    ) noexcept nogil:
        """Update the position, then add `gain` x (acceptance - its target) to the log step.

        A move may end early once `stop` is raised; the chain then discards it.
        """

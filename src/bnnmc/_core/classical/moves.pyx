"""A Metropolis chain over any Python objects, with the user's own energy and move."""

from libc.math cimport INFINITY

from bnnmc._core.base.buffers cimport StopFlag, read_doubles, write_doubles
from bnnmc._core.base.random cimport RandomStream, accept

import numpy as np


cdef class MoveChain:
    """It keeps the state of lowest energy so far. An infinite energy forbids a state."""

    cdef object energy_of, move, generator
    cdef RandomStream random
    cdef StopFlag stop
    cdef readonly object state, lowest_state, rises
    cdef readonly double energy, lowest_energy
    cdef readonly Py_ssize_t steps_done

    def __cinit__(
        self, energy, move, start, generator, RandomStream random not None, StopFlag stop not None
    ):
        self.energy_of, self.move, self.generator = energy, move, generator
        self.random, self.stop = random, stop
        self.state = self.lowest_state = start
        self.energy = self.lowest_energy = self.evaluate(start)

    cdef double evaluate(self, state) except? -1:
        value = self.energy_of(state)
        cdef double energy
        try:
            energy = value
        except TypeError:
            kind = type(value).__name__
            raise TypeError(f"the energy must be one number, not {kind}") from None
        if not energy > -INFINITY:
            raise ValueError(
                f"the energy is {energy} after {self.steps_done} moves: return a finite number, "
                "or +inf for a forbidden state"
            )
        return energy

    def run(self, betas):
        """One move at each inverse temperature. Returns the energy after each.

        `rises` then holds what each move would have added to the energy.
        """
        cdef Py_ssize_t step, n_steps = len(betas)
        energies, rises = np.zeros(n_steps), np.zeros(n_steps)
        cdef const double* beta = read_doubles(betas, n_steps)
        cdef double* trace = write_doubles(energies, n_steps)
        cdef double* rise = write_doubles(rises, n_steps)
        cdef double energy
        for step in range(n_steps):
            if self.stop.raised:
                break
            proposal = self.move(self.state, self.generator)
            self.steps_done += 1
            if proposal is None:
                raise TypeError("move returned None: it must return the new state")
            energy = self.evaluate(proposal)
            if proposal is self.state and energy != self.energy:
                raise ValueError("move changed the state in place: change a copy and return that")
            rise[step] = energy - self.energy
            # From a forbidden start, wander until an allowed state turns up.
            if self.energy == INFINITY or accept(self.random.stream, beta[step] * rise[step]):
                self.state, self.energy = proposal, energy
                if energy < self.lowest_energy:
                    self.lowest_state, self.lowest_energy = proposal, energy
            trace[step] = self.energy
            if step % 256 == 0:
                with nogil:  # compiled callables would never let the thread that takes Ctrl-C run
                    pass
        self.rises = rises
        return energies

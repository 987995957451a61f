"""Simulated annealing of a spin system, or of any state with the user's own energy and move."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.moves import MoveChain
from bnnmc._core.classical.spins import SpinChain
from bnnmc.classical.spins.compiled import CompiledSystem
from bnnmc.classical.spins.schedules import (
    Schedule,
    cooling_range,
    inverse,
    make_temperatures,
    uphill,
)
from bnnmc.classical.spins.states import check_spins
from bnnmc.classical.spins.system import SpinSystem
from bnnmc.data.checks import Floats
from bnnmc.data.settings import Seed, check_count, seed_sequence
from bnnmc.inference.restarts import run_restarts
from bnnmc.results.tables import MOST_ROWS, Number, PrintsAsTable, Table, rows_left

State = Any  # whatever the user's energy and move work on
Energy = Callable[[State], float]
Move = Callable[[State, np.random.Generator], State]
Run = tuple[State, float, Floats]  # the lowest state, its energy, and the energy after each step

PROBED_MOVES = 100  # enough to see the spread of the energy, which sets the hot end
ROUNDING = 1e-14  # relative to the energy; a smaller rise is rounding error


@dataclass(frozen=True, eq=False, repr=False)
class AnnealingResult(PrintsAsTable):
    """The lowest state that annealing found, and its course.

    Attributes
    ----------
    state : object
        The lowest state.
    energy : float
        Its energy.
    restart_energies : ndarray of shape (restarts,)
        Each restart's lowest energy.
    temperatures : ndarray of shape (steps,)
    trace : ndarray of shape (restarts, steps)
        The energy after each step.

    See Also
    --------
    anneal : Makes it.
    plot.annealing : Draws it.

    Examples
    --------
    >>> bnnmc.anneal(bnnmc.SpinSystem([[0, 1], [1, 0]]), n_steps=50).trace.shape
    (4, 50)
    """

    state: State
    energy: float
    restart_energies: Floats
    temperatures: Floats
    trace: Floats

    def summary(self) -> Table:
        """Each restart's lowest energy, and how many reached the lowest of all.

        Returns
        -------
        Table

        Examples
        --------
        >>> found = bnnmc.anneal(bnnmc.SpinSystem([[0, 1], [1, 0]]), n_steps=50)
        >>> found.summary().to_frame()["energy"].tolist()
        [-1.0, -1.0, -1.0, -1.0]
        """
        n_restarts, n_steps = self.trace.shape
        reached = np.isclose(self.restart_energies, self.energy, rtol=1e-12, atol=0).sum()
        title = (
            f"Lowest energy {self.energy:.8g}, reached by {reached} of {n_restarts} restarts "
            f"({n_steps:,} steps from temperature {self.temperatures[0]:.3g} "
            f"to {self.temperatures[-1]:.3g})"
        )
        rows = [(i, Number(x, "{:.8g}")) for i, x in enumerate(self.restart_energies[:MOST_ROWS])]
        return Table.of(title, ("restart", "energy"), rows, rows_left(n_restarts - len(rows)))


def anneal(
    problem: SpinSystem | Energy,
    start: State = None,
    move: Move | None = None,
    *,
    n_steps: int | None = None,
    schedule: Schedule = "geometric",
    temperature_range: tuple[float, float] | None = None,
    n_restarts: int = 4,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
    random_state: Seed = None,
) -> AnnealingResult:
    """Look for the state of lowest energy, by simulated annealing.

    Parameters
    ----------
    problem : SpinSystem or callable
        A function `energy(state)` gives +inf for a forbidden state.
    start : object, optional
        The first state. A spin system starts at random without one.
    move : callable, optional
        With an energy function, `move(state, rng)` returns a nearby state and leaves `state` alone.
        Its reverse should be as likely as it is.
    n_steps : int, optional
        For each restart, sweeps over the spins (1,000) or moves (20,000).
    schedule : str, array-like of shape (steps,) or callable
        "geometric", "linear", "inverse" (linear in 1/T) or "logarithmic"; or a temperature for each
        step; or a function from the fraction of steps done to a temperature.
    temperature_range : (float, float), optional
        (hot, cold) for a named schedule. By default, measured on the problem.
    n_restarts : int
        Independent runs.
    n_jobs : int, optional
        Threads, which do not affect the result. By default, one for each core.
    progress : bool or "auto"
        Whether to show a bar. "auto" shows one only if the work lasts.
    random_state : int or NumPy generator, optional
        Fixes the result.

    Returns
    -------
    AnnealingResult

    See Also
    --------
    plot.annealing : Draws the restarts' energies.

    Notes
    -----
    If the restarts disagree, raise `n_steps`. Your own functions must be safe to call from several
    threads at once, and gain from them only if they release the GIL.

    References
    ----------
    - Kirkpatrick, Gelatt and Vecchi (1983). Optimization by simulated annealing. Science 220.

    Examples
    --------
    >>> def step(n, rng):
    ...     return n + int(rng.choice([-1, 1]))
    >>> bnnmc.anneal(lambda n: abs(n - 7), 0, step, n_steps=500, random_state=0).state
    7
    """
    probe_seed, *seeds = seed_sequence(random_state).spawn(
        1 + check_count("n_restarts", n_restarts)
    )
    search: Any = (
        _SpinSearch(problem._compiled, start, move)
        if isinstance(problem, SpinSystem)
        else _MoveSearch(problem, start, move, probe_seed)
    )
    temperatures = make_temperatures(
        schedule, n_steps, temperature_range, search.default_steps, search.default_range
    )
    betas = inverse(temperatures)
    runs: list[Run] = run_restarts(
        search.new_chain,
        lambda chain: search.run(chain, betas),
        seeds,
        steps_each=len(betas),
        label="Annealing",
        n_jobs=n_jobs,
        progress=progress,
    )
    states, energies, traces = zip(*runs, strict=True)
    best = int(np.argmin(energies))
    if energies[best] == np.inf:
        raise ValueError("every state tried had infinite energy: begin at an allowed state")
    return AnnealingResult(
        states[best], energies[best], np.array(energies), temperatures, np.array(traces)
    )


class _SpinSearch:
    default_steps = 1000

    def __init__(self, system: CompiledSystem, start: ArrayLike | None, move: Move | None) -> None:
        if move is not None:
            raise ValueError("a SpinSystem flips single spins: for your own move, pass its .energy")
        self.system = system
        self.start = None if start is None else check_spins("start", start, system.n_spins)

    def default_range(self, n_steps: int) -> tuple[float, float]:
        return self.system.cooling_range()

    def new_chain(self, seed: np.random.SeedSequence, stop: StopFlag) -> SpinChain:
        return self.system.chain(seed, stop, self.start)

    def run(self, chain: SpinChain, betas: Floats) -> Run:
        trace, offset = chain.run(betas), self.system.offset
        chain.start_at(chain.lowest_state)
        chain.descend()
        return chain.state.astype(np.int64), chain.energy + offset, trace + offset


class _MoveSearch:
    default_steps = 20_000

    def __init__(
        self, energy: Energy, start: State, move: Move | None, probe_seed: np.random.SeedSequence
    ) -> None:
        if not callable(energy):
            raise TypeError(
                f"problem must be a SpinSystem or an energy function, not {type(energy).__name__}"
            )
        if start is None or not callable(move):
            raise ValueError("an energy function needs a start and a function move(state, rng)")
        self.energy, self.start, self.move, self.probe_seed = energy, start, move, probe_seed

    def default_range(self, n_steps: int) -> tuple[float, float]:
        """Set hot by the energy's spread on a random walk, and cold by rises near a minimum."""
        walk, descent = (self.new_chain(seed, StopFlag()) for seed in self.probe_seed.spawn(2))
        visited = walk.run(np.zeros(PROBED_MOVES))
        visited = visited[np.isfinite(visited)]
        hot = np.ptp(visited) / 4 if visited.size else 0.0
        half = inverse(np.zeros(max(PROBED_MOVES, n_steps // 20)))
        descent.run(half)
        energies = descent.run(half)
        return cooling_range(hot, uphill(descent.rises, ROUNDING * np.abs(energies)))

    def new_chain(self, seed: np.random.SeedSequence, stop: StopFlag) -> MoveChain:
        for_moves, for_accepting = seed.spawn(2)
        generator, stream = np.random.default_rng(for_moves), RandomStream(for_accepting)
        return MoveChain(self.energy, self.move, copy.deepcopy(self.start), generator, stream, stop)

    def run(self, chain: MoveChain, betas: Floats) -> Run:
        trace = chain.run(betas)
        return chain.lowest_state, chain.lowest_energy, trace

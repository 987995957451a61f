"""One chain's way through warm-up and its draws, in chunks short enough to stay responsive."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS, advance
from bnnmc._core.samplers.transition import Transition
from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.run import Run, Snapshot

CHUNK_SECONDS = 0.03
LONGEST_CHUNK = 4096


@dataclass(frozen=True)
class Window:
    """A part of warm-up, with an iteration for each gain. A chain's last window makes its draws."""

    transition: Transition
    gains: Floats
    # Sets the target up. A resumed chain may enter midway, so it is called before every chunk.
    prepare: Callable[[], None] = lambda: None
    # Is shown each chunk's states, and whether the window has ended.
    observe: Callable[[Floats, bool], None] | None = None
    # Gives each of some states' log scale, for a run that keeps a trace.
    log_scale: Callable[[Floats], Floats] | None = None


# Builds one chain's windows, given its number and the threads that may share its work.
MakeWindows = Callable[[int, int], list[Window]]


def tuning_gains(n: int, first: float) -> Floats:
    """Robbins-Monro gains for the log step: large while a chain finds its way, then fading."""
    return first / (1 + 12 * np.linspace(0, 1, n) ** 2)


class Chain:
    """The run sees whole chunks only, and their lengths change no draw."""

    def __init__(self, windows: list[Window], run: Run, number: int, goal: int) -> None:
        """It is finished after `goal` iterations."""
        self._windows, self._run, self._number, self._goal = windows, run, number, goal
        self._transition = windows[-1].transition
        self.work_queue = self._transition.target.work_queue
        saved = run.chains[number]
        self._state = saved.state.copy()
        self._stream = RandomStream(np.random.SeedSequence(0))
        self._stream.state = saved.stream
        self._transition.log_steps[:] = saved.log_steps
        self._transition.momentum[:] = saved.momentum
        self.done = saved.done
        self._chunk = 1

    @property
    def finished(self) -> bool:
        return self.done >= self._goal

    def advance(self, stop: StopFlag) -> bool:
        """Run one chunk. False if it was stopped, after which this object is of no more use."""
        started = time.perf_counter()
        in_warmup = self.done < self._run.n_warmup
        count = self._warm_up(stop) if in_warmup else self._draw(stop)
        if count == 0:
            if error := getattr(self._transition.target, "error", None):
                raise error
            return False
        self.done += count
        steps, momentum = self._transition.log_steps.copy(), self._transition.momentum.copy()
        snapshot = Snapshot(self._state.copy(), self._stream.state, steps, self.done, momentum)
        self._run.chains[self._number] = snapshot
        fitting = count * CHUNK_SECONDS / max(time.perf_counter() - started, 1e-6)
        self._chunk = int(max(1, min(fitting, 8 * self._chunk, LONGEST_CHUNK)))
        return True

    def _window(self) -> tuple[Window, int]:
        """The current window, and how far the chain is into it."""
        done = self.done
        for window in self._windows:
            if done < len(window.gains):
                return window, done
            done -= len(window.gains)
        raise ValueError("the windows are shorter than the warm-up")

    def _warm_up(self, stop: StopFlag) -> int:
        window, first = self._window()
        gains = window.gains[first : first + min(self._chunk, self._goal - self.done)]
        width = self._run.stats.shape[2] - self._transition.n_notes
        states = np.empty((len(gains), len(self._state)))
        stats = np.empty((len(gains), width + window.transition.n_notes))
        window.prepare()
        if not advance(window.transition, self._state, self._stream, gains, 1, states, stats, stop):
            return 0
        if window.log_scale and self._run.trace is not None:
            traced = stats[:, STATS.index("log_likelihood")], window.log_scale(states)
            self._run.trace[self._number, self.done :][: len(gains)] = np.column_stack(traced)
        if window.observe:
            window.observe(states, first + len(gains) == len(window.gains))
        return len(gains)

    def _draw(self, stop: StopFlag) -> int:
        run, first = self._run, self.done - self._run.n_warmup
        if first == 0:
            self._chunk = max(1, self._chunk // run.thin)
        rows = self._number, slice(first, first + min(self._chunk, self._goal - self.done))
        draws, stats = run.draws[rows], run.stats[rows]
        self._windows[-1].prepare()
        moves = self._transition, self._state, self._stream, np.zeros(len(draws))
        return len(draws) if advance(*moves, run.thin, draws, stats, stop) else 0

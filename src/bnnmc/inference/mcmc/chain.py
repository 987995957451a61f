"""One chain's way through its program, in chunks short enough to stay responsive."""

import time

import numpy as np

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import advance
from bnnmc.inference.mcmc.program import Program, Stage
from bnnmc.inference.mcmc.run import Run, Snapshot

CHUNK_SECONDS = 0.03
LONGEST_CHUNK = 4096


class Chain:
    """The run sees whole chunks only, and their lengths change no draw."""

    def __init__(self, program: Program, run: Run, number: int) -> None:
        self.program, self._run, self._number = program, run, number
        saved = run.chains[number]
        self._state = saved.state.copy()
        self._stream = RandomStream(np.random.SeedSequence(0))
        self._stream.state = saved.stream
        program.transition.log_steps[:] = saved.log_steps
        self.done = saved.done
        self._chunk = 1

    @property
    def finished(self) -> bool:
        return self.done >= self._run.n_iterations

    def advance(self, stop: StopFlag) -> bool:
        """Run one chunk. False if it was stopped, after which this object is of no more use."""
        started = time.perf_counter()
        in_warmup = self.done < self._run.n_warmup
        count = self._warm_up(stop) if in_warmup else self._draw(stop)
        if count == 0:
            if error := getattr(self.program.transition.target, "error", None):
                raise error
            return False
        self.done += count
        steps = self.program.transition.log_steps.copy()
        snapshot = Snapshot(self._state.copy(), self._stream.state, steps, self.done)
        self._run.chains[self._number] = snapshot
        fitting = count * CHUNK_SECONDS / max(time.perf_counter() - started, 1e-6)
        self._chunk = int(max(1, min(fitting, 8 * self._chunk, LONGEST_CHUNK)))
        return True

    def _stage(self) -> tuple[Stage, int]:
        """The current stage, and how far the chain is into it."""
        done = self.done
        for stage in self.program.warmup:
            if done < len(stage.gains):
                return stage, done
            done -= len(stage.gains)
        raise ValueError("the program is shorter than the warm-up")

    def _warm_up(self, stop: StopFlag) -> int:
        stage, first = self._stage()
        gains = stage.gains[first : first + self._chunk]
        width = self._run.stats.shape[2] - self.program.transition.n_notes
        states = np.empty((len(gains), len(self._state)))
        stats = np.empty((len(gains), width + stage.transition.n_notes))
        stage.prepare()
        if not advance(stage.transition, self._state, self._stream, gains, 1, states, stats, stop):
            return 0
        if stage.observe:
            stage.observe(states, first + len(gains) == len(stage.gains))
        return len(gains)

    def _draw(self, stop: StopFlag) -> int:
        run, first = self._run, self.done - self._run.n_warmup
        if first == 0:
            self._chunk = max(1, self._chunk // run.thin)
        rows = self._number, slice(first, first + self._chunk)
        draws, stats = run.draws[rows], run.stats[rows]
        self.program.prepare()
        moves = self.program.transition, self._state, self._stream, np.zeros(len(draws))
        return len(draws) if advance(*moves, run.thin, draws, stats, stop) else 0

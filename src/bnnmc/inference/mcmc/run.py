"""A run of several chains: the draws so far, and all that is needed to go on exactly."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS
from bnnmc._core.samplers.transition import Transition
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count
from bnnmc.data.stored import Saved, require, stored_floats

MAX_CHAINS, MAX_WARMUP = 1024, 10**8
MAX_DRAWS_GB = 4.0
LIMIT_VARIABLE = "BNNMC_MAX_DRAWS_GB"
TRACED = "log_likelihood", "log_scale"


class Snapshot(NamedTuple):
    """One chain between two iterations."""

    state: Floats
    stream: NDArray[np.uint64]
    log_steps: Floats
    done: int  # warm-up iterations and draws
    momentum: Floats = np.zeros(0)


@dataclass
class Run:
    n_warmup: int
    thin: int
    chains: list[Snapshot]
    draws: Floats  # (chain, draw, state), with room for the draws still to come
    stats: Floats  # (chain, draw, STATS and the transition's notes)
    # (chain, iteration, TRACED) of a warm-up whose length depends on it; NaN where none was made.
    trace: Floats | None = None

    @classmethod
    def begin(
        cls,
        transition: Transition,
        start: Callable[[int, np.random.Generator], Floats],
        seeds: list[np.random.SeedSequence],
        n_warmup: int,
        n_draws: int,
        thin: int,
        is_traced: bool = False,
    ) -> "Run":
        """`start` gives a chain's first state, from its number and a generator of its own."""
        sizes = transition.target.state_size, len(STATS) + transition.n_notes
        draws, stats = (np.zeros((len(seeds), 0, size)) for size in sizes)
        run = cls(n_warmup, thin, [], draws, stats).resized(n_draws)
        if is_traced:
            check_memory(len(seeds) * n_warmup * len(TRACED))
            run.trace = np.full((len(seeds), n_warmup, len(TRACED)), np.nan)
        for number, seed in enumerate(seeds):
            state = start(number, np.random.default_rng(seed.spawn(1)[0]))
            steps, momentum = transition.log_steps.copy(), transition.momentum.copy()
            run.chains.append(Snapshot(state, RandomStream(seed).state, steps, 0, momentum))
        return run

    @property
    def n_draws(self) -> int:
        """Asked for, for each chain."""
        return self.draws.shape[1]

    @property
    def n_iterations(self) -> int:
        return self.n_warmup + self.n_draws

    @property
    def n_complete(self) -> int:
        """The draws that every chain has made."""
        return max(0, min(chain.done for chain in self.chains) - self.n_warmup)

    def resized(self, n_draws: int) -> "Run":
        """A copy with room for `n_draws`, which is no fewer than now."""
        n_chains, width = len(self.draws), self.draws.shape[2] + self.stats.shape[2]
        check_memory(n_chains * n_draws * width)
        draws, stats = (np.zeros((n_chains, n_draws, a.shape[2])) for a in (self.draws, self.stats))
        draws[:, : self.n_draws], stats[:, : self.n_draws] = self.draws, self.stats
        trace = None if self.trace is None else self.trace.copy()
        return replace(self, chains=list(self.chains), draws=draws, stats=stats, trace=trace)

    def end(self) -> None:
        """Give up the draws still to come, when all chains have come equally far."""
        made = self.n_complete
        self.draws, self.stats = self.draws[:, :made].copy(), self.stats[:, :made].copy()

    def of_chain(self, number: int) -> "Run":
        one = slice(number, number + 1)
        trace = None if self.trace is None else self.trace[one]
        own = self.chains[one], self.draws[one], self.stats[one], trace
        return Run(self.n_warmup, self.thin, *own)

    @property
    def history(self) -> Floats:
        """(chain, iteration): the log-likelihood in any traced warm-up, then at each draw."""
        fits = self.named_stats()["log_likelihood"]
        if self.trace is None:
            return fits
        return np.hstack([self.trace[:, ~np.isnan(self.trace[0, :, 0]), 0], fits])

    def named_stats(self) -> dict[str, Floats]:
        kept = self.stats[:, : self.n_complete]
        stats = {name: kept[..., column].copy() for column, name in enumerate(STATS)}
        return stats | {name: stats[name].astype(np.int64) for name in ("n_steps", "divergences")}

    def to_saved(self) -> Saved:
        # The snapshots come first: running chains only add draws beyond them.
        chains = [chain._asdict() for chain in list(self.chains)]
        for k, chain in enumerate(chains):
            made = max(0, chain["done"] - self.n_warmup)
            chain |= {"draws": self.draws[k, :made], "stats": self.stats[k, :made]}
            if self.trace is not None:
                chain["trace"] = self.trace[k, : chain["done"]]
        lengths = {"n_warmup": self.n_warmup, "n_draws": self.n_draws, "thin": self.thin}
        return lengths | {"chains": chains}

    @classmethod
    def from_saved(cls, saved: Saved, transition: Transition, is_traced: bool = False) -> "Run":
        seed, blank = np.random.SeedSequence(0), np.zeros(transition.target.state_size)
        seeds = [seed] * check_count("the number of chains", len(saved["chains"]))
        n_warmup = check_count("n_warmup", saved["n_warmup"], 0, MAX_WARMUP)
        n_draws, thin = (check_count(name, saved[name]) for name in ("n_draws", "thin"))
        run = cls.begin(transition, lambda *_: blank, seeds, n_warmup, n_draws, thin, is_traced)
        for k, chain in enumerate(saved["chains"]):
            done = check_count("a chain's length", chain["done"], 0, run.n_iterations)
            made, what = max(0, done - n_warmup), f"chain {k}"
            RandomStream(seed).state = chain["stream"]
            require(chain["stats"].shape == (made, run.stats.shape[2]), what)
            run.draws[k, :made] = stored_floats(chain["draws"], (made, len(blank)), what)
            run.stats[k, :made] = chain["stats"]
            if run.trace is not None:
                require(chain["trace"].shape == run.trace[k, :done].shape, what)
                run.trace[k, :done] = chain["trace"]
            state = stored_floats(chain["state"], blank.shape, what)
            log_steps = stored_floats(chain["log_steps"], transition.log_steps.shape, what)
            momentum = chain.get("momentum", np.zeros(0))
            momentum = stored_floats(momentum, transition.momentum.shape, what)
            run.chains[k] = Snapshot(state, chain["stream"], log_steps, done, momentum)
        return run


def check_memory(n_values: int) -> None:
    gigabytes = 8e-9 * n_values
    text = os.environ.get(LIMIT_VARIABLE)
    try:
        limit = float(text) if text else MAX_DRAWS_GB
    except ValueError:
        raise ValueError(f"{LIMIT_VARIABLE} must be a number of gigabytes, not {text!r}") from None
    if gigabytes > limit:
        raise ValueError(
            f"the draws would need {gigabytes:,.4g} GB and the limit is {limit:g} GB: keep fewer "
            f"(n_draws, with a larger thin), use fewer hidden units, or set {LIMIT_VARIABLE}"
        )

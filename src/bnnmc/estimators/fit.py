"""A fit as one value: the problem, the plan and the run, and their form in a model file."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from bnnmc._core.base.random import RandomStream
from bnnmc._core.samplers.chain import STATS
from bnnmc.data.checks import Floats
from bnnmc.data.columns import InputColumns
from bnnmc.data.rows import Rows
from bnnmc.data.settings import check_count, resolve_setting
from bnnmc.inference.mcmc.run import MAX_WARMUP, Run, Snapshot
from bnnmc.inference.mcmc.runner import Recipe
from bnnmc.inference.model import Assumptions, Problem
from bnnmc.inference.policy import Plan, network_program
from bnnmc.inference.samplers import SAMPLERS, Metropolis
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_posterior import NetworkPosterior
from bnnmc.results.relevance import input_relevance


@dataclass(frozen=True)
class Fit:
    columns: InputColumns
    problem: Problem
    plan: Plan
    run: Run
    target_names: list[str] | None
    flat: bool  # y had one axis

    @property
    def recipe(self) -> Recipe:
        return partial(network_program, self.problem, self.plan)

    def states(self) -> Floats:
        """(chain, draw, state)."""
        if self.run.n_complete == 0:
            # Also an AttributeError, so that dir() and a notebook can look the model over.
            raise NotFittedError("sampling was stopped before the first draw: resume it first")
        return self.run.draws[:, : self.run.n_complete]

    def ensemble(self, n_jobs: int | None, rejected: bool = False) -> Ensemble:
        """With `rejected`, the paper's equation 14: both ends of each kept proposal, weighted by
        the chance that the chain goes to each."""
        states = self.states()
        if not rejected:
            return Ensemble.of_draws(self.problem, states, n_jobs)
        if not (isinstance(self.plan.sampler, Metropolis) and self.plan.sampler.keep_rejected):
            raise ValueError("rejected points need sampler=Metropolis(keep_rejected=True)")
        notes = self.run.stats[:, : states.shape[1], len(STATS) :]
        pairs = notes[..., :-1].reshape(-1, states.shape[2])
        shares = np.stack([1 - notes[..., -1], notes[..., -1]], axis=-1).ravel()
        return Ensemble(self.problem, pairs[shares > 0], shares[shares > 0] / shares.sum(), n_jobs)

    @cached_property
    def posterior(self) -> NetworkPosterior:
        self.states()
        return NetworkPosterior(self.problem, self.run, self.target_names)

    @cached_property
    def relevance(self) -> Floats:
        return input_relevance(self.ensemble(1))

    def extended(self, n_draws: int) -> "Fit":
        return replace(self, run=self.run.resized(n_draws))

    def __getstate__(self) -> dict[str, Any]:
        return _by_field(self)  # a pickle needs none of what is cached

    def to_saved(self) -> dict[str, Any]:
        run = self.run
        # The snapshots come first: running chains only add draws beyond them.
        chains = list(run.chains)
        made = [max(0, chain.done - run.n_warmup) for chain in chains]
        return {
            "categories": self.columns.categories,
            "target_names": self.target_names,
            "flat": self.flat,
            "assumptions": _by_field(self.problem.assumptions),
            "rows": _by_field(self.problem.given),
            "plan": _by_field(self.plan),
            "thin": run.thin,
            "n_draws": run.n_draws,
            "chains": [
                chain._asdict() | {"draws": run.draws[k, :n], "stats": run.stats[k, :n]}
                for k, (chain, n) in enumerate(zip(chains, made, strict=True))
            ],
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Fit":
        """Raises at anything inconsistent, so that a damaged file never reaches a sampler."""
        columns = InputColumns(saved["categories"])
        assumptions = Assumptions(**saved["assumptions"]).checked()
        rows = Rows(**saved["rows"]).checked(len(columns.source), assumptions.n_classes)
        problem, plan = Problem(assumptions, rows, columns.source), Plan(**saved["plan"])
        _require(resolve_setting("sampler", plan.sampler, SAMPLERS) is plan.sampler, "sampler")
        is_conditional = assumptions.output_weights == "conditional"
        _require(is_conditional != isinstance(plan.sampler, Metropolis), "output weights")
        check_count("n_warmup", plan.n_warmup, 0, MAX_WARMUP)
        check_count("n_steps", plan.n_steps)
        names = saved["target_names"]
        _require(names is None or list(map(type, names)) == [str] * rows.y.shape[1], "names")
        may_be_flat = rows.y.shape[1] == 1 and assumptions.n_classes == 0
        _require(saved["flat"] in (False, may_be_flat), "shape")
        return cls(columns, problem, plan, _saved_run(saved, problem, plan), names, saved["flat"])


def _saved_run(saved: dict[str, Any], problem: Problem, plan: Plan) -> Run:
    transition = network_program(problem, plan).transition
    seed = np.random.SeedSequence(0)
    n_draws, thin = check_count("n_draws", saved["n_draws"]), check_count("thin", saved["thin"])
    seeds = [seed] * check_count("the number of chains", len(saved["chains"]))
    blank = np.zeros(problem.state_size)
    run = Run.begin(transition, lambda *_: blank, seeds, plan.n_warmup, n_draws, thin)
    for k, chain in enumerate(saved["chains"]):
        done = check_count("a chain's length", chain["done"], 0, run.n_iterations)
        made = max(0, done - run.n_warmup)
        RandomStream(seed).state = chain["stream"]
        for name, shape in {
            "state": blank.shape,
            "log_steps": transition.log_steps.shape,
            "draws": (made, problem.state_size),
            "stats": (made, run.stats.shape[2]),
        }.items():
            values = chain[name]
            _require(values.shape == shape and values.dtype == np.float64, f"chain {k}'s {name}")
            _require(name == "stats" or bool(np.isfinite(values).all()), f"chain {k}'s {name}")
        run.draws[k, :made], run.stats[k, :made] = chain["draws"], chain["stats"]
        run.chains[k] = Snapshot(chain["state"], chain["stream"], chain["log_steps"], done)
    return run


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with its {what}")


def _by_field(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}

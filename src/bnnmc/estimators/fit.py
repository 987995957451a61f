"""A fit as one value: a plan, and the run that carries it out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.exceptions import NotFittedError

from bnnmc._core.samplers.chain import STATS
from bnnmc.data.checks import Floats
from bnnmc.data.stored import Saved, require
from bnnmc.inference.mcmc.run import Run
from bnnmc.model.model import Model
from bnnmc.planning.defaults import Start
from bnnmc.planning.plan import Plan
from bnnmc.planning.starts import chain_start
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_posterior import NetworkPosterior
from bnnmc.results.problems import DRIFTING
from bnnmc.results.relevance import Relevance, input_relevance


@dataclass(frozen=True, eq=False)
class Fit:
    plan: Plan
    run: Run

    @classmethod
    def begin(cls, plan: Plan, seed: np.random.SeedSequence, defaults: Start) -> "Fit":
        """With chains that are yet to make their first iteration."""
        model, length, target = plan.model, plan.length, plan.model.target()
        run = Run.begin(
            plan.moves.transition(model, target),
            lambda chain, rng: chain_start(model, target, defaults, rng, chain),
            seed.spawn(length.n_chains),
            length.n_warmup,
            length.n_draws,
            length.thin,
            is_traced=length.settling is not None,
        )
        return cls(plan, run)

    @property
    def model(self) -> Model:
        return self.plan.model

    def states(self) -> Floats:
        """(chain, draw, state)."""
        if self.run.n_complete == 0:
            # Also an AttributeError, so that dir() and a notebook can look the model over.
            raise NotFittedError("sampling was stopped before the first draw: resume it first")
        return self.run.draws[:, : self.run.n_complete]

    def ensemble(self, n_jobs: int | None, rejected: bool = False) -> Ensemble:
        """Of the draws; or with `rejected`, of all proposals (the paper's equation 14)."""
        states = self.states()
        if not rejected:
            return Ensemble.of_draws(self.model, self.model.obeying_identities(states), n_jobs)
        notes = self.run.stats[:, : states.shape[1], len(STATS) :]
        points, weights = self.plan.moves.proposals(notes, states.shape[2])
        is_kept = weights > 0
        return Ensemble(self.model, points[is_kept], weights[is_kept] / weights.sum(), n_jobs)

    @cached_property
    def posterior(self) -> NetworkPosterior:
        self.states()
        return NetworkPosterior(self.model, self.run)

    @cached_property
    def extremes(self) -> Floats:
        """(2, column): the least and the greatest training cells."""
        cells = self.model.given.X
        return np.stack([np.fmin.reduce(cells), np.fmax.reduce(cells)])

    @cached_property
    def relevance(self) -> Relevance:
        return input_relevance(self.ensemble(1))

    @property
    def checks(self) -> range:
        """The numbers of draws at which the run may stop."""
        stopping = self.plan.length.stopping
        step = stopping.check_every if stopping else self.run.n_draws
        return range(step, self.run.n_draws, step)

    def is_enough(self) -> bool:
        """Whether more draws would hardly change a prediction."""
        diagnostics, error = (posterior := NetworkPosterior(self.model, self.run))._diagnosis
        stopping = self.plan.length.stopping
        # Warm-up has had its budget, so a drift is reported and not waited out.
        has_problems = bool(set(diagnostics.problems) - {DRIFTING})
        if has_problems or not (
            stopping and stopping.is_met(self.run, error, diagnostics._have_mixed)
        ):
            return False
        vars(self)["posterior"] = posterior  # its diagnostics are a fair share of a quick fit
        return True

    def extended(self, more: int) -> "Fit":
        """Asking for more draws ends the stopping rule."""
        run, plan = self.run.resized(self.run.n_draws + more), self.plan
        if more:
            length = replace(plan.length, n_draws=run.n_draws, stopping=None)
            plan = plan.with_length(length, {"n_draws": "as lengthened by resume"})
        return Fit(plan, run)

    def to_saved(self) -> Saved:
        return {"plan": self.plan.to_saved(), "run": self.run.to_saved()}

    @classmethod
    def from_saved(cls, saved: Saved) -> "Fit":
        plan = Plan.from_saved(saved["plan"])
        transition = plan.moves.transition(plan.model, plan.model.target())
        run = Run.from_saved(saved["run"], transition, plan.length.settling is not None)
        planned = plan.length.n_chains, plan.length.n_warmup, plan.length.thin
        require(planned == (len(run.chains), run.n_warmup, run.thin), "run's length")
        return cls(plan, run)

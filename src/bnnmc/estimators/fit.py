"""A fit as one value: a model, a sampler and its run."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from sklearn.exceptions import NotFittedError

from bnnmc._core.samplers.chain import STATS
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_count, check_positive
from bnnmc.data.stored import Saved, require
from bnnmc.inference.mcmc.chain import MakeWindows
from bnnmc.inference.mcmc.run import Run
from bnnmc.inference.model import Model
from bnnmc.inference.samplers import brisk
from bnnmc.inference.samplers.sampler import Sampler, Tuning
from bnnmc.results.ensemble import Ensemble
from bnnmc.results.network_posterior import NetworkPosterior
from bnnmc.results.relevance import input_relevance


@dataclass(frozen=True)
class Fit:
    model: Model
    sampler: Sampler
    tuning: Tuning
    run: Run

    @property
    def make_windows(self) -> MakeWindows:
        return partial(self.sampler._windows, self.model, self.tuning, self.run.n_warmup)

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
            return Ensemble.of_draws(self.model, states, n_jobs)
        notes = self.run.stats[:, : states.shape[1], len(STATS) :]
        points, shares = self.sampler._proposals(notes, states.shape[2])
        return Ensemble(self.model, points[shares > 0], shares[shares > 0] / shares.sum(), n_jobs)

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
    def relevance(self) -> Floats:
        return input_relevance(self.ensemble(1))

    @property
    def checks(self) -> range:
        """The numbers of draws at which an open-ended run may stop."""
        step = int(self.tuning.get("check_every", self.run.n_draws))
        return range(step, self.run.n_draws, step)

    def is_enough(self) -> bool:
        """Whether more draws would hardly change a prediction."""
        diagnostics, error = (posterior := NetworkPosterior(self.model, self.run))._diagnosis
        if is_enough := brisk.is_enough(self.run, self.tuning, error, not diagnostics.problems):
            vars(self)["posterior"] = posterior  # its diagnostics are a fair share of a quick fit
        return is_enough

    def extended(self, more: int) -> "Fit":
        """Asking for more draws closes an open-ended run."""
        tuning = {k: v for k, v in self.tuning.items() if not (more and k == "check_every")}
        return replace(self, tuning=tuning, run=self.run.resized(self.run.n_draws + more))

    def to_saved(self) -> Saved:
        parts = {"model": self.model.to_saved(), "sampler": self.sampler, "tuning": self.tuning}
        return parts | {"run": self.run.to_saved()}

    @classmethod
    def from_saved(cls, saved: Saved) -> "Fit":
        model, sampler, tuning = Model.from_saved(saved["model"]), saved["sampler"], saved["tuning"]
        require(isinstance(sampler, Sampler), "sampler")
        suited = model.with_output_weights(sampler._output_weights)
        require(suited.output_weights == model.output_weights, "output weights")
        check_count("n_steps", tuning["n_steps"])
        for name, value in tuning.items():
            check_positive(name, value)
        transition = sampler._transition(model, tuning, model.target())
        return cls(model, sampler, tuning, Run.from_saved(saved["run"], transition))

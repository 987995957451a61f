"""The family of ordered classes: a logistic value, cut at learned points."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bnnmc._core.likelihoods import ordinal
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.settings import check_positive
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Parameters
from bnnmc.families.standard import mirrored


@dataclass(frozen=True)
class Ordinal(Categorical, Parameters):
    """Its outputs are that value's location and log scale. Its parameters are the cutpoints."""

    kind = "ordinal"

    ranks: tuple[int, ...] = field(kw_only=True)  # of each class, from 0 for the lowest
    cutpoints: Floats = field(kw_only=True)  # where a chain starts
    prior_sd: float = field(kw_only=True)  # the cutpoints are sorted normal values

    @property
    def n_targets(self) -> int:
        return 1

    @property
    def n_outputs(self) -> int:
        return 2

    @property
    def parameters(self) -> Self:
        return self

    @property
    def free(self) -> NDArray[np.bool_]:
        return np.ones(self.n_classes - 1, bool)

    def start(self) -> Floats:
        return self.cutpoints.copy()

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        return np.sort(rng.normal(0, self.prior_sd, (n, self.n_classes - 1)))

    def named_draws(self, values: Floats) -> dict[str, Floats]:
        return {"cutpoints": values}

    def core(self, network: Network, rows: Dataset) -> Likelihood:
        ranks = np.take(self.ranks, rows.y[:, 0].astype(np.intp))
        return ordinal.Ordinal(network, ranks, self.n_classes, rows.weights, self.prior_sd)

    def _edges(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        """Each class's two standardised edges, as (2, draw, class, row); and 1 / scale."""
        rates = np.exp(-np.clip(outputs[:, 1:], -ordinal.LOG_SCALE_LIMIT, ordinal.LOG_SCALE_LIMIT))
        edges = np.pad(parameters, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        both = np.stack([edges[:, :-1], edges[:, 1:]]).take(self.ranks, axis=2)
        return (both[..., None] - outputs[:, :1]) * rates, rates

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        far, near = mirrored(*self._edges(outputs, parameters)[0])
        return special.expit(near) - special.expit(far)

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        edges, rates = self._edges(outputs, parameters)
        own = edges[:, :, which]
        densities = special.expit(own) * special.expit(-own)
        by_scale = densities * np.where(np.isinf(own), 0, own)
        by_scale *= np.abs(outputs[:, 1]) < ordinal.LOG_SCALE_LIMIT
        return -np.diff(np.stack([densities * rates[:, 0], by_scale], axis=2), axis=0)[0]

    def to_saved(self) -> Saved:
        return {"ranks": self.ranks, "cutpoints": self.cutpoints, "prior_sd": self.prior_sd}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        ranks, prior_sd = tuple(saved["ranks"]), check_positive("prior_sd", saved["prior_sd"])
        require(sorted(ranks) == list(range(len(ranks))), "classes' order")
        cutpoints = stored_floats(saved["cutpoints"], (len(ranks) - 1,), "cutpoints")
        return cls(len(ranks), ranks=ranks, cutpoints=cutpoints, prior_sd=prior_sd)

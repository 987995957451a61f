"""Gaussian, Student or Laplace noise around the network's outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bnnmc._core.likelihoods import elliptical, laplace
from bnnmc._core.likelihoods.intervals import IntervalNoise
from bnnmc._core.likelihoods.latent import LatentMixture
from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import FURTHEST
from bnnmc.data.settings import check_flag
from bnnmc.data.stored import Saved, require
from bnnmc.families.components import Components
from bnnmc.families.distributions.covariance import CovariancePrior
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.latent_rows import are_points, core_intervals
from bnnmc.families.standard import LAPLACE, NORMAL, Standard, Student

# The noise's local size is cut off here, for networks that grow without bound far from the data.
LARGEST_LOG_SD = 30
HALF_NORMAL = (0.5, 0.5)  # the prior of a variance that the mixture's kernel has built in


@dataclass(frozen=True)
class LocationScale(Distribution):
    """If heteroscedastic, a second set of outputs gives the log of a factor on each scale."""

    kind = "location_scale"

    standard: Standard
    covariance: CovariancePrior
    is_heteroscedastic: bool = False

    def __str__(self) -> str:
        return f"{self.standard} noise" + " that changes with the inputs" * self.is_heteroscedastic

    @property
    def parameters(self) -> CovariancePrior:
        return self.covariance

    @property
    def outputs_each(self) -> int:
        return 1 + self.is_heteroscedastic

    @property
    def is_correlated(self) -> bool:
        return self.covariance.is_correlated and self.covariance.size > 1

    def refusal(self, kind: Kind) -> str | None:
        if kind is Kind.ERROR:
            exactly = "cannot be added to Laplace noise exactly: use noise='student'"
            return exactly if self.standard == LAPLACE else None
        if self.is_correlated:
            return "cannot be used, since this model's outputs have correlated noise"
        return None

    def is_conjugate(self, latent: Dataset) -> bool:
        is_even = not (self.is_heteroscedastic or latent.fields or np.isnan(latent.y).any())
        return is_even and self.standard == NORMAL and self.covariance.is_correlated

    def core(self, network: Network, latent: Dataset) -> Likelihood:
        """The quickest kernel that can take these rows."""
        prior, y, weights, df = self.covariance, latent.y, latent.weights, self.standard.df
        if self.is_conjugate(latent):
            return elliptical.PlainNoise(network, prior.core(), y, weights)
        if are_points(latent) and self.standard == LAPLACE:
            return laplace.Laplace(network, prior.core(), y, weights)
        lower, upper, variances = core_intervals(latent)
        variances /= self.standard.variance  # so that each error adds just its own variance
        if are_points(latent) and prior.is_correlated:
            errors = variances if "errors" in latent.fields else None
            return elliptical.Noise(network, prior.core(), y, weights, errors, df)
        entry, is_known = latent.fields.get("entry"), prior.known_sd is not None
        is_half_normal = is_known or (tuple(prior.gamma) == HALF_NORMAL and not prior.jeffreys)
        if self.standard == NORMAL and is_half_normal:
            variances += 0 if is_known else prior.floor**2
            units = np.ones(prior.size)
            one_normal = 1, units, FURTHEST * units, np.zeros((0, 2)), 1.0, is_known
            return LatentMixture(network, lower, upper, variances, weights, *one_normal, entry)
        rows = lower, upper, variances, weights
        return IntervalNoise(network, prior.core(), *rows, self.standard.name, df, entry)

    def components(self, outputs: Floats, parameters: Floats, target: int) -> Components:
        scales = np.sqrt(parameters[:, target, target, None, None])
        if self.is_heteroscedastic:
            log_factors = outputs[:, self.covariance.size + target, None]
            scales = scales * np.exp(np.clip(log_factors, -LARGEST_LOG_SD, LARGEST_LOG_SD))
        return Components(outputs[:, target, None], scales, standard=self.standard)

    def to_saved(self) -> Saved:
        return {
            "standard": self.standard.name,
            "df": self.standard.df,
            "covariance": self.covariance.to_saved(),
            "is_heteroscedastic": self.is_heteroscedastic,
        }

    @classmethod
    def from_saved(cls, saved: Saved, n_targets: int) -> Self:
        standards = {each.name: each for each in (NORMAL, LAPLACE, Student(saved["df"]))}
        standard = standards[saved["standard"]]
        covariance = CovariancePrior.from_saved(saved["covariance"], n_targets)
        require(standard in (NORMAL, LAPLACE) or 2 < standard.df < np.inf, "noise")
        return cls(standard, covariance, check_flag("noise", saved["is_heteroscedastic"]))

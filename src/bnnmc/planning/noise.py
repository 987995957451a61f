"""Chooses the distribution of the latent values, once their transformations are known."""

from dataclasses import dataclass, replace

import numpy as np

from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.noise import GaussianNoise, MixtureNoise, Noise
from bnnmc.families.standard import NORMAL
from bnnmc.families.transformation import Transformation
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.pilot_fit import PilotFit
from bnnmc.planning.plan import Reasons


@dataclass(frozen=True)
class NoiseChoice:
    start: LocationScale  # for real targets
    stated: Noise | None
    rows: Dataset
    may_vary: bool  # whether the noise's shape may depend on the inputs
    is_real: bool  # whether every outcome is known to be
    defaults: Defaults
    reasons: Reasons

    def __post_init__(self) -> None:
        if self.start.is_heteroscedastic and not (self.may_vary or self.is_real):
            raise ValueError(
                "with bounds or steps, heteroscedastic noise moves the mean, which then could not "
                "keep to its constraints: use noise='auto'"
            )

    @property
    def needs_pilot_for_size(self) -> bool:
        """Whether the stated noise is a `NormalMixture`, whose limits come from a pilot run."""
        is_additive = self.is_real and not self.rows.has(Kind.INTERVAL)
        is_varying = self.start.is_heteroscedastic and not is_additive
        return is_varying or isinstance(self.stated, MixtureNoise)

    @property
    def may_be_correlated(self) -> bool:
        return isinstance(self.stated, GaussianNoise | None) and self.start.covariance.is_correlated

    def gaussian(self, transformations: list[Transformation]) -> LocationScale:
        """As a pilot run has it."""
        is_correlated = not self._has_intervals(transformations)
        return LocationScale(NORMAL, replace(self.start.covariance, is_correlated=is_correlated))

    def as_stated(self, transformations: list[Transformation]) -> LocationScale:
        """Only Gaussian noise keeps its correlations through a curve."""
        if self.start.standard == NORMAL:
            return self.gaussian(transformations)
        return replace(self.start, covariance=replace(self.start.covariance, is_correlated=False))

    def chosen(self, transformations: list[Transformation], fit: PilotFit) -> Distribution:
        if isinstance(self.stated, MixtureNoise):
            return self._mixture(int(self.stated.n_components), self.may_vary, fit)
        if self.start.is_heteroscedastic:
            return self._mixture(1, True, fit)
        if self.stated is None:
            is_mixture, self.reasons["noise"] = self._calls_for_mixture(transformations, fit)
            if is_mixture:
                n_components = self.defaults.mixture.n_components
                return self._mixture(n_components, self.may_vary, fit)
        return self.as_stated(transformations)

    def _has_intervals(self, transformations: list[Transformation]) -> bool:
        has_masses = any(each.outcome._has_point_masses for each in transformations)
        return has_masses or self.rows.has(Kind.INTERVAL) or self.rows.has(Kind.TRUNCATION)

    def _calls_for_mixture(
        self, transformations: list[Transformation], fit: PilotFit
    ) -> tuple[bool, str]:
        own = self.defaults.noise
        if (fit.relative_spreads < np.clip(fit.leverages(len(self.rows)), *own.small)).any():
            return False, "it is so small that a pilot run's residuals are mostly misfit"
        # Only several exact targets have correlations to lose.
        if len(transformations) == 1 or self._has_intervals(transformations):
            return True, "it fades to one normal unless the noise is skewed, heavy-tailed or uneven"
        if fit.correlation > own.clear_correlation:
            return False, "a mixture would lose the targets' correlation"
        if fit.is_normal(own):
            return False, "a pilot run's residuals pass for normal, and of one size"
        return True, "a pilot run's residuals are skewed, heavy-tailed or uneven"

    def _mixture(self, n_components: int, varying: bool, fit: PilotFit) -> NormalMixture:
        own, leverages = self.defaults.mixture, fit.leverages(len(self.rows))
        floors = fit.spreads * np.clip(own.floor_gain * leverages, *own.floor_range)
        floors = np.maximum(floors, own.floor_in_series * fit.spreads * fit.is_forecast)
        limits = np.maximum(floors, self.defaults.noise.floor), own.ceiling * fit.largest_residuals
        priors = np.tile(own.prior, (n_components - 1, 1))
        return NormalMixture(n_components, varying, fit.spreads, *limits, 1.0, priors)

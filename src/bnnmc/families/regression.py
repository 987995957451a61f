"""The family of real targets: a latent distribution, and a transformation for each target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_count
from bnnmc.data.stored import Saved, require, stored_floats
from bnnmc.families.components import Components
from bnnmc.families.distributions.binomial import BetaBinomial
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.distributions.location_scale import LocationScale
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.family import Family, Parameters
from bnnmc.families.latent_rows import latent_rows
from bnnmc.families.outcome import Outcome
from bnnmc.families.tails import Tails
from bnnmc.families.transformation import Transformation
from bnnmc.storage.old_classes import old_class

__getattr__ = old_class

DISTRIBUTIONS: dict[str, type[Distribution]] = {
    each.kind: each for each in (LocationScale, NormalMixture, NegativeBinomial, BetaBinomial)
}
MAX_TARGETS = 100
# In a network's output. It is far below the least noise, over which a mean can bend.
SLOPE_STEP = 1e-6


@dataclass(frozen=True)
class Regression(Family):
    """Its `functions` are the means of the targets, and not of the latent values."""

    kind = "regression"

    distribution: Distribution
    transformations: list[Transformation]
    targets: Scaling
    tails: Tails | None = None  # if predictions allow for functions that the draws have missed
    # (identity, target + 1): orthonormal combinations of the latent values, and their constants.
    identities: Floats | None = None

    @classmethod
    def linear(cls, distribution: Distribution, targets: Scaling) -> Self:
        """With latent values that are the standardised targets."""
        lines = map(Transformation.linear, targets.center, targets.scale)
        return cls(distribution, list(lines), targets)

    @property
    def n_targets(self) -> int:
        return len(self.transformations)

    @property
    def n_outputs(self) -> int:
        return self.n_targets * self.distribution.outputs_each

    @property
    def parameters(self) -> Parameters:
        return self.distribution.parameters

    @property
    def outputs_are_means(self) -> bool:
        return self.distribution.is_centred and all(t.keeps_means for t in self.transformations)

    @property
    def outcomes(self) -> list[Outcome]:
        """What each target is taken to be, with notes on how it is modelled."""
        is_alone = self.n_targets > 1 and not self.distribution.is_correlated
        noise = f"with {self.distribution}" + ", independent of the other outputs'" * is_alone
        return [
            each.outcome._noted(
                f", on a {each.scale_name} scale, {noise}" if each.scale_name else f", {noise}"
            )
            for each in self.transformations
        ]

    def refusal(self, kind: Kind) -> str | None:
        return self.distribution.refusal(kind)

    def standardized(self, rows: Dataset) -> Dataset:
        self.check_takes(rows.fields)
        return latent_rows(rows, self.transformations)

    def log_jacobians(self, rows: Dataset) -> Floats:
        found = [t.log_jacobians(rows.observed[:, k]) for k, t in enumerate(self.transformations)]
        is_over = (rows.y > rows.fields.get("trials", np.inf) + 0.5).any(axis=1)
        return np.where(is_over, -np.inf, np.sum(found, axis=0))

    def is_conjugate(self, rows: Dataset) -> bool:
        return self.distribution.is_conjugate(rows)

    def core(self, network: Network, rows: Dataset) -> Likelihood:
        return self.distribution.core(network, rows)

    def moments(
        self,
        transformation: Transformation,
        components: Components,
        target: int,
        with_variances: bool = True,
    ) -> tuple[Floats, Floats]:
        """Each draw's mean and variance, (draw, row), standardised as the target is."""
        center, unit = self.targets.center[target], self.targets.scale[target]
        if not transformation.is_linear:
            mean, variance = components.moments(transformation, unit, with_variances)
            mean -= center / unit
            return mean, variance
        curve, (mean, variance) = transformation.curve, components.latent_moments(with_variances)
        ratio = curve.slopes[0] / unit
        mean = mean * ratio
        mean += (curve.knots[0] - center) / unit - curve.origin * ratio
        return mean, variance * ratio**2

    def _means(self, outputs: Floats, parameters: Floats, target: int) -> Floats:
        components = self.distribution.components(outputs, parameters, target)
        return self.moments(self.transformations[target], components, target, False)[0]

    def functions(self, outputs: Floats, parameters: Floats) -> Floats:
        means = [self._means(outputs, parameters, k) for k in range(self.n_targets)]
        return np.stack(means, axis=1) if len(means) > 1 else means[0][:, None]

    def function_slopes(self, outputs: Floats, parameters: Floats, which: int) -> Floats:
        """By central differences of the mean, which is in closed form and in float64."""
        slopes = np.zeros(outputs.shape)
        for k in range(which, outputs.shape[1], self.n_targets):
            step = np.zeros(outputs.shape)
            step[:, k] = SLOPE_STEP * np.maximum(1, np.abs(outputs[:, k]))
            after, before = (self._means(outputs + s, parameters, which) for s in (step, -step))
            slopes[:, k] = (after - before) / (2 * step[:, k])
        return slopes

    def latent_moments(self, outputs: Floats, parameters: Floats) -> tuple[Floats, Floats]:
        each = (
            np.broadcast_arrays(
                *self.distribution.components(outputs, parameters, k).latent_moments()
            )
            for k in range(self.n_targets)
        )
        means, variances = zip(*each, strict=True)
        return np.stack(means, axis=1), np.stack(variances, axis=1)

    def to_saved(self) -> Saved:
        return {
            "distribution": {"kind": self.distribution.kind} | self.distribution.to_saved(),
            "transformations": [each.to_saved() for each in self.transformations],
            "targets": self.targets.to_saved(),
            "tails": self.tails and list(self.tails),
            "identities": self.identities,
        }

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        n = check_count("the number of targets", len(saved["transformations"]), 1, MAX_TARGETS)
        tails = None if saved["tails"] is None else Tails(*saved["tails"])
        require(not tails or (0 <= tails.least <= tails.largest < 1 and tails.widest > 0), "tails")
        if (identities := saved["identities"]) is not None:
            stored_floats(identities, (len(identities), n + 1), "identities")
        return cls(
            DISTRIBUTIONS[saved["distribution"]["kind"]].from_saved(saved["distribution"], n),
            [Transformation.from_saved(each) for each in saved["transformations"]],
            Scaling.from_saved(saved["targets"], n),
            tails,
            identities,
        )

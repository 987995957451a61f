"""Noise that is a small mixture of normals, whose shape may depend on the inputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods import latent
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_count, check_flag, check_positive
from bnnmc.data.stored import Saved, stored_floats
from bnnmc.families.covariance import NOISE_FLOOR, STARTING_SD
from bnnmc.families.elliptical import GaussianNoise
from bnnmc.families.link import Link
from bnnmc.families.linked import Linked
from bnnmc.families.parts import Parts
from bnnmc.families.regression import Noise, Regression, Shape
from bnnmc.network.priors import Prior

# The (mean, sd) of each further part's offset, in spreads; of the log of its sd over the first
# part's; and of its logit. So it is expected to be a smaller, somewhat wider part.
PART_PRIOR = ((0.0, 1.5), (0.4, 0.7), (-1.5, 1.2))
# What one unit of a further output adds to those three, and to every log sd.
GAIN = 1.0
# No part is ever wider, since a network may grow without bound far from the data.
HIGHEST_CEILING = 20.0


@dataclass(frozen=True)
class MixtureNoise(Noise):
    """A mixture of normals whose means, sizes and weights depend on the inputs.

    It covers noise that is skewed, heavy-tailed or has several modes. With several outputs, each
    has its own, independent of the others'.

    Parameters
    ----------
    n_components : {2, 3}

    Examples
    --------
    >>> model = bnnmc.BNNRegressor(noise=bnnmc.MixtureNoise(n_components=2))
    """

    n_components: int = 3

    def __post_init__(self) -> None:
        check_count("n_components", self.n_components, 2, latent.MAX_COMPONENTS)

    @property
    def _shape(self) -> Shape:
        return Shape(int(self.n_components), varying=True)

    def _regression(self, rows: Rows, targets: Scaling, prior: Prior) -> Regression:
        """Only a start: the mixture itself is sized by a trial fit."""
        return GaussianNoise()._regression(rows, targets, prior)


@dataclass
class LatentMixture(Linked):
    """Targets are independent given the network. The core's class describes the parameters."""

    kind = "latent"
    starts_quiet = True
    spreads: Floats  # about the sd of each target's latent noise
    n_parts: int
    varying: bool  # whether further outputs change the parts from row to row
    known_sd: Floats | None
    floors: Floats  # the least sd of each target's parts
    ceilings: Floats  # and the greatest, before the floor is added
    gain: float
    priors: Floats  # (parameter, 2), for those after the first

    @classmethod
    def of(
        cls,
        targets: Scaling,
        links: list[Link],
        has_tails: bool,
        shape: Shape,
        spreads: Floats,
        known_sd: Floats | None = None,
        floors: Floats | None = None,
        ceilings: Floats | float = HIGHEST_CEILING,
    ) -> Self:
        if floors is None:
            floors = np.full(len(links), NOISE_FLOOR if known_sd is None else 0.0)
        priors = np.tile(PART_PRIOR, (shape.n_parts - 1, 1))
        limits = floors, np.minimum(ceilings, np.full(len(links), HIGHEST_CEILING))
        return cls(targets, links, has_tails, spreads, *shape, known_sd, *limits, GAIN, priors)

    @property
    def n_outputs(self) -> int:
        return self.n_targets * (3 * self.n_parts - 1 if self.varying else 1)

    @property
    def outputs_are_means(self) -> bool:
        return self.n_parts == 1 and super().outputs_are_means

    def core(self, network: Network, rows: Rows) -> latent.LatentMixture:
        assert rows.ends is not None
        missing = np.isnan(rows.y)
        lower, upper = (
            np.where(missing, end, rows.ends[..., k]) for k, end in enumerate([-np.inf, np.inf])
        )
        variances = self.floors**2 + (
            np.zeros_like(lower) if rows.errors is None else rows.errors**2
        )
        shape = self.n_parts, self.spreads, self.ceilings, self.priors, self.gain
        is_known = self.known_sd is not None
        return latent.LatentMixture(
            network, lower, upper, variances, rows.weights, *shape, is_known
        )

    @property
    def free(self) -> NDArray[np.bool_]:
        own = [self.known_sd is None] + [True] * len(self.priors) + [False] * self.n_parts
        return np.tile(own, self.n_targets)

    def start(self) -> Floats:
        own = np.concatenate([[0], self.priors[:, 0], np.zeros(self.n_parts)])
        parameters = np.tile(own, (self.n_targets, 1))
        parameters[:, 0] = np.log(STARTING_SD if self.known_sd is None else self.known_sd)
        return parameters.ravel()

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        parameters = self.unpack(np.tile(self.start(), (n, 1)))
        if self.known_sd is None:
            parameters[..., 0] = np.log(np.abs(rng.standard_normal((n, self.n_targets))))
        shapes = parameters[..., 1 : -self.n_parts]
        shapes += self.priors[:, 1] * rng.standard_normal(shapes.shape)
        return parameters.reshape(n, -1)

    def unpack(self, parameters: Floats) -> Floats:
        """(draw, target, parameter)."""
        return parameters.reshape(len(parameters), self.n_targets, -1)

    def to_saved(self) -> Saved:
        names = "spreads", "n_parts", "varying", "known_sd", "floors", "ceilings", "gain", "priors"
        return super().to_saved() | {name: getattr(self, name) for name in names}

    @classmethod
    def from_saved(cls, saved: Saved, rows: Rows) -> Self:
        shape, known = rows.y.shape[1:], saved["known_sd"]
        n_parts = check_count("the noise's parts", saved["n_parts"], 1, latent.MAX_COMPONENTS)
        priors = stored_floats(saved["priors"], (3 * n_parts - 3, 2), "noise")
        stored_floats(priors[:, 1], (len(priors),), "noise", 0)
        return cls(
            *cls._shared_from_saved(saved, rows),
            stored_floats(saved["spreads"], shape, "noise", 0),
            n_parts,
            check_flag("varying", saved["varying"]),
            None if known is None else stored_floats(known, shape, "noise", 0),
            stored_floats(saved["floors"], shape, "noise"),
            stored_floats(saved["ceilings"], shape, "noise", 0),
            check_positive("gain", saved["gain"]),
            priors,
        )

    def _describe_noise(self) -> str:
        kind = (
            "Gaussian noise"
            if self.n_parts == 1
            else f"a mixture of {self.n_parts} normals as noise"
        )
        alone = ", independent of the other outputs'" if self.n_targets > 1 else ""
        return kind + " that changes with the inputs" * self.varying + alone

    def _parts(self, outputs: Floats, parameters: Floats, target: int) -> Parts:
        own, outputs = parameters[:, target, :, None], outputs[:, target :: self.n_targets]
        log_sd, shapes = own[:, :1], own[:, 1 : -self.n_parts]
        if self.varying:
            gains = self.gain * np.array([1, 1, latent.LOGIT_OUTPUT_GAIN] * (self.n_parts - 1))
            log_sd, shapes = (
                log_sd + self.gain * outputs[:, 1:2],
                shapes + gains[:, None] * outputs[:, 2:],
            )
        means = _each_part(outputs[:, :1], self.spreads[target] * shapes[:, ::3])
        # In place from here, since these arrays are too large for the cache.
        sds = _each_part(log_sd, shapes[:, 1::3])
        np.exp(np.minimum(sds, np.log(self.ceilings[target]), out=sds), out=sds)
        sds *= sds
        sds += self.floors[target] ** 2
        logits = shapes[:, 2::3]
        weights = _each_part(-logits.max(axis=1, keepdims=True, initial=0), logits)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        return Parts(means, np.sqrt(sds, out=sds), weights)


def _each_part(first: Floats, offsets: Floats) -> Floats:
    """(draw, part, row): the first part's values, and those plus each further part's offsets."""
    found = np.empty((len(first), 1 + offsets.shape[1], first.shape[2]))
    found[:, :1] = first
    np.add(first, offsets, out=found[:, 1:])
    return found

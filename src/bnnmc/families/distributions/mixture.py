"""Noise that is a small mixture of normals, whose shape may depend on the inputs."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.likelihoods.latent import LOGIT_OUTPUT_GAIN, MAX_COMPONENTS, LatentMixture
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.dataset import Dataset
from bnnmc.data.fields import Kind
from bnnmc.data.settings import check_count, check_flag, check_positive
from bnnmc.data.stored import Saved, stored_floats
from bnnmc.families.components import Components
from bnnmc.families.distributions.covariance import STARTING_SD
from bnnmc.families.distributions.distribution import Distribution
from bnnmc.families.family import Parameters
from bnnmc.families.latent_rows import core_intervals


@dataclass(frozen=True)
class NormalMixture(Distribution, Parameters):
    """Targets are independent given the network. The core's class describes the parameters."""

    kind = "mixture"

    n_components: int
    varying: bool  # whether further outputs change the components from row to row
    spreads: Floats  # about the sd of each target's latent noise: the unit of the offsets
    floors: Floats  # the least sd of each target's components
    ceilings: Floats  # and the greatest, before the floor is added
    gain: float
    priors: Floats  # (parameter, 2): a mean and an sd, for those after the first

    def __str__(self) -> str:
        n = self.n_components
        kind = "Gaussian noise" if n == 1 else f"a mixture of {n} normals as noise"
        return kind + " that changes with the inputs" * self.varying

    @property
    def parameters(self) -> Self:
        return self

    @property
    def outputs_each(self) -> int:
        return 3 * self.n_components - 1 if self.varying else 1

    @property
    def is_centred(self) -> bool:
        return self.n_components == 1

    def refusal(self, kind: Kind) -> str | None:
        return None

    def core(self, network: Network, latent: Dataset) -> LatentMixture:
        lower, upper, variances = core_intervals(latent)
        variances += self.floors**2
        shape = self.n_components, self.spreads, self.ceilings, self.priors, self.gain
        entry = latent.fields.get("entry")
        return LatentMixture(network, lower, upper, variances, latent.weights, *shape, False, entry)

    @property
    def free(self) -> NDArray[np.bool_]:
        own = [True] * (1 + len(self.priors)) + [False] * self.n_components
        return np.tile(own, len(self.spreads))

    def start(self) -> Floats:
        own = [np.log(STARTING_SD)], self.priors[:, 0], np.zeros(self.n_components)
        return np.tile(np.concatenate(own), len(self.spreads))

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        parameters = self.unpack(np.tile(self.start(), (n, 1)))
        parameters[..., 0] = np.log(np.abs(rng.standard_normal(parameters.shape[:2])))
        shapes = parameters[..., 1 : -self.n_components]
        shapes += self.priors[:, 1] * rng.standard_normal(shapes.shape)
        return parameters.reshape(n, -1)

    def unpack(self, values: Floats) -> Floats:
        """(draw, target, parameter)."""
        return values.reshape(len(values), len(self.spreads), -1)

    def components(self, outputs: Floats, parameters: Floats, target: int) -> Components:
        own, outputs = parameters[:, target, :, None], outputs[:, target :: len(self.spreads)]
        log_sd, shapes = own[:, :1], own[:, 1 : -self.n_components]
        if self.varying:
            gains = self.gain * np.array([1, 1, LOGIT_OUTPUT_GAIN] * (self.n_components - 1))
            log_sd = log_sd + self.gain * outputs[:, 1:2]
            shapes = shapes + gains[:, None] * outputs[:, 2:]
        means = _with_offsets(outputs[:, :1], self.spreads[target] * shapes[:, ::3])
        # In place from here, since these arrays are too large for the cache.
        sds = _with_offsets(log_sd, shapes[:, 1::3])
        np.exp(np.minimum(sds, np.log(self.ceilings[target]), out=sds), out=sds)
        sds *= sds
        sds += self.floors[target] ** 2
        logits = shapes[:, 2::3]
        weights = _with_offsets(-logits.max(axis=1, keepdims=True, initial=0), logits)
        np.exp(weights, out=weights)
        weights /= weights.sum(axis=1, keepdims=True)
        return Components(means, np.sqrt(sds, out=sds), weights)

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved, n_targets: int) -> Self:
        n = check_count("the noise's components", saved["n_components"], 1, MAX_COMPONENTS)
        priors, shape = stored_floats(saved["priors"], (3 * n - 3, 2), "noise"), (n_targets,)
        stored_floats(priors[:, 1], (len(priors),), "noise", 0)
        return cls(
            n,
            check_flag("varying", saved["varying"]),
            stored_floats(saved["spreads"], shape, "noise", 0),
            stored_floats(saved["floors"], shape, "noise"),
            stored_floats(saved["ceilings"], shape, "noise", 0),
            check_positive("gain", saved["gain"]),
            priors,
        )


def _with_offsets(first: Floats, offsets: Floats) -> Floats:
    """(draw, component, row): the first component's values, and those plus each one's offsets."""
    found = np.empty((len(first), 1 + offsets.shape[1], first.shape[2]))
    found[:, :1] = first
    np.add(first, offsets, out=found[:, 1:])
    return found

"""A network, its priors and its data: everything that defines one posterior."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnmc._core.network.perceptron import ACTIVATIONS
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget, SampledTarget
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.settings import check_choice, check_count, check_dtype, check_flag, resolve_setting
from bnnmc.families.likelihoods import ClassLikelihood, NoiseLikelihood
from bnnmc.families.noise import NOISES, GaussianNoise, HeteroscedasticNoise, Noise, StudentNoise
from bnnmc.network.grouping import lay_out_prior
from bnnmc.network.layout import Architecture, hidden_widths
from bnnmc.network.priors import PRIORS, JeffreysPrior, Prior
from bnnmc.network.weight_prior import WeightPrior

MAX_TARGETS, MAX_CLASSES = 100, 1000
# Without standardisation, larger values than this would overflow the arithmetic.
LARGEST_RAW = 1e9


@dataclass(frozen=True)
class Assumptions:
    """An estimator's settings that shape the posterior."""

    hidden: tuple[int, ...]
    activation: str
    prior: Prior
    noise: Noise | None  # None for classes
    n_classes: int
    standardize: bool
    dtype: str
    # "conditional": all weights are moved, and the output weights drawn too where conjugate.
    # Otherwise as in Metropolis.output_weights, with "auto" for integrated where possible.
    output_weights: str

    def checked(self) -> "Assumptions":
        """With names turned into settings objects. Raises at any setting that is impossible."""
        modes = "conditional", "auto", "integrated", "sampled", "least_squares"
        is_regression = check_count("the number of classes", self.n_classes, 0, MAX_CLASSES) == 0
        return Assumptions(
            hidden_widths(self.hidden),
            check_choice("activation", self.activation, ACTIVATIONS),
            resolve_setting("prior", self.prior, PRIORS),
            resolve_setting("noise", self.noise, NOISES) if is_regression else None,
            self.n_classes,
            check_flag("standardize", self.standardize),
            check_dtype(self.dtype),
            check_choice("output_weights", self.output_weights, modes),
        )


class Problem:
    """A state is the weights, the prior's log scales, then the likelihood's parameters."""

    def __init__(self, assumptions: Assumptions, given: Rows, source: NDArray[np.int64]) -> None:
        self.given, self.source = given, source
        rows = given.distinct()
        self.inputs, self.targets = _scalings(assumptions, rows)
        self.rows = rows.standardized(self.inputs, self.targets)
        if assumptions.standardize:
            self.rows = self.rows.rounded()
        self.likelihood = _likelihood(assumptions, self.targets)
        widths = (len(source), *assumptions.hidden, self.likelihood.n_outputs)
        self.architecture = Architecture(widths, assumptions.activation, assumptions.dtype)
        self.assumptions = replace(assumptions, output_weights=self._output_mode(assumptions))
        self.prior: WeightPrior = lay_out_prior(
            assumptions.prior,
            self.architecture,
            source,
            self.likelihood.n_targets,
            gaussian_outputs=self.hides_output_weights,
        )
        self.noise_start = self.architecture.n_weights + len(self.prior.scales)
        self.state_size = self.noise_start + len(self.likelihood.free)

    @property
    def hides_output_weights(self) -> bool:
        """Whether samplers move the hidden weights alone."""
        return self.assumptions.output_weights in ("integrated", "least_squares")

    @property
    def n_moved_weights(self) -> int:
        """The leading weights of a state, which make a target's position."""
        n_output = self.architecture.layer_indices()[-1].size
        return self.architecture.n_weights - n_output * self.hides_output_weights

    @property
    def log_jacobian(self) -> float:
        """What a log-likelihood of the standardised targets needs to be in the user's units."""
        counts = (self.rows.weights[:, None] * ~np.isnan(self.rows.y)).sum(axis=0)
        return -float((counts * np.log(self.targets.scale)).sum())

    def with_output_weights(self, mode: str) -> "Problem":
        return Problem(replace(self.assumptions, output_weights=mode), self.given, self.source)

    def target(self, n_workers: int = 1) -> NetworkTarget:
        """A compiled target, for one chain."""
        rows, mode = self.rows, self.assumptions.output_weights
        likelihood: Any = self.likelihood.core(self.architecture.network(rows.X), rows)
        conjugate = self.hides_output_weights or (
            mode == "conditional"
            and not isinstance(self.assumptions.prior, JeffreysPrior)
            and self._obstacle_to_conjugacy(self.assumptions) is None
        )
        readout = Readout(likelihood, mode == "least_squares") if conjugate else None
        kinds = {"conditional": NetworkTarget, "sampled": SampledTarget}
        kind = kinds.get(mode, IntegratedTarget)
        draft = None
        if mode == "conditional" and self.architecture.dtype == "float64":
            network = replace(self.architecture, dtype="float32").network(rows.X)
            draft = self.likelihood.core(network, rows)
        return kind(likelihood, self.prior.core(), readout, rows.X, rows.weights, n_workers, draft)

    def draw_prior(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, state)."""
        return np.hstack([self.prior.draw(rng, n), self.likelihood.draw(rng, n)])

    def start(self, rng: np.random.Generator, boost: float = 1) -> Floats:
        """A state with weights too small to saturate a unit, but for a `boost` to inferred sds."""
        layers = self.architecture.layer_indices()
        largest = np.concatenate([np.full(layer.size, len(layer) ** -0.5) for layer in layers])
        # Biases only need to spread the units' thresholds over the range of one input.
        of_biases = max(1, boost / len(self.source) ** 0.5)
        by_role = {"input": boost, "hidden": boost, "output": boost, "bias": of_biases}
        boosts = [by_role.get(scale.name.split("_")[0], 1) for scale in self.prior.scales]
        weights = self.prior.start(rng, largest, np.where(self.prior.free_scales, boosts, 1))
        return np.concatenate([weights, self.likelihood.start()])

    def _obstacle_to_conjugacy(self, assumptions: Assumptions) -> str | None:
        if not self.likelihood.is_plain(self.rows):
            return "needs regression with Gaussian noise, no missing targets and no y_err"
        if any(c.group.startswith("output") for c in assumptions.prior.constraints):
            return "cannot keep constraints on the output weights"
        return None

    def _output_mode(self, assumptions: Assumptions) -> str:
        mode, obstacle = assumptions.output_weights, self._obstacle_to_conjugacy(assumptions)
        if mode == "auto":
            return "sampled" if obstacle else "integrated"
        if obstacle and mode in ("integrated", "least_squares"):
            raise ValueError(f"output_weights={mode!r} {obstacle}: use 'sampled'")
        return mode


def _scalings(assumptions: Assumptions, rows: Rows) -> tuple[Scaling, Scaling]:
    unseen = np.isnan(rows.y).all(axis=0)
    if unseen.any():
        raise ValueError(f"y, column {unseen.argmax()}: every value is missing or has no weight")
    if rows.y.shape[1] > MAX_TARGETS:
        raise ValueError(f"y has {rows.y.shape[1]:,} columns and the limit is {MAX_TARGETS}")
    inputs, targets = Scaling.identity(rows.X.shape[1]), Scaling.identity(rows.y.shape[1])
    if not assumptions.standardize:
        if max(np.abs(rows.X).max(), np.nanmax(np.abs(rows.y))) > LARGEST_RAW:
            raise ValueError(f"the data exceed {LARGEST_RAW:g} in size: use standardize=True")
        return inputs, targets
    if assumptions.noise is not None:
        targets = Scaling.of(rows.y, rows.weights)
    return Scaling.of(rows.X, rows.weights), targets


def _likelihood(assumptions: Assumptions, targets: Scaling) -> ClassLikelihood | NoiseLikelihood:
    noise, n_targets = assumptions.noise, len(targets.scale)
    if noise is None:
        return ClassLikelihood(assumptions.n_classes)
    known_sd = None
    if isinstance(noise, GaussianNoise) and noise.sd is not None:
        if np.size(noise.sd) not in (1, n_targets):
            raise ValueError(f"sd gives {np.size(noise.sd)} noise levels for {n_targets} outputs")
        known_sd = np.asarray(noise.sd) / targets.scale
        if not np.all((known_sd > 1e-8) & (known_sd < 1e8)):
            raise ValueError(f"sd={noise.sd} is not within 1e-8 to 1e8 times the targets' spread")
        known_sd = known_sd.astype(np.float32).astype(np.float64)  # rounded, as the data are
    return NoiseLikelihood(
        n_targets,
        df=noise.df if isinstance(noise, StudentNoise) else 0,
        heteroscedastic=isinstance(noise, HeteroscedasticNoise),
        known_sd=known_sd,
        jeffreys=assumptions.prior if isinstance(assumptions.prior, JeffreysPrior) else None,
    )

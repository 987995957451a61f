"""A network, its priors, its family and its data: everything that defines one posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget, SampledTarget
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.encoding import Encoding, count_levels
from bnnmc.data.rows import Rows
from bnnmc.data.settings import check_choice, check_dtype, check_flag
from bnnmc.data.stored import Saved, require
from bnnmc.families.family import FAMILIES, Family, Observations
from bnnmc.network.layout import Layout, default_hidden, hidden_widths
from bnnmc.network.priors import HYPERPRIOR, Prior
from bnnmc.network.weight_prior import WeightPrior

# What becomes of the output weights. "conditional" moves them with the rest, and draws them too
# where they are conjugate; the others are those of Metropolis.output_weights.
TARGETS = {
    "conditional": NetworkTarget,
    "sampled": SampledTarget,
    "integrated": IntegratedTarget,
    "least_squares": IntegratedTarget,
}
# An activation costs about as much as this many multiplications.
ACTIVATION_COST = 6


@dataclass
class Model:
    """A state is the weights, the prior's log scales, then the family's parameters."""

    columns: Columns
    given: Rows  # as the user gave them, in cells
    standardize: bool
    encoding: Encoding
    family: Family
    layout: Layout
    prior_settings: Prior
    target_names: list[str] | None = None
    flat: bool = False  # y had one axis
    output_weights: str = "sampled"  # a key of TARGETS
    prior: WeightPrior = field(init=False)  # set by `with_output_weights`, on which it depends

    @classmethod
    def of(
        cls,
        columns: Columns,
        given: Rows,
        observations: Observations,
        prior: Prior,
        standardize: bool,
        hidden: int | Sequence[int] | str,
        activation: str,
        dtype: DTypeLike,
    ) -> "Model":
        """Fits the units to a copy of the rows. `with_output_weights` completes it."""
        rows = given.distinct(count_levels(columns) > 0)
        family = observations._family(rows, standardize, prior)
        encoding = Encoding.of(columns, rows, standardize)
        if isinstance(hidden, str) and hidden == "auto":
            hidden = default_hidden(len(rows))
        layout = _layout(encoding, family, hidden, activation, dtype)
        model = cls(
            columns, given.take(np.arange(len(given))), standardize, encoding, family, layout, prior
        )
        model.distinct = rows
        return model

    @cached_property
    def distinct(self) -> Rows:
        """The rows that are fitted, in cells and the user's units."""
        return self.given.distinct(self.encoding.n_levels > 0)

    @cached_property
    def rows(self) -> Rows:
        """The same, as the core takes them."""
        rows = self.standardized(self.distinct)
        return rows.rounded() if self.standardize else rows

    def standardized(self, rows: Rows) -> Rows:
        return replace(self.family.standardized(rows), X=self.encoding.inputs(rows.X))

    @property
    def noise_start(self) -> int:
        return self.layout.n_weights + len(self.prior.scales)

    @property
    def state_size(self) -> int:
        return self.noise_start + len(self.family.free)

    @property
    def hides_output_weights(self) -> bool:
        """Whether samplers move the hidden weights alone."""
        return TARGETS[self.output_weights] is IntegratedTarget

    @property
    def is_least_squares(self) -> bool:
        """Whether the output weights are solved for, and so have no prior."""
        return self.output_weights == "least_squares"

    @property
    def n_moved_weights(self) -> int:
        """The leading weights of a state, which make a target's position."""
        return (
            self.layout.matrices[-1].first if self.hides_output_weights else self.layout.n_weights
        )

    @property
    def log_jacobian(self) -> float:
        """What a log-likelihood of the standardised targets needs to be in the user's units."""
        return self.family.log_jacobian(self.distinct)

    @property
    def pass_cost(self) -> int:
        """The work of one pass over the rows, in multiplications."""
        return len(self.rows) * (self.layout.n_weights + ACTIVATION_COST * sum(self.layout.hidden))

    def with_family(self, family: Family, most_rows: int | None = None) -> "Model":
        """On the first of its distinct rows. `with_output_weights` completes it."""
        model = replace(
            self, family=family, layout=replace(self.layout, n_outputs=family.n_outputs)
        )
        model.distinct = self.distinct.take(slice(most_rows))
        return model

    def with_output_weights(self, mode: str) -> "Model":
        """ "auto" integrates them out where that is possible."""
        obstacle = self._obstacle_to_conjugacy()
        if mode == "auto":
            mode = "sampled" if obstacle else "integrated"
        model = replace(self, output_weights=mode)
        if obstacle and model.hides_output_weights:
            raise ValueError(f"output_weights={mode!r} {obstacle}: use 'sampled'")
        model.distinct, model.rows = self.distinct, self.rows
        model.prior = model.prior_settings._lay_out(
            self.layout, model.hides_output_weights, HYPERPRIOR
        )
        return model

    def target(self, n_workers: int = 1) -> NetworkTarget:
        """A compiled target, for one chain."""
        rows, is_joint = self.rows, self.output_weights == "conditional"
        likelihood = self.family.core(self.layout.network(rows.X), rows)
        conjugate = self.hides_output_weights or (
            is_joint and self.prior_settings._is_gaussian and not self._obstacle_to_conjugacy()
        )
        readout = (
            Readout(cast(PlainNoise, likelihood), self.is_least_squares) if conjugate else None
        )
        draft = None
        if is_joint and self.layout.dtype == "float64":
            draft = self.family.core(replace(self.layout, dtype="float32").network(rows.X), rows)
        kind = TARGETS[self.output_weights]
        return kind(likelihood, self.prior.core(), readout, rows.X, rows.weights, n_workers, draft)

    def draw_prior(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, state)."""
        return np.hstack([self.prior.draw(rng, n), self.family.draw(rng, n)])

    def start(self, rng: np.random.Generator, boost: float = 1) -> Floats:
        """A state with weights too small to saturate a unit, but for a `boost` to inferred sds."""
        layers = self.layout.layer_indices()
        largest = np.concatenate([np.full(layer.size, len(layer) ** -0.5) for layer in layers])
        # Biases only need to spread the units' thresholds over the range of one input.
        of_biases = max(1, boost / self.layout.widths[0] ** 0.5)
        by_role = {"input": boost, "hidden": boost, "output": boost, "bias": of_biases}
        boosts = [by_role.get(scale.name.split("_")[0], 1) for scale in self.prior.scales]
        weights = self.prior.start(rng, largest, np.where(self.prior.free_scales, boosts, 1))
        return np.concatenate([weights, self.family.start()])

    def user_weights(self, states: Floats) -> Floats:
        """With these, equation 2 takes the user's inputs and gives the user's targets."""
        inputs, targets, n = self.encoding.scaling, self.family.targets, self.family.n_targets
        weights = states[..., : self.layout.n_weights].copy()
        first, *_, output = self.layout.layers(weights)
        first[..., :-1, :] /= inputs.scale[:, None]
        first[..., -1, :] -= np.einsum("i,...ij->...j", inputs.center, first[..., :-1, :])
        output[..., :n] *= targets.scale
        output[..., -1, :n] += targets.center
        return weights

    def _obstacle_to_conjugacy(self) -> str | None:
        if not self.family.is_conjugate(self.rows):
            return "needs regression with Gaussian noise, no missing targets and no y_err"
        if any(c.group.startswith("output") for c in self.prior_settings.constraints):
            return "cannot keep constraints on the output weights"
        return None

    def to_saved(self) -> Saved:
        return {
            "columns": self.columns.to_saved(),
            "rows": self.given.to_saved(),
            "target_names": self.target_names,
            "flat": self.flat,
            "standardize": self.standardize,
            "encoding": self.encoding.to_saved(),
            "family": {"kind": self.family.kind} | self.family.to_saved(),
            "hidden": self.layout.hidden,
            "activation": self.layout.activation,
            "dtype": self.layout.dtype,
            "prior_settings": self.prior_settings,
            "prior": self.prior.to_saved(),
            "output_weights": self.output_weights,
        }

    @classmethod
    def from_saved(cls, saved: Saved) -> "Model":
        """Raises at anything inconsistent, so that a damaged file never reaches a sampler."""
        columns = Columns.from_saved(saved["columns"])
        rows = Rows.from_saved(saved["rows"], len(columns.categories))
        encoding = Encoding.from_saved(saved["encoding"], columns)
        family = FAMILIES[saved["family"]["kind"]].from_saved(saved["family"], rows)
        names, flat, n = saved["target_names"], saved["flat"], rows.y.shape[1]
        require(names is None or list(map(type, names)) == [str] * n, "names")
        require(flat in (False, n == 1), "shape")
        require(isinstance(saved["prior_settings"], Prior), "prior")
        layout = _layout(encoding, family, saved["hidden"], saved["activation"], saved["dtype"])
        standardize = check_flag("standardize", saved["standardize"])
        parts = encoding, family, layout, saved["prior_settings"]
        model = cls(columns, rows, standardize, *parts, names, flat)
        model = model.with_output_weights(check_choice("mode", saved["output_weights"], TARGETS))
        model.prior = WeightPrior.from_saved(saved["prior"], layout.n_weights)
        return model


def _layout(
    encoding: Encoding, family: Family, hidden: object, activation: str, dtype: DTypeLike
) -> Layout:
    source, sizes = tuple(encoding.source.tolist()), (family.n_targets, family.n_outputs)
    return Layout(source, hidden_widths(hidden), *sizes, activation, check_dtype(dtype))

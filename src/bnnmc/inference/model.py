"""A network, its priors, its family and its data: everything that defines one posterior."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.network.perceptron import Network
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget, SampledTarget
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.encoding.choosing import InputSettings
from bnnmc.data.encoding.encoding import Encoding, count_levels
from bnnmc.data.encoding.lookups import Lookups
from bnnmc.data.repeats import Repeats
from bnnmc.data.rows import Rows, on_grid
from bnnmc.data.settings import check_choice, check_count, check_dtype, check_flag, check_positive
from bnnmc.data.stored import Saved, require
from bnnmc.data.weights import counting
from bnnmc.families.family import FAMILIES, Family, Observations
from bnnmc.network.layout import InputGroup, Layout, default_hidden, hidden_widths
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
# To draw the output weights, each chain holds the last hidden layer's values on all rows.
MOST_HELD_ACTIVATIONS = 10_000_000
PLAIN_INPUTS = InputSettings()
# Up to this many new rows go through in float64, so that an optimiser's tiny differences are not
# lost in rounding. For one row that is as quick as float32; for many it takes 2.7 times as long.
# Standard inputs keep the fit's own arithmetic, so that stored models predict the very same.
PRECISE_ROWS = 32
# Starting sds of the weights outside the layers, which should begin by saying little.
STARTING_LOOKUP, STARTING_SLOPE = 0.3, 0.01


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
    starts_smooth: bool = False  # new chains would overfit from a rough start
    may_be_precise: bool = False  # no trial fit has shown that the noise is large
    n_tried_rows: int = 0  # the distinct rows that there were when the family was chosen
    repeat_correlation: float = 0.0  # between the errors of rows with the same inputs
    most_copies: int | None = None  # that a row counts for
    weight_scale: float = 1.0  # for weights that are only relative, or count copies of rows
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
        inputs: InputSettings = PLAIN_INPUTS,
        keeps_weights: bool = False,
    ) -> "Model":
        """Fits the units to a copy of the rows. `with_output_weights` completes it."""
        rows = given.merged(count_levels(columns) > 0)
        counted = (None, 1.0) if keeps_weights else counting(rows, inputs.auto, given.is_weighted)
        rows = rows.arranged(*counted)
        family = observations._family(rows, standardize, prior)
        encoding = Encoding.of(columns, rows, standardize, inputs)
        if isinstance(hidden, str) and hidden == "auto":
            sizes = encoding.sizes(rows.X) if inputs.auto else (len(rows), 0)
            hidden = default_hidden(*sizes, inputs.auto, inputs.labelled)
        layout = _layout(encoding, family, hidden, activation, dtype)
        model = cls(
            columns, given.take(np.arange(len(given))), standardize, encoding, family, layout, prior
        )
        model.distinct, (model.most_copies, model.weight_scale) = rows, counted
        return model

    @cached_property
    def distinct(self) -> Rows:
        """The rows that are fitted, in cells and the user's units."""
        rows = self.given.merged(self.encoding.n_levels > 0).arranged(
            self.most_copies, self.weight_scale
        )
        correlation = self.repeat_correlation
        return Repeats.of(rows).discounted(correlation) if correlation else rows

    @cached_property
    def rows(self) -> Rows:
        """The same, as the core takes them."""
        rows = replace(self.family.standardized(self.distinct), X=self._encoded[0])
        return rows.with_rounded_targets() if self.standardize else rows

    @cached_property
    def _encoded(self) -> tuple[Floats, Lookups | None]:
        inputs, lookups = self.encoding.encode(self.distinct.X, training=True)
        if lookups is not None:  # rounded, as the data are
            lookups = lookups._replace(factors=on_grid(lookups.factors))
        return on_grid(inputs) if self.standardize else inputs, lookups

    def training_network(self, dtype: str | None = None) -> Network:
        """On the fitted rows, whose missing cells are among the weights."""
        layout = self.layout if dtype is None else replace(self.layout, dtype=dtype)
        return layout.network(self.rows.X, self._encoded[1])

    def network(self, cells: Floats) -> Network:
        """On new rows."""
        is_precise = self.encoding.auto and len(cells) <= PRECISE_ROWS
        layout = self._precise_layout if is_precise else self.layout
        return layout.network(*self.encoding.encode(cells))

    @cached_property
    def _precise_layout(self) -> Layout:
        return replace(self.layout, dtype="float64")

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
        return len(self.rows) * (self.layout.n_products + ACTIVATION_COST * sum(self.layout.hidden))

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
        model.distinct, model._encoded, model.rows = self.distinct, self._encoded, self.rows
        model.prior = model.prior_settings._lay_out(
            self.layout, model.hides_output_weights, HYPERPRIOR
        )
        return model

    def target(self, n_workers: int = 1) -> NetworkTarget:
        """A compiled target, for one chain."""
        rows, is_joint = self.rows, self.output_weights == "conditional"
        likelihood = self.family.core(self.training_network(), rows)
        may_draw = is_joint and len(rows) * self.layout.hidden[-1] <= MOST_HELD_ACTIVATIONS
        conjugate = self.hides_output_weights or (
            may_draw and self.prior_settings._is_gaussian and not self._obstacle_to_conjugacy()
        )
        readout = (
            Readout(cast(PlainNoise, likelihood), self.is_least_squares) if conjugate else None
        )
        draft = None
        if is_joint and self.layout.dtype == "float64":
            draft = self.family.core(self.training_network("float32"), rows)
        kind = TARGETS[self.output_weights]
        return kind(likelihood, self.prior.core(), readout, rows.X, rows.weights, n_workers, draft)

    def draw_prior(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, state)."""
        return np.hstack([self.prior.draw(rng, n), self.family.draw(rng, n)])

    def start(self, rng: np.random.Generator, boost: float = 1) -> Floats:
        """A state with weights too small to saturate a unit, but for a `boost` to inferred sds."""
        largest = np.full(self.layout.n_weights, STARTING_LOOKUP)
        self.layout.linear_path.of(largest)[:] = STARTING_SLOPE
        for depth, layer in enumerate(self.layout.layers(largest)):
            layer[:] = (self.layout.fan_in(depth) + 1) ** -0.5
        # Biases only need to spread the units' thresholds over the range of one input.
        of_biases = max(1, boost / self.layout.fan_in(0) ** 0.5)
        by_role = {"input": boost, "hidden": boost, "output": boost, "bias": of_biases}
        boosts = [by_role.get(scale.name.split("_")[0], 1) for scale in self.prior.scales]
        weights = self.prior.start(rng, largest, np.where(self.prior.free_scales, boosts, 1))
        return np.concatenate([weights, self.family.start()])

    def _obstacle_to_conjugacy(self) -> str | None:
        if not self.family.is_conjugate(self.rows):
            return "needs regression with Gaussian noise, no missing targets and no y_err"
        if self.layout.is_monotone:
            return "cannot keep an input monotone"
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
            "may_be_precise": self.may_be_precise,
            "n_tried_rows": self.n_tried_rows,
            "repeat_correlation": self.repeat_correlation,
            "most_copies": self.most_copies,
            "weight_scale": self.weight_scale,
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
        model.may_be_precise = check_flag("may_be_precise", saved["may_be_precise"])
        model.n_tried_rows = check_count("n_tried_rows", saved["n_tried_rows"], 0)
        model.repeat_correlation = float(saved["repeat_correlation"])
        require(0 <= model.repeat_correlation <= 1, "correlation of repeats")
        model.most_copies = saved["most_copies"] and check_count(
            "most_copies", saved["most_copies"]
        )
        model.weight_scale = check_positive("weight_scale", saved["weight_scale"])
        model = model.with_output_weights(check_choice("mode", saved["output_weights"], TARGETS))
        model.prior = WeightPrior.from_saved(saved["prior"], layout.n_weights)
        return model


def _layout(
    encoding: Encoding, family: Family, hidden: object, activation: str, dtype: DTypeLike
) -> Layout:
    inputs = tuple(InputGroup(each.column, each.width, each.sign) for each in encoding.features)
    shape = inputs, hidden_widths(hidden), family.n_targets, family.n_outputs
    paths = encoding.auto, encoding.n_effects, encoding.n_missing
    return Layout(*shape, activation, check_dtype(dtype), *paths)

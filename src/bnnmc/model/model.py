"""Everything that defines one posterior, and its compiled form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn, TypeVar, cast

import numpy as np

from bnnmc._core.likelihoods.elliptical import PlainNoise
from bnnmc._core.network.perceptron import Network
from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.readout import Readout
from bnnmc._core.targets.unitwise import IntegratedTarget, SampledTarget
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.encoding.encoding import Encoding
from bnnmc.data.encoding.lookups import Lookups
from bnnmc.data.scaling import on_grid
from bnnmc.data.settings import check_choice, check_flag
from bnnmc.data.stored import Saved, Stored, require
from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.families.ordinal import Ordinal
from bnnmc.families.regression import Regression
from bnnmc.model.effects.effect import Effects, RandomEffect
from bnnmc.model.effects.levels import Groups
from bnnmc.model.effects.process import Process
from bnnmc.model.extrapolation import Extended, completed
from bnnmc.model.known import Known
from bnnmc.model.layout import Layout
from bnnmc.model.priors import Prior
from bnnmc.model.propensity import Treatment
from bnnmc.model.terms import Bends, Term, is_idle, lay_out, with_fields, without_roles
from bnnmc.model.training import Training, Weighting
from bnnmc.model.weight_prior import WeightPrior

FAMILIES: dict[str, type[Family]] = {each.kind: each for each in (Categorical, Ordinal, Regression)}
# How the output weights are treated. HMC moves them in a "joint" trajectory with the rest, and may
# also draw them from their "conditional". The others are those of Metropolis.output_weights.
TARGETS = {
    "joint": NetworkTarget,
    "conditional": NetworkTarget,
    "sampled": SampledTarget,
    "integrated": IntegratedTarget,
    "least_squares": IntegratedTarget,
}
# An activation costs about as much as this many multiplications.
ACTIVATION_COST = 6
# Up to this many new rows go through in float64, so that an optimiser's tiny differences are not
# lost in rounding. For one row that is as quick as float32; for many it takes 2.7 times as long.
PRECISE_ROWS = 32

Kind = TypeVar("Kind", bound=Bends | Known | Groups | Process | Treatment)


class SlimModelError(ValueError, AttributeError):
    """Also an AttributeError, so that dir() and a notebook can look the model over."""


def refuse_slim() -> NoReturn:
    raise SlimModelError(
        "this model was saved with slim=True or --slim, so it can only predict: it has neither the "
        "training rows nor the chains that this needs. Use the full model, or fit again"
    )


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored):
    """A state is the weights, the prior's log scales, any effects, then the family's parameters."""

    columns: Columns
    target_names: list[str] | None
    flat: bool  # y had one axis
    training: Training | None  # None in a slim model
    standardize: bool
    encoding: Encoding
    terms: tuple[Term, ...]
    family: Family
    prior_settings: Prior
    prior: WeightPrior
    dtype: str
    output_weights: str  # a key of TARGETS

    def __repr__(self) -> str:
        return f"<Model of {self.layout}>"

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.terms, self.encoding, self.family, self.dtype)

    @property
    def given(self) -> Dataset:
        return (self.training or refuse_slim()).given

    @cached_property
    def distinct(self) -> Dataset:
        return self.with_fields((self.training or refuse_slim()).distinct)

    def with_fields(self, rows: Dataset) -> Dataset:
        return with_fields(rows, self.terms)

    def terms_of(self, kind: type[Kind]) -> list[Kind]:
        return [term for term in self.terms if isinstance(term, kind)]

    @cached_property
    def effects(self) -> Effects:
        terms = tuple(term for term in self.terms if isinstance(term, RandomEffect))
        return Effects(terms, self.family.n_targets, self.layout.n_weights + len(self.prior.scales))

    @property
    def weighting(self) -> Weighting:
        return (self.training or refuse_slim()).weighting

    @cached_property
    def rows(self) -> Dataset:
        """The distinct rows as the core takes them: encoded inputs, and latent targets."""
        return replace(self.standardized(self.distinct), X=self._encoded[0])

    def standardized(self, rows: Dataset) -> Dataset:
        """With latent targets, rounded so that other units give the same."""
        rows = self.family.standardized(self.with_fields(rows))
        if not self.standardize:
            return rows
        fields = {name: on_grid(values) for name, values in rows.fields.items()}
        return replace(rows, y=on_grid(rows.y), fields=fields)

    def encode(self, cells: Floats, training: bool = False) -> tuple[Floats, Lookups | None]:
        """The encoding's inputs, then those of the terms."""
        treatments = [term.column for term in self.terms_of(Treatment)]
        inputs, lookups = self.encoding.encode(cells, training, treatments)
        further = self.term_inputs(cells)
        return np.hstack([inputs, further]) if further.size else inputs, lookups

    def term_inputs(self, cells: Floats) -> Floats:
        return np.hstack([term.inputs(cells) for term in self.terms])

    @cached_property
    def _encoded(self) -> tuple[Floats, Lookups | None]:
        inputs, lookups = self.encode(self.distinct.X, training=True)
        if lookups is not None:  # rounded, as the data are
            lookups = lookups._replace(factors=on_grid(lookups.factors))
        return on_grid(inputs) if self.standardize else inputs, lookups

    @property
    def roles(self) -> dict[int, str]:
        """The columns that are no inputs, and what each is to the term that reads it."""
        return {column: role for term in self.terms for column, role in term.roles.items()}

    def extrapolated(self, cells: Floats) -> Floats:
        """With NaN where a far value calls for no warning: in roles, and in a forecast's time."""
        cells = without_roles(cells, self.terms)
        for term in self.terms_of(Process):
            cells = cells.copy()
            cells[term.is_forecast(cells), term.column] = np.nan
        return cells

    def check_cells(self, columns: Columns, cells: Floats) -> None:
        for term in self.terms:
            term.check_cells(columns, cells, True)

    def check_rows(self, columns: Columns, rows: Dataset) -> None:
        for term in self.terms:
            term.check_rows(columns, rows)

    def offsets(self, cells: Floats) -> Floats | None:
        """(row, target): the sum of the terms that have no weights, if there are any."""
        found = [own for term in self.terms if (own := term.offsets(cells)) is not None]
        return np.sum(found, axis=0) if found else None

    def training_network(self, dtype: str | None = None) -> Network:
        """On the fitted rows, whose missing cells are among the weights."""
        layout = self.layout if dtype is None else replace(self.layout, dtype=dtype)
        offsets = self.offsets(self.distinct.X)
        if offsets is None and self.effects.terms:
            offsets = np.zeros((len(self.distinct), self.family.n_targets))
        return layout.network(*self._encoded, None if offsets is None else on_grid(offsets))

    def fitted_outputs(self, states: Floats) -> Floats:
        """(draw, output, row) on the fitted rows, as the chains see them."""
        others = self.other_outputs(self.distinct.X, states, noise=True, apart=True)
        return completed(self.training_network().outputs(states), *others)

    def other_outputs(
        self, cells: Floats, states: Floats, noise: bool = False, apart: bool = False
    ) -> tuple[Floats | None, Floats]:
        """The sum of any random effects, and the terms' known outputs."""
        known = np.hstack([term.known_outputs(cells) for term in self.terms])
        if not self.effects.terms:
            return None, known
        effects = self.effects.at(cells, states, noise, apart)
        if isinstance(self.family, Regression) and self.family.identities is not None:
            normals = self.family.identities[:, :-1]
            effects -= np.einsum("dkr,ik,il->dlr", effects, normals, normals)
        return effects, known

    def at(
        self, cells: Floats, states: Floats, noise: bool = False, apart: bool = False
    ) -> Extended:
        """The networks of (draw, state) states, on new rows.

        With `noise`, they have the errors that repeats share. Those of new designs, and the effects
        of unlabelled rows, are one value for each draw unless they are kept `apart`.
        """
        layout = self._precise_layout if len(cells) <= PRECISE_ROWS else self.layout
        effects, known = self.other_outputs(cells, states, noise, apart)
        if effects is not None:
            states = np.delete(states, self.effects.span, axis=1)
        found = Extended.of(layout, self._bends, self.encode(cells), self.offsets(cells), states)
        return replace(found, effects=effects, known_outputs=known)

    def obeying_identities(self, states: Floats) -> Floats:
        """With the nearest weights into the outputs that keep the targets' identities everywhere.

        The noise's covariance draws the weights towards those, but only at the training rows.
        """
        if not isinstance(self.family, Regression) or self.family.identities is None:
            return states
        normals, constants = self.family.identities[:, :-1], self.family.identities[:, -1]
        output = self.layout.matrices[-1].of(states := states.copy())[..., : normals.shape[1]]
        for weights in output, self.layout.linear_path.of(states):
            if weights.size:
                weights -= np.einsum("...k,ik,il->...l", weights, normals, normals)
        output[..., -1, :] += constants @ normals
        return states

    @property
    def _bends(self) -> Bends | None:
        return next(iter(self.terms_of(Bends)), None)

    @cached_property
    def _precise_layout(self) -> Layout:
        return replace(self.layout, dtype="float64")

    @property
    def noise_start(self) -> int:
        return self.effects.span.stop

    @property
    def state_size(self) -> int:
        return self.noise_start + len(self.family.parameters.free)

    @property
    def has_idle_network(self) -> bool:
        return is_idle(self.encoding, self.terms)

    @property
    def has_related_rows(self) -> bool:
        """Whether rows share an effect or an error, so that leaving out one would mislead."""
        return bool(self.effects.terms or self.weighting.repeat_correlation)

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
        layout = self.layout
        return layout.matrices[-1].first if self.hides_output_weights else layout.n_weights

    @cached_property
    def log_jacobian(self) -> float:
        """What a log-likelihood of the standardised targets needs to be in the user's units."""
        return float((self.distinct.weights * self.family.log_jacobians(self.distinct)).sum())

    @cached_property
    def n_values(self) -> float:
        """The targets' known values, each counted by its row's weight."""
        return float((self.distinct.weights[:, None] * ~np.isnan(self.distinct.y)).sum())

    def log_input_scale(self, states: Floats) -> Floats:
        """For (draw, state): the log of the first layer's RMS prior sd, which sets roughness."""
        groups = [g for g in self.prior.groups if g.first < self.layout.matrices[0].end]
        log_scales = states[:, [self.prior.n_weights + group.scale for group in groups]]
        sizes, factors = np.array([(group.size, group.factor) for group in groups]).T
        shares = sizes / sizes.sum() * factors**2
        # Each row is summed alone and in order, so that the length of a chunk changes no digit.
        return np.log(np.cumsum(shares * np.exp(2 * log_scales), axis=1)[:, -1]) / 2

    @property
    def pass_cost(self) -> int:
        """The work of one pass over the rows, in multiplications."""
        each_row = self.layout.n_products + ACTIVATION_COST * sum(self.layout.hidden)
        return len(self.distinct) * each_row

    def obstacle_to(self, output_weights: str) -> str | None:
        """Why the output weights cannot be treated in this way, if they cannot."""
        if output_weights in ("joint", "sampled"):
            return None
        if not self.family.is_conjugate(self.standardized(self.distinct)):
            return "needs regression with Gaussian noise, exact targets and no y_err"
        if self.layout.is_monotone:
            return "cannot keep an input monotone"
        is_drawn, first = output_weights == "conditional", self.layout.matrices[-1].first
        groups = [group for group in self.prior.groups if group.last >= first]
        if any(group.jeffreys for group in (self.prior.groups if is_drawn else groups)):
            return "needs a Gaussian prior"
        if any(group.has_near_bounds if is_drawn else group.has_bounds for group in groups):
            return "cannot keep constraints on the output weights"
        return None

    def with_output_weights(self, *preferences: str) -> "Model":
        """Treated in the first of these ways that is possible. The prior stays as it is."""
        for mode in preferences:
            if not (obstacle := self.obstacle_to(check_choice("output_weights", mode, TARGETS))):
                return replace(self, output_weights=mode)
        raise ValueError(f"output_weights={mode!r} {obstacle}: use 'sampled'")

    def target(self, n_workers: int = 1) -> NetworkTarget:
        """A compiled target, for one chain."""
        rows, kind, readout, draft = self.rows, TARGETS[self.output_weights], None, None
        likelihood = self.family.core(self.training_network(), rows)
        if self.hides_output_weights or self.output_weights == "conditional":
            readout = Readout(cast(PlainNoise, likelihood), self.is_least_squares)
        if kind is NetworkTarget and self.dtype == "float64" and not self.effects.terms:
            draft = self.family.core(self.training_network("float32"), rows)
        n_workers = 1 if self.effects.terms else n_workers  # effects couple the rows of a pass
        target = kind(
            likelihood, self.prior.core(), readout, rows.X, rows.weights, n_workers, draft
        )
        if self.effects.terms:
            self.effects.add_to(target, self.distinct.X)
        return target

    def draw_prior(self, rng: np.random.Generator, n: int) -> Floats:
        """(n, state), of a model without random effects."""
        return np.hstack([self.prior.draw(rng, n), self.family.parameters.draw(rng, n)])

    def to_saved(self) -> Saved:
        return {
            "columns": self.columns.to_saved(),
            "target_names": self.target_names,
            "flat": self.flat,
            "training": self.training and self.training.to_saved(),
            "standardize": self.standardize,
            "encoding": self.encoding.to_saved(),
            "terms": [term.to_saved() for term in self.terms],
            "family": {"kind": self.family.kind} | self.family.to_saved(),
            "prior_settings": self.prior_settings,
            "prior": self.prior.to_saved(),
            "dtype": self.dtype,
            "output_weights": self.output_weights,
        }

    @classmethod
    def from_saved(cls, saved: Saved) -> "Model":
        """Raises at anything inconsistent, so that a damaged file never reaches a sampler."""
        columns = Columns.from_saved(saved["columns"])
        encoding = Encoding.from_saved(saved["encoding"], columns)
        terms = tuple(Term.from_saved(each, columns) for each in saved["terms"])
        family = FAMILIES[saved["family"]["kind"]].from_saved(saved["family"])
        names, flat, n = saved["target_names"], saved["flat"], family.n_columns
        require(names is None or list(map(type, names)) == [str] * n, "names")
        require(flat in (False, n == 1), "shape")
        require(isinstance(saved["prior_settings"], Prior), "prior")
        n_weights = lay_out(terms, encoding, family, saved["dtype"]).n_weights
        model = cls(
            columns,
            names,
            flat,
            None if saved["training"] is None else Training.from_saved(saved["training"], columns),
            check_flag("standardize", saved["standardize"]),
            encoding,
            terms,
            family,
            saved["prior_settings"],
            WeightPrior.from_saved(saved["prior"], n_weights),
            saved["dtype"],
            check_choice("output_weights", saved["output_weights"], TARGETS),
        )
        single = [term.kind for term in terms if not isinstance(term, RandomEffect | Treatment)]
        require(len(set(single)) == len(single), "terms")
        require(not model.effects.terms or TARGETS[model.output_weights] is NetworkTarget, "terms")
        lines = (*model._bends.lines, *model._bends.rough) if model._bends else ()
        require(all(line in range(model.layout.widths[0]) for line in lines), "terms")
        offsets = model.offsets(np.ones((1, len(columns))))
        require(offsets is None or offsets.shape == (1, family.n_targets), "terms")
        if model.training is not None:
            require(model.given.y.shape[1] == n, "training rows")
            family.check_rows(model.given)
            require(model.obstacle_to(model.output_weights) is None, "output weights")
        return model

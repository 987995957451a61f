"""Small made-up models, with no scaling between the numbers given and the core."""

from copy import copy
from dataclasses import replace

import numpy as np

from bnnmc import HMC, Metropolis
from bnnmc._core.base.random import RandomStream
from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.data.settings import resolve_setting
from bnnmc.families.curve import Curve
from bnnmc.families.distributions.mixture import NormalMixture
from bnnmc.families.noise import NOISES
from bnnmc.families.transformation import Transformation
from bnnmc.model.effects.levels import Groups, SharedErrors
from bnnmc.model.layout import hidden_widths
from bnnmc.model.priors import PRIORS
from bnnmc.model.training import Training
from bnnmc.planning.defaults import DEFAULTS
from bnnmc.planning.groups import levels_term
from bnnmc.planning.moves import choose_moves
from bnnmc.planning.pilot import with_family
from bnnmc.planning.plan import Findings
from bnnmc.planning.planner import Planner
from bnnmc.planning.request import Problem, Roles, Settings
from bnnmc.planning.starts import small_state
from bnnmc.planning.time import TimeChoice

PLAIN = Settings(
    hidden=(2,),
    activation="tanh",
    dtype="float64",
    prior=PRIORS["hierarchical"](),
    sampler=HMC(),
    standardize=False,
    has_standard_inputs=True,
    signs={},
    n_chains=1,
    n_warmup=0,
    n_draws=1,
    thin=1,
    effort=1.0,
)


def draft(columns, rows, n_classes=0, defaults=DEFAULTS, *, hidden, ranks=(), **settings):
    """The planner's model, before any pilot run."""
    settings = replace(PLAIN, hidden=hidden_widths(hidden), **settings)
    return Planner(Problem(columns, rows, None, False, n_classes, ranks), settings, defaults).draft


def make_model(
    rng,
    n_rows=6,
    n_inputs=2,
    n_targets=1,
    *,
    hidden=2,
    activation="tanh",
    prior="hierarchical",
    noise="gaussian",
    n_classes=0,
    dtype="float64",
    output_weights=None,
    weighted=False,
    missing=False,
    errors=False,
    truncated=False,
    outcomes=None,
    mixture=None,
    exposed=False,
    trials=False,
    ranks=(),
    effects=(),
):
    """With `outcomes`, the targets are independent latent values, rounded and clipped.

    Their noise may then be a `mixture`: (components, whether they vary with the inputs).
    `output_weights` are those of Metropolis, or else are as HMC would have them. `effects` may
    name "time", "group" and "repeats".
    """
    n_targets = n_targets if outcomes is None else len(outcomes)
    X, y = rng.normal(size=(n_rows, n_inputs)), rng.normal(size=(n_rows, n_targets))
    if n_classes:
        y = rng.integers(n_classes, size=(n_rows, 1)).astype(float)
    if exposed:  # counts, with the last column as their exposure
        X[:, -1], y = np.exp(X[:, -1]), np.round(np.exp(y))
    if trials:  # in the last column
        X[:, -1] = rng.choice([1, 4, 30], n_rows)
        y = rng.binomial(X[:, -1:].astype(int), 0.4, y.shape).astype(float)
    roles = Roles(
        exposure=n_inputs - 1 if exposed else None, trials=n_inputs - 1 if trials else None
    )
    if outcomes is not None:
        shown = [Transformation(outcome, Curve.straight(0.0, 1.0)) for outcome in outcomes]
        y = np.column_stack([t.values(2 * column) for t, column in zip(shown, y.T, strict=True)])
    if missing:  # the first row is whole, and the others each lack one target
        y[np.arange(1, n_rows), np.arange(1, n_rows) % n_targets] = np.nan
    weights = rng.uniform(0.2, 3, n_rows) if weighted else np.ones(n_rows)
    fields = {"y_err": rng.uniform(0.1, 1, y.shape)} if errors else {}
    if truncated:  # but for the first row
        is_late = ~np.isnan(y) & (np.arange(n_rows) > 0)[:, None]
        fields["entry"] = np.where(is_late, y - rng.uniform(0.6, 1, y.shape), -np.inf)
    model = draft(
        Columns.of_categories([None] * n_inputs),
        Dataset(X, y, weights, fields),
        n_classes,
        hidden=hidden,
        activation=activation,
        dtype=dtype,
        prior=resolve_setting("prior", prior, PRIORS),
        ranks=ranks,
        noise=None if roles.has_counts else resolve_setting("noise", noise, NOISES),
        roles=roles,
        sampler=Metropolis(output_weights) if output_weights else HMC(),
    )
    model = with_effects(model, effects)
    if outcomes is None:
        return model
    distribution = independent(model.family.distribution)
    if mixture is not None:
        spreads, binding_ceilings = np.linspace(0.5, 1, n_targets), np.linspace(2, 1.2, n_targets)
        distribution = normal_mixture(*mixture, spreads, binding_ceilings)
    family = replace(model.family, distribution=distribution, transformations=shown)
    return with_family(model, family, DEFAULTS).with_output_weights(output_weights or "joint")


def with_effects(model, names):
    """Those that are named, on made-up columns after the others, and with light-tailed priors."""
    if not names:
        return model
    rows, j = model.distinct, len(model.columns)
    places = np.arange(len(rows))
    cells = np.column_stack([rows.X, np.array([0, 1, 1, 2, 4.5, 5, 7])[places % 7], places % 3])
    columns = Columns.of_categories([None] * (j + 2))
    by = (j + 1,) * ("series" in names)
    choice = TimeChoice(columns, cells, j, by, False, 1, False, DEFAULTS)
    terms = {
        "time": lambda: with_a_season(choice.terms()[0]),
        "series": lambda: replace(choice.terms()[-1], intercepts=None),
        "group": lambda: levels_term(Groups, "group", (j + 1,), cells, (1, 1)),
        "repeats": lambda: levels_term(SharedErrors, "repeats", (), cells, (1, 1)),
    }
    terms = [terms[name]() for name in names]
    terms = [replace(t, priors=np.tile([-0.7, 0.25], (len(t.priors), 1))) for t in terms]
    rows = replace(rows, X=cells)
    encoding = replace(model.encoding, n_levels=np.zeros(j + 2, int))
    training = Training(rows, model.weighting, rows)
    return replace(
        model, columns=columns, training=training, encoding=encoding, terms=(*model.terms, *terms)
    )


def with_a_season(process):
    priors = np.vstack([process.priors, np.ones((3, 2))])
    return replace(process, priors=priors, seasons=((3.0, 1),), epoch=3.0, input_factor=1.0)


def draw_prior(model, rng, n):
    """(n, state), with any random effects."""
    first, last = np.split(model.draw_prior(rng, n), [model.effects.first], axis=1)
    states = np.hstack([first, np.tile(model.effects.start(), (n, 1)), last])
    stream, nothing = (
        RandomStream(rng.bit_generator.seed_seq.spawn(1)[0]),
        np.zeros(len(model.rows)),
    )
    for term, _, (parameters, values) in model.effects.each(states):
        parameters += term.priors[:, 1] * np.log(abs(rng.standard_cauchy(parameters.shape)))
        core = term.core(model.distinct.X)
        values[:] = [
            core.conditional(own.copy(), nothing, nothing, stream)[1] for own in parameters
        ]
    return states


def independent(distribution):
    return replace(distribution, covariance=replace(distribution.covariance, is_correlated=False))


def normal_mixture(n_components, varying, spreads, ceilings):
    own, floors = DEFAULTS.mixture, np.full(len(spreads), DEFAULTS.noise.floor)
    priors = np.tile(own.prior, (n_components - 1, 1))
    return NormalMixture(n_components, varying, spreads, floors, ceilings, 1.0, priors)


def with_rows(model, rows):
    """A copy whose targets are compiled from these rows, which are as the core takes them."""
    model = copy(model)
    if model.effects.terms:  # the rows may have been repeated
        vars(model)["distinct"] = model.distinct.take(np.arange(len(rows)) % len(model.distinct))
    vars(model).update(rows=rows, _encoded=(rows.X, model._encoded[1]))
    return model


def planned_moves(model, sampler, **changes):
    return replace(choose_moves(sampler, model, Findings(), DEFAULTS, {}), **changes)


def start(model, rng, boost=1):
    return small_state(model, rng, dict.fromkeys(["input", "hidden", "output"], boost))


def tame_states(model, rng, n=1):
    """(n, state) within the bounds, and mild enough that float32 keeps its digits."""
    states = np.array([start(model, rng) for _ in range(n)])
    free = np.concatenate([model.prior.free_scales, model.family.parameters.free])
    states[:, model.prior.n_weights :] += free * rng.uniform(-0.5, 0.5, (n, len(free)))
    return states

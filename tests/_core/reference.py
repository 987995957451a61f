"""The model in plain NumPy and SciPy, sharing no arithmetic with the core.

States are (draw, state). Targets are (row, target), or that for each draw.
"""

from dataclasses import replace

import numpy as np
from scipy import special, stats

from bnnmc.planning.defaults import DEFAULTS

ACTIVATIONS = {"tanh": np.tanh, "logistic": special.expit, "relu": lambda a: np.maximum(a, 0)}
NORMAL = stats.norm()


def features(layout, states, X):
    """(draw, row, unit + 1): the last hidden layer, then a one."""
    values = np.broadcast_to(X, (len(states), *X.shape))
    for layer in layout.layers(states)[:-1]:
        values = ACTIVATIONS[layout.activation](values @ layer[:, :-1] + layer[:, -1:])
    return np.concatenate([values, np.ones_like(values[..., :1])], axis=-1)


def outputs(layout, states, X):
    """(draw, row, output)."""
    return features(layout, states, X) @ layout.layers(states)[-1]


def all_outputs(model, states, rows):
    """With any linear path, and any random effects at the model's own rows."""
    found = outputs(model.layout, states, rows.X)
    path = rows.X @ model.layout.linear_path.of(states)
    found[..., : path.shape[-1]] += path
    if model.effects.terms:
        effects = model.effects.at(model.distinct.X, states, True, True)
        found[..., : effects.shape[1]] += effects.mT
    return found


def correlations(angles, size):
    """(draw, size, size) from the atanh of partial correlations, row by row."""
    partial = np.tile(np.eye(size), (len(angles), 1, 1))
    partial[:, *np.tril_indices(size, -1)] = np.tanh(angles)
    root = partial.copy()
    root[..., 1:] *= np.sqrt(np.cumprod(1 - partial**2, axis=-1))[..., :-1]
    return root @ root.mT


def noise_matrices(model, states):
    """(draw, target, target)."""
    size, parameters = model.family.n_targets, states[:, model.noise_start :]
    prior = model.family.parameters
    if prior.is_correlated:
        sd, matrices = np.exp(parameters[:, :size]), correlations(parameters[:, size:-1], size)
    else:
        sd, matrices = np.exp(parameters[:, ::2]), np.eye(size)
    floor = (prior.known_sd is None) * DEFAULTS.noise.floor**2 * np.eye(size)
    return matrices * sd[:, :, None] * sd[:, None] + floor


def means_and_scale_matrices(model, states, rows):
    """(draw, row, target) and (draw, row, target, target)."""
    size, values = model.family.n_targets, all_outputs(model, states, rows)
    means, log_factors = values[..., :size], values[..., size:]
    factors = np.exp(log_factors) if log_factors.size else np.ones_like(means)
    matrices = noise_matrices(model, states)[:, None] * factors[..., None] * factors[..., None, :]
    if "errors" in rows.fields:
        share = 1 - 2 / (model.family.distribution.standard.df or np.inf)
        matrices += rows.fields["errors"][..., None] ** 2 * np.eye(size) * share
    return means, matrices


def kind_of(model):
    if model.family.kind in ("categorical", "ordinal"):
        return "classes"
    if model.family.distribution.kind in ("negative_binomial", "beta_binomial"):
        return "counts"
    if model.family.distribution.kind == "mixture":
        return "mixture"
    return "correlated" if model.family.parameters.is_correlated else "independent"


def standard_noise(model):
    """SciPy's, at the scale that the noise's parameters multiply."""
    standard = model.family.distribution.standard
    if standard.name == "laplace":
        return stats.laplace(scale=0.5**0.5)
    return stats.t(standard.df) if standard.df else stats.norm()


def means_and_scales(model, states, rows):
    """Of independent targets: (draw, row, target)."""
    means, matrices = means_and_scale_matrices(model, states, rows)
    return means, np.sqrt(np.einsum("...ii->...i", matrices))


def mixture_components(model, states, rows):
    """The means, sds and weights of each target's normals: (draw, row, target, component)."""
    noise, values = model.family.distribution, all_outputs(model, states, rows)
    n = model.family.n_targets
    own = states[:, model.noise_start :].reshape(len(states), 1, n, -1)
    blocks = np.zeros((*values.shape[:2], 3 * noise.n_components - 1, n))
    blocks[:, :, : values.shape[2] // n] = values.reshape(*values.shape[:2], -1, n)
    first, shared, *further = np.moveaxis(blocks, 2, 0)
    means, log_sds, logits = [first], [own[..., 0] + noise.gain * shared], [0 * first]
    for k in range(0, len(further), 3):
        means.append(first + noise.spreads * (own[..., k + 1] + noise.gain * further[k]))
        log_sds.append(log_sds[0] + own[..., k + 2] + noise.gain * further[k + 1])
        logits.append(own[..., k + 3] + 3 * noise.gain * further[k + 2])
    added = noise.floors**2 + rows.fields.get("errors", 0) ** 2
    variances = [np.exp(2 * np.minimum(each, np.log(noise.ceilings))) + added for each in log_sds]
    weights = special.softmax(np.stack(logits, axis=-1), axis=-1)
    return np.stack(means, axis=-1), np.sqrt(np.stack(variances, axis=-1)), weights


def intervals(model, y):
    """The lower and upper ends, for targets that are their latent values, rounded and clipped."""
    outcomes = [each.outcome for each in model.family.transformations]
    halves = np.array([(outcome.step or 0) / 2 for outcome in outcomes])
    lower, upper = np.array([(each.lower, each.upper) for each in outcomes], dtype=float).T
    return np.where(y == lower, -np.inf, y - halves), np.where(y == upper, np.inf, y + halves)


def with_targets(model, y):
    """The model's rows, as the core takes them, with other targets."""
    fields = dict(model.rows.fields)
    if "lower" in fields:
        fields["lower"], fields["upper"] = intervals(model, y)
    return replace(model.rows, y=y, fields=fields)


def ends_of(rows):
    return rows.fields.get("lower", rows.y), rows.fields.get("upper", rows.y)


def log_density_or_mass(standard, lower, upper, means, scales):
    a, b = (lower - means) / scales, (upper - means) / scales
    with np.errstate(all="ignore"):
        if not (lower < upper).any():
            return standard.logpdf(a) - np.log(scales)
        near, far = (log_cdf(standard, np.where(a + b > 0, -x, y)) for x, y in [(a, b), (b, a)])
        mass = near + np.log(-np.expm1(far - near))
        return np.where(lower == upper, standard.logpdf(a) - np.log(scales), mass)


def log_cdf(standard, z):
    """SciPy's Laplace underflows."""
    if standard.dist.name == "laplace":
        return np.where(
            z < 0, standard.logpdf(z) + np.log(standard.std() / 2**0.5), standard.logcdf(z)
        )
    if standard.dist.name == "logistic":
        return special.log_expit(z)
    return special.log_ndtr(z) if standard.dist.name == "norm" else np.log(standard.cdf(z))


def mixture_log_densities(model, states, rows):
    means, sds, weights = mixture_components(model, states, rows)
    lower, upper = (end[..., None] for end in ends_of(rows))
    entry = np.asarray(rows.fields.get("entry", -np.inf))[..., None]
    each = log_density_or_mass(NORMAL, np.maximum(lower, entry), upper, means, sds)
    above = special.log_ndtr((means - entry) / sds)
    with np.errstate(all="ignore"):
        found = special.logsumexp(each, -1, weights) - special.logsumexp(above, -1, weights)
    return np.where(np.isnan(rows.y), 0, found).sum(axis=-1)


def independent_log_densities(model, states, rows):
    standard, (means, scales) = standard_noise(model), means_and_scales(model, states, rows)
    (lower, upper), entry = ends_of(rows), rows.fields.get("entry", -np.inf)
    each = log_density_or_mass(standard, np.maximum(lower, entry), upper, means, scales)
    if "entry" in rows.fields:
        each -= log_cdf(standard, (means - entry) / scales)
    return np.where(np.isnan(rows.y), 0, each).sum(axis=-1)


def counts(model, states, rows):
    """SciPy's distribution of each (draw, row, target), over an exposure or out of trials."""
    term = next(each for each in model.terms if each.kind in ("exposure", "trials"))
    values, amounts = all_outputs(model, states, rows), model.distinct.X[:, [term.column]]
    sizes = np.exp(-2 * states[:, None, model.noise_start :])
    if term.kind == "trials":
        shapes = (sizes * special.expit(sign * (values + term.logits)) for sign in (1, -1))
        return stats.betabinom(amounts.astype(int), *shapes)
    means = np.exp(values + term.log_rates) * amounts
    return stats.nbinom(sizes, sizes / (sizes + means))


def class_log_probabilities(model, states, rows):
    """(draw, row, class)."""
    logits = all_outputs(model, states, rows)
    if model.family.kind == "ordinal":
        edges = np.pad(
            states[:, None, model.noise_start :],
            [(0, 0), (0, 0), (1, 1)],
            constant_values=(-np.inf, np.inf),
        )
        noise = (
            stats.logistic(),
            edges[..., :-1],
            edges[..., 1:],
            logits[..., :1],
            np.exp(logits[..., 1:]),
        )
        return log_density_or_mass(*noise)[..., model.family.ranks]
    if logits.shape[-1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
    return special.log_softmax(logits, axis=-1)


def log_densities(model, states, rows):
    """(draw, row), unweighted."""
    if (kind := kind_of(model)) == "mixture":
        return mixture_log_densities(model, states, rows)
    if kind == "counts":
        return np.nansum(counts(model, states, rows).logpmf(rows.y), axis=-1)
    if kind == "independent":
        return independent_log_densities(model, states, rows)
    if kind == "classes":
        is_label = rows.y == np.arange(model.family.n_classes)
        return (class_log_probabilities(model, states, rows) * is_label).sum(axis=-1)
    means, matrices = means_and_scale_matrices(model, states, rows)
    # A missing target becomes an independent zero of variance one, which adds nothing.
    seen = ~np.isnan(rows.y)
    matrices = np.where(seen[..., None] & seen[..., None, :], matrices, np.eye(seen.shape[-1]))
    residuals = np.where(seen, rows.y - means, 0)[..., None]
    square = (residuals * np.linalg.solve(matrices, residuals)).sum(axis=(-2, -1))
    log_volume, n = np.linalg.slogdet(matrices)[1] / 2, seen.sum(axis=-1)
    if not (df := model.family.distribution.standard.df):
        return -square / 2 - log_volume - n / 2 * np.log(2 * np.pi)
    constant = special.gammaln((df + n) / 2) - special.gammaln(df / 2) - n / 2 * np.log(df * np.pi)
    return constant - log_volume - (df + n) / 2 * np.log1p(square / df)


def log_likelihood(model, states):
    return log_densities(model, states, model.rows) @ model.rows.weights


def draw_targets(model, states, rng):
    """(draw, row, target), missing where the model's own are."""
    if kind_of(model) == "classes":
        scores = class_log_probabilities(model, states, model.rows)
        return (scores + rng.gumbel(size=scores.shape)).argmax(axis=-1)[..., None].astype(float)
    if kind_of(model) == "counts":
        y = counts(model, states, model.rows).rvs(random_state=rng)
        return np.where(np.isnan(model.rows.y), np.nan, y)
    y = draw_latent(model, states, model.rows, rng)
    if "lower" in model.rows.fields:
        y = np.stack([t.values(y[..., k]) for k, t in enumerate(model.family.transformations)], -1)
    return np.where(np.isnan(model.rows.y), np.nan, y)


def draw_latent(model, states, rows, rng):
    if (kind := kind_of(model)) == "mixture":
        means, sds, weights = mixture_components(model, states, rows)
        entry = np.asarray(rows.fields.get("entry", -np.inf))[..., None]
        above = special.log_ndtr((means - entry) / sds)
        with np.errstate(divide="ignore"):
            scores = np.log(weights) + above + rng.gumbel(size=weights.shape)
        values = means - sds * special.ndtri_exp(above + np.log(rng.random(means.shape)))
        return np.take_along_axis(np.maximum(values, entry), scores.argmax(-1)[..., None], -1)[
            ..., 0
        ]
    if kind == "independent":
        means, scales = means_and_scales(model, states, rows)
        standard = standard_noise(model)
        if "entry" not in rows.fields:
            return means + scales * standard.rvs(means.shape, random_state=rng)
        assert standard.dist.name == "norm"
        entry = rows.fields["entry"]
        above = log_cdf(standard, (means - entry) / scales) + np.log(rng.random(means.shape))
        return np.maximum(means - scales * special.ndtri_exp(above), entry)
    means, matrices = means_and_scale_matrices(model, states, rows)
    noise = (np.linalg.cholesky(matrices) @ rng.normal(size=(*means.shape, 1)))[..., 0]
    if df := model.family.distribution.standard.df:
        noise /= np.sqrt(rng.chisquare(df, (*means.shape[:2], 1)) / df)
    return means + noise


def group_scales(model, states, group):
    """(draw, 1): the sd or the cut-off of a group's weights."""
    return group.factor * np.exp(states[:, [model.prior.n_weights + group.scale]])


def jeffreys_mass(cutoff, lower, upper):
    """The integral of |x| / (x^2 + cutoff^2)."""
    low, high = (np.sign(end) * np.log1p((end / cutoff) ** 2) / 2 for end in (lower, upper))
    return high - low


def weight_log_priors(model, states):
    """(draw, weight), each normalised given the scales."""
    result = np.empty((len(states), model.prior.n_weights))
    for group in model.prior.groups:
        weights, scale = states[:, group.weights], group_scales(model, states, group)
        if group.jeffreys:
            mass = jeffreys_mass(scale, group.lower, group.upper)
            result[:, group.weights] = np.log(abs(weights) / (weights**2 + scale**2) / mass)
        else:
            ends = group.lower / scale, group.upper / scale
            result[:, group.weights] = stats.truncnorm.logpdf(weights, *ends, scale=scale)
    return result

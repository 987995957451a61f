"""A network's weights by name, and in the user's units."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.scaling import Scaling
from bnnmc.model.layout import Matrix
from bnnmc.model.model import Model

# An embedded category of up to this many levels shows a row of weights for each, as dummies do.
MOST_LISTED_LEVELS = 200


def user_weights(model: Model, states: Floats) -> Floats:
    """The weights rescaled to map unstandardised features to targets in the user's units."""
    inputs, targets, n = model.encoding.scaling, model.family.targets, model.family.n_targets
    weights = states[..., : model.layout.n_weights].copy()
    first, *_, output = model.layout.layers(weights)
    further = 0, model.layout.widths[0] - len(inputs.scale)  # a term's inputs stay as they are
    inputs = Scaling(
        np.pad(inputs.center, further), np.pad(inputs.scale, further, constant_values=1)
    )
    first[..., :-1, :] /= inputs.scale[:, None]
    first[..., -1, :] -= np.einsum("i,...ij->...j", inputs.center, first[..., :-1, :])
    output[..., :n] *= targets.scale
    output[..., -1, :n] += targets.center
    if model.layout.has_linear_path:
        slopes = model.layout.linear_path.of(weights)
        slopes *= targets.scale / inputs.scale[:, None]
        output[..., -1, :n] -= np.einsum("i,...ij->...j", inputs.center, slopes)
    return weights


def name_weights(model: Model, weights: Floats) -> dict[str, Floats]:
    """Split (..., weight) vectors into arrays by name."""
    layout, n = model.layout, model.layout.n_targets
    *hidden, output = layout.layers(weights)
    layers = {f"hidden{depth + 1 if depth else ''}": a for depth, a in enumerate(hidden)}
    layers |= {"output": output[..., :n], "log_sd": output[..., n:]}
    named = {
        f"{name}_{kind}": layer[..., rows, :]
        for name, layer in layers.items()
        for kind, rows in (("weights", slice(-1)), ("biases", -1))
    }
    named["hidden_weights"], named["feature_weights"] = _by_input(model, weights)
    named["linear_weights"] = layout.linear_path.of(weights)
    named["level_effects"] = weights[..., layout.effects.start : layout.effects.stop]
    return {name: values for name, values in named.items() if values.size}


def _by_input(model: Model, weights: Floats) -> tuple[Floats, Floats]:
    """Split the first layer's weights into those of each column's main feature, and the rest."""
    encoding, first = model.encoding, model.layout.layers(weights)[0][..., :-1, :]
    n_columns = len({feature.column for feature in encoding.features})
    main, start = [], model.layout.effects.start
    for feature, lines in zip(encoding.features[:n_columns], encoding.spans, strict=False):
        rows, n_levels = first[..., lines, :], encoding.n_levels[feature.column]
        if feature.n_effects and n_levels <= MOST_LISTED_LEVELS:
            effects = Matrix(start, n_levels, feature.width).of(weights)
            rows = np.einsum("...lr,...ru->...lu", effects, rows) * feature.width**-0.5
        main.append(rows)
        start += feature.n_effects
    return np.concatenate(main, axis=-2), first[..., lines[-1] + 1 :, :]

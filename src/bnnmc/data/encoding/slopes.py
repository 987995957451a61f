"""The chain rule through an encoding: from derivatives in the inputs to those in the cells."""

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.data.encoding.encoding import Encoding


def cell_gradients(encoding: Encoding, cells: Floats, of_inputs: Floats) -> Floats:
    """(draw, row, column), from (draw, input, row).

    A category or a missing cell has no derivative, and gets NaN. A column that is left out gets 0.
    """
    pairs = list(zip(encoding.features, encoding.spans, strict=True))
    raw = np.hstack([feature.inputs(cells[:, [feature.column]]) for feature, _ in pairs])
    is_missing = np.isnan(cells)[:, [feature.column for feature, lines in pairs for _ in lines]]
    gradients = of_inputs.transpose(0, 2, 1)
    if is_missing.any():  # an imputed value depends on the rest of its row
        inputs = encoding.scaling.standardize(raw)
        gradients = gradients + encoding.imputation.gradients_via_imputed(
            inputs, gradients * is_missing
        )
    found = np.zeros((len(gradients), *cells.shape))
    for feature, lines in pairs:
        own = cells[:, [feature.column]]
        slopes = feature.slopes(own) / encoding.scaling.scale[lines]
        slopes[np.isnan(own[:, 0]) | (encoding.n_levels[feature.column] > 0)] = np.nan
        found[..., feature.column] += np.einsum("dri,ri->dr", gradients[..., lines], slopes)
    return found

"""How much each input matters to the predictions, under any prior."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bnnmc.data.checks import Floats
from bnnmc.results.ensemble import Ensemble

PROBE_ROWS, PROBE_DRAWS = 512, 64
ACTIVATIONS = {"tanh": np.tanh, "logistic": expit, "relu": lambda sums: np.maximum(sums, 0)}


def input_relevance(posterior: Ensemble) -> Floats:
    """The root mean square change in the mean prediction when one input is shuffled, over root 2.

    For an input with an effect of its own, that is the sd of the effect: in units of the target's
    spread, or of probability. It is Sobol's total effect, by Jansen's estimator.
    """
    model = posterior.model
    picks = np.unique(np.linspace(0, len(posterior.states) - 1, PROBE_DRAWS).astype(int))
    ensemble = Ensemble.of_draws(model, posterior.states[picks])
    shares = model.rows.weights / model.rows.weights.sum()
    rows = np.random.default_rng(0).choice(len(shares), (2, PROBE_ROWS), p=shares)
    own, others = (_Inputs(ensemble, model.distinct.X[each]) for each in rows)

    # A shuffle changes a few terms of the first sums. Whole passes would redo all of them.
    layout, states = model.layout, ensemble.states
    first, path = layout.layers(states)[0], layout.linear_path.of(states)
    weights = np.concatenate([first[:, :-1], path], axis=2).astype(layout.dtype).mT
    sums = weights @ own.means
    sums[:, : layout.hidden[0]] += first[:, -1, :, None]
    for line, looked_up in own.looked_up.items():
        sums += weights[..., [line]] * looked_up[:, None]
    usual, found = _mean_function(ensemble, sums), np.zeros(len(model.columns))
    lines: dict[int, list[int]] = defaultdict(list)
    for feature, span in zip(model.encoding.features, model.encoding.spans, strict=True):
        lines[feature.column] += span.tolist()
    for column, its in lines.items():
        moves = others.at(its) - own.at(its)
        moved = weights[..., its] * moves if len(its) == 1 else weights[..., its] @ moves
        moved += sums
        found[column] = np.sqrt(np.mean((_mean_function(ensemble, moved) - usual) ** 2) / 2)
    return found


class _Inputs:
    """Of some rows. Unknown ones stay at their means, since a shuffle would draw them anew."""

    def __init__(self, ensemble: Ensemble, cells: Floats) -> None:
        encoding, layout = ensemble.model.encoding, ensemble.model.layout
        inputs, lookups = replace(encoding, filled=list(range(cells.shape[1]))).encode(cells)
        self.means = np.ascontiguousarray(inputs.T, layout.dtype)
        self.looked_up: dict[int, NDArray[np.floating]] = {}  # by input: (draw, row) to add
        if lookups is not None:
            effects = ensemble.states[:, layout.effects.start :]
            for line in np.unique(lookups.lines).tolist():
                is_own = (lookups.lines == line) & (lookups.indices >= 0)
                rows, _, indices, factors = (part[is_own] for part in lookups)
                self.looked_up[line] = np.zeros((len(effects), len(cells)), layout.dtype)
                self.looked_up[line][:, rows] = factors * effects[:, indices]

    def at(self, lines: list[int]) -> NDArray[np.floating]:
        """(draw or 1, input, row)."""
        each = [self.means[[line]] + self.looked_up.get(line, 0) for line in lines]
        return np.stack(np.broadcast_arrays(*each), axis=1)


def _mean_function(ensemble: Ensemble, sums: NDArray[np.floating]) -> Floats:
    """From (draw, unit, row) sums: those of the first layer, and then of any linear path."""
    layout = ensemble.model.layout
    values, direct = np.split(sums, [layout.hidden[0]], axis=1)
    for layer in layout.layers(ensemble.states)[1:]:
        values = layer[:, :-1].astype(sums.dtype).mT @ ACTIVATIONS[layout.activation](values)
        values += layer[:, -1, :, None]
    values[:, : direct.shape[1]] += direct
    outputs = values.astype(np.float64)
    return ensemble.average(ensemble.model.family.functions(outputs, ensemble.parameters))

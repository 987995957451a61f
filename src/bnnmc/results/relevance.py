"""How much each input matters to the predictions, under any prior."""

from collections import defaultdict
from dataclasses import replace
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from bnnmc.data.checks import Floats
from bnnmc.model.extrapolation import completed
from bnnmc.results.ensemble import Ensemble

PROBE_ROWS, PROBE_DRAWS = 512, 64
# A shuffle seldom changes a rare flag or a long-tailed input. If it changes effectively fewer pairs
# of rows than this, pairs are importance-sampled by the change, from at least this many candidates.
FEWEST_MOVED, CANDIDATES = 64, 2**15
MOST_RESAMPLED = 32  # columns, by their first-layer weights; each needs its own forward passes
ACTIVATIONS = {"tanh": np.tanh, "logistic": expit, "relu": lambda sums: np.maximum(sums, 0)}


class Relevance(NamedTuple):
    size: Floats  # (column,)
    draws: Floats  # (draw, column)


def input_relevance(posterior: Ensemble) -> Relevance:
    """The root mean square change in the mean prediction when one input is shuffled, over root 2.

    For an input with an effect of its own, that is the sd of the effect: in units of the target's
    spread, or of probability. It is Sobol's total effect, by Jansen's estimator.
    """
    model = posterior.model
    picks = np.unique(np.linspace(0, len(posterior.states) - 1, PROBE_DRAWS).astype(int))
    ensemble = Ensemble.of_draws(model, posterior.states[picks])
    shares = model.rows.weights / model.rows.weights.sum()
    rows = np.random.default_rng(0).choice(len(shares), (2, PROBE_ROWS), p=shares)
    lines: dict[int, list[int]] = defaultdict(list)
    for feature, span in zip(model.encoding.features, model.encoding.spans, strict=True):
        lines[feature.column] += span.tolist()

    pairs, found = _Pairs(ensemble, rows), np.zeros((1 + len(picks), len(model.columns)))
    # A Bayesian bootstrap of the pairs puts their sampling error into the draws.
    bootstrap = np.random.default_rng(2).dirichlet(np.ones(PROBE_ROWS), len(picks))
    for column in {*lines, *model.roles}:
        found[:, column] = _sizes(pairs.changes(column, lines.get(column, [])), bootstrap)

    inputs, size = model.rows.X, max(CANDIDATES, 4 * len(shares))
    candidates = np.random.default_rng(1).choice(len(shares), (2, size), p=shares)
    seldom_moved = [
        j for j, its in lines.items() if not _has_enough_pairs(_moves(inputs[:, its], rows))
    ]
    strengths = inputs.var(axis=0) * np.mean(pairs.weights**2, axis=(0, 1))
    for column in nlargest(MOST_RESAMPLED, seldom_moved, lambda j: strengths[lines[j]].sum()):
        if (moves := _moves(inputs[:, lines[column]], candidates)).any():
            # Defensive importance sampling: half of the proposal is uniform.
            ratios = (1 + moves / moves.mean()) / 2
            chosen = _systematic_resample(ratios, PROBE_ROWS)
            changes = _Pairs(ensemble, candidates[:, chosen]).changes(column, lines[column])
            found[:, column] = _sizes(changes / np.sqrt(ratios[chosen]), bootstrap)
    return Relevance(found[0], found[1:])


def _sizes(changes: Floats, weights: Floats) -> Floats:
    """The size of the mean of (draw, output, pair) changes, then a value of it for each draw.

    A draw's own size would count its noise, and so stay above 0 for an input that does nothing.
    Instead the mean's size is moved by the draw's distance from the mean, which bounds their
    difference in size. For a line, that gives the slope's posterior.
    """
    mean = changes.mean(axis=0)
    squares, errors = np.mean(mean**2, axis=0), changes - mean
    sides = np.sign(np.einsum("dkp,kp,dp->d", errors, mean, weights))
    distances = np.sqrt(np.einsum("dkp,dkp,dp->d", errors, errors, weights) / len(mean))
    draws = np.sqrt(weights @ squares) + sides * distances
    return np.append(np.sqrt(squares.mean()), draws) / np.sqrt(2)


def _moves(inputs: Floats, pairs: NDArray[np.intp]) -> Floats:
    """The squared distance within each pair of rows."""
    return np.sum((inputs[pairs[0]] - inputs[pairs[1]]) ** 2, axis=1)


def _has_enough_pairs(moves: Floats) -> bool:
    return bool(moves.sum() ** 2 > FEWEST_MOVED * np.sum(moves**2))


def _systematic_resample(weights: Floats, n: int) -> NDArray[np.intp]:
    return np.searchsorted(np.cumsum(weights), (np.arange(n) + 0.5) * weights.sum() / n)


class _Pairs:
    """Pairs of rows, with first-layer pre-activations cached, since a shuffle changes few terms."""

    def __init__(self, ensemble: Ensemble, rows: NDArray[np.intp]) -> None:
        layout, states, cells = ensemble.model.layout, ensemble.states, ensemble.model.distinct.X
        self.ensemble = ensemble
        self.own, self.others = (_Inputs(ensemble, cells[each]) for each in rows)
        first, path = layout.layers(states)[0], layout.linear_path.of(states)
        self.weights = np.concatenate([first[:, :-1], path], axis=2).astype(layout.dtype).mT
        self.sums = self.weights[..., : len(self.own.means)] @ self.own.means
        self.sums[:, : layout.hidden[0]] += first[:, -1, :, None]
        for line, looked_up in self.own.looked_up.items():
            self.sums += self.weights[..., [line]] * looked_up[:, None]
        self.cells = cells[rows[0]], cells[rows[1]]
        self.term_inputs = ensemble.model.term_inputs(self.cells[0]).T.astype(layout.dtype)
        self.n_encoded = len(self.own.means)
        self.sums += self.weights[..., self.n_encoded :] @ self.term_inputs
        self.others_outputs = _others_outputs(ensemble, self.cells[0])
        self.usual = _functions(ensemble, self.sums, *self.others_outputs)

    def changes(self, column: int, lines: list[int]) -> Floats:
        """(draw, output, pair): the change in the mean when a row takes its partner's cell."""
        model, moved, others = self.ensemble.model, self.sums, self.others_outputs
        if lines:
            moves, weights = self.others.at(lines) - self.own.at(lines), self.weights[..., lines]
            moved = weights * moves if len(lines) == 1 else weights @ moves
            moved += self.sums
        is_read = any(column in term.read_columns for term in model.terms)
        if is_read or self.term_inputs.size:
            cells = self.cells[0].copy()
            cells[:, column] = self.cells[1][:, column]
            moves = model.term_inputs(cells).T.astype(moved.dtype) - self.term_inputs
            moved = moved + self.weights[..., self.n_encoded :] @ moves
            others = _others_outputs(self.ensemble, cells) if is_read else others
        return _functions(self.ensemble, moved, *others) - self.usual


class _Inputs:
    """Some rows' inputs. Unknown ones stay at their means, since a shuffle would draw them anew."""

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


def _others_outputs(ensemble: Ensemble, cells: Floats) -> tuple[Floats | None, Floats]:
    """What the terms beside the network add to its outputs, and put after them."""
    added, known = ensemble.model.other_outputs(cells, ensemble.states)
    if (offsets := ensemble.model.offsets(cells)) is not None:
        added = offsets.T[None] + (0 if added is None else added)
    return added, known


def _functions(
    ensemble: Ensemble, sums: NDArray[np.floating], added: Floats | None, known: Floats
) -> Floats:
    """Each draw's means from (draw, unit, row) sums: the first layer's, then a linear path's."""
    layout = ensemble.model.layout
    values, direct = np.split(sums, [layout.hidden[0]], axis=1)
    for layer in layout.layers(ensemble.states)[1:]:
        values = layer[:, :-1].astype(sums.dtype).mT @ ACTIVATIONS[layout.activation](values)
        values += layer[:, -1, :, None]
    values[:, : direct.shape[1]] += direct
    outputs = completed(values.astype(np.float64), added, known)
    return ensemble.model.family.functions(outputs, ensemble.parameters)

"""The whole graph, from the user's columns to predictions, as the bytes of an ONNX file."""

import json
from collections.abc import Sequence

import numpy as np

from bnnmc import __version__
from bnnmc.data.checks import Floats
from bnnmc.data.settings import check_fraction
from bnnmc.data.stored import Saved
from bnnmc.export.continuous import summaries
from bnnmc.export.control import Arrays, for_each_row
from bnnmc.export.counts import count_summaries
from bnnmc.export.graph import Graph, serialized
from bnnmc.export.inputs import Inputs
from bnnmc.export.tensor import Array
from bnnmc.export.terms import check_terms, is_refused, model_outputs
from bnnmc.families.distributions.counts import NegativeBinomial
from bnnmc.families.regression import Regression
from bnnmc.model.known import Trials
from bnnmc.results.ensemble import Ensemble

MOST_BYTES = 1.8e9  # of draws. Protocol buffers end at 2 GiB
ABOUT = (
    "Predictions of a Bayesian neural network. Numbers, dates and durations are float64, with NaN "
    'for a missing one; categories are text, with "" for a missing one. An output that cannot be '
    "computed exactly is NaN. The metadata describe the columns, in JSON."
)


def onnx_bytes(
    ensemble: Ensemble,
    extremes: Floats,
    finds_sentinels: bool,
    classes: Sequence[object],
    level: float,
) -> bytes:
    """Raises ValueError for a model that the graph would not reproduce."""
    model, tail = ensemble.model, (1 - check_fraction("level", level)) / 2
    check_terms(model)
    _check_size(ensemble)
    inputs, family = Inputs(model, extremes, finds_sentinels), model.family
    metadata: Saved = {"inputs": inputs.describe(), "targets": model.target_names}
    if isinstance(family, Regression):
        names = ["mean", "sd", "lower", "upper"]
        metadata |= {"outcomes": list(map(str, family.outcomes)), "level": float(level)}
    else:
        names = ["probabilities"]
        metadata["classes"] = list(classes)

    def predict(*rows: Array) -> Arrays:
        cells, is_unread = inputs.cells(*rows)
        is_bad = is_unread | is_refused(model, cells)
        found = _predictions(ensemble, cells, np.array([tail, 1 - tail]))
        return [np.where(is_bad, np.nan, each) for each in found]

    # Inputs, outputs and inner values share one set of names, and the user's come first.
    taken, prefix = set(inputs.names.values()), "_"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    while taken.intersection(names):
        names = [f"predicted_{name}" for name in names]
    graph = Graph(prefix)
    with graph.active():
        outputs = for_each_row(predict, inputs.tables(), names)
    metadata["draws"] = len(ensemble.states)
    texts = {name: json.dumps(value, default=str) for name, value in metadata.items()}
    return serialized(graph.finished(inputs.ports, outputs), __version__, ABOUT, texts)


def _check_size(ensemble: Ensemble) -> None:
    size = ensemble.states.size * np.dtype(ensemble.model.dtype).itemsize
    if size > MOST_BYTES:
        raise ValueError(
            f"cannot export {len(ensemble.states):,} draws, whose {size / 1e9:.1f} GB are more "
            "than an ONNX file holds: export the slim model, which has fewer"
        )


def _predictions(ensemble: Ensemble, cells: Array, levels: Floats) -> Arrays:
    model, family = ensemble.model, ensemble.model.family
    outputs = model_outputs(model, ensemble.states, cells)
    if not isinstance(family, Regression):
        return [ensemble.weights @ family.functions(outputs, ensemble.parameters)[:, :, 0]]
    draws = family, outputs, ensemble.parameters, ensemble.weights, levels
    if isinstance(family.distribution, NegativeBinomial):
        trials = next((cells[0, term.column] for term in model.terms_of(Trials)), None)
        found = np.stack(count_summaries(*draws, trials), axis=1)
    else:
        found = np.stack(summaries(*draws), axis=1)
    return [found[k, 0] if model.flat else found[k] for k in range(len(found))]

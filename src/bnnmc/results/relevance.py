"""How much each input matters to the predictions, under any prior."""

from copy import copy
from dataclasses import replace

import numpy as np

from bnnmc.data.checks import Floats
from bnnmc.results.ensemble import Ensemble

PROBE_ROWS, PROBE_DRAWS = 512, 64


def input_relevance(posterior: Ensemble) -> Floats:
    """The root mean square change in the mean prediction when one input is shuffled, over root 2.

    For an input with an effect of its own, that is the sd of the effect: in units of the target's
    spread, or of probability. It is Sobol's total effect, by Jansen's estimator.
    """
    # Missing cells stay at their means, since a shuffled row would have them drawn anew.
    model = copy(posterior.model)
    model.encoding = replace(model.encoding, filled=list(range(len(model.columns))))
    picks = np.unique(np.linspace(0, len(posterior.states) - 1, PROBE_DRAWS).astype(int))
    ensemble = Ensemble.of_draws(model, posterior.states[picks])
    rng = np.random.default_rng(0)
    shares = model.rows.weights / model.rows.weights.sum()
    X, others = model.distinct.X[rng.choice(len(shares), (2, PROBE_ROWS), p=shares)]
    usual = ensemble.average(ensemble.functions(X))
    changes = [
        ensemble.average(ensemble.functions(np.where(shuffled, others, X))) - usual
        for shuffled in np.eye(X.shape[1], dtype=bool)
    ]
    return np.sqrt(np.mean(np.square(changes), axis=(1, 2)) / 2)

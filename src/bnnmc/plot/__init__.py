"""Figures from fitted models and results. Each takes `ax=` and returns the axes it drew on.

They need the `plot` extra. An `output` or a `column` is a name or a position; where classes are
numbers, a label wins over a position.

Names are drawn as written, so `$` does not start mathematics. A long name is wrapped and shortened
to fit, and stays distinct from the others. matplotlib's own font lacks Chinese and other scripts:
add an installed one to `rcParams["font.family"]`.
"""

from bnnmc.plot._annealing import annealing
from bnnmc.plot._contributions import contributions
from bnnmc.plot._curves import fit, response
from bnnmc.plot._draws import histogram, pairs, trace
from bnnmc.plot._effect import effect
from bnnmc.plot._errors import calibration, predicted_vs_observed, residuals
from bnnmc.plot._front import front
from bnnmc.plot._gtm import gtm_map
from bnnmc.plot._predictive import predictive
from bnnmc.plot._prior import prior
from bnnmc.plot._propagation import propagation
from bnnmc.plot._relevance import relevance
from bnnmc.plot._selection import comparison, grid
from bnnmc.plot._sensitivity import sensitivity
from bnnmc.plot._structure import contrast, forecast, survival

__all__ = [
    "annealing",
    "calibration",
    "comparison",
    "contrast",
    "contributions",
    "effect",
    "fit",
    "forecast",
    "front",
    "grid",
    "gtm_map",
    "histogram",
    "pairs",
    "predicted_vs_observed",
    "predictive",
    "prior",
    "propagation",
    "relevance",
    "residuals",
    "response",
    "sensitivity",
    "survival",
    "trace",
]

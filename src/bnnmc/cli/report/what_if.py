"""The report's what-if panel: the draws that it gets, its data from panel/, and its notes."""

import math
from typing import NamedTuple

import numpy as np

from bnnmc.cli.predictions import Network, target_names
from bnnmc.cli.report.panel.controls import Controls, choose_controls, control_table
from bnnmc.cli.report.panel.network import network_tables
from bnnmc.cli.report.panel.opening import opening_row
from bnnmc.cli.report.panel.support import Support
from bnnmc.cli.report.panel.targets import regression_tables
from bnnmc.data.checks import listed
from bnnmc.decisions.subject import latent_moments
from bnnmc.families.ordinal import Ordinal
from bnnmc.families.regression import Regression
from bnnmc.model.model import Model
from bnnmc.results.ensemble import Ensemble

# The page embeds about USUAL_WEIGHTS weights in all, as FEWEST_DRAWS to MOST_DRAWS draws. A
# network that would need more than MOST_WEIGHTS gets no panel.
USUAL_WEIGHTS, FEWEST_DRAWS, MOST_DRAWS, MOST_WEIGHTS = 200_000, 24, 200, 4_000_000
# It embeds more if needed to keep the Monte Carlo error, probed at PROBE_ROWS rows, below
# DRAWS_ERROR predictive sds.
PROBE_ROWS, DRAWS_ERROR = 64, 0.05
MOST_TARGETS = 8


class Panel(NamedTuple):
    data: dict[str, object]  # for the scripts in templates/panel/
    notes: list[str]


def what_if_panel(model: Network, level: float) -> Panel | None:
    """None if the network is too large to embed in a page."""
    ensemble, fitted = panel_draws(model), model._fitted.model
    if len(ensemble.states) * fitted.layout.n_products > MOST_WEIGHTS:
        return None
    controls = choose_controls(model)
    support = Support.of(fitted, controls)
    start = opening_row(fitted, controls, support).tolist()
    data = network_tables(ensemble, controls) | _targets(model, ensemble)
    data["controls"] = [
        control_table(fitted, j, own, start[j]) | {"column": j} for j, own in controls.items()
    ]
    data |= {"support": support.tables(), "draws": len(ensemble.states), "level": level}
    return Panel(data, _notes(fitted, controls))


def panel_draws(model: Network) -> Ensemble:
    whole = model._ensemble()
    size = whole.model.layout.n_products
    needed = min(math.ceil(_epistemic_fraction(whole) / DRAWS_ERROR**2), MOST_WEIGHTS // size)
    count = np.clip(max(USUAL_WEIGHTS // size, needed), FEWEST_DRAWS, MOST_DRAWS)
    picks = np.unique(((np.arange(count) + 0.5) * len(whole.states) / count).astype(np.intp))
    return Ensemble.of_draws(whole.model, whole.states[picks], 1)


def _epistemic_fraction(ensemble: Ensemble) -> float:
    """The fraction of the predictive variance that is between draws, for the worst output.

    The rows' columns are shuffled, since the controls are set one by one.
    """
    rows = ensemble.model.distinct.X[:PROBE_ROWS]
    means, noise = latent_moments(ensemble, np.random.default_rng(0).permuted(rows, axis=0))
    between = means.var(axis=0).mean(axis=1)
    # Noise with tails too heavy to have a variance counts as none.
    total = between + np.nan_to_num(noise, posinf=0).mean(axis=(0, 2))
    return float(np.max(between / np.maximum(total, np.finfo(float).tiny)))


def _targets(model: Network, ensemble: Ensemble) -> dict[str, object]:
    family = ensemble.model.family
    names = target_names(model, ensemble.model.given.y.shape[1])[:MOST_TARGETS]
    if isinstance(family, Regression):
        return regression_tables(ensemble, names)
    found: dict[str, object] = {"name": names[0], "classes": [*map(str, vars(model)["classes_"])]}
    if isinstance(family, Ordinal):
        found |= {"ranks": family.ranks, "cutpoints": ensemble.parameters.tolist()}
    return found


def _notes(model: Model, controls: Controls) -> list[str]:
    def held(why: str | None) -> list[str]:
        return [own.name for own in controls.values() if own.why_held == why]

    notes = [f"{name!r} holds ids, so the row is given a new one." for name in held("id")]
    if held("constant"):
        notes.append(f"What never varied in the table has no control: {listed(held('constant'))}.")
    if held("minor"):
        notes.append(f"All but the {len(held(None))} most relevant inputs stay at a typical value.")
    shown = {j: len(own.stops) for j, own in controls.items() if not own.why_held}
    if cut := [n for j, n in shown.items() if model.encoding.n_levels[j] > n]:
        notes.append(f"Only a column's {max(cut)} commonest categories are offered.")
    if model.given.y.shape[1] > MOST_TARGETS:
        notes.append(f"The first {MOST_TARGETS} targets are shown.")
    return notes

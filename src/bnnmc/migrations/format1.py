"""Format 1 stored a network's rows and settings, and worked out the rest on loading.

So the constants that it used are frozen here. Its pickles held its objects, which arrive as
records (see `storage.old_classes`).
"""

import copy
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

import bnnmc
from bnnmc.data.checks import Floats
from bnnmc.data.columns import Categories, Columns
from bnnmc.data.rows import Rows
from bnnmc.data.stored import Saved, require
from bnnmc.families.categorical import Categorical
from bnnmc.inference.model import Model
from bnnmc.network.priors import Hyperprior
from bnnmc.storage.old_classes import Record

# Estimator settings that format 1 did not have, at the values that give its behaviour.
LATER_SETTINGS = {"inputs": "standard", "outcome": "real", "categorical": None, "monotone": None}
HYPERPRIOR = Hyperprior(layer_width=0.5, relevance_width=1, cutoff_width=1, noise_amplitude=0.5)
NOISE_FLOOR, VARIANCE_PRIOR = 1e-4, (0.5, 0.5)


def estimator_state(state: Saved) -> Saved:
    """A network estimator's state in format 2, from a file's or a pickle's."""
    known = (bnnmc.BNNRegressor if "noise" in state else bnnmc.BNNClassifier)().get_params()
    state = {name: value for name, value in LATER_SETTINGS.items() if name in known} | state
    if hasattr(state.get("_fit"), "problem"):
        old = state.pop("_fit")
        table = old.columns.categories, old.target_names, old.flat
        state["fit"] = _as_in_file(old.problem, *table) | {"plan": vars(old.plan)}
        state["fit"] |= old.run.to_saved()
    if "fit" in state:
        fit = state.pop("fit")
        model, plan = _model(fit, state), fit["plan"]
        cost = len(model.rows) * (model.layout.n_weights + 6 * sum(model.layout.hidden))
        tuning = {"n_steps": plan["n_steps"]}
        if model.output_weights == "conditional":
            tuning["length"] = float(np.clip(0.4 * (8e5 / cost) ** 0.3, 0.4, 0.9))
        run = {name: (fit | plan)[name] for name in ("n_warmup", "n_draws", "thin", "chains")}
        parts = {"model": model.to_saved(), "sampler": plan["sampler"], "tuning": tuning}
        state["fit_"] = parts | {"run": run}
    return state


def restore_result(result: object, state: Saved) -> None:
    """The `__setstate__` of the results that hold a model, where format 1's held a "problem"."""
    if any(isinstance(value, Record) for value in state.values()):
        cached = {k for k in state if isinstance(getattr(type(result), k, None), cached_property)}
        state = _result_state({k: v for k, v in state.items() if k not in cached})
    vars(result).update(state)


def _result_state(state: Saved) -> Saved:
    if task := state.pop("_task", None):  # networks from `selection`
        columns, (*_, names, flat), problem, _ = task.posed
        model = _model(_as_in_file(problem, columns.categories, names, flat), vars(task.estimator))
        state["_estimator"] = task.estimator
    else:  # a posterior or a predictive, which never knew what the categories were called
        problem = state.pop("_problem", None) or state["_ensemble"].problem
        widths = np.bincount(problem.source)
        categories: Categories = [list(range(n)) if n > 1 else None for n in widths]
        model = _model(_as_in_file(problem, categories, None, state.get("_flat", False)), {})
    if "_X" in state:
        state["_X"] = _cells(state["_X"], model.columns.categories)
        del state["_likelihood"], state["_targets"]
    for name, prefix in ("_ensemble", ""), ("_axes", "_"):
        if name in state:
            state[name] = part = copy.copy(state[name])  # another result may share it
            del vars(part)[f"{prefix}problem"]
            vars(part)[f"{prefix}model"] = model
    return state | {"_model": model}


def _as_in_file(problem: Any, categories: Categories, names: object, flat: bool) -> Saved:
    table = {"categories": categories, "target_names": names, "flat": flat}
    return table | {"assumptions": vars(problem.assumptions), "rows": vars(problem.given)}


def _model(fit: Saved, estimator: Saved) -> Model:
    chosen = SimpleNamespace(**fit["assumptions"])
    columns = Columns.of_categories(fit["categories"], estimator.get("feature_names_in_"))
    cells = _cells(fit["rows"]["X"], columns.categories)
    given = Rows.from_saved(fit["rows"] | {"X": cells}, len(columns.categories))
    network = chosen.prior, chosen.standardize, chosen.hidden, chosen.activation, chosen.dtype
    model = Model.of(
        columns, given, chosen.noise or Categorical(chosen.n_classes), *network, keeps_weights=True
    )
    model.target_names, model.flat = fit["target_names"], fit["flat"]
    model = model.with_output_weights(chosen.output_weights)
    model.prior = chosen.prior._lay_out(model.layout, model.hides_output_weights, HYPERPRIOR)
    if noise := model.family.noise:
        terms = chosen.prior._noise_terms(HYPERPRIOR)
        model.family.noise = replace(noise, floor=NOISE_FLOOR, gamma=VARIANCE_PRIOR, jeffreys=terms)
    return model


def _cells(X: Floats, categories: Categories) -> Floats:
    """Format 1 kept a 0/1 column for each category."""
    *parts, rest = np.split(X, np.cumsum([len(known or [0]) for known in categories]), axis=1)
    require(rest.size == 0 and parts[-1].shape[1] == len(categories[-1] or [0]), "training rows")
    pairs = zip(parts, categories, strict=True)
    return np.column_stack([part.argmax(1) * 1.0 if known else part for part, known in pairs])

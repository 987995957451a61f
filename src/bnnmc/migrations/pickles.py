"""Pickled results of formats 1 and 2, which held a model's own objects and not its saved form.

Classes that are gone arrive as records (see `storage.old_classes`).
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from bnnmc.data.columns import Categories
from bnnmc.data.dataset import Dataset
from bnnmc.data.stored import Saved
from bnnmc.migrations import format1, format2
from bnnmc.model.model import Model


class Format2Model:
    """What a pickle's `Model` of format 2 is built as. It then turns into today's."""

    def __setstate__(self, state: Saved) -> None:
        layout, prior, encoding = state["layout"], state["prior"], state["encoding"]
        saved = state | {name: getattr(layout, name) for name in ("hidden", "activation", "dtype")}
        saved |= {
            "columns": state["columns"].to_saved(),
            "encoding": encoding.to_saved() | {"auto": encoding.auto},
            "family": _format2_family(state["family"]),
            "prior": {"groups": prior.groups, "scales": prior.scales},
        }
        if "given" in state:  # a slim one has none
            saved["rows"] = vars(state["given"])
        model = Model.from_saved(format2.model_state(saved))
        vars(self).update(vars(model))
        self.__class__ = Model  # type: ignore[assignment]


def _format2_family(family: Any) -> Saved:
    saved = vars(family) | {"targets": family.targets.to_saved()}
    if "n_classes" in saved:
        return {"kind": "categorical", "n_classes": family.n_classes}
    if "noise" in saved:
        saved["noise"] = vars(family.noise)
    if "links" not in saved:
        return saved | {"kind": "elliptical" if "df" in saved else "laplace"}
    saved["links"] = [vars(each.outcome) | vars(each.warp) | vars(each) for each in family.links]
    return saved | {"kind": "latent" if "n_parts" in saved else "warped"}


def restore_ensemble(ensemble: object, state: Saved) -> None:
    if "shares" in state:
        state = {k: v for k, v in state.items() if k not in ("shares", "parameters")} | {
            "weights": state["shares"]
        }
    vars(ensemble).update(state)


def restore_result(result: object, state: Saved) -> None:
    """The `__setstate__` of the results that hold a model."""
    if any(key in state for key in ("_task", "_problem", "_likelihood")):
        cached = {k for k in state if isinstance(getattr(type(result), k, None), cached_property)}
        state = _from_format1({k: v for k, v in state.items() if k not in cached})
    if "_X" in state:  # a predictive
        cells, errors, _ = (state.pop(name, None) for name in ("_X", "_errors", "_all_draws"))
        unknown = np.zeros((len(cells), state["_n_outputs"]))
        state["_rows"] = Dataset.of_cells(cells, unknown, {"y_err": errors})
    vars(result).update(state)


def _from_format1(state: Saved) -> Saved:
    if task := state.pop("_task", None):  # networks from `selection`
        columns, (*_, names, flat), problem, _ = task.posed
        fit = format1.as_in_file(problem, columns.categories, names, flat)
        state["_estimator"], settings = task.estimator, vars(task.estimator)
    else:  # a posterior or a predictive, which never knew what the categories were called
        problem, settings = state.pop("_problem", None) or state["_ensemble"].problem, {}
        categories: Categories = [
            list(range(n)) if n > 1 else None for n in np.bincount(problem.source)
        ]
        fit = format1.as_in_file(problem, categories, None, state.get("_flat", False))
    model = Model.from_saved(format2.model_state(format1.model_state(fit, settings)[0]))
    if "_X" in state:
        state["_X"] = format1.cells(state["_X"], model.columns.categories)
        del state["_likelihood"], state["_targets"]
    for name, prefix in ("_ensemble", ""), ("_axes", "_"):
        if name in state:
            state[name] = part = copy.copy(state[name])  # another result may share it
            del vars(part)[f"{prefix}problem"]
            vars(part)[f"{prefix}model"] = model
    return state | {"_model": model}

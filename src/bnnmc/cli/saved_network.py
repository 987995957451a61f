"""A network's model file: sampling into it, loading it, and the training rows that it holds."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import bnnmc
from bnnmc.cli.messages import warn
from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.reading.training import TrainingData
from bnnmc.data.columns import Columns
from bnnmc.storage.atomic import has_newer_partial, partial_path

NOTES = "_table_notes_"  # like any attribute that ends so, it is saved with the model


def load_network(path: str) -> Network:
    model = bnnmc.load(path)
    if not isinstance(model, Network):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, and the command line works with networks "
            "only: open it in Python with bnnmc.load"
        )
    return model


def load_to_predict(path: str) -> Network:
    model = load_network(path)
    run = model._fitted.run
    if run.n_complete == 0:
        raise ValueError(f"{path} was stopped before its first draw: {_how_to_resume(path)}")
    if not is_finished(model):
        warn(f"{path} has only {run.n_complete} of {run.n_draws} draws: {_how_to_resume(path)}")
    return model


def is_finished(model: Network) -> bool:
    return bool(model._fitted.run.n_complete == model._fitted.run.n_draws)


def input_columns(model: Network) -> Columns:
    return model._fitted.model.columns


def total_draws(model: Network) -> int:
    return int(model._fitted.run.n_complete) * len(model._fitted.run.chains)


@contextmanager
def saving_to(path: str, model: Network) -> Iterator[None]:
    """While `model` samples, it keeps `path` up to date; an interruption says how to go on."""
    model.set_params(checkpoint=path)
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if model.__sklearn_is_fitted__():
            if is_finished(model):  # the signal may have broken off the last save
                model.save(path)
            place = f" in {partial_path(path)}, and {path} is unchanged"
            place = place if has_newer_partial(path) else ""
            interrupt.add_note(f"the work so far is saved{place}: {_how_to_resume(path)}")
        raise


def _how_to_resume(path: str) -> str:
    return f"finish it with `bnnmc resume {shlex.quote(path)}`"


class TableNotes(NamedTuple):
    """What a model file remembers of how its table was read."""

    n_dropped: int = 0
    day_first: Mapping[str, bool] = MappingProxyType({})


def note_table(model: Network, data: TrainingData) -> None:
    setattr(model, NOTES, TableNotes(data.n_dropped, dict(data.day_first))._asdict())


def table_notes(model: Network) -> TableNotes:
    return TableNotes(**getattr(model, NOTES, {}))


def training_rows(model: Network) -> TrainingData:
    given = model._fitted.model.given
    given = given.take((given.weights > 0) & ~np.isnan(given.y).all(axis=1))
    inputs = input_columns(model).typed_frame(given.X).set_axis(input_names(model), axis=1)
    targets = pd.DataFrame(given.y, columns=target_names(model, given.y.shape[1]))
    if is_classifier(model):
        classes = pd.Categorical.from_codes(given.y[:, 0].astype(int), model.classes_)
        targets = pd.DataFrame({targets.columns[0]: classes})
    sides = given.censored
    if sides is not None and targets.shape[1] == 1:
        sides = sides[:, 0]
    n_dropped = table_notes(model).n_dropped
    return TrainingData(inputs, targets, given.weights, given.errors, sides, n_dropped)

"""The training rows that a model file holds, as if they had just been read from their table."""

import pandas as pd
from sklearn.base import is_classifier

from bnnmc.cli.predictions import Network, input_names, target_names
from bnnmc.cli.reading.notes import TableNotes
from bnnmc.cli.reading.training import TrainingData
from bnnmc.cli.saved_network import input_columns
from bnnmc.selection.arguments import training_targets


def training_rows(model: Network) -> TrainingData:
    given = model._fitted.model.given
    is_used = given.is_informative
    given, targets = given.take(is_used), training_targets(model)[is_used].reset_index(drop=True)
    inputs = input_columns(model).typed_frame(given.X).set_axis(input_names(model), axis=1)
    targets = targets.set_axis(target_names(model, targets.shape[1]), axis=1)
    if is_classifier(model):
        targets = targets.astype(pd.CategoricalDtype(model.classes_))
    sides = given.censored
    if sides is not None and targets.shape[1] == 1:
        sides = sides[:, 0]
    return TrainingData(inputs, targets, given.weights, given.errors, sides, TableNotes.of(model))

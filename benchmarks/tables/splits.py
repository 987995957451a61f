"""The tables in $BNNMC_DATA/tables, cut as they were for the peers' scores there."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.data import data_path

# Larger tables get only the first of the folds, and at most these rows of each side.
N_FOLDS, MOST_ROWS_FOR_ALL_FOLDS, MOST_TRAINING, MOST_TEST = 3, 1550, 4000, 3000


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray  # rows of one subject, or with the same inputs, stay on one side
    censored: np.ndarray | None = None

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rng = np.random.default_rng(0)
        fold = (rng.permutation(self.groups.max() + 1) % N_FOLDS)[self.groups]
        for k in range(N_FOLDS if len(fold) <= MOST_ROWS_FOR_ALL_FOLDS else 1):
            train = rng.permutation(np.flatnonzero(fold != k))[:MOST_TRAINING]
            yield train, rng.permutation(np.flatnonzero(fold == k))[:MOST_TEST]


def catalogue(folder: str = "tables") -> dict[str, dict]:
    entries = json.loads(data_path(f"{folder}/index.json").read_text(encoding="utf-8"))
    return {entry["name"]: entry | {"file": f"{folder}/{entry['file']}"} for entry in entries}


def peer_losses() -> dict[str, dict[str, float]]:
    return json.loads(data_path("tables/peers.json").read_text(encoding="utf-8"))


def same_inputs(X: pd.DataFrame) -> np.ndarray:
    return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]


def read(entry: dict) -> Table:
    frame = pd.read_csv(data_path(entry["file"]), keep_default_na=False, na_values=[""])
    frame = (
        frame.dropna(subset=entry["target"]).drop(columns=entry["ignore"]).reset_index(drop=True)
    )
    y = frame.pop(entry["target"]).to_numpy()
    subjects = frame.pop(entry["group"]) if entry["group"] else None
    events = frame.pop(entry["event"]) if entry["event"] else None
    frame = frame.astype(dict.fromkeys(entry["categorical"], "category"))
    frame = frame.assign(
        **{name: pd.to_datetime(frame[name], format="mixed") for name in entry["dates"]}
    )
    groups = same_inputs(frame) if subjects is None else pd.factorize(subjects)[0]
    return Table(
        frame, y, groups, None if events is None else (events != entry["event_value"]).to_numpy()
    )

"""CatBoost as a practised user runs it: the mean of five fits, each stopped on its own fifth."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor

N_FITS = 5
SETTINGS = {
    "iterations": 800,
    "learning_rate": 0.06,
    "border_count": 64,
    "early_stopping_rounds": 40,
    "thread_count": 1,
    "verbose": False,
    "allow_writing_files": False,
}


def cleaned(X: pd.DataFrame) -> np.ndarray:
    """Medians and flags for gaps, dummies for levels, and calendar features for dates."""
    X = X.copy()
    for name in X.select_dtypes("datetime"):
        parts = {part: getattr(X[name].dt, part) for part in ("month", "dayofweek", "hour")}
        X = X.assign(**{f"{name} {part}": values for part, values in parts.items()})
        X[name] = (X[name] - X[name].min()).dt.total_seconds()
    flags = X.isna().loc[:, lambda gaps: gaps.any()]
    X = pd.get_dummies(X, dtype=float)
    return np.hstack([X.fillna(X.median()).to_numpy(float), flags.to_numpy(float)])


def fitted(X, y, is_regression: bool, **changes) -> Iterator[tuple[CatBoost, np.ndarray]]:
    """Each model, and which rows it held out."""
    kind = CatBoostRegressor if is_regression else CatBoostClassifier
    for k in range(N_FITS):
        held, model = np.arange(len(y)) % N_FITS == k, kind(random_seed=k, **SETTINGS | changes)
        yield model.fit(X[~held], y[~held], eval_set=(X[held], y[held])), held


def predictions(X, y, X_test, is_regression: bool) -> np.ndarray:
    """Means, or the classes' probabilities."""
    predict = CatBoostRegressor.predict if is_regression else CatBoostClassifier.predict_proba
    return np.mean([predict(model, X_test) for model, _ in fitted(X, y, is_regression)], axis=0)


def quantiles(X, y, X_test, levels: np.ndarray, **changes) -> np.ndarray:
    """(level, row): the mean, plus the quantiles of the held-out residuals."""
    means, residuals = [], []
    for model, held in fitted(X, y, True, **changes):
        means.append(model.predict(X_test))
        residuals.extend(y[held] - model.predict(X[held]))
    return np.mean(means, axis=0) + np.quantile(residuals, levels)[:, None]


def seconds(table, is_regression: bool) -> float:
    """Of processor time for the fits and predictions of a fold, without the cleaning."""
    X, spent = cleaned(table.X), []
    for train, test in table.folds():
        started = time.process_time()
        predictions(X[train], table.y[train], X[test], is_regression)
        spent.append(time.process_time() - started)
    return float(np.mean(spent))

"""The defaults beside the figures published for MILE (sklearn-contrib-bde 1.0.2)."""

import time

import numpy as np
from sklearn.model_selection import train_test_split

import bnnmc
from benchmarks.tables.splits import catalogue, read

# In standard units: RMSE, log-likelihood, and seconds on ten cores.
PUBLISHED = {"airfoil": (0.122, 0.91, 241), "bike_hourly": (0.226, 0.73, 2555)}
# A few hard rows make airfoil's log-likelihood vary widely from seed to seed.
SEEDS = {"airfoil": 5, "bike_hourly": 1}


def scores(split, seed):
    X, X_test, y, y_test = split
    started = time.process_time()
    model = bnnmc.BNNRegressor(n_jobs=1, progress=False, random_state=seed).fit(X, y)
    predictive, sd = model.predictive(X_test), y.std()
    rmse = np.sqrt(np.mean((predictive.mean - y_test) ** 2)) / sd
    log_likelihood = predictive.logpdf(y_test).mean() + np.log(sd)
    return rmse, log_likelihood, time.process_time() - started


def beside_published():
    yield "", "RMSE", "log-likelihood", "seconds", "cores"
    for name, (rmse, log_likelihood, seconds) in PUBLISHED.items():
        yield f"{name}: MILE", f"{rmse}", f"{log_likelihood}", f"{seconds:,}", "10"
        table = read(catalogue()[name])
        split = train_test_split(table.X, table.y, test_size=0.2, random_state=0)
        rmses, fits, times = np.array([scores(split, seed) for seed in range(SEEDS[name])]).T
        ends = f" ({fits.min():.2f} to {fits.max():.2f} over {len(fits)} seeds)" * (len(fits) > 1)
        figures = f"{rmses.mean():.3f}", f"{fits.mean():.2f}{ends}", f"{times.mean():.1f}"
        yield f"{name}: bnnmc", *figures, "1"

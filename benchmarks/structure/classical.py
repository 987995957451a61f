"""Held-out log-likelihood beside classical models, from statsmodels and lifelines.

    python -m benchmarks.structure.classical [--repeats 10] [--rows 500] [name ...]

Each table is made twice: with the linear predictor that the classical model assumes, and with a
curved one. It prints bnnmc's gain in nats a row, with its standard error.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special, stats

import bnnmc

N_TESTED = 2000
INPUTS = [f"x{k}" for k in range(5)]
SETTINGS = {"random_state": 0, "n_jobs": 1, "progress": False}


def inputs(rng, n, is_linear):
    X = pd.DataFrame(rng.normal(size=(n, len(INPUTS))), columns=INPUTS)
    curved = np.sin(2 * X.x0) + X.x1 * X.x2.clip(-1, 1) / 2
    return X, (0.7 * X.x0 - 0.5 * X.x1 + 0.3 * X.x2 if is_linear else curved).to_numpy()


def network(X, y, n, **settings):
    model = bnnmc.BNNRegressor(**SETTINGS, **settings).fit(X[:n], y[:n])
    return model.predictive(X[n:]).logpdf(y[n:])


def poisson(rng, X, f, n):
    import statsmodels.api as sm

    years, design = rng.uniform(0.05, 3, len(X)), sm.add_constant(X)
    y = rng.poisson(years * np.exp(f))
    fit = sm.GLM(y[:n], design[:n], sm.families.Poisson(), exposure=years[:n]).fit()
    theirs = stats.poisson.logpmf(y[n:], fit.predict(design[n:], exposure=years[n:]))
    return network(X.assign(years=years), y, n, exposure="years"), theirs


def binomial(rng, X, f, n):
    import statsmodels.api as sm

    trials, design = rng.integers(1, 30, len(X)), sm.add_constant(X)
    y = rng.binomial(trials, special.expit(f - 0.5))
    fit = sm.GLM(np.c_[y, trials - y][:n], design[:n], sm.families.Binomial()).fit()
    theirs = stats.binom.logpmf(y[n:], trials[n:], fit.predict(design[n:]))
    return network(X.assign(trials=trials), y, n, trials="trials"), theirs


def ordinal(rng, X, f, n):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    codes = np.digitize(2 * f + rng.logistic(size=len(X)), [-2.5, -1, 0.5, 2])
    y = pd.Series(pd.Categorical(codes, ordered=True))
    theirs = OrderedModel(y[:n], X[:n], distr="logit").fit(method="bfgs", disp=0).predict(X[n:])
    ours = bnnmc.BNNClassifier(**SETTINGS).fit(X[:n], y[:n]).predict_proba(X[n:])
    return [np.log(np.asarray(each)[range(N_TESTED), codes[n:]]) for each in (ours, theirs)]


def mixed(rng, X, f, n):
    """Half of the tested rows are of new groups."""
    import statsmodels.api as sm

    groups = np.r_[np.arange(n) // 5, rng.integers(0, 2 * (n // 5), N_TESTED)]
    y, design = f + rng.normal(size=n)[groups] + rng.normal(0, 0.7, len(X)), sm.add_constant(X)
    fit = sm.MixedLM(y[:n], design[:n], groups[:n]).fit()
    effects = np.array([np.ravel(fit.random_effects.get(g, 0))[0] for g in groups[n:]])
    left, spread = fit.random_effects_cov, np.ravel(fit.cov_re)[0]
    variances = fit.scale + np.array([np.ravel(left.get(g, spread))[0] for g in groups[n:]])
    theirs = stats.norm.logpdf(y[n:], fit.predict(design[n:]) + effects, np.sqrt(variances))
    return network(X.assign(subject=groups), y, n, group="subject"), theirs


def lives(rng, f, law):
    errors = np.log(rng.weibull(2, len(f))) if law == "Weibull" else rng.normal(0, 0.6, len(f))
    return 10 * np.exp(f / 2 + errors)


def fitter(law):
    import lifelines

    return getattr(lifelines, f"{law}AFTFitter")()


def log_masses(model, X, lower, upper):
    """Of lifelines' model. An interval without width gives a density."""
    first, second = (
        np.exp(X.assign(Intercept=1) @ model.params_[name])
        for name in model._fitted_parameter_names
    )
    is_weibull = "rho_" in model.params_.index.levels[0]
    law = (
        stats.weibull_min(second, scale=first) if is_weibull else stats.lognorm(second, scale=first)
    )
    with np.errstate(divide="ignore"):
        return np.where(lower == upper, law.logpdf(lower), np.log(law.sf(lower) - law.sf(upper)))


def padded(model, X):
    """Zeros for the columns that a parameter does not depend on."""
    index = pd.MultiIndex.from_product([model._fitted_parameter_names, [*X, "Intercept"]])
    model.params_ = model.params_.reindex(index, fill_value=0)
    return model


def entry(rng, X, f, n, law):
    """Rows are seen only if they outlive their entry, and are followed for a limited time."""
    life, start = lives(rng, f, law), rng.uniform(0, 10, len(X))
    while (is_unseen := life <= start).any():
        life[is_unseen] = lives(rng, f[is_unseen], law)
        start[is_unseen] = rng.uniform(0, 10, is_unseen.sum())
    y, is_running = np.minimum(life, start + 12), life > start + 12
    table = X.assign(y=y, died=~is_running, start=start)
    theirs = padded(fitter(law).fit(table[:n], "y", "died", entry_col="start"), X)
    theirs = log_masses(theirs, X, y, np.where(is_running, np.inf, y)) - log_masses(
        theirs, X, start, np.inf
    )
    X = X.assign(start=start)
    ours = bnnmc.BNNRegressor(**SETTINGS, entry="start").fit(X[:n], y[:n], censored=is_running[:n])
    return ours.predictive(X[n:]).logpdf(y[n:], is_running[n:]), theirs[n:]


def intervals(rng, X, f, n, law):
    """Each row has six visits of its own."""
    visits = np.c_[
        np.zeros(len(X)), rng.uniform(2, 6, (len(X), 6)).cumsum(axis=1), np.full(len(X), np.inf)
    ]
    after = (visits < lives(rng, f, law)[:, None]).sum(axis=1)
    lower, upper = (visits[range(len(X)), k] for k in (after - 1, after))
    table = X.assign(lower=lower + 1e-9, upper=upper)
    theirs = padded(fitter(law).fit_interval_censoring(table[:n], "lower", "upper"), X)
    ours = bnnmc.BNNRegressor(**SETTINGS).fit(X[:n], lower[:n], y_upper=upper[:n])
    ours = ours.predictive(X[n:]).logpdf(lower[n:], y_upper=upper[n:])
    return ours, log_masses(theirs, X, lower, upper)[n:]


TABLES = {each.__name__: (each,) for each in (poisson, binomial, ordinal, mixed)} | {
    f"{each.__name__}_{law.lower()}": (each, law)
    for each in (entry, intervals)
    for law in ("Weibull", "LogNormal")
}


def gain(name, is_linear, n, seed):
    rng, (table, *law) = np.random.default_rng(seed), TABLES[name]
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = table(rng, *inputs(rng, n + N_TESTED, is_linear), n, *law)
    return np.mean(ours - theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--rows", type=int, default=500)
    arguments = parser.parse_args()
    for name in arguments.names or TABLES:
        line = f"{name:20}"
        for words, is_linear in ("linear", True), ("curved", False):
            seeds = range(arguments.repeats)
            gains = Parallel(-1)(delayed(gain)(name, is_linear, arguments.rows, s) for s in seeds)
            line += f"  {words} {np.mean(gains):+.3f} ± {stats.sem(gains):.3f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()

"""
The paper: is one short chain enough?
=====================================

Goodrich's *Markov Chain Monte Carlo Bayesian Learning for Neural Networks* fits a noisy sine and a
noisy exponential with one chain of Metropolis. Do its results repeat, and can its error bars be
used? The figures have the paper's numbers, and :doc:`/paper` lists what we had to choose.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone

import bnnmc
from bnnmc import plot

# The paper's chains are too short to pass the diagnostics. We will see what that costs.
warnings.simplefilter("ignore", bnnmc.SamplingWarning)
TRUTH = {"color": "C3", "linewidth": 1.2}

sampler = bnnmc.Metropolis("least_squares", step=0.01, adapt=False, n_steps=1)
paper = bnnmc.BNNRegressor(prior="jeffreys", sampler=sampler, n_chains=1, dtype="float64")


def noisy(signal, sd, seed=0):
    return signal + np.random.default_rng(seed).normal(0, sd, len(signal))


# %%
# A sine
# ------
# Two hidden units fit it in 1,000 steps, and what they leave is the noise. Red is the truth.

x = np.linspace(0, 1, 100)
sine = 0.5 + 0.4 * np.sin(2 * np.pi * x)
y = noisy(sine, 0.2)
for_sine = clone(paper).set_params(hidden=2, n_warmup=500, n_draws=500, random_state=0)
model = clone(for_sine).fit(x[:, None], y)

figure, axes = plt.subplot_mosaic(
    "PF;NN", figsize=(8, 6), height_ratios=[3, 2], layout="constrained"
)
plot.prior(bnnmc.JeffreysPrior(), ax=axes["P"]).set_title("2. The modified Jeffreys prior")
plot.fit(model, span=(0, 1), ax=axes["F"]).set_title("3. The noisy sine")
axes["F"].plot(x, sine, **TRUTH)
axes["N"].plot(x, y - sine, **TRUTH)
axes["N"].plot(x, y - model.predict(x[:, None]), linewidth=1.2)
axes["N"].set(title="4. The noise, and the data less the prediction", xlabel="x")
plt.show()

# %%
# An exponential
# --------------
# One hidden unit has only two weights to sample, so we can also put the posterior on a grid. As the
# paper says, it has two branches, and the chain finds one. They are mirror images that predict
# alike. We keep the 1,500 steps of warm-up here, in grey.

t = 50 * x[:, None]
decay = np.exp(-t[:, 0] / 10)
y = noisy(decay, 0.05)
for_decay = clone(for_sine).set_params(hidden=1, n_warmup=1500, n_draws=8500)
model = clone(for_decay).set_params(n_warmup=0, n_draws=10_000).fit(t, y)
outputs, draws = model.function_draws(t)[0, 1500:], model.posterior_.draws
grid = bnnmc.grid_posterior(model, t, y)
rising = grid.points[:, grid.names.index("hidden_weights[0, 0]")] > 0
print(f"One branch holds {grid.probabilities[rising].sum():.0%} of the posterior.")

figure, axes = plt.subplot_mosaic("FF;GC", figsize=(8, 6), layout="constrained")
axes["F"].plot(t, y, ".", color="0.15")
axes["F"].plot(t, outputs.mean(axis=0), linewidth=2.5)
axes["F"].plot(t, decay, **TRUTH)
axes["F"].set(title="5. The fit", xlabel="x", ylabel="y")
names = {"xlabel": "hidden bias", "ylabel": "hidden weight"}
plot.grid(grid, ax=axes["G"]).set(title="6. The posterior on a grid", **names)
path = np.c_[draws["hidden_biases"][0, :, 0], draws["hidden_weights"][0, :, 0, 0]]
axes["C"].plot(*path[:1500].T, ".", color="0.7", markersize=1)
axes["C"].plot(*path[1500:].T, ".", markersize=1)
axes["C"].set(title="7. The chain", ylim=axes["G"].get_ylim(), **names)
plt.show()

# %%
# The noise settles after about 1,500 steps. One weight settles too while the other wanders, and the
# first output ends up near its true value of 1. All of that is as the paper reports.

figure, axes = plt.subplot_mosaic("BW;NO", figsize=(8, 5.5), layout="constrained")
for key, quantity, title in [
    ("B", "hidden_biases[0]", "8. The bias"),
    ("W", "hidden_weights[0, 0]", "8. The weight"),
    ("N", "noise_sd", "9. The noise"),
]:
    plot.trace(model, quantity, ax=axes[key]).set_title(title)
    axes[key].axvspan(0, 1500, color="0.92", zorder=0)
axes["N"].axhline(0.05, **TRUTH)
axes["O"].hist(outputs[:, 0], 40, density=True, alpha=0.6)
axes["O"].axvline(1, **TRUTH)
axes["O"].set(title="10. The first output", xlabel="y", ylabel="density")
plt.show()

# %%
# The decision
# ------------
# We repeat both experiments on fresh noise, beside bnnmc's defaults. The function's 90% band should
# hold 90% of the true signal.


def trial(estimator, X, signal, sd, seed):
    fitted = clone(estimator).set_params(random_state=seed).fit(X, noisy(signal, sd, seed))
    function = fitted.predictive(X, noise=False)
    lower, upper = function.interval(0.9)
    return {
        "noise sd": fitted.posterior_.draws["noise_sd"].mean(),
        "RMSE": np.sqrt(np.mean((function.mean - signal) ** 2)),
        "band holds": np.mean((lower <= signal) & (signal <= upper)),
        "accepted": fitted.posterior_.stats["accept_rate"].mean(),
    }


cases = {
    "sine, the paper": (for_sine, x[:, None], sine, 0.2),
    "sine, the defaults": (bnnmc.BNNRegressor(), x[:, None], sine, 0.2),
    "exponential, the paper": (for_decay, t, decay, 0.05),
    "exponential, the defaults": (bnnmc.BNNRegressor(), t, decay, 0.05),
}
medians = {
    name: pd.DataFrame(trial(*case, seed) for seed in range(11)).median()
    for name, case in cases.items()
}
print(pd.DataFrame(medians).T.round(3))

# %%
# The paper's method recovers the noise and fits well. But its bands are far too narrow, since least
# squares leaves out the uncertainty of the output weights, and one short chain sees little of the
# rest. So use it to study the method, and use the defaults for error bars.
#
# The paper reports that 10 to 15% of proposals are accepted. We get more, but the effect of a step
# depends on the inputs' scale, which it does not state.

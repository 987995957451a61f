"""
The paper: does a wider network predict better?
===============================================

Goodrich's last experiment predicts the slump, flow and strength of :doc:`103 concrete mixes
</datasets>`, and his slides show the fit improving from 8 hidden units to 64. They show training
rows only. Which network should we use for a new mix?
"""

# sphinx_gallery_thumbnail_number = 2
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone

import bnnmc

# The paper's chains are too short to pass the diagnostics.
warnings.simplefilter("ignore", bnnmc.SamplingWarning)

mixes = bnnmc.load_dataset("slump")
X, Y = mixes.iloc[:, :7], mixes.iloc[:, 7:]


def network(hidden, output_weights="least_squares"):
    sampler = bnnmc.Metropolis(output_weights, step=0.001, adapt=False, n_steps=1)
    one_chain = {"n_chains": 1, "n_warmup": 500, "n_draws": 500, "dtype": "float64"}
    return bnnmc.BNNRegressor(
        hidden, prior="jeffreys", sampler=sampler, random_state=0, **one_chain
    )


# %%
# The paper's figures
# -------------------
# With 32 units the output, in blue, follows the training data, in red.

model = network(32).fit(X, Y)
figure, axes = plt.subplot_mosaic(
    [[name, "pairs"] for name in Y], figsize=(9, 4.2), width_ratios=[3, 2], layout="constrained"
)
for name, fitted in zip(Y, model.predict(X).T, strict=True):
    axes[name].plot(Y[name], color="C3", linewidth=1)
    axes[name].plot(fitted, color="C0", linewidth=1)
    axes[name].set_ylabel(name)
axes["slump"].set_title("11. The training rows")
bnnmc.plot.pairs(model, ax=axes["pairs"]).set_title("12. Draws of two weights")
axes["pairs"].locator_params(nbins=4)
plt.show()

# %%
# New mixes
# ---------
# We add what the paper lacks: a prediction of each mix by a fit to four fifths of the others.


def judged(estimator):
    mean, lower, upper = np.empty((3, *Y.shape))
    for fold in range(5):
        held = np.arange(len(Y)) % 5 == fold
        predictive = clone(estimator).fit(X[~held], Y[~held]).predictive(X[held])
        mean[held], (lower[held], upper[held]) = predictive.mean, predictive.interval(0.9)
    figures = {
        "training RMSE": ((Y - estimator.fit(X, Y).predict(X)) ** 2).mean() ** 0.5,
        "held-out RMSE": ((Y - mean) ** 2).mean() ** 0.5,
        "90% covers": (Y.ge(lower) & Y.le(upper)).mean(),
    }
    return pd.concat(figures)


widths = pd.DataFrame({hidden: judged(network(hidden)) for hidden in (8, 16, 32, 64)}).T
figure, axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
for name, ax in zip(Y, axes, strict=True):
    ax.plot(range(4), widths["training RMSE", name], "o-", label="training")
    ax.plot(range(4), widths["held-out RMSE", name], "o-", label="held out")
    ax.axhline(Y[name].std(), color="0.45", linestyle="--", label="guessing the mean")
    ax.set(title=name, xlabel="hidden units", ylim=0, xticks=range(4), xticklabels=widths.index)
axes[0].set_ylabel("RMSE")
axes[0].legend()
plt.show()

# %%
# The training error falls with width, as in the slides. The error on new mixes rises, and at 64
# units it is worse than guessing for slump and flow.
#
# The decision
# ------------
# The cause is not the width. It is that the output weights are fitted by least squares, outside the
# Bayesian model. Integrating them out mends the same 64 units.

models = {
    "64, integrated": judged(network(64, "integrated")),
    "the defaults": judged(bnnmc.BNNRegressor(random_state=0)),
}
print(pd.concat([widths.T[[8, 64]].add_suffix(" units"), pd.DataFrame(models)], axis=1).round(2))

# %%
# Use the defaults, which predict strength several times better and whose intervals hold about what
# they claim. With the paper's sampler, stay at 8 units, or choose the width with
# :func:`bnnmc.compare`.

"""
The lecture: a scanner with fewer sensors
=========================================

A scanner reads digits with 64 sensors, and a cheaper one would have 16. Where should they go, and
how much would we lose? This takes us through the generative models of the lecture *Introduction to
stochastic models* (Comenius University Bratislava).

The 1,797 digits were collected by Alpaydin and Kaynak (UCI Machine Learning Repository, CC BY 4.0),
and come with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import bnnmc

pixels, digits = load_digits(return_X_y=True)
X, X_new, y, y_new = train_test_split(pixels / 16, digits, random_state=0)

# %%
# A map of the digits
# -------------------
# A generative topographic map bends a sheet through the 64 dimensions. It never sees the labels,
# yet keeps the digits apart. So the pixels have much in common, and a few may stand for the rest.

gtm = bnnmc.GTM(n_basis=8).fit(X)
ax = bnnmc.plot.gtm_map(gtm, X, labels=y)
plt.show()

# %%
# Placing the sensors
# -------------------
# Probabilistic PCA gives a normal distribution over the pixels, and with it the variance that any
# set of sensors leaves unexplained. There are too many sets to try, so we anneal: a move shifts one
# sensor, and is more often refused as the temperature falls.

ppca = bnnmc.PPCA(20).fit(X)
cov = ppca.loadings_ @ ppca.loadings_.T + ppca.noise_variance_ * np.eye(64)


def unexplained(sensors):
    seen = cov[sensors]
    return np.trace(cov) - np.sum(seen * np.linalg.solve(seen[:, sensors], seen))


def shift_one(sensors, rng):
    free = np.setdiff1d(np.arange(64), sensors)
    return np.append(np.delete(sensors, rng.integers(16)), rng.choice(free))


start = np.arange(0, 64, 4)
found = bnnmc.anneal(unexplained, start, shift_one, n_steps=3000, n_jobs=1, random_state=0)
is_kept = np.isin(np.arange(64), found.state)

figure, (left, right) = plt.subplots(
    1, 2, figsize=(8, 3.2), width_ratios=[2, 1], layout="constrained"
)
bnnmc.plot.annealing(found, ax=left)
right.imshow(is_kept.reshape(8, 8), cmap="Blues")
right.set(title="the sensors", xticks=[], yticks=[])
plt.show()

# %%
# Filling in the rest
# -------------------
# Each generative model can restore the 48 missing pixels. A Bayesian linear regression on the 16
# sensors is the baseline.

gaps = np.where(is_kept, X_new, np.nan)
line = bnnmc.BayesianLinearRegression().fit(X[:, is_kept], X[:, ~is_kept])
by_line = gaps.copy()
by_line[:, ~is_kept] = line.predict(X_new[:, is_kept])
rbm = bnnmc.RBM(100, random_state=0).fit(X)
images = {"all 64": X_new, "16 sensors": gaps, "regression": by_line}
images |= {type(model).__name__: model.impute(gaps) for model in (ppca, gtm, rbm)}

# %%
# To read the digits we train a deep belief network. It is generative too: with a label clamped, it
# writes that digit, as in the last row.

dbn = bnnmc.DBN(n_epochs=50, up_down_epochs=30, discriminative_epochs=40, random_state=0).fit(X, y)
examples = [np.flatnonzero(y_new == digit)[0] for digit in range(10)]
rows = {name: each[examples] for name, each in images.items()}
rows["DBN writes"] = dbn.sample(range(10), mean=True)

figure, axes = plt.subplots(len(rows), figsize=(7, 4.6), layout="constrained")
for ax, (name, ten) in zip(axes, rows.items(), strict=True):
    strip = np.hstack(np.pad(ten.reshape(10, 8, 8), [(0, 0), (0, 0), (1, 1)]))
    ax.imshow(strip, cmap=plt.get_cmap("gray_r").with_extremes(bad="lightblue"), vmin=0, vmax=1)
    ax.set_ylabel(name, rotation=0, ha="right", va="center")
    ax.set(xticks=[], yticks=[], frame_on=False)
plt.show()

# %%
# The decision
# ------------
# We score each model by its pixels, and by how many of its digits the network can read.

del images["16 sensors"]
scores = {
    name: [np.sqrt(np.mean((each - X_new) ** 2)), dbn.score(each.clip(0, 1), y_new)]
    for name, each in images.items()
}
print(pd.DataFrame(scores, ["pixel RMSE", "digits read"]).T.round(3))

# %%
# With a quarter of the sensors, over nine digits in ten are still read, and the plain regression
# restores them as well as any model. Its inputs must always be the same 16, though. If sensors may
# fail in service, use PPCA, which fills any gaps.
#
# The lecture's Markov chains, spin systems and Boltzmann machine have
# :doc:`short examples of their own </how-to/classical>`.

"""
Tutorial
========

In ten minutes you will fit a model, check it, ask it why, and make a decision with it. You need
bnnmc with the ``plot`` :doc:`extra </install>`. Results are shown as in a notebook; in a script,
``print`` them.

The question comes from a building site. Concrete gains strength for weeks, and the props under a
floor may come out once it has reached 25 MPa. On which day is that safe?
"""

# %%
# Fit a table
# -----------
# The table has 1,030 :doc:`tested samples </datasets>`, each with its ingredients, its age and its
# strength. A mix is tested at several ages, and we care about new mixes. So we keep a quarter of
# the mixes aside for checking, with all their samples.

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bnnmc

X = bnnmc.load_dataset("concrete")
y = X.pop("strength")
is_new = X.groupby(list(X.columns.drop("age"))).ngroup() % 4 == 0
X, X_new, y, y_new = X[~is_new], X[is_new], y[~is_new], y[is_new]
X.head(3)

# %%
# There is nothing to scale, encode or tune. The fit takes a few seconds, and draws a few hundred
# networks that all agree with the data. ``model.plan_`` lists what it chose, and why.

model = bnnmc.BNNRegressor(random_state=0).fit(X, y)

# %%
# Predict with error bars
# -----------------------
# ``predict`` gives means, as in scikit-learn. ``predictive`` gives each row's whole distribution,
# which allows both for the noise and for what the networks disagree on.

predictive = model.predictive(X_new)
predictive.summary()

# %%
# Some samples are easier to predict than others, and the intervals show which.

ax = bnnmc.plot.predictive(predictive, y_new, most=60)
plt.show()

# %%
# Check the error bars
# --------------------
# A 90% interval should hold 90% of new values. :func:`bnnmc.verdict` tests that and more, and says
# what to change if something is wrong. Without rows of your own to test on, it cross-validates.

bnnmc.verdict(model, X_new, y_new)

# %%
# Here the check pays off. The intervals miss more often than they claim, since a new mix has quirks
# that its ingredients do not show. It is better to learn that now than on the site, and we will
# allow a margin for it. A remark on R-hat is usual for a default run, and says how little another
# run would change.
#
# See what matters
# ----------------
# On the left is the size of each input's effect, with its interval. On the right is the effect of
# water, averaged over the samples.

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4))
bnnmc.plot.relevance(model, ax=left)
bnnmc.plot.response(model, "water", zoom=True, ax=right)
figure.tight_layout()
plt.show()

# %%
# Decide
# ------
# Here is our mix on each day of its first eight weeks. We want a 95% chance of 25 MPa, and
# to be on the safe side we ask the model for 99%.

mix = {"cement": 300, "slag": 0, "fly_ash": 100, "water": 175, "plasticizer": 8}
days = pd.DataFrame(mix | {"gravel": 980, "sand": 780, "age": np.arange(3, 57)})
curing = model.predictive(days)
chance = curing.probability(above=25)
likely, safe = days.age[chance > 0.5].min(), days.age[chance > 0.99].min()
print(f"More likely than not from day {likely}, and safe from day {safe}.")

figure, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
ax.fill_between(days.age, *curing.interval(0.98), alpha=0.25, label="from 1% to 99%")
ax.plot(days.age, curing.median, label="median")
ax.axhline(25, color="0.3", linestyle="--", label="needed")
ax.axvline(safe, color="C1", label="props come out")
ax.set(xlabel="age (days)", ylabel="strength (MPa)", ylim=(0, 80))
ax.legend(loc="upper left", ncols=4, fontsize="small")
plt.show()

# %%
# A model without error bars would have named the first of those days, and been wrong about half the
# time.
#
# Where to go next
# ----------------
# ``model.save("concrete.bnn")`` keeps the fit, and :func:`bnnmc.load` brings it back. All of the
# above also works :doc:`from a shell </how-to/shell>`. The :doc:`gallery </gallery/index>` has
# other kinds of question, and the :doc:`how-to pages </how-to/index>` cover your own table.

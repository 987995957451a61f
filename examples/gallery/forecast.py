"""
How much power should be bought?
================================

A buyer must contract for the next twelve months of electricity in one go. A shortfall costs four
times as much as a surplus. How much should be ordered?

We play this with the :doc:`monthly generation </datasets>` of the United States, from the Energy
Information Administration, and hide the last year.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bnnmc

months = bnnmc.load_dataset("electricity").query("month >= '1995'")
past, hidden = months[:-12], months[-12:]
model = bnnmc.BNNRegressor(random_state=0).fit(past[["month"]], past["generation"])

# %%
# The table's only date column orders its rows, so the model gains a drifting level, a trend and
# seasons without being asked. The crosses are the months that it has not seen.

figure, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
bnnmc.plot.forecast(model, 12, ax=ax).set_ylabel("generation (billion kWh)")
ax.plot(pd.to_datetime(hidden["month"]), hidden["generation"], "x", color="C1")
plt.show()

# %%
# The year's total
# ----------------
# If the economy slows, every month is low together. So the total is less certain than twelve
# separate error bars suggest. Each sample of the forecast is one whole path, which keeps that link.

ahead = model.predictive(model.future_rows(12))
totals = ahead.sample(4000, random_state=0).sum(axis=1)
print(f"sd of the total: {totals.std():.0f}")
print(f"if the months were independent: {np.sqrt(np.sum(ahead.std**2)):.0f}")

# %%
# The decision
# ------------
# With costs of four to one, the best order is the one that is enough four times in five.

order, needed = np.quantile(totals, 0.8), hidden["generation"].sum()
print(f"Order {order:.0f}, which is {order / totals.mean() - 1:.1%} over the mean forecast.")
print(f"The year turned out to need {needed:.0f}.")

figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.hist(totals, 50, range=np.quantile(totals, [0.002, 0.998]), alpha=0.5)
ax.axvline(order, color="C0", label="ordered")
ax.axvline(needed, color="C1", label="needed")
ax.set(xlabel="the year's total (billion kWh)", yticks=[])
ax.legend()
plt.show()

# %%
# One year proves little. :func:`bnnmc.verdict` tests a forecast from several origins, and the
# :doc:`measurements </accuracy>` cover twelve other series.

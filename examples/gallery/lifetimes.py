"""
How hot may a motor run?
========================

A motor's insulation ages faster when it is hot. We want nine motors in ten to last 10,000 hours.
What is the highest temperature that we can allow?

Nelson and Hahn (1972) give a :doc:`life test </datasets>` of 40 motors. It was stopped while 23
were still running, among them all ten at the lowest temperature.
"""

# sphinx_gallery_thumbnail_number = 2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bnnmc

test = bnnmc.load_dataset("motors")
running = test["failed"] == 0
model = bnnmc.BNNRegressor(monotone={"temperature": -1}, random_state=0)
model.fit(test[["temperature"]], test["hours"], censored=running)

# %%
# ``censored`` says that those lives are longer than the hours shown. ``monotone`` adds what we know
# from chemistry: heat never helps. Here are the survival curves at the tested temperatures.

curves = bnnmc.survival(model, times=np.linspace(50, 8000, 80), by="temperature")
ax = bnnmc.plot.survival(curves)
plt.show()

# %%
# The decision
# ------------
# The predictive distribution allows both for the scatter between motors and for how little 17
# failures can tell. We read from it the chance that a new motor lasts.

grid = pd.DataFrame({"temperature": np.arange(130, 226)})
life = model.predictive(grid)
limit = grid.temperature[life.probability(above=10_000) >= 0.9].max()
print(f"Allow up to {limit} °C.")
print(f"The median life reaches 10,000 hours at {grid.temperature[life.median > 10_000].max()} °C.")

figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.fill_between(grid.temperature, *life.interval(0.8), alpha=0.25, label="80% of motors")
ax.plot(grid.temperature, life.median, label="median")
ax.plot("temperature", "hours", "x", data=test[~running], color="0.15", label="failed")
ax.plot("temperature", "hours", "^", data=test[running], color="C1", label="still running")
ax.plot([130, limit, limit], [10_000, 10_000, 200], "--", color="0.4")
ax.set(yscale="log", xlabel="temperature (°C)", ylabel="life (hours)", ylim=(200, None))
ax.legend()
plt.show()

# %%
# The answer lies below the coolest test and beyond the longest, so it is an extrapolation. Before a
# warranty depends on it, the motors at 150 °C should go on running.

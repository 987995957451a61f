"""
Strong concrete from little cement
==================================

Cement makes concrete strong, and also makes most of its carbon dioxide. A test takes 28 days, and
we can afford 48 of them. Which mixes should we try, and which should we then make?

We replay such a campaign on 416 mixes from :doc:`Yeh's data </datasets>`. A mix's strength is
looked up only once we have chosen to test it.
"""

import warnings

import matplotlib.pyplot as plt
import pandas as pd

import bnnmc

# Early on, some untried mixes are far from all the tested ones. That is why we are testing.
warnings.filterwarnings("ignore", ".*far outside", bnnmc.DataWarning)

samples = bnnmc.load_dataset("concrete").query("age == 28").drop(columns="age")
ingredients = list(samples.columns.drop("strength"))
pool = samples.groupby(ingredients, as_index=False).mean()
mixes, goal = pool[ingredients], {"strength": "max", "cement": "min"}

# %%
# The campaign
# ------------
# We start with 16 mixes at random. Then :func:`bnnmc.suggest` picks batches of four that are likely
# to improve the trade-off between the two goals.

first = runs = pool.sample(16, random_state=1)
model = bnnmc.BNNRegressor(random_state=0).fit(runs[ingredients], runs["strength"])
while len(runs) < 48:
    batch = bnnmc.suggest(model, mixes.drop(runs.index), goal=goal, n=4, random_state=0)
    runs = pd.concat([runs, pool.loc[batch.index]])
    model.fit(runs[ingredients], runs["strength"])

figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
ax.plot("cement", "strength", ".", data=pool, color="0.8", label="never tested")
ax.plot("cement", "strength", "o", data=first, color="0.3", label="the first 16")
ax.plot("cement", "strength", "o", data=runs[16:], color="C1", label="suggested")
ax.set(xlabel="cement (kg/m³)", ylabel="strength (MPa)")
ax.legend()
plt.show()

# %%
# The suggestions find the upper left edge, where no other mix is both stronger and leaner. The
# area under that edge measures how much of the trade-off a set of runs has found.


def area(found):
    found = found.sort_values("cement")
    widths = found.cement.shift(-1, fill_value=550) - found.cement
    return (widths * found.strength.cummax()).sum()


rest = pool.drop(first.index)
by_chance = [area(pd.concat([first, rest.sample(32, random_state=seed)])) for seed in range(100)]
print(f"The campaign found {area(runs) / area(pool):.0%} of the best possible area.")
print(f"As many random tests find {pd.Series(by_chance).mean() / area(pool):.0%} on average.")

# %%
# The decision
# ------------
# :func:`bnnmc.best` gives the mixes worth making, with what can be expected of each.

front = bnnmc.best(model, goal, candidates=mixes, n=6)
ax = bnnmc.plot.front(front, goals=["cement", "strength"], runs=runs)
plt.show()

# %%
# A specification picks one point. This is the leanest mix with a 95% chance of exceeding 40 MPa.

choice = bnnmc.best(model, {"cement": "min"}, {"strength": (40, None)}, candidates=mixes)
print(choice.assign(measured=pool["strength"]).iloc[0].round(2).to_string())

# %%
# In a laboratory, a :doc:`lab book </how-to/experiments>` runs this loop from a spreadsheet.

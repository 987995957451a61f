"""
What does quitting smoking do to weight?
========================================

A clinic will offer weight support to people who quit smoking, if quitting adds more than 2 kg. Does
it? And is there a group that can do without?

The :doc:`data </datasets>` follow American smokers from 1971 to 1982, as prepared by Hernán and
Robins. We keep the 1,566 who were weighed both times.
"""

import matplotlib.pyplot as plt
import pandas as pd

import bnnmc

people = bnnmc.load_dataset("smokers").dropna(subset="gain")
print(people.groupby("quit")[["gain", "age"]].mean().round(1))

# %%
# Those who quit gained 2.5 kg more. But nobody was assigned to quit: they were older, and older
# people gain less. The plain difference mixes the two.
#
# The effect
# ----------
# Naming the column as the ``treatment`` keeps its effect from being shrunk, and lets the model
# allow for who was likely to quit. The contrast predicts every person both ways.

model = bnnmc.BNNRegressor(treatment="quit", random_state=0)
model.fit(people.drop(columns="gain"), people["gain"])
effect = bnnmc.contrast(model, "quit")
print(effect)

# %%
# That is more than the plain difference. Each person's own effect is far less certain than the
# average, and none stands clearly apart from it.

ax = bnnmc.plot.contrast(effect)
plt.show()

# %%
# The decision
# ------------
# The draws give the chance that the effect exceeds 2 kg, in any group of rows.

groups = {
    "everyone": people.age > 0,
    "under 40": people.age < 40,
    "55 or over": people.age >= 55,
    "light smokers": people.cigarettes < 15,
    "heavy smokers": people.cigarettes > 25,
}
draws = pd.DataFrame(
    {name: bnnmc.contrast(model, "quit", rows=rows).draws for name, rows in groups.items()}
)
print(pd.DataFrame({"effect (kg)": draws.mean(), "chance over 2 kg": (draws > 2).mean()}).round(2))

# %%
# The effect very probably passes the clinic's mark, and no group is exempt, so support should go to
# all who quit. That rests on an assumption that no model can check: that the table holds every
# common cause of quitting and of weight.

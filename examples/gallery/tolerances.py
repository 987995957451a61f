"""
Which resistors must be precise?
================================

An amplifier's midpoint voltage must lie between 5.1 and 5.3 V. Its resistors are cheap at a
tolerance of 5%, and dear at 1%. Which of them must be dear, if at most one board in a thousand may
fail?

The simulator is the push-pull circuit that Ben-Ari and Steinberg (2007, *Quality Engineering* 19)
studied, with their ranges. We treat it as if it were slow, and allow ourselves 100 runs.
"""

# sphinx_gallery_thumbnail_number = 2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import bnnmc


def simulate(parts):
    base = 12 * parts.Rb2 / (parts.Rb1 + parts.Rb2)
    load = parts.gain * (parts.Rc2 + 9)
    driven = base + 0.74 + 0.74 * parts.Rf / parts.Rc1
    return ((driven * load + 11.35 * parts.Rf) / (load + parts.Rf)).rename("voltage")


resistors = {
    "Rb1": (50, 150),
    "Rb2": (25, 70),
    "Rf": (0.5, 3),
    "Rc1": (1.2, 2.5),
    "Rc2": (0.25, 1.2),
}
runs = bnnmc.design(resistors | {"gain": (50, 300)}, 100)
model = bnnmc.BNNRegressor(noise="none", random_state=0).fit(runs, simulate(runs))

# %%
# Where the scatter comes from
# ----------------------------
# ``noise="none"`` says that a run repeats exactly. The model now stands in for the simulator, and
# knows how far it can be trusted. We take a tolerance as three standard deviations about the
# design's values, in kΩ. The transistor's gain varies widely.

nominal = {"Rb1": 100, "Rb2": 47, "Rf": 1.5, "Rc1": 1.8, "Rc2": 0.68}


def board(*precise):
    parts = {"gain": stats.uniform(100, 150)}
    for name, value in nominal.items():
        parts[name] = stats.norm(value, value * (0.01 if name in precise else 0.05) / 3)
    return parts


ax = bnnmc.plot.sensitivity(bnnmc.sensitivity(model, board(), n_points=1024))
plt.show()

# %%
# The decision
# ------------
# Two resistors cause nearly all of it. :func:`bnnmc.propagate` gives the share of boards that fail
# with none, one or both of them precise. Since this simulator is really quick, we can also check
# against a million of its runs.

LOW, HIGH = 5.1, 5.3
choices = {"all cheap": board(), "Rb1 dear": board("Rb1"), "both dear": board("Rb1", "Rb2")}
figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
rng, failing = np.random.default_rng(0), {}
for name, parts in choices.items():
    made = bnnmc.propagate(model, parts, n_points=4096)
    bnnmc.plot.propagation(made, label=name, ax=ax)
    passing = made.probability(above=LOW, below=HIGH)
    true = simulate(
        pd.DataFrame({part: each.rvs(10**6, random_state=rng) for part, each in parts.items()})
    )
    shares = [passing.mean, *passing.interval(0.9)[::-1], true.between(LOW, HIGH).mean()]
    failing[name] = 1000 * (1 - np.array(shares))
ax.axvspan(LOW, HIGH, color="0.95", zorder=0)
plt.show()

print("Failures in a thousand boards, with a 90% interval")
print(pd.DataFrame(failing, ["model", "lower", "upper", "simulator"]).T.round(2))

# %%
# One precise resistor is not enough, and two are. The other three can stay cheap.

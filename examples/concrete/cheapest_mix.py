"""The cheapest concrete mix with a 95% chance of meeting two specs, from 103 tested mixes.

    python -m examples.concrete.cheapest_mix [slump_test.data [BLENDS]]

The table is I-Cheng Yeh's Concrete Slump Test (UCI, CC BY 4.0). The prices are made up.
"""

import sys

import numpy as np
import pandas as pd

import bnnmc
from benchmarks.data import data_path

PRICES = [0.11, 0.06, 0.035, 0.001, 2.0, 0.012, 0.010]  # of a kilogram of each ingredient
SPECS = {"slump": 10, "strength": 35}  # above these, in cm and MPa

path = sys.argv[1] if sys.argv[1:] else data_path("slump/slump_test.data")
n_blends = int(sys.argv[2]) if sys.argv[2:] else 2000
table = pd.read_csv(path, index_col="No")
X, Y = table.iloc[:, :7], table.iloc[:, [7, 9]].set_axis(list(SPECS), axis=1)
model = bnnmc.BNNRegressor(random_state=0).fit(X, Y)

# A blend of tested mixes still makes a cubic metre, and stays where there are data.
shares = np.random.default_rng(0).dirichlet(np.full(len(X), 0.02), n_blends)
mixes = pd.DataFrame(shares @ X.to_numpy(), columns=X.columns).round(1)
chance = model.predictive(mixes).probability(above=SPECS)
mixes = mixes.assign(cost=mixes @ PRICES, chance=chance)

safe = mixes[mixes.chance >= 0.95]
print(f"{len(safe):,} of {len(mixes):,} blends have a 95% chance; the best has {chance.max():.1%}")
print(safe.nsmallest(3, "cost").round(3).to_string(index=False))

"""The README's example: penguins' body mass, judged on birds that the fit has not seen."""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

import bnnmc

birds = bnnmc.load_dataset("penguins-raw").drop(columns=["Individual ID", "Comments"])
grams = birds.pop("Body Mass (g)")
X, X_new, y, y_new = train_test_split(birds, grams, random_state=0)
model = bnnmc.BNNRegressor(random_state=0).fit(X, y)
print(bnnmc.verdict(model, X_new, y_new))

mass = model.predictive(X_new)
rmse = ((y_new - mass.mean) ** 2).mean() ** 0.5
print(f"\nFitted to {y.count()} penguins, and tested on {y_new.count()} others")
print(f"  held-out RMSE        {rmse:.0f} g, where guessing the mean gives {y_new.std():.0f} g")
print(f"  90% intervals cover  {y_new.between(*mass.interval(0.9)).sum() / y_new.count():.0%}")

figure, axes = plt.subplots(1, 2, figsize=(11, 3.2), width_ratios=[3, 2], layout="constrained")
bnnmc.plot.predictive(mass, y_new, ax=axes[0])
bnnmc.plot.relevance(model, top=5, ax=axes[1])
path = Path("output/demo.png")
path.parent.mkdir(exist_ok=True)
figure.savefig(path, dpi=110)
print(f"\nSaved {path}")

"""Fit the diabetes data with the default settings, and judge the fit on rows it has not seen."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

import bnnmc

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y.rename("progression"), random_state=1)

model = bnnmc.BNNRegressor(random_state=0).fit(X_train, y_train)
print(bnnmc.verdict(model, X_test, y_test))

predictive = model.predictive(X_test)
lower, upper = predictive.interval(0.9)
print(f"\nDiabetes progression: fitted to {len(y_train)} patients, tested on {len(y_test)} others")
print(f"  held-out RMSE        {np.sqrt(np.mean((y_test - predictive.mean) ** 2)):.1f}")
print(f"  guessing the mean    {np.sqrt(np.mean((y_test - y_train.mean()) ** 2)):.1f}")
print(f"  90% intervals cover  {y_test.between(lower, upper).mean():.0%}")

figure, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
bnnmc.plot.predicted_vs_observed(model, X_test, y_test, ax=axes[0, 0]).set_title("Held-out rows")
bnnmc.plot.calibration(model, X_test, y_test, ax=axes[0, 1]).set_title("Calibration")
bnnmc.plot.relevance(model, ax=axes[1, 0]).set_title("Which inputs matter")
bnnmc.plot.response(model, "bmi", ax=axes[1, 1]).set_title("The effect of body mass index")

path = Path("output/demo.png")
path.parent.mkdir(exist_ok=True)
figure.savefig(path, dpi=120)
print(f"\nSaved {path}")

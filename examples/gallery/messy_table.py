"""
Which penguins need a blood test?
=================================

Field workers in Antarctica measured 344 penguins, and took blood to learn their sex. Eleven
birds have no result. Which of them can be called from their measurements, and which must be caught
again?

The :doc:`records </datasets>` of Gorman, Williams and Fraser (2014) have gaps, text, dates and ids,
and go in as they are.
"""

# sphinx_gallery_thumbnail_number = 2
import matplotlib.pyplot as plt
import pandas as pd

import bnnmc

birds = bnnmc.load_dataset("penguins-raw").set_index("Individual ID")
X, sex = birds.drop(columns=["Sex", "Sample Number", "Comments"]), birds["Sex"]
model = bnnmc.BNNClassifier(random_state=0).fit(X[sex.notna()], sex.dropna())
print(model.inputs_[["kind", "missing"]])

# %%
# We left out the comments, which say when a test failed, and the sample number, which alternates
# between the two birds of a nest. Nothing else was cleaned.
#
# Can its chances be believed?
# ----------------------------
# The verdict refits the model on folds. It checks that calls made with a given chance come true
# that often.

print(bnnmc.verdict(model))

# %%
# Males are heavier and have deeper bills than females of their species. Inputs whose intervals
# reach zero may do nothing at all.

ax = bnnmc.plot.relevance(model, top=8)
plt.show()

# %%
# The decision
# ------------
# Suppose that a wrong call costs twenty times as much as catching a bird again. Then a call is
# worth making from a chance of 95%.

unsexed = X[sex.isna()]
calls = pd.DataFrame({"gaps": unsexed.isna().sum(axis=1), "call": model.predict(unsexed)})
calls["chance"] = model.predict_proba(unsexed).max(axis=1)
calls.loc[calls.chance < 0.95, "call"] = "test"
print(calls.round(2))

# %%
# The two birds with six gaps were never measured. The model averages over what their measurements
# could have been, so it knows how little it can say.
#
# For any one call, :func:`bnnmc.contributions` gives the reasons. This is the surest.

surest = unsexed.iloc[[calls.chance.argmax()]]
ax = bnnmc.plot.contributions(bnnmc.contributions(model, surest), 0, top=5)
plt.show()

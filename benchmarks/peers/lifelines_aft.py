"""lifelines' accelerated failure time models on the folds of the censored tables.

`python -m benchmarks.peers.lifelines_aft` prints each one's held-out log-likelihood for a row.
lifelines needs a pandas before 3, so install it in an environment of its own; bnnmc is not needed.
"""

import pandas as pd
from lifelines import LogNormalAFTFitter, WeibullAFTFitter

from benchmarks.tables.splits import catalogue, read

# Without a penalty, a level with few rows gets a wild effect. The best is picked afterwards.
PENALTIES = (0.01, 0.1, 1)


def held_out(fitter, table):
    total = 0
    for train, test in table.folds():
        X = pd.get_dummies(table.X, drop_first=True, dtype=float)
        X = X.loc[:, X.iloc[train].std() > 0].fillna(X.iloc[train].median())
        frame = ((X - X.iloc[train].mean()) / X.iloc[train].std()).dropna(axis=1)
        frame = frame.assign(time=table.y, event=~table.censored)
        total += fitter.fit(frame.iloc[train], "time", "event").score(frame.iloc[test]) * len(test)
    return total / len(table.y)


def main():
    for name, entry in catalogue().items():
        for kind in (WeibullAFTFitter, LogNormalAFTFitter) if entry["event"] else ():
            found = (f"{held_out(kind(penalizer=p), read(entry)):.3f} at {p}" for p in PENALTIES)
            print(f"{name}, {kind.__name__}: {', '.join(found)}", flush=True)


if __name__ == "__main__":
    main()

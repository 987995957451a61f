"""Two models' rows are compared by what the user gave, not by how each model codes it."""

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.estimators.stopped_runs import holds_rows_of
from tests.estimators.small_fits import planner, tiny

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = pd.DataFrame({"dose": [1, 2, np.nan, 4, 5, 5], "site": list("mmnnmm")})
Y = np.array([0.5, 1.5, 2.5, np.nan, 4.5, 4.5])


def planned(X, y, estimator=None, **options):
    """With its rows, and no draws."""
    estimator = estimator or tiny()
    estimator._fit = estimator._begun(planner(estimator, X, y, **options).plan())
    return estimator


def test_order_new_levels_and_further_columns_lose_nothing():
    more = pd.concat([X, pd.DataFrame({"dose": [7, 8], "site": "a"})]).assign(age=np.arange(8) % 3)
    larger, smaller = planned(more.iloc[::-1, ::-1], np.append(Y, [1, 2])[::-1]), planned(X, Y)
    assert (holds_rows_of(larger, smaller), holds_rows_of(smaller, larger)) == (True, False)


@pytest.mark.parametrize(
    ("X_other", "y_other", "options"),
    [
        (X[:5], Y[:5], {}),
        (X[["dose"]], Y, {}),
        (X.replace({"n": "o"}), Y, {}),
        (X, Y + np.eye(6)[0] * 1e-9, {}),
        (X, Y, {"sample_weight": [2, 1, 1, 1, 1, 1]}),
        (X, Y, {"censored": [1, 0, 0, 0, 0, 0]}),
        (X, Y, {"y_err": [1, 0, 0, 0, 0, 0]}),
    ],
)
def test_any_value_that_would_be_lost_counts(X_other, y_other, options):
    assert not holds_rows_of(planned(X_other, y_other, **options), planned(X, Y))


def test_classes_are_compared_by_name():
    def classifier(labels):
        return planned(X[: len(labels)], list(labels), bnnmc.BNNClassifier(hidden=2))

    assert holds_rows_of(classifier("bcbcaa"), classifier("bcbc"))
    assert not holds_rows_of(classifier("abab"), classifier("bcbc"))

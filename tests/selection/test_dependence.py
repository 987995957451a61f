"""Random folds warn of a table that looks grouped, and of no other."""

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.selection.arguments import Data, checked_model
from bnnmc.selection.dependence import warn_of_dependence
from tests.selection.small_models import regressor

pytestmark = pytest.mark.filterwarnings("error::bnnmc.DataWarning")

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 60))
TOGETHER, MIXED = np.arange(60) // 5, RNG.permutation(60) // 5


def hints(**columns):
    return warn_of_dependence(checked_model(regressor(), Data(pd.DataFrame(columns), Y)))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"x": X, "hen": TOGETHER}, "'hen' has 12 values"),
        ({"x": X, "hen": [f"h{k}" for k in MIXED]}, "'hen' has 12 values"),
        ({"x": X, "PatientID": MIXED}, "'PatientID' has 12 values"),
        ({"x": X, "height": X[TOGETHER]}, "'height' has 12 values"),
        ({"x": X[MIXED], "z": Y[MIXED]}, "60 rows have only 12 different inputs"),
        ({"day": pd.date_range("2024-01-01", periods=60)}, "'day' holds dates"),
    ],
)
def test_signs_of_dependence_are_named(columns, words):
    with pytest.warns(bnnmc.DataWarning, match=words):
        assert words in hints(**columns)[0]


@pytest.mark.parametrize(
    "other",
    [{"acid": MIXED}, {"dose": TOGETHER / 10}, {"steel": ["hard", "mild"] * 30}, {"id": range(60)}],
    ids=["whole numbers", "sorted by a measurement", "a factor", "no repeats"],
)
def test_ordinary_columns_pass(other):
    assert not hints(x=X, **other)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
def test_compare_and_verdict_warn_unless_they_are_given_groups():
    frame, model = pd.DataFrame({"x": X[MIXED]}), regressor(n_chains=1, n_warmup=5, n_draws=5)
    for judge in (
        lambda **options: bnnmc.compare({"net": model}, frame, Y, effort=0.001, **options),
        lambda **options: bnnmc.verdict(model.fit(frame, Y), **options),
    ):
        with pytest.warns(bnnmc.DataWarning, match="name the groups with groups=") as caught:
            judge(cv=2)
        assert [warning.filename for warning in caught if "groups=" in str(warning.message)] == [
            __file__
        ]
        judge(cv=2, groups=MIXED)

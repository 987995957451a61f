"""Names and row labels are never dropped unseen, whichever library holds the frame."""

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bnnmc
from tests.data.columns.reading import fit
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS)

X, Y = pd.DataFrame(noisy_curve()[0], columns=["a", "b"]), pd.Series(noisy_curve()[1])
FORMS = {
    "record batch": pa.RecordBatch.from_pandas,
    "dask": lambda frame: dask.dataframe.from_pandas(frame, npartitions=2),
    "years": lambda frame: frame.rename(columns={"a": 2023, "b": 2024}),
    "positions": lambda frame: frame.rename(columns={"a": 0, "b": 1}),
    "levels": lambda frame: pd.concat({"mean": frame}, axis=1),
}


@pytest.mark.parametrize("model", [tiny(), bnnmc.BayesianLinearRegression()], ids=["bnn", "linear"])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_swapped_columns_are_refused(model, form, tmp_path):
    model.fit(form(X), Y).save(tmp_path / "m.bnn")
    loaded = bnnmc.load(tmp_path / "m.bnn")
    np.testing.assert_allclose(loaded.predict(form(X)), model.fit(X, Y).predict(X))
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(form(X[["b", "a"]]))


def test_types_that_numpy_would_lose():
    codes = pa.array([7, 1, 7]).dictionary_encode()
    assert fit(pa.record_batch({"site": codes}))[0].categories == [[1, 7]]
    assert fit(np.array([["b"], ["a"]], np.dtypes.StringDType()))[0].categories == [["a", "b"]]
    wide = pl.DataFrame({"n": pl.Series([2**70, None], dtype=pl.Int128)})
    np.testing.assert_equal(fit(wide)[1], [[2.0**70], [np.nan]])


@pytest.mark.parametrize("model", [tiny(), bnnmc.BayesianLinearRegression()], ids=["bnn", "linear"])
def test_an_index_in_another_order_is_refused(model):
    with pytest.raises(ValueError, match=r"y has the index of X in another order.*y\.loc"):
        model.fit(X.sort_values("a"), Y)
    with pytest.raises(ValueError, match="sample_weight has the index"):
        model.fit(X, Y, Y.abs().sort_values())
    model.fit(X[8:], Y[8:].reset_index(drop=True))


def test_score_leaves_out_missing_targets_and_rows_without_weight():
    y = np.column_stack([Y, -Y])
    model = tiny().fit(X, y)
    wanted = model.score(X[2:], y[2:])
    y[0], y[1] = np.nan, 1e6
    assert model.score(X, y, np.arange(16) != 1) == pytest.approx(wanted)


def test_censoring_that_the_data_show_to_be_backwards_is_refused():
    lives = np.minimum(np.arange(1.0, 17), 10)
    with pytest.raises(ValueError, match="wrong way round: 7 of the 7 exact values are 10"):
        tiny().fit(X, lives, censored=lives < 10)
    tiny().fit(X, lives, censored=lives == 10)

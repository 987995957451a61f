"""Bad input and impossible settings get one line that names the cause, before any sampling."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import bnnmc
from bnnmc import Constraint, GaussianNoise, GaussianPrior, Metropolis
from bnnmc.inference.mcmc.run import LIMIT_VARIABLE
from tests.estimators.small_fits import assert_same_draws, fit_quietly, noisy_curve, tiny

X, Y = noisy_curve()


@pytest.fixture(scope="module")
def model():
    return fit_quietly(tiny(), X, Y)


@pytest.fixture
def refusal(monkeypatch):
    """Gives the message with which a call is refused."""
    monkeypatch.setattr("bnnmc.estimators.base.complete_run", lambda *_: pytest.fail("it sampled"))

    def message(call, *arguments, **more):
        with pytest.raises((ValueError, OSError)) as caught:
            call(*arguments, **more)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


def spoilt(values, index, cell):
    values = values.astype(object if isinstance(cell, str) else float)
    values[index] = cell
    return values


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"X": spoilt(X, (5, 0), -np.inf)}, "X, row 5, column 0: infinity"),
        ({"X": spoilt(X, (2, 1), "ten")}, "X, row 2, column 1: 'ten' is not a number"),
        ({"X": pd.DataFrame(spoilt(X, (3, 1), np.inf), columns=["a", "b"])}, "row 3, column 'b'"),
        ({"X": X[:, 0]}, "X must be a 2D array"),
        ({"X": X[:0], "y": Y[:0]}, "X has no rows"),
        ({"y": spoilt(Y, 4, np.inf)}, "y, row 4: infinity"),
        ({"y": spoilt(X, (4, 1), np.inf)}, "y, row 4, column 1: infinity"),
        ({"y": spoilt(X, (..., 1), np.nan)}, "y, column 1: every value is missing"),
        ({"y": Y * np.nan}, "y, column 0: every value is missing"),
        ({"y": Y[:15]}, "X has 16 rows but y has 15"),
        ({"y": X[..., None]}, "y must have shape"),
        ({"sample_weight": spoilt(Y**2, 7, -1)}, "sample_weight, row 7: a negative"),
        ({"sample_weight": np.ones(3)}, "X has 16 rows but sample_weight has 3"),
        ({"sample_weight": np.zeros(16)}, "sample_weight is zero in every row"),
        ({"y_err": spoilt(Y**2, 7, np.nan)}, "y_err, row 7"),
        ({"y_err": pd.Series(spoilt(Y**2, 7, -1))}, "y_err, row 7"),
        ({"y": X, "y_err": pd.DataFrame({"sd": spoilt(Y**2, 7, -1)})}, "y_err, row 7"),
        ({"y_err": X**2}, "y_err has shape (16, 2)"),
    ],
)
def test_bad_data_are_named(refusal, data, words):
    assert words in refusal(tiny().fit, **{"X": X, "y": Y} | data)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["a"] * 16, "only one class, 'a'"),
        ([None] * 16, "y has no label in any row"),
        (Y, "continuous"),
        (np.array(["a", 1] * 8, dtype=object), "y, row 1"),
        (np.eye(16, 2), "y should be a 1d array"),
    ],
)
def test_bad_labels_are_named(refusal, labels, words):
    assert words in refusal(tiny(bnnmc.BNNClassifier).fit, X, labels)


IMPOSSIBLE = {
    "hidden": [0, 2.5, (), (4, -1), "many", None, 10**6, [[3]]],
    "activation": ["sine", None],
    "prior": ["flat", bnnmc.HMC(), GaussianPrior],
    "noise": ["cauchy", 0.1, None],
    "sampler": ["nuts", GaussianPrior()],
    "n_chains": [0, True, 10**6],
    "n_warmup": [-1, 10**9],
    "n_draws": [0, 1.5],
    "thin": [0],
    "standardize": ["yes"],
    "dtype": ["float16", int],
    "n_jobs": [0, "all"],
    "progress": ["yes", None],
    "random_state": [-1, "seed"],
    "checkpoint": [True, 3],
    "checkpoint_seconds": [0],
}


@pytest.mark.parametrize(("name", "value"), [(k, v) for k in IMPOSSIBLE for v in IMPOSSIBLE[k]])
def test_an_impossible_setting_is_named(refusal, name, value):
    assert refusal(tiny(**{name: value}).fit, X, Y).startswith(f"{name} must")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"noise": "student", "sampler": Metropolis("integrated")}, "use 'sampled'"),
        ({"noise": GaussianNoise(sd=[1, 2])}, "2 noise levels for 1 outputs"),
        ({"noise": GaussianNoise(sd=1e-20)}, "sd=1e-20"),
        ({"sampler": Metropolis(proposal=print)}, "is for bnnmc.sample"),
        ({"prior": GaussianPrior(1, [Constraint("input", 0, index=2)])}, "matches no weight"),
        (
            {"prior": GaussianPrior(1, [Constraint("bias", 1), Constraint("bias", -1, 0)])},
            "no value",
        ),
        ({"hidden": (4096, 4096)}, "use fewer hidden units"),
        ({"n_draws": 10**9}, "the draws would need"),
    ],
)
def test_settings_that_do_not_suit_each_other_or_the_data(refusal, settings, words):
    assert words in refusal(tiny(**settings).fit, X, Y)


def test_a_checkpoint_that_cannot_be_written_is_refused(refusal, tmp_path):
    path = tmp_path / "absent" / "model.bnn"
    assert str(path) in refusal(tiny(checkpoint=path).fit, X, Y)


def test_the_limit_on_the_draws_can_be_set_and_binds_resume(model, refusal, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "0.001")
    message = refusal(model.resume, 10**4)
    assert re.search(r"would need 0\.00\d+ GB", message)
    assert "limit is 0.001 GB" in message
    assert LIMIT_VARIABLE in message
    assert model.function_draws(X).shape == (2, 10, 16)
    monkeypatch.setenv(LIMIT_VARIABLE, "plenty")
    assert "must be a number of gigabytes" in refusal(model.resume, 1)


def test_bad_arguments_to_a_fitted_model_are_named(model, refusal):
    predictive = model.predictive(X)
    assert "X, row 3, column 1" in refusal(model.predict, spoilt(X, (3, 1), np.inf))
    assert "expecting 2 features" in refusal(model.predict, X[:, :1])
    assert "keep_rejected=True" in refusal(model.predictive, X, rejected=True)
    assert "y_err needs noise=True" in refusal(model.predictive, X, noise=False, y_err=1)
    assert "level must lie between 0 and 1" in refusal(predictive.interval, 90)
    assert "q must lie between 0 and 1" in refusal(predictive.quantile, [0.5, 1])
    assert "y has shape (3,)" in refusal(predictive.logpdf, Y[:3])
    assert "n_draws must" in refusal(model.resume, -1)


def test_a_refused_fit_leaves_the_earlier_one_whole(model):
    again = fit_quietly(tiny(), X, Y)
    with pytest.raises(ValueError, match="infinity"):
        again.fit(X[:, :1], Y * np.inf)
    assert_same_draws(again, model)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))


def test_an_unfitted_model_says_so(tmp_path):
    model = tiny()
    for call in model.resume, lambda: model.function_draws(X), lambda: model.save(tmp_path / "m"):
        with pytest.raises(NotFittedError):
            call()
    assert not hasattr(model, "posterior_")

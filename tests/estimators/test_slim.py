"""A slim file predicts as its model does, holds no row, and refuses what needs one."""

import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.estimators.slim import _enough_draws
from bnnmc.planning.starts import small_state
from tests.estimators.small_fits import (
    IGNORE_SHORT_RUNS,
    fit_quietly,
    noisy_curve,
    rms,
    short,
    tiny,
)

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def slimmed(model, folder):
    model.save(folder / "slim.bnn", slim=True)
    return bnnmc.load(folder / "slim.bnn")


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture(scope="module")
def gappy():
    X, y = noisy_curve(30)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(kind=["p", "q", "r"] * 10)
    X.loc[:3, "b"] = np.nan
    return fit_quietly(short(hidden=3, n_draws=400), X, y), X, y


def test_it_predicts_within_monte_carlo_error_from_fewer_draws(gappy, tmp_path):
    model, X = gappy[0], gappy[1].dropna()
    slim, draws = slimmed(model, tmp_path), model.function_draws(X)
    assert slim.function_draws(X).shape[1] < 300
    batches = draws.reshape(8, -1, len(X)).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(8)
    assert rms((slim.predict(X) - model.predict(X)) / error) < 1.5
    assert rms(slim.predictive(X).std / model.predictive(X).std - 1) < 0.1
    np.testing.assert_equal(slim.relevance_, model.relevance_)
    np.testing.assert_equal(slim.input_range_, model.input_range_)
    assert model.posterior_.stats["accept_rate"].shape == (2, 400)


def test_independent_draws_are_halved_and_repeated_ones_cut_further(gappy):
    """n of N independent draws differ from all by the variance of their mean when n = N / 2."""
    model = gappy[0]._fit.model
    rng = np.random.default_rng(0)
    states = np.array([small_state(model, rng) for _ in range(1200)]).reshape(2, 600, -1)
    assert 180 < len(_enough_draws(model, states)) < 500
    assert len(_enough_draws(model, states[:, :60].repeat(10, axis=1))) < 100


def test_no_cell_is_in_the_file_but_each_column_s_ends(gappy, tmp_path):
    model, X, y = gappy
    slim = slimmed(model, tmp_path)
    model.save(tmp_path / "whole.bnn")
    imputed = model._fit.run.draws[..., model._fit.model.layout.missing_cells].ravel()
    private = [*np.sort(X["a"])[1:-1], *y, *imputed[::7]]
    whole, stored = contents(tmp_path / "whole.bnn"), contents(tmp_path / "slim.bnn")
    assert len(imputed)
    assert all(value.tobytes() in whole for value in private)
    assert not any(value.tobytes() in stored for value in private)
    again = slimmed(pickle.loads(pickle.dumps(slim)), tmp_path)
    np.testing.assert_equal(again.predict(X), slim.predict(X))


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
@pytest.mark.parametrize("n_people", [30, 22], ids=["left out", "a category"])
def test_it_lists_no_ids_and_still_knows_them(n_people, tmp_path):
    X, y = noisy_curve(30)
    X = pd.DataFrame({"x": X[:, 0], "who": [f"Person {k % n_people}" for k in range(30)]})
    model = tiny().fit(X, y)
    slim = slimmed(model, tmp_path)
    assert b"erson" not in contents(tmp_path / "slim.bnn") + pickle.dumps(slim)
    assert "erson" not in model.inputs_.to_string()
    new = X.assign(who=[*X["who"][:27], "PERSON 3", "Nobody", None])
    np.testing.assert_equal(slim.predict(new), model.predict(new))


@pytest.mark.parametrize(
    "model",
    [
        tiny(bnnmc.BNNClassifier),
        tiny(outcome="count"),
        tiny(outcome="positive", noise="mixture"),
        tiny(sampler=bnnmc.Metropolis("integrated"), prior="gaussian"),
    ],
    ids=["classes", "counts", "mixture", "integrated"],
)
def test_a_short_run_keeps_every_draw(model, tmp_path):
    X = noisy_curve()[0]
    model.fit(X, np.arange(16) % 3 + 1)
    np.testing.assert_equal(slimmed(model, tmp_path).function_draws(X), model.function_draws(X))


def test_what_needs_the_rows_or_chains_is_refused_until_it_is_fitted_again(gappy, tmp_path):
    model, X, y = gappy
    slim = slimmed(model, tmp_path)
    for request in [
        slim.resume,
        lambda: slim.update(X, y),
        lambda: slim.posterior_,
        lambda: slim.inputs_,
        lambda: slim.predictive(X, rejected=True),
        lambda: bnnmc.verdict(slim),
    ]:
        with pytest.raises(ValueError, match="slim=True"):
            request()
    assert "BNNRegressor" in slim._repr_html_()
    assert slim.set_params(n_draws=10).fit(X, y).posterior_.stats["accept_rate"].shape == (2, 10)


@pytest.mark.parametrize("name", ["draws", "extremes", "relevance"])
def test_a_damaged_file_is_refused(gappy, tmp_path, name):
    slim = slimmed(gappy[0], tmp_path)
    fit = slim._fit
    slim._fit = replace(fit, saved=fit.saved | {name: fit.saved[name][..., 1:]})
    slim.save(tmp_path / "bad.bnn")
    with pytest.raises(ValueError, match=r"bad\.bnn"):
        bnnmc.load(tmp_path / "bad.bnn")


def test_a_plain_array_is_read_as_a_list_is():
    X, y = noisy_curve()
    model = tiny().fit(X, y)
    np.testing.assert_equal(model.predict(X[::-2]), model.predict(X[::-2].tolist()))
    with pytest.raises(ValueError, match="row 0, column 1: infinity"):
        model.predict(np.array([[0, np.inf]]))

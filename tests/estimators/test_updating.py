"""`update` reaches the posterior of all rows, whatever the new ones bring."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.estimators.updating import begin_update
from tests.estimators.small_fits import (
    IGNORE_SHORT_RUNS,
    assert_same_draws,
    noisy_curve,
    short,
    tiny,
)

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
AFRESH = "The update is a fresh fit"


def continued(model, *data, **more):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", AFRESH)
        return model.update(*data, **more)


def exact_moments(x, y, sd, points):
    """Of one tanh unit with N(0, 1) weights on standardised data.

    The output weights are integrated out, and the other two summed over a grid.
    """
    slope, bias = (axis.reshape(-1, 1) for axis in np.meshgrid(*[np.linspace(-6, 6, 241)] * 2))

    def basis(at):
        units = np.tanh(slope * (at - x.mean()) / x.std() + bias)
        return np.stack([units, np.ones_like(units)], axis=2)

    z, variance, fitted, new = (
        (y - y.mean()) / y.std(),
        (sd / y.std()) ** 2,
        basis(x),
        basis(points),
    )
    covariance = np.linalg.inv(np.eye(2) + fitted.transpose(0, 2, 1) @ fitted / variance)
    pull = z @ fitted / variance
    weights = np.einsum("gij,gj->gi", covariance, pull)
    log_mass = (weights * pull).sum(1) + np.log(np.linalg.det(covariance))
    log_mass = (log_mass - slope[:, 0] ** 2 - bias[:, 0] ** 2) / 2
    mass = np.exp(log_mass - log_mass.max())
    means = np.einsum("gpi,gi->gp", new, weights)
    squares = means**2 + np.einsum("gpi,gij,gpj->gp", new, covariance, new)
    mean, square = (np.average(each, 0, mass) for each in (means, squares))
    return y.mean() + y.std() * mean, y.std() * np.sqrt(square - mean**2)


def test_it_reaches_the_exact_posterior_of_all_rows():
    x = np.array([0, 0.5, 1, 1.5, 2, 2.5, 4, 5, 6, 7])
    y = np.array([0.2, -0.3, 0.4, 0.1, 0.9, 0.6, 3.1, 3.4, 4.2, 3.9])
    points, settings = np.array([0.0, 2, 3.5, 7]), {"n_chains": 4, "n_draws": 50}
    settings |= {"prior": "gaussian", "noise": bnnmc.GaussianNoise(0.6), "sampler": bnnmc.HMC(20)}
    model = short(hidden=1, **settings).fit(x[:6, None], y[:6])
    continued(model.set_params(n_draws=6000), x[6:, None], y[6:])
    found = model.predictive(points[:, None], noise=False)
    mean, sd = exact_moments(x, y, 0.6, points)
    np.testing.assert_allclose((found.mean - mean) / sd, 0, atol=0.12)
    np.testing.assert_allclose(found.std, sd, rtol=0.08)


def table(n_rows, levels, low, high, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(low, high, n_rows), "kind": rng.choice(levels, n_rows)})
    X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 5, n_rows), "D")
    y = np.sin(X["x"]) + X["kind"].map({"a": 2, "b": 0, "c": -1}) + rng.normal(0, 0.1, n_rows)
    return X, y.rename("y")


def test_new_levels_gaps_and_a_wider_range_give_the_model_of_a_fresh_fit():
    (X, y), (X_new, y_new) = table(36, ["b", "c"], -2, 2, 0), table(24, ["a", "b"], 0, 4, 1)
    X_new.loc[:3, "x"] = np.nan
    settings = {"noise": "gaussian", "outcome": "real", "n_chains": 4, "hidden": 16}
    model = continued(short(**settings).fit(X, y), X_new, y_new)
    X_all, y_all = pd.concat([X, X_new]), pd.concat([y, y_new])
    fresh = short(**settings, random_state=1).fit(X_all, y_all)
    pd.testing.assert_frame_equal(model.inputs_, fresh.inputs_)
    np.testing.assert_equal(model._fit.model.to_saved(), fresh._fit.model.to_saved())
    found, wanted = model.predictive(X_all.dropna()), fresh.predictive(X_all.dropna())
    assert np.abs((found.mean - wanted.mean) / wanted.std).mean() < 0.3
    assert np.mean(found.std / wanted.std) == pytest.approx(1, abs=0.15)


def test_it_goes_on_from_the_chains_and_can_be_saved_and_resumed(tmp_path):
    X, y = noisy_curve(20)
    model = tiny(n_warmup=100, n_draws=150).fit(X[:14], y[:14])
    model.save(tmp_path / "m.bnn")
    continued(model, X[14:17], y[14:17])
    assert_same_draws(model, continued(bnnmc.load(tmp_path / "m.bnn"), X[14:17], y[14:17]))
    assert continued(model, X[17:], y[17:]).function_draws(X).shape == (2, 30, 20)
    model.save(tmp_path / "m.bnn")
    assert_same_draws(bnnmc.load(tmp_path / "m.bnn").resume(5), model.resume(5))


@pytest.mark.parametrize(
    "settings",
    [
        {"sampler": bnnmc.Metropolis(), "prior": "gaussian"},
        {"sampler": bnnmc.Metropolis("integrated"), "prior": "jeffreys"},
        {"noise": "mixture"},
        {"noise": "heteroscedastic", "hidden": (3, 2)},
        {"noise": "laplace", "monotone": {0: -1}},
        {"noise": "student", "standardize": False},
    ],
    ids=str,
)
def test_other_models_go_on_too(settings):
    X, y = noisy_curve(24)
    X[20:, 0] += 3
    model = continued(tiny(outcome="real", **settings).fit(X[:18], y[:18]), X[18:], y[18:])
    assert np.isfinite(model.posterior_.stats["log_likelihood"]).all()
    assert model.input_range_[0, 1] == X[:, 0].max()


def test_a_value_outside_the_chosen_outcome_widens_it_but_a_stated_one_holds():
    X, counts = noisy_curve(40)[0], np.arange(40.0) % 6
    model = tiny().fit(X, counts)
    assert model.outcome_.step == 1
    assert model.update(X[:2] + 0.1, [-2.5, 1.37]).outcome_ == bnnmc.Outcome()
    with pytest.raises(ValueError, match=r"y, row 1: -2.5 is impossible"):
        tiny(outcome="count").fit(X, counts).update(X[:2], [1, -2.5])


def test_weights_errors_and_censoring_belong_to_their_rows():
    X, y = noisy_curve(12)
    model = tiny().fit(X[:10], y[:10]).update(X[10:], y[10:], [2, 1], 0.1, [0, 1])
    given = model._fit.model.given
    np.testing.assert_equal(given.weights, [1] * 10 + [2, 1])
    np.testing.assert_equal(given.fields["y_err"][:, 0], [0] * 10 + [0.1, 0.1])
    np.testing.assert_equal(given.fields["censored"][:, 0], [0] * 11 + [1])
    with pytest.raises(ValueError, match="need it too"):
        model.update(X[:1], y[:1])


def test_a_classifier_takes_one_row_and_refits_for_a_new_class():
    X, y = noisy_curve(20)
    labels = np.where(y > 0, "up", "down")
    model = continued(tiny(bnnmc.BNNClassifier).fit(X[:19], labels[:19]), X[19:], labels[19:])
    with pytest.raises(ValueError, match="y, row 1: labels must be text"):
        model.update(X[:2], np.array(["up", 3], object))
    with pytest.warns(bnnmc.SamplingWarning, match=f"{AFRESH}.*new class"):
        model.update([[0.0, 0.0]], ["absent"])
    fresh = tiny(bnnmc.BNNClassifier).fit([*X, [0, 0]], [*labels, "absent"])
    assert model.classes_.tolist() == ["absent", "down", "up"]
    assert_same_draws(model, fresh)


@pytest.mark.parametrize(
    ("n_earlier", "changes", "reason"),
    [(5, {}, "outnumber"), (12, {"hidden": 4}, "has become"), (12, {"n_chains": 3}, "settings")],
)
def test_chains_that_cannot_be_carried_give_a_fresh_fit(n_earlier, changes, reason):
    X, y = noisy_curve()
    model = tiny().fit(X[:n_earlier], y[:n_earlier]).set_params(**changes)
    with pytest.warns(bnnmc.SamplingWarning, match=f"{AFRESH}.*{reason}"):
        model.update(X[n_earlier:], y[n_earlier:])
    assert_same_draws(model, tiny(**changes).fit(X, y))


def test_an_ordered_column_needs_a_new_level_s_place_and_an_empty_one_may_fill():
    def frame(sizes, levels, late):
        return pd.DataFrame({"size": pd.Categorical(sizes, levels, ordered=True), "late": late})

    with pytest.warns(bnnmc.DataWarning, match="left out"):
        model = tiny().fit(frame(["S", "L"] * 4, ["S", "L"], np.nan), np.arange(8.0))
    with pytest.raises(ValueError, match="row 1, column 'size': 'M' is a new level"):
        model.update(pd.DataFrame({"size": ["S", "M"], "late": 1.0}), [1, 2])
    continued(model, frame(["M", "L"], ["S", "M", "L"], [1.0, 2.0]), [1.5, 2.5])
    assert model.categories_[0] == ["S", "M", "L"]
    assert model.inputs_["kind"].tolist() == ["ordered", "number"]
    np.testing.assert_equal(model._fit.model.given.X[:, 0], [0, 2] * 4 + [1, 2])


def test_bad_input_leaves_the_model_whole():
    X, y = table(12, ["b", "c"], -2, 2, 0)
    model = tiny().fit(X, y)
    before, new = pickle.dumps(model), X[:2].assign(kind="a")
    for arguments, message in [
        ((new.drop(columns="x"), y[:2]), "feature names"),
        ((new.assign(x=[1, np.inf]), y[:2]), "row 1"),
        ((new, y[:3]), "3"),
        ((new, [1, np.inf]), "y, row 1"),
        ((new, np.ones((2, 2))), "y has 2 columns"),
        ((new, y[:2].rename("z")), "y has the columns"),
        ((new, y[:2], [1, -1]), "negative weight"),
        ((new[:0], y[:0]), "0"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.update(*arguments)
        assert pickle.dumps(model) == before


def stored(model):
    given = model._fit.model.given
    return np.column_stack([given.X, given.y])


def test_a_growing_table_gives_the_model_that_its_new_rows_would():
    X, y = noisy_curve()
    with pytest.warns(bnnmc.DataWarning, match="already has 14 rows"):
        model = tiny().fit(X[:14], y[:14]).update(X, y)
    assert_same_draws(model, tiny().fit(X[:14], y[:14]).update(X[14:], y[14:]))
    before = pickle.dumps(model)
    with pytest.warns(bnnmc.DataWarning, match="already has 16 rows"):
        assert pickle.dumps(model.update(X[::-1], y[::-1])) == before
    assert len(stored(model.update(X[:2], y[:2], all_new=True))) == 18


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_a_corrected_row_takes_the_place_of_the_wrong_one():
    X, y = noisy_curve(20)
    mistyped = np.where(np.arange(20) == 3, 10 * y, y)
    model = tiny().fit(X[:16], mistyped[:16]).update(X, y)
    np.testing.assert_equal(stored(model), np.column_stack([X, y]))


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_repeats_whose_update_was_stopped_are_added_once_when_it_is_given_again():
    X, y = noisy_curve()
    begin_update(model := tiny().fit(X, y), X[:2], y[:2], None, {}, all_new=True)
    assert len(stored(model.update(X[:2], y[:2], all_new=True))) == 18
    assert len(stored(model.update(X[:2], y[:2], all_new=True))) == 20


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_a_row_is_added_only_once_it_has_a_class():
    X, y = noisy_curve()
    labels = np.where(y > 0, "up", "down")
    model = tiny(bnnmc.BNNClassifier).fit(X[:12], labels[:12])
    assert len(stored(model.update(X, np.where(np.arange(16) < 14, labels, None)))) == 14
    np.testing.assert_equal(stored(model.update(X, labels))[:, -1], y > 0)


def test_new_rows_of_a_censored_model_must_say_whether_they_are_censored():
    X, y = noisy_curve()
    model = tiny().fit(X[:14], y[:14], censored=X[:14, 0] > 1)
    with pytest.raises(ValueError, match="with censored, so new rows need it too"):
        model.update(X[14:], y[14:])
    assert (
        not model.update(X[14:], y[14:], censored=0)._fit.model.given.fields["censored"][14:].any()
    )


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
@pytest.mark.parametrize("first", [0, 10], ids=["whole", "new rows"])
def test_labels_that_recur_come_into_use_and_ids_do_not(first, tmp_path):
    X = pd.DataFrame({"x": noisy_curve(30)[0][:, 0], "id": np.arange(30)})
    X = X.assign(solvent=[f"s{k % 10}" for k in range(30)], note=[f"n{k}" for k in range(30)])
    y = X["x"] + np.arange(30) % 10
    tiny().fit(X[:10], y[:10]).save(tmp_path / "m.bnn")
    model = bnnmc.load(tmp_path / "m.bnn").update(X[first:], y[first:])
    assert model.inputs_["kind"].tolist() == ["number", "unused", "category", "unused"]
    assert_same_draws(model, tiny().fit(X, y))


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
@pytest.mark.parametrize("n_first", [8, 20])
def test_ids_end_up_left_out_whatever_the_first_table_showed(n_first):
    X, y = noisy_curve(20)
    X = pd.DataFrame({"x": X[:, 0], "id": np.arange(20), "name": [f"n{k}" for k in range(20)]})
    measured = np.where(np.arange(20) < 8, y, np.nan)
    model = tiny().fit(X[:n_first], measured[:n_first]).update(X[:14], y[:14])
    assert model.inputs_["kind"].tolist() == ["number", "unused", "unused"]
    assert len(stored(model.update(X, y))) == 20


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_relative_weights_are_needed_again():
    X, y = noisy_curve()
    with pytest.raises(ValueError, match="relative weights"):
        tiny().fit(X[:14], y[:14], np.full(14, 1 / 14)).update(X[14:], y[14:])


@pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
def test_new_rows_are_cleaned_as_the_first_were():
    X = pd.DataFrame({"x": noisy_curve(20)[0][:, 0], "soil": ["clay", "sand"] * 10})
    model = tiny().fit(X[:16], X["x"][:16] ** 2)
    new = pd.DataFrame({"x": [-999, 1, 2], "soil": ["Clay ", "Peat", "peat"]})
    model.update(new, [1, 2, -999])
    assert model.categories_[1] == ["clay", "peat", "sand"]
    np.testing.assert_equal(stored(model)[16:], [[np.nan, 0, 1], [1, 1, 2]])

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)
END = 4


def chance(time, X):
    return stats.norm.sf(np.log(time), 1.3 + X.x / 2 + X.z / 2).mean()


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400).round(), "z": np.arange(400) % 2})
    life = np.exp(1.3 + X.x / 2 + X.z / 2 + rng.normal(size=400))
    model = bnnmc.BNNRegressor(hidden=3, n_chains=2, n_draws=60, treatment="z", random_state=0)
    return model.fit(X, life.clip(0, END).rename("years"), censored=life > END), X


def test_curves_are_the_predictive_s_own_and_near_the_truth(trial):
    (model, X), times = trial, np.array([0.5, 2, 3.5])
    found = bnnmc.survival(model, times=times, by="z")
    for z, curve in zip(found.values, found.mean, strict=True):
        own = 1 - model.predictive(X.assign(z=z)).cdf(times[:, None]).mean(axis=1)
        assert curve == pytest.approx(own, abs=0.003)
        assert curve == pytest.approx([chance(t, X.assign(z=z)) for t in times], abs=0.08)
    lower, upper = found.interval(0.9)
    assert (upper - lower)[:, -1] == pytest.approx(3.29 * np.sqrt(0.25 / 200), rel=0.4)
    assert found.to_frame().index.names == ["z", "years"]


def test_censored_data_default_to_the_area_under_the_curve(trial):
    model, times = trial[0], np.linspace(0, END, 101)
    areas = integrate.simpson(bnnmc.survival(model, times=times, by="z").draws, x=times)
    found, effect = bnnmc.contrast(model, "z"), bnnmc.effect(model, "z")
    assert effect.draws == pytest.approx(areas, abs=0.01)
    assert found.draws == pytest.approx(areas[:, 1] - areas[:, 0], abs=0.01)
    assert "mean of years up to 4" in str(found)
    assert "mean of years up to 4" in repr(effect)
    assert (bnnmc.effect(model, "z", of="mean").mean > END).all()


def test_a_contrast_of_survival_is_that_of_the_curves(trial):
    curves = bnnmc.survival(trial[0], times=3, by="z").draws[..., 0]
    found = bnnmc.contrast(trial[0], "z", of="survival", horizon=3, scale="ratio")
    assert found.draws == pytest.approx(curves[:, 1] / curves[:, 0], rel=1e-4)


def test_cdf_takes_values_along_a_first_axis_and_a_column_of_a_frame_by_row(trial):
    found, times = trial[0].predictive(trial[1][:3]), np.array([1.0, 2, 3])
    wanted = np.array([found.cdf(time) for time in times])
    assert found.cdf(times[:2, None]) == pytest.approx(wanted[:2])
    assert found.cdf(np.tile(times[:, None], 3)) == pytest.approx(wanted)
    assert found.cdf(pd.DataFrame(times)) == pytest.approx(found.cdf(times))
    with pytest.raises(ValueError, match="could be a value for each row"):
        found.cdf(times[:, None])


def test_repeats_shared_error_is_in_the_curve_and_the_mean():
    rng, times = np.random.default_rng(0), np.array([0.3, 1, 3])
    x = rng.normal(size=(60, 2))
    y = np.exp(rng.normal(size=60).repeat(3) + rng.normal(0, 0.2, 180))
    model = bnnmc.BNNRegressor(hidden=2, n_chains=2, random_state=0).fit(x.repeat(3, axis=0), y)
    wanted = (y > times[:, None]).mean(axis=1)
    assert bnnmc.survival(model, times=times).mean == pytest.approx(wanted, abs=0.08)
    assert bnnmc.effect(model, 0, grid=[0]).mean == pytest.approx(y.mean(), rel=0.25)


def test_a_horizon_may_lie_between_steps_and_by_default_counts_tied_rows():
    x = np.arange(90)[:, None] % 2
    years = np.random.default_rng(0).poisson(4, 90)
    model = tiny(outcome="count").fit(x, years.clip(0, 3), censored=years > 3)
    means = [bnnmc.effect(model, 0, horizon=each).mean for each in (2, 2.25, 3, None)]
    assert means[1] == pytest.approx(0.75 * means[0] + 0.25 * means[2], abs=1e-3)
    assert means[3] == pytest.approx(means[2])

"""A request that cannot fit in memory is refused before any of it is made."""

import tracemalloc

import numpy as np
import pytest

import bnnmc
from bnnmc.results import memory
from tests.estimators.small_fits import noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")

X, Y = noisy_curve(30, 1)
MANY = np.tile(X, (1000, 1))


@pytest.fixture(scope="module")
def model():
    return tiny().fit(X, Y)


def test_function_draws_states_the_size_and_the_way_round(model, monkeypatch):
    monkeypatch.setattr(memory, "total_memory", lambda: 4e6)
    with pytest.raises(ValueError, match=r"20 draws at 30,000 rows would need .* GB.*predictive"):
        model.function_draws(MANY)
    assert model.function_draws(MANY[:10_000]).shape == (2, 10, 10_000)
    assert model.predict(MANY).shape == (30_000,)


@pytest.mark.parametrize("noise", [True, False])
def test_a_huge_sample_is_refused_by_every_kind_of_predictive(model, noise):
    for fitted in model, bnnmc.BayesianLinearRegression().fit(X, Y):
        with pytest.raises(ValueError, match=r"samples of 30,000 rows would need .* GB.*fewer"):
            fitted.predictive(MANY, noise=noise).sample(10**9)


@pytest.mark.parametrize(("n", "n_rows"), [(200, 2000), (50_000, 1)])
def test_a_sample_that_is_allowed_keeps_within_the_limit(model, monkeypatch, n, n_rows):
    predictive = model.predictive(MANY[:n_rows])
    tracemalloc.start()
    predictive.sample(n)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr(memory, "total_memory", lambda: peak)
    with pytest.raises(ValueError, match="would need"):
        predictive.sample(n)


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    paths = tmp_path / "unlimited", tmp_path / "limited", tmp_path / "absent"
    paths[0].write_text("max\n")
    paths[1].write_text("1000000\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", paths)
    assert memory.total_memory() == 1e6

"""A request that cannot fit in memory is refused before any of it is made."""

import sys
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


V2, V1 = "cgroup2 cgroup2 rw", "cgroup cgroup rw,memory"
OLD = "memory.limit_in_bytes"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")
@pytest.mark.parametrize(
    ("groups", "system", "root", "limits"),
    [
        ("0::/", V2, "/", {"memory.max": 5000}),
        ("0::/a/b", V2, "/", {"a/memory.max": "max", "a/b/memory.max": 5000}),
        ("0::/a/b", V2, "/", {"a/memory.max": 5000, "a/b/memory.max": 9000, "c/memory.max": 1}),
        ("5:cpu:/c\n4:memory:/a/b\n0::/c", V1, "/", {f"a/{OLD}": 5000, f"c/{OLD}": 1}),
        ("4:memory:/docker/f3/a", V1, "/docker/f3", {OLD: 2**63, f"a/{OLD}": 5000}),
        ("4:memory:/elsewhere", V1, "/docker/f3", {OLD: 5000}),
    ],
    ids=["container", "job", "ancestor", "version 1", "part of a hierarchy", "outside the mount"],
)
def test_the_tightest_control_group_counts(tmp_path, monkeypatch, groups, system, root, limits):
    mounts = f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 {root} {tmp_path} rw shared:4 - {system}"
    for name, text in {"cgroup": groups, "mountinfo": mounts, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    assert memory.total_memory() == 5000

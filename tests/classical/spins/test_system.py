import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special, stats
from sklearn.exceptions import ConvergenceWarning

import bnnmc
from bnnmc import SpinSystem
from tests.classical.spins.systems import every_state, glass, probabilities, ring, state_numbers

QUANTITIES = ("log_partition", "mean_energy", "free_energy", "entropy")


@given(st.integers(1, 7), st.integers(0, 1000), st.floats(0.1, 10), st.booleans())
def test_energy_and_log_partition_follow_the_definition(n, seed, temperature, is_sparse):
    rng = np.random.default_rng(seed)
    couplings, fields = rng.normal(size=(n, n)), rng.normal(size=n)
    couplings += couplings.T
    system = SpinSystem(sparse.coo_matrix(couplings) if is_sparse else couplings, fields)
    energies = np.array([-s @ couplings @ s / 2 - fields @ s for s in every_state(n)])
    assert system.energy(every_state(n)) == pytest.approx(energies)
    log_z = system.log_partition(temperature)
    assert log_z == pytest.approx(special.logsumexp(-energies / temperature))
    assert log_z.stderr == 0


def test_a_long_ring_matches_the_transfer_matrix():
    n, beta = 100, 0.8
    result = ring(n).thermodynamics(1 / beta, random_state=0)
    log_z, energy = n * np.log(2 * np.cosh(beta)), -n * np.tanh(beta)
    truths = (log_z, energy, -log_z / beta, log_z + beta * energy)
    assert result.reliable
    assert result.log_partition.stderr < 0.15
    assert "±" in repr(result)
    for name, truth in zip(QUANTITIES, truths, strict=True):
        assert abs(getattr(result, name) - truth) < 5 * getattr(result, name).stderr


def test_the_stated_errors_are_the_scatter_about_the_exact_answers():
    system = SpinSystem(glass(10).couplings + np.eye(10), glass(10).fields)
    exact = system.thermodynamics(1.5)
    estimates = [
        system.thermodynamics(1.5, method="ais", n_steps=15, n_jobs=1, random_state=seed)
        for seed in range(100)
    ]
    for name in QUANTITIES:
        values = [getattr(estimate, name) for estimate in estimates]
        scores = np.array([(value - getattr(exact, name)) / value.stderr for value in values])
        assert abs(scores.mean()) < 0.6
        assert 0.65 < scores.std() < 1.45


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_an_estimate_does_not_depend_on_the_unit_of_energy(scale):
    options = {"method": "ais", "n_steps": 100, "random_state": 0}
    assert glass(8, scale=scale).log_partition(scale, **options) == pytest.approx(
        glass(8).log_partition(1, **options)
    )


def test_too_short_a_ladder_is_reported():
    with pytest.warns(ConvergenceWarning, match="raise n_steps"):
        assert not ring(300).log_partition(0.5, n_steps=2, random_state=0).reliable


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs"])
@pytest.mark.parametrize(
    "system",
    # In the last three, sweeps that always took a free flip would go round in cycles.
    [glass(4, scale=1.5), ring(4), SpinSystem(np.zeros((4, 4))), glass(4, scale=1e-9)],
    ids=["glass", "ring", "free", "nearly free"],
)
def test_one_chain_visits_each_state_as_often_as_it_should(system, sampler):
    draws = system.sample(10_000, 1.5, sampler=sampler, n_chains=1, thin=40, random_state=0)
    counts = np.bincount(state_numbers(draws), minlength=16)
    assert stats.chisquare(counts, len(draws) * probabilities(system, 1.5)).pvalue > 1e-6


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs"])
def test_sparse_sweeps_give_the_correlations_of_a_ring(sampler):
    draws = ring(200).sample(1000, 1.0, sampler=sampler, thin=5, random_state=0)
    for distance in (1, 3):
        correlation = np.mean(draws * np.roll(draws, distance, axis=1))
        assert correlation == pytest.approx(np.tanh(1) ** distance, abs=0.02)


def test_threads_do_not_change_the_results():
    system = glass(30)
    draws = [system.sample(10, n_jobs=n_jobs, random_state=1) for n_jobs in (1, 3)]
    assert draws[0].shape == (10, 30)
    np.testing.assert_array_equal(*draws)
    assert len({system.log_partition(n_jobs=n_jobs, random_state=1) for n_jobs in (1, 3)}) == 1


def test_a_cold_chain_stays_at_its_start():
    assert (ring(50).sample(4, 0.01, start=-np.ones(50), random_state=0) == -1).all()


@pytest.mark.parametrize("system", [glass(5), ring(30)], ids=["dense", "sparse"])
def test_a_saved_or_pickled_system_is_the_same(system, tmp_path):
    system.save(tmp_path / "system.bnn")
    for copy in (bnnmc.load(tmp_path / "system.bnn"), pickle.loads(pickle.dumps(system))):
        assert repr(copy) == repr(system)
        assert (copy.sample(5, random_state=0) == system.sample(5, random_state=0)).all()


def test_a_system_does_not_follow_later_changes_to_its_input():
    couplings = np.array([[0.0, 1], [1, 0]])
    system = SpinSystem(couplings)
    couplings[:] = 5
    assert system.energy([1, 1]) == -1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SpinSystem(np.ones((2, 3))), "square"),
        (lambda: SpinSystem([[0, 1], [0, 0]]), r"symmetric, but \[0, 1\] is 1"),
        (lambda: SpinSystem(sparse.csr_array([[0, 1], [0, 0]])), r"symmetric, but \[0, 1\] is 1"),
        (lambda: SpinSystem(sparse.csr_array([[0, np.nan], [0, 0]])), "row 0, column 1: nan"),
        (lambda: SpinSystem(np.full((3, 3), 1e308)), "overflows"),
        (lambda: SpinSystem(np.eye(2), [1, 2, 3]), r"fields must have shape \(2,\)"),
        (lambda: ring(3).energy([1, 0, 1]), "row 1: a spin must be -1 or"),
        (lambda: ring(3).sample(start=[1, 1]), "start must have 3 spins"),
        (lambda: ring(3).sample(sampler="hmc"), "sampler must be one of"),
        (lambda: ring(3).log_partition(-1), "temperature"),
        (lambda: ring(40).log_partition(method="exact"), "at most 25 spins"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

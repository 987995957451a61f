import _thread
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from bnnmc import SpinSystem, anneal
from bnnmc._core.base.buffers import StopFlag
from tests.classical.spins.systems import every_state, glass, ring

N_CITIES = 12
ANGLES = 2 * np.pi * np.arange(N_CITIES) / N_CITIES
DISTANCES = (2 * np.abs(np.sin((ANGLES[:, None] - ANGLES) / 2))).tolist()
TANGLED_TOUR = [5 * city % N_CITIES for city in range(N_CITIES)]


def tour_length(tour):
    return sum(DISTANCES[tour[k - 1]][tour[k]] for k in range(N_CITIES))


def reverse_a_stretch(tour, rng):
    i, j = sorted(int(N_CITIES * u) for u in rng.random(2))
    return tour[:i] + tour[i : j + 1][::-1] + tour[j + 1 :]


def step(x, rng):
    return x + (1 if rng.random() < 0.5 else -1)


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1, 1e9, 1e200])
def test_the_default_schedule_finds_the_ground_state_at_any_scale(scale):
    system = glass(14, scale=scale)
    result = anneal(system, random_state=0)
    assert result.energy / scale == pytest.approx(system.energy(every_state(14)).min() / scale)
    assert result.temperatures / scale == pytest.approx(anneal(glass(14)).temperatures)


def test_cooling_beats_quenching():
    system = glass(150)
    cooled = anneal(system, n_restarts=8, random_state=0)
    quenched = anneal(system, schedule=np.zeros(1000), n_restarts=8, random_state=0)
    assert cooled.restart_energies.mean() < quenched.restart_energies.mean() - 2


def test_weak_couplings_beside_strong_ones_are_solved_too():
    couplings = sparse.block_diag([1e4 * ring(10).couplings, ring(10).couplings])
    assert anneal(SpinSystem(couplings), random_state=0).energy == -1e5 - 10


@given(st.integers(1, 30), st.integers(0, 1000), st.integers(1, 5))
def test_the_result_is_a_local_minimum_with_the_stated_energy(n, seed, n_steps):
    system = SpinSystem(glass(n, seed).couplings + np.eye(n), glass(n, seed).fields)
    result = anneal(system, n_steps=n_steps, random_state=seed)
    assert result.energy == pytest.approx(system.energy(result.state))
    assert result.energy <= result.trace.min() + 1e-9
    assert (system.energy(result.state * (1 - 2 * np.eye(n))) >= result.energy - 1e-9).all()


def test_every_instruction_set_tracks_the_energy(instruction_set):
    result = anneal(glass(37), random_state=0)
    assert result.trace.min() == pytest.approx(glass(37).energy(result.state))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_tour_of_a_circle_is_untangled_at_any_scale(scale):
    def energy(tour):
        return scale * tour_length(tour)

    result = anneal(energy, TANGLED_TOUR, reverse_a_stretch, n_steps=2000, random_state=0)
    assert result.energy / scale == pytest.approx(tour_length(range(N_CITIES)))
    assert result.energy == energy(result.state)


def test_own_moves_at_one_temperature_follow_the_boltzmann_distribution():
    def energy(x):
        return x if 0 <= x < 4 else np.inf

    result = anneal(energy, 0, step, schedule=np.full(50_000, 0.9), random_state=0)
    counts = np.bincount(result.trace[:, 40::40].astype(int).ravel())
    weights = np.exp(-np.arange(4) / 0.9)
    assert stats.chisquare(counts, counts.sum() * weights / weights.sum()).pvalue > 1e-6


def test_a_forbidden_start_is_left():
    result = anneal(
        lambda x: abs(x - 5) if x > 1 else np.inf, 0, step, n_steps=2000, random_state=0
    )
    assert result.state == 5


def test_flat_landscapes_are_no_trouble():
    assert anneal(SpinSystem(np.zeros((3, 3))), random_state=0).energy == 0
    assert "reached by 4 of 4" in str(anneal(lambda x: 1.0, 0, step, n_steps=10, random_state=0))


@pytest.mark.parametrize("problem", [(glass(40),), (tour_length, TANGLED_TOUR, reverse_a_stretch)])
def test_threads_do_not_change_the_result(problem):
    one, many = (anneal(*problem, n_steps=100, n_jobs=n, random_state=3) for n in (1, 4))
    np.testing.assert_array_equal(one.trace, many.trace)
    np.testing.assert_array_equal(one.state, many.state)
    assert (one.trace[0] != one.trace[1]).any()


def test_ctrl_c_stops_the_restarts_under_way():
    calls, lock = [], threading.Lock()

    def interrupting_step(x, rng):
        with lock:
            calls.append(x)
            if len(calls) == 10:
                _thread.interrupt_main()
        return step(x, rng)

    with pytest.raises(KeyboardInterrupt):
        anneal(abs, 0, interrupting_step, schedule=np.ones(3_000_000), n_restarts=1)
    assert len(calls) < 3_000_000


def test_a_stopped_spin_chain_makes_no_more_sweeps():
    stop = StopFlag()
    chain = ring(5)._compiled.chain(np.random.SeedSequence(0), stop)
    chain.run(np.ones(3))
    stop.set()
    chain.run(np.ones(3))
    chain.draw(1.0, 3, 1)
    assert chain.steps_done == 3


def shuffle_in_place(tour, rng):
    rng.shuffle(tour)
    return tour


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.eye(2),), TypeError, "SpinSystem or an energy function"),
        ((abs, 0), ValueError, "needs a start and a function move"),
        ((ring(3), None, step), ValueError, "flips single spins"),
        ((lambda x: np.nan, 0, step), ValueError, "energy is nan after 0 moves"),
        ((lambda x: np.inf, 0, step), ValueError, "infinite energy"),
        ((lambda x: [x, x], 0, step), TypeError, "one number, not list"),
        ((abs, 0, lambda x, rng: None), TypeError, "move returned None"),
        ((tour_length, TANGLED_TOUR, shuffle_in_place), ValueError, "in place"),
        ((lambda x: 1 / x, 0, step), ZeroDivisionError, "division"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        anneal(*arguments, n_steps=10, random_state=0)

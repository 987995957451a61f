import numpy as np
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

import bnnmc
from bnnmc import BoltzmannMachine, SpinSystem
from bnnmc._core.base.buffers import StopFlag
from bnnmc.classical.belief.boltzmann import queries
from bnnmc.classical.belief.boltzmann.learning import Phases
from tests.classical.spins.systems import every_state, glass, probabilities, state_numbers

XOR = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
nan = np.nan


@pytest.fixture(scope="module")
def machine():
    """Three visible and two hidden units, with known weights."""
    machine = BoltzmannMachine(2, n_iter=1, n_init=1, random_state=0).fit(XOR)
    machine.weights_, machine.biases_ = glass(5, scale=1.5).couplings, glass(5, scale=1.5).fields
    return machine


def joint(system):
    """Probabilities by visible and hidden state."""
    return probabilities(system).reshape(8, 4)


def test_the_gradient_matches_enumeration():
    system, visible = glass(5, scale=1.5), 2.0 * XOR - 1
    weights, biases = system.couplings, system.fields

    def slope(by_weights, by_biases):
        ends = [SpinSystem(weights + d * by_weights, biases + d * by_biases) for d in (1e-5, -1e-5)]
        up, down = (np.log(joint(end).sum(axis=1)[state_numbers(visible)]).mean() for end in ends)
        return (up - down) / 2e-5

    phases = Phases(
        np.pad(visible, ((0, 0), (0, 2))), 40_000, np.random.SeedSequence(0), StopFlag()
    )
    by_weights, by_biases = phases.gradient(weights, biases, n_sweeps=30)
    unit, tolerance = np.eye(5), 5 * np.sqrt(2 / 40_000)
    for i in range(5):
        assert by_biases[i] == pytest.approx(slope(0, unit[i]), abs=tolerance)
        for j in range(i):
            pair = np.outer(unit[i], unit[j]) + np.outer(unit[j], unit[i])
            assert by_weights[i, j] == pytest.approx(slope(pair, 0), abs=tolerance)


def test_it_learns_the_4_2_4_encoder():
    patterns = np.hstack([np.eye(4), np.eye(4)])
    halves = np.where(np.arange(8) < 4, patterns, nan)
    connections = np.ones((10, 10), dtype=bool)
    connections[:4, 4:8] = connections[4:8, :4] = False
    n_learned = 0
    for seed in range(4):
        encoder = BoltzmannMachine(2, connections=connections, random_state=seed).fit(patterns)
        assert not encoder.weights_[~connections].any()
        n_codes = len(np.unique(encoder.transform(patterns).round(), axis=0))
        n_learned += n_codes == 4 and (encoder.complete(halves) == patterns).all()
    assert n_learned >= 3  # a rare seed ends at a local maximum


def test_hidden_units_learn_what_pairs_cannot():
    spins = 2 * XOR - 1
    pairs = BoltzmannMachine(0, n_init=1, random_state=0).fit(spins)
    hidden = BoltzmannMachine(4, n_iter=1500, n_init=1, random_state=0).fit(spins)
    assert pairs.score(spins) == pytest.approx(np.log(1 / 8), abs=0.02)
    assert hidden.score(spins) > np.log(1 / 4) - 0.25
    np.testing.assert_array_equal(hidden.complete(spins * [1, 1, nan]), spins)


def test_rows_with_gaps_still_teach():
    rows = [[0, 0, nan], [1, 1, nan], [nan, 0, 1], [nan, 1, 0]]
    machine = BoltzmannMachine(0, n_init=1, random_state=0).fit(rows)
    np.testing.assert_array_equal(machine.complete([[1, nan, nan]]), [[1, 1, 0]])
    assert machine.score(rows) > np.log(1 / 2) - 0.1


def test_jumps_keep_the_free_phase_in_equilibrium():
    system, n_chains = glass(4, scale=1.5), 10_000
    patterns = np.array([[1.0, 1, 1, 1], [-1, -1, 1, -1]])
    phases = Phases(patterns, n_chains, np.random.SeedSequence(0), StopFlag())
    numbers = np.random.default_rng(0).choice(16, n_chains, p=probabilities(system))
    phases.free_states[:] = every_state(4)[numbers]
    for _ in range(5):
        phases.gradient(system.couplings, system.fields, n_sweeps=0)
    after = state_numbers(phases.free_states)
    assert (after != numbers).mean() > 0.1
    expected = n_chains * probabilities(system)
    assert stats.chisquare(np.bincount(after, minlength=16), expected).pvalue > 1e-6


def test_patterns_far_apart_get_their_share_of_probability():
    # Sweeps never cross between these, so the free phase depends on its jumps.
    rows = np.repeat([[0] * 12, [1] * 12], [3, 1], axis=0)
    machine = BoltzmannMachine(0, n_init=1, random_state=0).fit(rows)
    assert np.exp(machine.score_samples(rows[2:])) == pytest.approx([0.75, 0.25], abs=0.12)


@pytest.mark.parametrize(("limit", "tolerance"), [(20, 1e-9), (0, 0.08)], ids=["exact", "sampled"])
def test_queries_match_enumeration(machine, monkeypatch, limit, tolerance):
    monkeypatch.setattr(queries, "ENUMERATED_SPINS", limit)
    table, rows = joint(machine.system_), every_state(3) > 0
    marginal = table.sum(axis=1)
    assert machine.score_samples(rows) == pytest.approx(np.log(marginal), abs=tolerance)
    hidden_on = table @ (every_state(2) > 0) / marginal[:, None]
    assert machine.transform(rows) == pytest.approx(hidden_on, abs=tolerance)

    query, given = [[1, nan, nan]], marginal[4:] / marginal[4:].sum()
    assert machine.score(query) == pytest.approx(np.log(marginal[4:].sum()), abs=tolerance)
    assert machine.impute(query)[0] == pytest.approx(given @ rows[4:], abs=tolerance)
    likeliest = given.argmax() if limit else table[4:].max(axis=1).argmax()
    np.testing.assert_array_equal(machine.complete(query)[0], rows[4 + likeliest])

    counts = np.bincount(state_numbers(machine.sample(1000, random_state=0)), minlength=8)
    assert stats.chisquare(counts, 1000 * marginal).pvalue > 1e-6


def test_a_large_machine_answers_a_row_alike_in_any_company():
    machine = BoltzmannMachine(21, n_iter=5, n_init=1, random_state=0).fit(XOR)
    np.testing.assert_array_equal(machine.transform(XOR)[2:3], machine.transform(XOR[2:3]))
    assert np.exp(machine.score_samples(every_state(3) > 0)).sum() == pytest.approx(1, abs=0.05)


def test_threads_do_not_change_the_fit():
    fits = [BoltzmannMachine(n_iter=20, n_jobs=n, random_state=0).fit(XOR) for n in (1, 4)]
    np.testing.assert_array_equal(fits[0].weights_, fits[1].weights_)


def test_a_saved_machine_answers_the_same(machine, tmp_path):
    machine.save(tmp_path / "machine.bnn")
    loaded = bnnmc.load(tmp_path / "machine.bnn")
    np.testing.assert_array_equal(loaded.score_samples(XOR), machine.score_samples(XOR))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(BoltzmannMachine(2, n_iter=3, n_init=1, binarize=0.5))
    assert {result["status"] for result in results} <= {"passed", "skipped"}


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0, 255]], "row 0, column 1: must be 0, 1 or NaN; for other data set binarize"),
        ({}, [[-1, 0]], "row 0, column 1: must be -1, 1 or NaN"),
        ({"binarize": True}, XOR, "binarize must be a threshold"),
        ({"n_hidden": -1}, XOR, "n_hidden"),
        ({"connections": np.ones((3, 3))}, XOR, r"shape \(7, 7\)"),
        ({"connections": np.tri(7)}, XOR, "row 1, column 0: a connection must go both ways"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        BoltzmannMachine(**options).fit(X)

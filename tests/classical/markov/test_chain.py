from fractions import Fraction
from math import gcd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bnnmc
from bnnmc import MarkovChain

LECTURE = np.array([[0, 0, 1], [1 / 3, 1 / 6, 1 / 2], [3 / 4, 1 / 4, 0]])


@st.composite
def sparse_chains(draw):
    n = draw(st.integers(1, 6))
    counts = draw(arrays(float, (n, n), elements=st.sampled_from([0, 0, 1, 3]), fill=st.nothing()))
    counts[np.arange(n), draw(arrays(int, n, elements=st.integers(0, n - 1)))] += 1
    return counts / counts.sum(axis=1, keepdims=True)


def birth_and_death(up, down):
    P = np.diag(up, 1) + np.diag(down, -1)
    return P + np.diag(1 - P.sum(axis=1))


def test_the_lectures_example():
    chain = MarkovChain(LECTURE)
    expected = np.array([17, 6, 20]) / 43
    assert_allclose(chain.stationary_distributions, [expected], rtol=1e-14)
    assert_allclose(chain.return_times, 1 / expected)
    assert_allclose(chain.n_step(5), np.linalg.matrix_power(LECTURE, 5))
    assert_allclose(chain.n_step(10**30, start=1), expected)
    assert chain.is_ergodic
    assert not chain.is_reversible


def test_reducible_periodic_and_labelled():
    P = [[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    chain = MarkovChain(pd.DataFrame(P, index=list("sabz"), columns=list("sabz")))
    assert chain.classes == [["s"], ["a", "b"], ["z"]]
    assert chain.closed_classes == [["a", "b"], ["z"]]
    assert_array_equal(chain.periods, [0, 2, 2, 1])
    assert_allclose(chain.stationary_distributions, [[0, 0.5, 0.5, 0], [0, 0, 0, 1]])
    assert_allclose(chain.return_times, [np.inf, 2, 2, 1])
    assert_allclose(chain.hitting_probabilities("z"), [0.75, 0, 0, 1])
    assert_allclose(chain.passage_times("b"), [np.inf, 1, 0, np.inf])
    assert_allclose(chain.passage_times(["b", "z"]), [1.25, 1, 0, 0])
    assert_allclose(chain.n_step(1, {"a": 0.4, "z": 0.6}), [0, 0, 0.4, 0.6])
    assert list(chain.simulate(3, "a")) == list("abab")
    assert not chain.is_irreducible


@given(sparse_chains())
def test_structure_matches_powers_of_the_matrix(P):
    chain, n = MarkovChain(P), len(P)
    powers = np.array([np.linalg.matrix_power(P, k) > 0 for k in range(40)])
    periods = [gcd(*np.flatnonzero(powers[:, i, i])) for i in range(n)]
    linked = powers.any(axis=0) & powers.any(axis=0).T
    assert chain.periods.tolist() == periods
    assert {tuple(c) for c in chain.classes} == {tuple(np.flatnonzero(row)) for row in linked}
    assert chain.is_ergodic == powers[-1].all()
    stationary = chain.stationary_distributions
    assert len(stationary) == n - np.linalg.matrix_rank(P - np.eye(n), tol=1e-10)
    assert_allclose(stationary @ P, stationary, atol=1e-14)
    assert_allclose(stationary.sum(axis=1), 1)


@given(sparse_chains())
def test_passages_match_a_long_run(P):
    stopped = P.copy()
    stopped[0] = np.eye(len(P))[0]
    waiting = np.diag(np.arange(len(P)) > 0) @ P
    total, power = np.eye(len(P)), waiting
    for _ in range(20):
        total, power = total + power @ total, power @ power
    arrives = np.linalg.matrix_power(stopped, 2**20)[:, 0]
    times = np.where(arrives > 1 - 1e-8, total[:, 1:].sum(axis=1), np.inf)
    assert_allclose(MarkovChain(P).hitting_probabilities(0), arrives, atol=1e-8)
    assert_allclose(MarkovChain(P).passage_times(0), times, rtol=1e-7)


def test_a_dense_chain_of_several_panels():
    P = np.random.default_rng(0).dirichlet(np.full(150, 0.2), 150)
    chain = MarkovChain(P)
    assert_allclose(chain.stationary_distributions @ P, chain.stationary_distributions, rtol=1e-12)
    times = np.linalg.solve(np.eye(148) - P[2:, 2:], np.ones(148))
    assert_allclose(chain.passage_times([0, 1])[2:], times, rtol=1e-10)


def test_nearly_reducible_keeps_every_digit():
    up, down = [0.5, 1e-30, 0.25], [0.125, 3e-30, 0.5]
    weights = np.cumprod([1, *(Fraction(u) / Fraction(d) for u, d in zip(up, down, strict=True))])
    chain = MarkovChain(birth_and_death(up, down))
    exact = (weights / weights.sum()).astype(float)
    assert_allclose(chain.stationary_distributions[0], exact, rtol=1e-13)
    assert_allclose(chain.passage_times(2)[1], 1.25e30, rtol=1e-13)
    assert chain.is_reversible


def test_two_wells_with_a_barrier_below_the_smallest_float():
    up = np.repeat([1e-5, 0.1], 100)
    order = np.random.default_rng(0).permutation(201)
    chain = MarkovChain(birth_and_death(up, up[::-1])[np.ix_(order, order)], labels=order)
    stationary = chain.stationary_distributions[0][np.argsort(order)]
    assert_allclose(stationary[[0, -1]], (1 - 1e-4) / 2, rtol=1e-10)
    with pytest.raises(OverflowError, match="above 1e308"):
        chain.passage_times(200)


def test_simulated_steps_follow_the_matrix():
    P = np.random.default_rng(0).dirichlet(np.full(7, 3), 7) * (1 - np.eye(7))
    P /= P.sum(axis=1, keepdims=True)
    path = MarkovChain(P).simulate(600_000, random_state=0)
    counts = np.bincount(7 * path[:-1] + path[1:], minlength=49).reshape(7, 7)
    expected = counts.sum(axis=1, keepdims=True) * P
    assert not counts[P == 0].any()
    assert stats.chisquare(counts[P > 0], expected[P > 0], ddof=6).pvalue > 1e-6
    assert_array_equal(MarkovChain(P).simulate(100, random_state=0), path[:101])


def test_the_default_start_is_stationary():
    chain, rng = MarkovChain(LECTURE), np.random.default_rng(0)
    starts = np.bincount([chain.simulate(0, random_state=rng)[0] for _ in range(860)])
    assert stats.chisquare(starts, [340, 120, 400]).pvalue > 1e-6


def test_fitting_counts_steps_within_sequences():
    chain = MarkovChain.from_sequences(map(list, ["aab", "bba", "ab"]))
    assert_allclose(chain.P, [[1 / 3, 2 / 3], [1 / 2, 1 / 2]])
    assert chain.log_likelihood("aab") == pytest.approx(np.log(2 / 9))
    smoothed = MarkovChain.from_sequences([list("aab")], labels="cba", pseudocount=1)
    assert_allclose(smoothed.P[2], [0.2, 0.4, 0.4])
    with pytest.warns(UserWarning, match="never left, first 'b'"):
        assert MarkovChain.from_sequences([list("aab")]).closed_classes == [["b"]]


def test_labels_of_mixed_kinds_survive_a_file(tmp_path):
    chain = MarkovChain(LECTURE, labels=[(0, 1), "x", 7])
    path = chain.simulate(20, (0, 1), random_state=0)
    assert set(path) <= {(0, 1), "x", 7}
    chain.save(tmp_path / "chain.bnn")
    assert list(bnnmc.load(tmp_path / "chain.bnn").simulate(20, (0, 1), 0)) == list(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain([[0.5, 0.5]]), "square"),
        (lambda: MarkovChain(LECTURE.T), r"P, row 0: .* sum to 1.08.*pass P.T"),
        (lambda: MarkovChain([[1, 0], [2, -1]]), "row 1, column 1: a negative"),
        (lambda: MarkovChain([[np.nan]]), "NaN"),
        (lambda: MarkovChain(LECTURE, "aab"), "'a' 2 times"),
        (lambda: MarkovChain(LECTURE, "ab"), "3 states but labels has 2"),
        (lambda: MarkovChain(pd.DataFrame(LECTURE, index=[2, 1, 0])), "different orders"),
        (lambda: MarkovChain(LECTURE).passage_times("x"), "target: 'x' is not a state"),
        (lambda: MarkovChain(LECTURE).n_step(1, [0.5, 0.2, 0]), "start: .* sum to 0.7"),
        (lambda: MarkovChain(np.eye(2)).simulate(3), "start is needed"),
        (lambda: MarkovChain.from_sequences([0, 1, 1]), r"sequences\[0\] must be a sequence"),
        (lambda: MarkovChain.from_sequences([[0]]), "no step"),
        (lambda: MarkovChain.from_sequences(["rain", "sun"]), "is the string 'rain'"),
        (lambda: MarkovChain.from_sequences([[0, 1]], labels=[0, 1, np.nan]), "nan cannot label"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

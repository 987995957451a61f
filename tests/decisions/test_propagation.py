import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bnnmc
from tests.estimators.small_fits import fit_quietly, tiny

pytestmark = pytest.mark.filterwarnings("error")

HEAT, POINT = stats.norm(0.5, 0.1), {"stirs": 3, "solvent": "b"}


@pytest.fixture(scope="module")
def along_heat(reactor):
    """Fine quadrature over HEAT: weights, and (draw, point, output) values."""
    scores = np.linspace(-5, 5, 4001)
    draws = reactor.function_draws(pd.DataFrame({"heat": 0.5 + scores / 10} | POINT))
    return special.softmax(-(scores**2) / 2), draws.reshape(-1, len(scores), 2)


def test_a_chance_of_one_in_a_thousand_is_exact_in_each_draw(reactor, along_heat):
    (weights, values), found = along_heat, bnnmc.propagate(reactor, {"heat": HEAT} | POINT)
    limit = 3.5 + stats.norm.isf(0.001) * np.hypot(0.4, 0.1)  # of the true waste, with its noise
    sds = reactor.posterior_.draws["noise_sd"].reshape(-1, 1, 2)
    exact = special.ndtr((values - limit) / sds)[..., 1] @ weights
    chance = found.probability(above={"waste": limit})
    assert_allclose(chance.draws, exact, rtol=0.02)
    assert chance.interval(0.99)[0] < 0.001 < chance.interval(0.99)[1]
    assert chance.to_frame().loc[f"P(waste > {limit:g})", "mean"] == chance.mean


def test_quantiles_and_moments_are_exact_with_noise_and_without(reactor, along_heat):
    (weights, values), inputs = along_heat, {"heat": HEAT} | POINT
    means = np.einsum("p,dpo->do", weights, values)
    variances = np.einsum("p,dpo->do", weights, (values - means[:, None]) ** 2)
    sds = reactor.posterior_.draws["noise_sd"].reshape(-1, 1, 2)
    for noise in True, False:
        found = bnnmc.propagate(reactor, inputs, noise=noise, n_points=1024)
        assert_allclose(found.average.draws, means, atol=0.01)
        assert_allclose(found.sd.draws**2, variances + noise * sds[:, 0] ** 2, rtol=0.1)
        gaps = found.quantile(0.99).draws[:, None] - values
        above = special.ndtr(-gaps / sds) if noise else gaps < 0
        assert_allclose(np.einsum("p,dpo->o", weights, above) / len(gaps), 0.01, rtol=0.1)
        assert ("without noise" in repr(found.sd)) != noise


def test_at_one_point_it_is_the_predictive_distribution(reactor):
    point, event = {"heat": 0.5} | POINT, {"above": {"yield": 11.85}, "below": [None, 3.55]}
    wanted = reactor.predictive(pd.DataFrame([point])).probability(**event)[0]
    found = bnnmc.propagate(reactor, point, n_points=2).probability(**event)
    assert found.mean == pytest.approx(wanted, abs=0.005)


@pytest.mark.parametrize(
    ("stirs", "chances"),
    [
        (stats.binom(2, 0.3, loc=1), [0.49, 0.42, 0.09]),
        ({1: 1, 3: 3, 6: 0}, [0.25, 0, 0.75]),
        ([1, 2, 2, 3], [0.25, 0.5, 0.25]),
        ((1, 3), [1 / 3] * 3),
    ],
)
def test_discrete_values_and_categories_count_by_their_chances(reactor, stirs, chances):
    inputs = {"heat": 0.5, "stirs": stirs, "solvent": {"a": 0.2, "b": 0.8}}
    rows = pd.DataFrame({"heat": 0.5, "stirs": [1, 2, 3] * 2, "solvent": [*"aaabbb"]})
    wanted = np.outer([0.2, 0.8], chances).ravel() @ reactor.predict(rows)
    found = bnnmc.propagate(reactor, inputs, noise=False, n_points=512)
    assert_allclose(found.average.mean, wanted, atol=0.015)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="scipy 1.15 brought them")
def test_scipys_newer_distributions_give_the_same(reactor):
    new, old = (
        bnnmc.propagate(reactor, {"heat": heat}, n_points=16).average.draws
        for heat in (stats.Normal(mu=0.5, sigma=0.1), HEAT)
    )
    assert_allclose(new, old, rtol=1e-5)


def test_other_columns_are_as_in_the_training_rows_or_the_background(reactor, runs, tmp_path):
    X, found = runs[0], bnnmc.propagate(reactor, {"heat": 0.2}, n_points=512)
    assert_allclose(found.average.mean, reactor.predict(X.assign(heat=0.2)).mean(0), atol=0.015)
    assert found._notes == ["As in the training rows: 'stirs', 'solvent'."]
    reactor.save(tmp_path / "slim.bnn", slim=True)
    slim = bnnmc.load(tmp_path / "slim.bnn")
    with pytest.raises(ValueError, match=r"pass background= .* 'stirs', 'solvent'"):
        bnnmc.propagate(slim, {"heat": HEAT})
    found = bnnmc.propagate(slim, {"heat": 0.2}, background=X[:1], n_points=2)
    assert_allclose(found.average.mean, slim.predict(X[:1].assign(heat=0.2))[0], rtol=1e-5)


def test_a_classifier_gives_each_classs_chance(grader):
    found = bnnmc.propagate(grader, {"heat": HEAT} | POINT, n_points=512)
    rows = pd.DataFrame({"heat": HEAT.ppf((np.arange(500) + 0.5) / 500)} | POINT)
    draws = grader.function_draws(rows)
    assert_allclose(found.probability().mean, draws.mean(axis=(0, 1, 2)), atol=0.003)
    share = found.probability(above={"hot": 0.3})
    assert share.mean == pytest.approx((draws[..., 2] > 0.3).mean(), abs=0.003)
    assert_array_equal(found.probability(above=0.3).draws, share.draws)
    assert "probability of fine" in repr(found)


@pytest.mark.parametrize("role", ["exposure", "trials"])
def test_counts_have_their_own_noise(role):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(30), "n": rng.integers(5, 12, 30)})
    model = fit_quietly(tiny(**{role: "n"}), X, rng.binomial(X.n, 0.4))
    found = bnnmc.propagate(model, {"x": {0.2: 1, 0.8: 1}, "n": 10}, n_points=128)
    cdf = model.predictive(pd.DataFrame({"x": [0.2, 0.8], "n": 10})).cdf([5, 5]).mean()
    assert found.probability(below=5).mean == pytest.approx(cdf, abs=0.01)
    assert not (found.quantile([0.1, 0.9]).draws % 1).any()
    with pytest.raises(ValueError, match=f"impossible values to column 'n': (an )?{role} must"):
        bnnmc.propagate(model, {"n": stats.norm(8, 1.5) if role == "trials" else [0, 5, 6]})


def test_columns_of_every_kind_can_be_named(untidy):
    inputs = {"day": ("2024-01-05", "2024-02-01"), "lid": stats.bernoulli(0.3), "grade": "hi"}
    cells = np.vstack([own for own, _ in bnnmc.propagate(untidy, inputs, n_points=64)._samples])
    rows = untidy._fitted.model.columns.frame(cells)
    assert rows["day"].between("2024-01-05", "2024-02-01").all()
    assert (set(rows["lid"]), set(rows["grade"])) == ({False, True}, {"hi"})


def test_sensitivity_takes_the_same_distributions(reactor):
    found = bnnmc.sensitivity(reactor, {"heat": HEAT, "stirs": {2: 1, 4: 1}}, n_points=128)
    assert_allclose(found.total[:, 1], np.array([0.16, 0.25, 0]) / 0.41, atol=0.05)


@pytest.mark.parametrize("function", [bnnmc.propagate, bnnmc.sensitivity])
def test_a_distribution_that_leaves_the_data_is_an_extrapolation(reactor, function):
    with pytest.warns(bnnmc.DataWarning, match="far outside.*'heat' takes -0.42.* to 1.42"):
        function(reactor, {"heat": stats.norm(0.5, 0.3)}, n_points=2)


def test_bad_input_names_its_cause(reactor, untidy):
    found = bnnmc.propagate(reactor, {}, n_points=2)
    for call, words in [
        (lambda: bnnmc.propagate(reactor, {"haet": HEAT}), "did you mean 'heat'"),
        (lambda: bnnmc.propagate(reactor, {"heat": stats.norm(0, -1)}), "'heat'.*valid param"),
        (lambda: bnnmc.propagate(reactor, {"heat": stats.norm([0, 1])}), "of one number"),
        (lambda: bnnmc.propagate(reactor, {"heat": stats.gamma}), "of one number"),
        (lambda: bnnmc.propagate(reactor, {0: stats.dirichlet([1, 1])}), "of one number"),
        (lambda: bnnmc.propagate(reactor, {"heat": (1, 0)}), r"inputs\['heat'\] must be \(low"),
        (lambda: bnnmc.propagate(reactor, {"solvent": {"a": -1}}), "chance of 0 or more"),
        (lambda: bnnmc.propagate(reactor, {"solvent": {"z": 1}}), "'z' was not in the training"),
        (lambda: bnnmc.propagate(reactor, {"solvent": HEAT}), r"inputs\['solvent'\]"),
        (lambda: bnnmc.propagate(untidy, {"day": HEAT}), "the column holds dates"),
        (lambda: bnnmc.propagate(untidy, {"blank": HEAT}), "leaves this column out"),
        (found.probability, "give above=, below= or both"),
        (lambda: found.probability(above={"gain": 1}), "not one of the outputs"),
        (lambda: found.quantile(1), "q must be"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()

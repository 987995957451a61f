import matplotlib.figure
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc.decisions.constraints import read_constraints
from bnnmc.experiments.options import Candidates
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, short

pytestmark = pytest.mark.filterwarnings("error", "ignore:X has categories", IGNORE_SHORT_RUNS)
BOTH = {"yield": "max", "waste": "min"}


def test_the_best_recipe_is_the_peak(reactor, runs):
    recipe = bnnmc.best(reactor)
    assert (recipe.heat[0], recipe.solvent[0]) == (pytest.approx(0.6, abs=0.08), "b")
    assert recipe.yield_mean[0] == pytest.approx(reactor.predict(recipe[list(runs[0])])[0, 0])
    assert recipe.yield_lower[0] < recipe.yield_mean[0] < recipe.yield_upper[0]


def test_a_limit_is_met_with_the_chance_asked_for_noise_included(reactor, runs):
    """The noise's sd is 0.1, and so 0.025 in heat."""
    heats = []
    for chance in 0.5, 0.99:
        recipe = bnnmc.best(reactor, "max", {"waste": (None, 1.8)}, chance)
        found = reactor.predictive(recipe[list(runs[0])]).probability(below={"waste": 1.8})
        assert chance <= found[0] == pytest.approx(recipe.chance[0])
        heats.append(recipe.heat[0])
    assert_allclose(heats, [0.325, 0.26], atol=0.025)
    with pytest.warns(bnnmc.DataWarning, match="No recipe has a 95% chance"):
        assert bnnmc.best(reactor, limits={"waste": (None, 0.3)}).heat[0] < 0.1


def test_a_hopeful_guess_loses_to_a_recipe_that_is_known(reactor):
    pool = pd.DataFrame({"heat": [0.6, 0.6], "stirs": 2, "solvent": ["a", "z"]}, ["a", "guess"])
    means, sds = reactor.predict(pool, return_std=True)
    assert means[1, 0] - sds[1, 0] < means[0, 0] < means[1, 0]
    assert bnnmc.best(reactor, candidates=pool).index[0] == "a"


def test_a_front_runs_along_the_true_trade_off(reactor):
    front = bnnmc.best(reactor, BOTH, n=5, bounds={"solvent": "b"})
    assert (len(front), set(front.stirs)) == (5, {1})
    assert front.heat.is_monotonic_decreasing
    assert front.heat[0] - front.heat[4] > 0.3
    assert front.heat[0] < 0.66
    assert (front.chance_undominated > 0.8).all()
    ax = bnnmc.plot.front(front, ax=matplotlib.figure.Figure().subplots())
    assert_allclose(ax.collections[-1].get_offsets(), front[["yield_mean", "waste_mean"]])


def test_a_batch_for_several_goals_spreads_along_the_front(reactor):
    batch = bnnmc.suggest(reactor, goal=BOTH, n=3, random_state=0)
    assert set(zip(batch.stirs, batch.solvent, strict=True)) == {(1, "b")}
    assert batch.heat.max() < 0.66
    assert np.diff(np.sort(batch.heat)).min() > 0.025


def test_a_classifier_gives_its_likeliest_recipe(grader):
    assert 0.33 < bnnmc.best(grader, {"fine": "max"}).heat[0] < 0.66
    with pytest.raises(ValueError, match="needs a goal"):
        bnnmc.best(grader, "learn")


def line(y, **settings):
    X = pd.DataFrame({"x": np.linspace(0, 1, len(y))})
    return short(**settings).fit(X, pd.Series(y, name="y")), X


def test_a_count_at_its_lower_limit_meets_it():
    counts = np.random.default_rng(0).poisson(np.exp(np.linspace(0, 3, 40)))
    model, X = line(counts, outcome="count")
    for low, above in (0, -1), (3, 2):
        recipe = bnnmc.best(model, limits={"y": (low, 9)}, chance=0.01, candidates=X[10:11])
        exact = model.predictive(X[10:11]).probability(above=above, below=9)
        assert_allclose(recipe.chance, exact)


def test_a_gap_in_an_input_that_is_a_goal_passes_over_only_that_row(reactor, runs):
    pool = pd.DataFrame({"heat": [np.nan, 0.9, 0.2, 0.5], "stirs": 2, "solvent": "a"})
    assert bnnmc.best(reactor, {"heat": "min"}, candidates=pool).index[0] == 2
    chosen = bnnmc.suggest(reactor, pool, n=3, goal={"heat": "min"}, pending=pool[:1])
    assert set(chosen.index) == {1, 2, 3}


def test_limits_may_call_for_a_recipe_that_sometimes_fails():
    model, X = line(np.linspace(0, 1, 90) + np.random.default_rng(0).normal(0, 0.02, 90))
    question = {"failed": X[55::2] + 0.005, "candidates": X}
    with pytest.warns(bnnmc.DataWarning, match="only where runs may fail"):
        recipe = bnnmc.best(model, {"x": "min"}, {"y": (0.8, None)}, **question).iloc[0]
    assert recipe.chance >= 0.95
    assert recipe.chance_of_result < 0.85


def test_rounding_takes_no_recipe_across_a_limit(reactor):
    for most in np.linspace(1.5, 2.5, 6):
        assert bnnmc.best(reactor, "max", {"waste": (None, most)}).chance[0] >= 0.95


def test_a_run_that_breaks_the_constraints_sets_no_record(reactor, runs):
    rules = read_constraints("heat <= 0.3", reactor._fitted.model.columns, list(runs[0]))
    rivals = Candidates(reactor, runs[0], rules, [], 1).rivals(reactor._fitted.model.distinct.X)
    assert len(rivals) == (runs[0].heat <= 0.3).sum() > 0

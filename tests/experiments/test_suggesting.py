import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import bnnmc
from tests.estimators.small_fits import fit_quietly, short, tiny

pytestmark = pytest.mark.filterwarnings("error")


def suggest(model, *candidates, **options):
    return bnnmc.suggest(model, *candidates, random_state=0, **options)


@pytest.fixture(scope="module")
def pool():
    levels = [np.linspace(0, 1, 11), range(1, 7), ["a", "b", "c"]]
    frame = pd.MultiIndex.from_product(levels, names=["heat", "stirs", "solvent"]).to_frame(False)
    return frame.set_axis([f"run {i}" for i in frame.index]).assign(price=1)


@pytest.fixture(scope="module")
def gapped():
    """A sine of which nothing was seen from 0.4 to 0.8."""
    rng = np.random.default_rng(0)
    x = np.append(np.linspace(0, 0.4, 20), np.linspace(0.8, 1, 10))
    model = short(outcome="real", noise="gaussian", n_warmup=100, n_draws=100)
    return fit_quietly(model, x[:, None], np.sin(9 * x) + rng.normal(0, 0.05, 30))


def test_candidates_come_back_whole_with_their_index(reactor, pool):
    found = suggest(reactor, pool, n=3)
    pd.testing.assert_frame_equal(found, pool.loc[found.index])
    assert found.index.is_unique
    assert (found.solvent == "b").all()
    assert_allclose(found.heat, 0.6, atol=0.11)


def test_the_best_point_within_bounds_is_found(reactor):
    found = suggest(reactor, bounds={"heat": (0, 1), "stirs": (2, 4), "solvent": ["a", "b"]})
    assert found.heat[0] == pytest.approx(0.6, abs=0.1)
    assert (found.solvent[0], found.stirs.dtype) == ("b", np.int64)
    assert 2 <= found.stirs[0] <= 4
    least = suggest(reactor, bounds={"heat": (0.5, 1), "stirs": (2.5, 4)}, goal="min", output=1)
    assert (least.heat[0], least.stirs[0]) == (0.5, 2.5)


def test_a_value_is_hit(reactor):
    found = suggest(reactor, bounds={"stirs": 2}, goal=3, output="waste")
    assert found.heat[0] == pytest.approx(0.5, abs=0.04)


def test_other_outputs_keep_within_their_limits(reactor, pool):
    for found in (
        suggest(reactor, limits={"waste": (None, 1.8)}),
        suggest(reactor, pool, limits={"waste": (None, 1.8)}),
    ):
        assert found.iloc[0].tolist()[:3] == [pytest.approx(0.32, abs=0.05), 1, "b"]
    with pytest.warns(bnnmc.DataWarning, match="best chance is 0.0%"):
        assert suggest(reactor, pool, limits={"waste": (None, -2)}).heat.iloc[0] < 0.15


def test_a_batch_is_not_copies_of_one_point(reactor, pool):
    twice = pd.concat([pool, pool])
    assert suggest(reactor, twice, n=8, goal="min", output="waste").index.is_unique
    corner = suggest(reactor, bounds={"stirs": 1, "solvent": "a"}, n=4, output="waste")
    assert pdist(corner[["heat"]]).min() > 0.025


def test_pending_rows_are_like_the_start_of_the_batch(reactor, pool):
    for goal in ("max", "learn"):
        batch = suggest(reactor, pool, n=3, goal=goal)
        last = suggest(reactor, pool, goal=goal, pending=batch[:2])
        assert last.index[0] == batch.index[2]


def test_learning_goes_where_nothing_was_seen(gapped):
    assert 0.4 < suggest(gapped, goal="learn").iloc[0, 0] < 0.8
    assert suggest(gapped, [[0.2], [0.6], [0.9]], goal="learn").index.tolist() == [1]


def test_parts_sum_to_one_and_keep_to_a_budget(blend):
    rules = ["a + b + c = 1", ({"c": 1, "b": -1}, "<=", 0.2)]
    found = suggest(blend, bounds=dict.fromkeys("abc", (0, 1)), constraints=rules, n=3)
    assert_allclose(found.sum(axis=1), 1)
    assert (found.c - found.b <= 0.2 + 1e-9).all()
    assert_allclose(found.iloc[0], [0, 0.4, 0.6], atol=0.02)
    # On the budget's edge, b and c share what the rounded a leaves, and so may need a digit more.
    assert_allclose(found, found.round({"a": 3, "b": 4, "c": 4}), atol=1e-12)
    table = pd.DataFrame([[0, 0, 1], [0, 0.5, 0.5], [0.4, 0.3, 0.3]], columns=["a", "b", "c"])
    assert suggest(blend, table, constraints=rules).index.tolist() == [1]


def test_a_classifier_raises_a_probability_or_finds_its_boundary(grader):
    assert 0.33 < suggest(grader, output="fine").heat[0] < 0.66
    assert suggest(grader, output="hot", goal=0.5).heat[0] == pytest.approx(0.66, abs=0.12)
    assert len(suggest(grader, goal="learn", n=2).drop_duplicates()) == 2


def test_rows_with_columns_of_every_kind_can_be_predicted(untidy):
    found = suggest(untidy, bounds={"day": ("2024-02-01", "2024-02-10"), "lid": True}, n=2)
    assert found.day.isin(pd.date_range("2024-02-01", "2024-02-10")).all()
    assert found.lid.all()
    assert np.isfinite(untidy.predict(found)).all()


@pytest.mark.parametrize("noise", ["student", "heteroscedastic", "laplace", "mixture"])
def test_every_noise_can_be_learnt(noise, runs, pool):
    model = fit_quietly(tiny(noise=noise, outcome="real"), runs[0], runs[1]["yield"])
    assert suggest(model, pool, goal="learn", n=2).index.is_unique


def test_with_one_point_allowed_a_batch_repeats_it(reactor):
    assert suggest(reactor, bounds=[0.5, 2, "a"], n=2).to_numpy().tolist() == [[0.5, 2, "a"]] * 2


def test_a_seed_gives_the_same_batch(gapped):
    pd.testing.assert_frame_equal(suggest(gapped, n=2), suggest(gapped, n=2))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"goal": "best"}, "goal must be"),
        ({"goal": np.nan}, "goal must be"),
        ({"n": 0}, "n must be"),
        ({"output": "cost"}, "output must be one of 'yield', 'waste'"),
        ({"limits": {"waste": 3}}, r"limits\['waste'\] must be \(low, high\)"),
        ({"limits": {"waste": (3, 1)}}, r"must be \(low, high\)"),
        ({"bounds": {"heat": (1, 0)}}, r"bounds\['heat'\] must be \(low, high\)"),
        ({"bounds": {"heat": (0, np.inf)}}, "must give a finite number"),
        ({"bounds": {"heat": (0, None)}}, "must give a finite number"),
        ({"bounds": {"heat": "warm"}}, "must give a finite number"),
        ({"bounds": {"solvent": []}}, "must give a category"),
        ({"bounds": {"solvent": bnnmc.Range(0, 1)}}, "needs a column of numbers"),
        ({"goal": {}}, "names one output or more"),
        ({"goal": {"yield": "most"}}, r"goal\['yield'\] must be"),
        ({"goal": {"yield": "max", 0: "min"}}, "an output twice"),
        ({"goal": {"solvent": "min"}}, "not a number"),
        ({"estimator": bnnmc.BNNRegressor()}, "is for a lab book"),
        ({"bounds": {"hot": (0, 1)}}, "no such column"),
        ({"bounds": (0, 1)}, "an entry for each of the 3 columns"),
        ({"constraints": "heat + stirs >= 9"}, "no point was found"),
        ({"constraints": "heat + solvent = 1"}, "'solvent', which is not a number"),
        ({"candidates": [[0, 1, "a"]], "bounds": {}}, "not both"),
    ],
)
def test_bad_input_names_its_cause(reactor, options, words):
    with pytest.raises(ValueError, match=words):
        suggest(reactor, **options)


def test_too_few_candidates_and_an_unnamed_class_are_refused(reactor, grader, pool):
    with pytest.raises(ValueError, match="3 rows were asked for, from only 2 candidates"):
        suggest(reactor, pool[:2], n=3)
    with pytest.raises(ValueError, match="output must say which"):
        suggest(grader, pool)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bnnmc
from benchmarks import ishigami
from bnnmc.data.columns import Columns
from bnnmc.decisions import sensitivities
from bnnmc.decisions.dependence import dependent_inputs
from tests.estimators.small_fits import IGNORE_SHORT_RUNS

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)]


def test_300_rows_give_ishigamis_indices():
    short_run = {"n_chains": 2, "n_warmup": 200, "n_draws": 20, "sampler": bnnmc.HMC(n_steps=200)}
    found = ishigami.indices(0, outcome="real", noise="gaussian", n_jobs=1, **short_run)
    assert_allclose([found.first, found.total], [ishigami.FIRST, ishigami.TOTAL], atol=0.05)
    assert found.pairs[0, 2] == found.pairs[2, 0] == pytest.approx(ishigami.TOTAL[2], abs=0.05)
    assert "'x0' with 'x2'" in found.summary()
    assert "'x0' with 'x1'" not in found.summary()


def test_each_output_has_its_indices_and_intervals(reactor):
    found = bnnmc.sensitivity(reactor, n_points=512)
    variances = np.array([16 / 12, 35 / 12 / 4, 0])  # of waste; the stirs are whole numbers
    assert_allclose(found.first[:, 1], variances / variances.sum(), atol=0.04)
    assert found.total[1, 0] < 0.01 < 0.3 < found.total[2, 0]
    for index in ("first", "total", "pairs"):
        lower, upper = found.interval(0.99, index)
        assert (lower <= getattr(found, index)).all()
        assert (getattr(found, index) <= upper).all()
    row = found.to_frame(0.5).loc["waste", "heat"]
    assert (row["total"], row["total_upper"]) == (found.total[0, 1], found.interval(0.5)[1][0, 1])
    assert found.summary("waste").to_frame().index.tolist() == ["heat", "stirs", "solvent"]
    assert found.correlated == []


def test_bounds_narrow_an_input_or_hold_it(reactor):
    found = bnnmc.sensitivity(reactor, {"heat": (0.4, 0.5), "solvent": "b"}, n_points=128)
    assert_allclose(found.total[:, 1], [0.018, 0.982, 0], atol=0.01)
    assert not found.pairs[2].any()


def test_the_number_of_threads_changes_nothing(reactor, monkeypatch):
    one = bnnmc.sensitivity(reactor, n_points=32)
    monkeypatch.setattr(reactor, "n_jobs", 3)
    assert_array_equal(bnnmc.sensitivity(reactor, n_points=32).pairs, one.pairs)


def test_a_classifier_has_indices_for_each_class(grader):
    found = bnnmc.sensitivity(grader, n_points=128)
    assert found.total.shape == (3, 3)
    assert (found.first[0] > 0.7).all()
    assert "probability of hot" in repr(found)


def test_columns_of_every_kind_are_varied(untidy):
    total = bnnmc.sensitivity(untidy, n_points=32).total
    assert (total[:-1] > 0).all()
    assert total[-1] == 0


def test_parts_of_a_whole_are_said_to_mislead_if_their_sum_is_not_kept(blend):
    with pytest.warns(bnnmc.DataWarning, match="correlated in the training rows: 'a', 'b', 'c'"):
        found = bnnmc.sensitivity(blend, identities=False, n_points=32)
    assert found.correlated == ["a", "b", "c"]
    assert "may mislead" in found.summary()


@pytest.mark.parametrize(("n_rows", "n_others"), [(200, 3), (60, 100)])
def test_only_dependent_inputs_are_named(n_rows, n_others):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4 + n_others)))
    X[1] = np.exp(4 * X[0] + X[1])
    X[3] = np.where(X[2] > 0, "high", "low")
    X.iloc[::9, 0] = np.nan
    columns, cells = Columns.fit(bnnmc.BNNRegressor(), X)
    assert dependent_inputs(columns, cells, range(len(columns))) == [0, 1, 2, 3]


def test_bad_input_names_its_cause(reactor, monkeypatch):
    monkeypatch.setattr(sensitivities, "MOST_INPUTS", 2)
    for call, words in [
        (lambda: bnnmc.sensitivity(reactor), "from 1 to 2 inputs that vary, not 3"),
        (lambda: bnnmc.sensitivity(reactor, [0.5, 2, "a"]), "that vary, not 0"),
        (lambda: bnnmc.sensitivity(reactor, {"heat": 1}, n_points=0), "n_points must"),
        (lambda: bnnmc.sensitivity(bnnmc.BNNRegressor()), "not fitted"),
        (lambda: bnnmc.sensitivity("model.bnn"), "not a str"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()

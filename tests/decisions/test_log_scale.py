"""An input that spans decades."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import bnnmc
from bnnmc.cli.report import what_if
from bnnmc.data.decades import Scale
from bnnmc.decisions.constraints import Linear
from bnnmc.decisions.region import Region
from bnnmc.decisions.spans import Span
from tests.decisions.conftest import QUICK
from tests.estimators.small_fits import fit_quietly, short, tiny

pytestmark = pytest.mark.filterwarnings("error")
PLAIN = {"outcome": "real", "noise": "gaussian"}


@pytest.fixture(scope="module")
def assay():
    """The response peaks at 50 for a dose of 0.001, when the salt is 0."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": np.geomspace(1e-5, 10, 50), "salt": rng.random(50)})
    y = 50 - (np.log10(X.dose) + 3) ** 2 - 8 * X.salt + rng.normal(0, 0.1, 50)
    return fit_quietly(short(**PLAIN, **QUICK), X, y)


@pytest.fixture(scope="module")
def others():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"control": np.resize([0, 0.01, 0.1, 1, 10, 100], 36)})
    X["cells"] = rng.permutation(np.geomspace(1, 1e7, 36)).round()
    X["charge"] = -rng.permutation(np.geomspace(1e-3, 10, 36))
    X["wait"] = pd.to_timedelta(rng.permutation(np.geomspace(1, 1e5, 36)).round(), "s")
    return fit_quietly(tiny(**PLAIN), X, rng.normal(size=36))


def test_an_effect_finds_the_peak(assay):
    found = bnnmc.effect(assay, "dose", at={"salt": 0})
    assert_allclose(found.grid, np.geomspace(1e-5, 10, 50))
    assert found.mean.max() == pytest.approx(50, abs=0.5)
    assert 3e-4 < found.grid[found.mean.argmax()] < 3e-3
    assert_allclose(np.diff(bnnmc.effect(assay, "salt").grid, 2), 0, atol=1e-12)


@pytest.mark.parametrize("bounds", [None, {"dose": (0, 10.0)}, {"dose": (1e-6, 1)}])
def test_suggestions_are_searched_spaced_and_rounded_by_ratios(assay, bounds):
    bounds = {"salt": 0.1} | (bounds or {})
    doses = bnnmc.suggest(assay, bounds=bounds, n=3, random_state=0).dose.to_numpy()
    # Once the peak is in the batch, one run may try the unknown below the least dose so far.
    doses = doses[doses >= 1e-5]
    assert len(doses) >= 2 + (len(bounds) == 1)
    assert_allclose(np.log10(doses), -3, atol=0.8)
    assert pdist(np.log10(doses)[:, None]).min() > 0.15
    assert doses.tolist() == [float(f"{dose:.3g}") for dose in doses]


def test_listed_doses_are_told_apart(assay):
    bounds = {"salt": 0.1, "dose": [1e-5, 1e-4, 1e-3, 1e-2, 1, 10]}
    found = bnnmc.suggest(assay, bounds=bounds, n=3, random_state=0)
    assert sorted(found.dose) == [1e-4, 1e-3, 1e-2]


def test_a_trace_stays_a_trace_under_constraints():
    spans = [Span(1e-6, 1, scale=Scale(1e-6)), Span(0, 1), Span(0, 1)]
    linear = Linear(np.array([[1.0, 1, 1], [1, -1, 0]]), np.array([1.0, 0]), np.array([1, 0], bool))
    points = Region(spans, linear).points(256, np.random.default_rng(0))
    assert_allclose(points.sum(axis=1), 1)
    assert (points[:, 0] <= points[:, 1] + 1e-9).all()
    assert (np.histogram(np.log10(points[:, 0]), range(-6, 0))[0] > 256 / 6 / 2).all()


def test_sensitivity_gives_each_decade_an_equal_share(assay):
    found = bnnmc.sensitivity(assay, n_points=256)
    variances = np.array([np.var(np.linspace(-2, 4, 999) ** 2), 64 / 12])
    assert_allclose(found.total, variances / variances.sum(), atol=0.03)
    assert found.logarithmic == ["dose"]
    assert "Varied on a log scale: 'dose'" in found.summary()


def test_zeros_signs_and_whole_numbers_are_kept(others):
    control, cells, charge = (bnnmc.effect(others, j).grid for j in range(3))
    assert (control[0], control[-1]) == (0, 100)
    assert (np.histogram(control, [0.01, 0.1, 1, 10, 100])[0] >= 10).all()
    assert cells[:3].tolist() == [1, 2, 3]
    assert_allclose(charge, -np.geomspace(10, 1e-3, 50))
    found = bnnmc.suggest(others, goal="learn", n=2, random_state=0)
    assert found.cells.tolist() == [int(float(f"{count:.3g}")) for count in found.cells]
    assert found.cells.dtype == np.int64


def test_axes_are_logarithmic(assay, others):
    def drawn(plot, *args):
        return plot(*args, ax=Figure().subplots())

    scales = [drawn(bnnmc.plot.response, others, j).get_xscale() for j in range(4)]
    assert scales == ["symlog", "log", "symlog", "log"]
    ax = drawn(bnnmc.plot.effect, bnnmc.effect(assay, "salt", "dose", grid=11))
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    assert_allclose(ax.get_ylim(), (1e-5, 10))
    x = np.geomspace(1e-3, 1e3, 20)[:, None]
    line = bnnmc.BayesianLinearRegression().fit(x, np.log(x[:, 0]))
    ax = drawn(bnnmc.plot.fit, line, x, np.log(x[:, 0]))
    assert ax.get_xscale() == "log"
    assert np.median(ax.lines[0].get_xdata()) == pytest.approx(1, rel=0.05)


def test_a_slider_has_as_many_stops_in_each_decade(others):
    control, cells, charge, _ = (
        each["labels"] for each in what_if.what_if_panel(others, 0.9).data["controls"]
    )
    assert control[:3] == ["0", "0.01", "0.011"]
    assert np.diff([control.index(stop) for stop in ("0.1", "1", "10", "100")]).tolist() == [20] * 3
    assert cells[:3] == ["1", "2", "3"]
    assert (charge[0], charge[-1]) == ("-10", "-0.001")

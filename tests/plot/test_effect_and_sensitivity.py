import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc import plot
from tests.estimators.small_fits import fit_quietly, tiny

COST = r"$\cost$"


def test_a_category_gives_a_curve_for_each_level(regressor, ax):
    found = bnnmc.effect(regressor, "kind", COST, grid=4)
    plot.effect(found, output="v", ax=ax).figure.savefig(io.BytesIO(), format="svg")
    assert_allclose([line.get_ydata() for line in ax.lines], found.mean[..., 1])
    assert [text.get_text() for text in ax.get_legend().get_texts()][1] == "kind = _b"


def test_two_numbers_give_a_map(regressor, ax):
    found = bnnmc.effect(regressor, "idle", COST, grid=(11, 12))
    plot.effect(found, ax=ax).figure.savefig(io.BytesIO(), format="svg")
    assert_allclose(ax.collections[0].get_array(), found.mean[..., 0].T)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("idle", r"\$\cost\$")


def test_indices_are_ranked_with_their_intervals(regressor, ax):
    found = bnnmc.sensitivity(regressor, n_points=64)
    plot.sensitivity(found, output="v", level=0.5, top=2, ax=ax)
    assert ax.get_yticklabels()[0].get_text() == "kind"
    assert_allclose(
        [bar.get_width() for bar in ax.patches[::2]], [found.first[2, 1], found.total[2, 1]]
    )
    assert_allclose(
        ax.collections[1].get_segments()[0][:, 0], np.array(found.interval(0.5))[:, 2, 1]
    )


def test_a_response_shows_dates_as_dates_and_bears_gaps(ax):
    days = pd.Series(pd.date_range("2024-01-01", periods=20)).mask(np.arange(20) == 3)
    with pytest.warns(bnnmc.DataWarning, match="left out"):
        model = fit_quietly(tiny(), pd.DataFrame({"day": days, "blank": np.nan}), np.sin(range(20)))
    curve, rug = plot.response(model, "day", ax=ax).lines
    assert curve.get_xdata()[0] == rug.get_xdata()[0] == np.datetime64("2024-01-01")
    ax.clear()
    assert plot.response(model, "blank", ax=ax).texts[0].get_text() == "left out of the model"


@pytest.mark.parametrize("draw", [plot.effect, plot.sensitivity])
def test_a_model_is_not_taken_for_a_result(draw, regressor):
    with pytest.raises(TypeError, match=r"must come from bnnmc\."):
        draw(regressor)

import numpy as np
import pytest

import bnnmc
from tests.estimators.small_fits import IGNORE_SHORT_RUNS
from tests.estimators.structured import TABLES, estimator

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS)


def fitted(name):
    return estimator(name).fit(*TABLES[name][:2])


def solid_lines(ax):
    return [line.get_ydata() for line in ax.lines if line.get_linestyle() == "-"]


def test_a_forecast_has_each_series_median():
    model = fitted("panel")
    wanted = model.predictive(model.future_rows(3)).median.reshape(4, 3)
    assert np.array(solid_lines(bnnmc.plot.forecast(model, 3))) == pytest.approx(wanted)
    with pytest.raises(ValueError, match="fitted with a time"):
        bnnmc.plot.forecast(fitted("nested"))


def test_survival_and_contrast_draw_their_results():
    model = fitted("treatment")
    curves, contrast = bnnmc.survival(model, by="dose"), bnnmc.contrast(model, "dose")
    assert np.array(solid_lines(bnnmc.plot.survival(curves))) == pytest.approx(curves.mean)
    by_row, average = solid_lines(bnnmc.plot.contrast(contrast))[:2]
    assert by_row == pytest.approx(np.sort(contrast.by_row["mean"]))
    assert average[0] == pytest.approx(contrast.mean)

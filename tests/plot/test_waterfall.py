import pytest
from matplotlib.cbook import is_math_text
from numpy.testing import assert_allclose

import bnnmc
from bnnmc import plot


def test_the_bars_lead_from_the_base_to_the_prediction(regressor, X, ax):
    found = bnnmc.contributions(regressor, X[:2], X[2:9])
    bars = plot.contributions(found, 1, ax=ax).patches
    starts, widths = [bar.get_x() for bar in bars], [bar.get_width() for bar in bars]
    assert_allclose(widths, sorted(found.mean[1, :, 0], key=abs, reverse=True))
    ends = [start + width for start, width in zip(starts, widths, strict=True)]
    assert_allclose([*starts, regressor.predict(X[:2])[1, 0]], [found.base[0], *ends])
    texts = [label.get_text() for label in ax.get_yticklabels()] + [ax.get_xlabel()]
    assert sum("$" in text for text in texts) >= 2
    assert not any(map(is_math_text, texts))


def test_the_least_columns_share_a_bar(classifier, X, ax):
    found = bnnmc.contributions(classifier, X[:1], X[2:9])
    bars = plot.contributions(found, output="low", top=1, ax=ax).patches
    assert ax.get_yticklabels()[2].get_text() == "2 other columns"
    assert sum(bar.get_width() for bar in bars) == pytest.approx(found.mean[0, :, 2].sum())
    with pytest.raises(TypeError, match=r"must come from bnnmc\.contributions"):
        plot.contributions(classifier)

"""Whatever scores a model reads its targets as the fit did."""

import numpy as np
import pytest

import bnnmc
from bnnmc import scorers
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, noisy_curve, tiny

pytestmark = pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, "ignore::bnnmc.DataWarning")

(X, Y), (X_NEW, Y_NEW) = noisy_curve(24), noisy_curve(24, seed=1)
IS_GAP = np.arange(24) % 8 == 0


def as_typed(kind, y):
    """Clean targets with gaps, and the same as someone typed them."""
    if kind is bnnmc.BNNRegressor:
        return np.where(IS_GAP, np.nan, y), np.where(IS_GAP, -999, y)
    labels = np.where(y > 0, "yes", "no")
    typed = np.where(np.arange(24) % 5 == 0, np.char.upper(labels), labels)
    return np.where(IS_GAP, None, labels), np.where(IS_GAP, "N/A", typed)


@pytest.mark.parametrize("kind", [bnnmc.BNNRegressor, bnnmc.BNNClassifier])
def test_scores_and_verdicts(kind):
    model = tiny(kind).fit(X, as_typed(kind, Y)[0])
    clean, typed = as_typed(kind, Y_NEW)
    for score in scorers.log_likelihood, kind.score:
        wanted = score(model, X_NEW[~IS_GAP], clean[~IS_GAP])
        assert score(model, X_NEW, typed) == pytest.approx(wanted)
    wanted = bnnmc.verdict(model, X_NEW, clean)
    assert repr(bnnmc.verdict(model, X_NEW, typed)) == repr(wanted)


@pytest.mark.parametrize("kind", [bnnmc.BNNRegressor, bnnmc.BNNClassifier])
def test_comparisons(kind):
    models = {"one": tiny(kind, hidden=1)}
    clean, typed = (bnnmc.compare(models, X, y, cv=2, effort=0.02) for y in as_typed(kind, Y))
    assert repr(typed) == repr(clean)

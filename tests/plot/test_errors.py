import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnnmc
from bnnmc import plot


def test_predictions_and_their_intervals_stand_at_the_observed_values(regressor, X, Y, ax):
    assert plot.predicted_vs_observed(regressor, X, Y, output="v", y_err=1.0, ax=ax) is ax
    predictive = regressor.predictive(X, y_err=1.0)
    assert_allclose(ax.collections[0].get_offsets(), np.c_[Y["v"], predictive.mean[:, 1]])
    bars = np.array(ax.collections[1].get_segments())[..., 1]
    assert_allclose(bars.T, np.array(predictive.interval(0.9))[..., 1])


def test_residuals_are_split_by_their_intervals_and_skip_missing_targets(regressor, X, Y, ax):
    y = Y.to_numpy().copy()
    y[:5, 0] = np.nan
    inside, outside = plot.residuals(regressor, X, y, level=0.5, ax=ax).collections
    predictive = regressor.predictive(X[5:])
    mean, (lower, upper) = predictive.mean[:, 0], predictive.interval(0.5)
    covered = ((lower <= y[5:]) & (y[5:] <= upper))[:, 0]
    points = np.c_[mean, y[5:, 0] - mean]
    assert_allclose(inside.get_offsets(), points[covered], atol=1e-5)
    assert_allclose(outside.get_offsets(), points[~covered], atol=1e-5)


def test_each_fold_is_predicted_by_its_own_model(X, Y, ax):
    inputs, y = X.iloc[:, :2], Y["v"]
    halves = np.arange(80) < 30, np.arange(80) >= 30
    models = [bnnmc.BayesianLinearRegression().fit(inputs[~half], y[~half]) for half in halves]
    plot.predicted_vs_observed(models, [inputs[h] for h in halves], [y[h] for h in halves], ax=ax)
    held_out = np.r_[models[0].predict(inputs[:30]), models[1].predict(inputs[30:])]
    assert_allclose(ax.collections[0].get_offsets(), np.c_[y, held_out])


def test_calibration_is_the_coverage_of_each_interval(regressor, X, Y, ax):
    levels, shares = plot.calibration(regressor, X, Y, output=1, ax=ax).lines[0].get_data()
    for level, share in zip(levels[5::10], shares[5::10], strict=True):
        lower, upper = regressor.predictive(X).interval(level)
        assert share == ((lower <= Y) & (upper >= Y))["v"].mean()


def test_calibration_of_several_classes_bins_the_likeliest(classifier, X, labels, ax):
    stated, observed = plot.calibration(classifier, X, labels, ax=ax).lines[0].get_data()
    confidence = classifier.predict_proba(X).max(axis=1)
    bins = np.argsort(confidence).reshape(4, 20)
    assert_allclose(stated, confidence[bins].mean(axis=1))
    assert_allclose(observed, (classifier.predict(X) == labels)[bins].mean(axis=1))


def test_calibration_follows_a_class_that_one_fold_never_saw(classifier, binary, X, labels, ax):
    folds = [binary, classifier], [X[:10], X[10:30]], [labels[:10], labels[10:30]]
    stated, observed = plot.calibration(*folds, output="_mid", ax=ax).lines[0].get_data()
    assert_allclose(stated, classifier.predict_proba(X[10:30])[:, 1].sum() / 30)
    assert_allclose(observed, np.mean(labels[:30] == "_mid"))


def test_bad_input_names_its_cause(regressor, classifier, X, Y, labels):
    for call, words in [
        (lambda: plot.residuals(classifier, X, labels), "use plot.calibration"),
        (lambda: plot.residuals(regressor, X, Y[:5]), "80 rows but y has 5"),
        (lambda: plot.residuals(regressor, X, Y["v"]), r"predictions have \(80, 2\)"),
        (lambda: plot.residuals(regressor, X, Y * np.nan), "no observed value"),
        (lambda: plot.residuals([regressor] * 2, X, Y), "lists of as many folds"),
        (lambda: plot.calibration(classifier, X, np.zeros(80)), "none of the classes"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


def test_calibration_leaves_out_rows_without_a_label(classifier, X, labels, ax):
    missing = np.arange(len(X)) % 3 == 0
    expected = plot.calibration(classifier, X[~missing], labels[~missing], ax=ax).lines[0]
    for gapped in (np.where(missing, None, labels), np.ma.array(labels, mask=missing)):
        ax.clear()
        drawn = plot.calibration(classifier, X, gapped, ax=ax).lines[0]
        assert_allclose(drawn.get_xydata(), expected.get_xydata(), rtol=1e-5)

"""Class probabilities, and the labels that users bring."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from bnnmc import BNNClassifier
from tests.estimators.small_fits import (
    IGNORE_FAR_ROWS,
    IGNORE_SHORT_RUNS,
    noisy_curve,
    rms,
    short,
    tiny,
)

pytestmark = pytest.mark.filterwarnings("error", IGNORE_SHORT_RUNS, IGNORE_FAR_ROWS)

LINE = np.linspace(-2, 2, 40)[:, None]


@pytest.mark.parametrize("slopes", [[0, 2], [-2, 0, 2]])
def test_probabilities_approach_the_true_ones(slopes):
    X = noisy_curve(600, 1)[0]
    y = (X * slopes + np.random.default_rng(1).gumbel(size=(600, len(slopes)))).argmax(axis=1)
    model = short(BNNClassifier, hidden=3).fit(X, y)
    mean, sd = model.predict_proba(LINE, return_std=True)
    errors = mean - softmax(LINE * slopes, axis=1)
    assert rms(errors.ravel()) < 0.05
    assert rms((errors / sd).ravel()) < 3


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_and_their_sd_are_the_moments_of_the_named_draws(n_classes):
    X = 50 + 10 * noisy_curve()[0]
    model = tiny(BNNClassifier, dtype="float64").fit(X, np.arange(16) % n_classes)
    draws = model.posterior_.draws
    units = np.tanh(X @ draws["hidden_weights"] + draws["hidden_biases"][:, :, None])
    logits = units @ draws["output_weights"] + draws["output_biases"][:, :, None]
    logits += X @ draws["linear_weights"]
    each = softmax(logits, axis=3) if n_classes > 2 else expit(logits * [-1, 1])
    assert_allclose(model.function_draws(X), each)
    mean, sd = model.predict_proba(X, return_std=True)
    assert_allclose(mean, each.mean(axis=(0, 1)))
    assert_allclose(sd, each.std(axis=(0, 1)))
    assert_array_equal(model.predict(X), mean.argmax(axis=1))


@pytest.mark.parametrize("sampler", ["hmc", "metropolis"])
def test_separable_sorted_classes_with_a_lone_row(sampler):
    labels = np.array(["low"] * 20 + ["high"] * 19 + ["odd"])
    model = short(BNNClassifier, hidden=3, sampler=sampler).fit(LINE, labels)
    assert model.classes_.tolist() == ["high", "low", "odd"]
    assert model.predict([[-1], [1]]).tolist() == ["low", "high"]
    probabilities = model.predict_proba(np.vstack([LINE, [[-1e30], [1e30]]]))
    assert probabilities.min() > 0
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes"] * 8,
        [False, True] * 8,
        [-7.0, 3.0] * 8,
        pd.Series(["no", "yes"] * 8, dtype="category"),
        pd.Series(["no", "yes"] * 8, dtype="string"),
        pd.Series([3, 5] * 8, dtype="Int64"),
        pd.Series([False, True] * 8, dtype="boolean"),
        np.array([3, 5] * 8, dtype=object),
    ],
)
def test_labels_of_any_type_come_back_as_given(labels):
    X = noisy_curve()[0]
    numbered = tiny(BNNClassifier).fit(X, [0, 1] * 8).predict(X)
    assert tiny(BNNClassifier).fit(X, labels).predict(X).tolist() == [labels[k] for k in numbered]


def test_probabilities_are_less_sure_far_from_the_data():
    model = short(BNNClassifier).fit(LINE, np.abs(LINE[:, 0]) > 1)
    near, far = model.predict_proba([[1.6], [50]], return_std=True)[1][:, 0]
    assert far > 1.5 * near

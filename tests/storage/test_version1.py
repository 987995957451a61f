"""Files of format version 1, which every later release must open whole. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bnnmc

FOLDER = Path(__file__).with_name("version1")
FRAME = pd.DataFrame({"depth": [-1.0, 0.5], "soil": ["clay", "sand"]})
NUMBERS = np.array([[0.5, -1.0, 2.0], [0.0, 1.0, -0.5]])
BITS = np.array([[0, 1, 1], [1, 0, 0]])
QUESTIONS = {
    "hmc": lambda model: model.predict(FRAME, return_std=True),
    "metropolis": lambda model: model.predictive(FRAME, rejected=True).interval(0.9),
    "classifier": lambda model: model.predict_proba(FRAME),
    "linear": lambda model: model.predict(NUMBERS, return_std=True),
    "ppca": lambda model: model.score_samples(NUMBERS),
    "gtm": lambda model: model.score_samples(NUMBERS),
    "markov": lambda chain: chain.passage_times("b"),
    "spins": lambda system: system.energy(2 * BITS - 1),
    "boltzmann": lambda model: model.score_samples(BITS),
    "rbm": lambda model: model.score_samples(BITS),
    "dbn": lambda model: np.hstack([model.predict_proba(BITS), model.transform(BITS)]),
}


def kept(name):
    return bnnmc.load(FOLDER / f"{name}.bnn")


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_kept_file_answers_as_it_did_when_saved(name):
    answers = json.loads((FOLDER / "answers.json").read_text())
    assert_allclose(QUESTIONS[name](kept(name)), answers[name], rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("name", ["hmc", "metropolis", "classifier"])
def test_a_kept_network_keeps_its_names_and_resumes(name):
    model = kept(name)
    assert list(model.feature_names_in_) == ["depth", "soil"]
    assert model.categories_ == [None, ["clay", "sand"]]
    before = model.function_draws(FRAME)
    after = model.resume(10).function_draws(FRAME)
    assert after.shape[:2] == (2, 15)
    assert_array_equal(after[:, :5], before)
    assert not np.array_equal(after[:, -1], before[:, -1])

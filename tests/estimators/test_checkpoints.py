"""A checkpoint never replaces a file that is worth more than it."""

import os

import numpy as np
import pytest

import bnnmc
from bnnmc.estimators import base
from bnnmc.estimators.checkpoints import Checkpoints
from tests.estimators.small_fits import fit_quietly, noisy_curve, tiny

X, Y = noisy_curve()
pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")


@pytest.fixture
def path(tmp_path):
    fit_quietly(tiny(), X, Y).save(tmp_path / "model.bnn")
    return tmp_path / "model.bnn"


def stop_at_once(work):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "complete_run", interrupt)
        with pytest.raises(KeyboardInterrupt):
            work()


def test_a_fit_stopped_in_warm_up_is_saved_beside_the_older_model(path):
    older = path.read_bytes()
    stop_at_once(lambda: tiny(checkpoint=path).fit(X, -Y))
    assert path.read_bytes() == older
    with pytest.warns(UserWarning, match=r"unfinished run is in .*model\.bnn\.partial"):
        bnnmc.load(path)
    bnnmc.load(f"{path}.partial").set_params(checkpoint=path).resume()
    np.testing.assert_array_equal(bnnmc.load(path).predict(X), tiny().fit(X, -Y).predict(X))
    assert list(path.parent.iterdir()) == [path]


def test_a_run_that_is_lengthened_stays_in_its_own_file(path):
    model = bnnmc.load(path).set_params(checkpoint=path)
    n_draws = model.function_draws(X).shape[1]
    stop_at_once(lambda: model.resume(5))
    assert list(path.parent.iterdir()) == [path]
    assert bnnmc.load(path).resume().function_draws(X).shape[1] == n_draws + 5


def test_a_file_that_is_no_model_outlasts_an_unfinished_run(path):
    path.write_text("notes")
    stop_at_once(lambda: tiny(checkpoint=path).fit(X, Y))
    assert path.read_text() == "notes"


def test_saves_beside_a_locked_file_do_not_pile_up(path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    model = bnnmc.load(path)
    checkpoints = Checkpoints(model, model._fitted.run, path, seconds=1)
    monkeypatch.setattr(os, "replace", refuse)
    for _ in range(3):
        with pytest.raises(OSError, match="kept as") as refusal:
            checkpoints.save()
        assert set(path.parent.iterdir()) == {path, refusal.value.kept}

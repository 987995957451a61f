"""A checkpoint never replaces a file that is worth more than it."""

import os
from functools import partial

import numpy as np
import pytest

import bnnmc
from bnnmc.estimators import base
from bnnmc.estimators.checkpoints import Checkpoints
from bnnmc.storage.saveable import load_model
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


def n_rows(path):
    return len(load_model(path)._fitted.model.given)


def stop_an_update(path):
    """Leaves three more rows in the partial file."""
    model = bnnmc.load(path).set_params(checkpoint=path)
    stop_at_once(lambda: model.update(X[:3] + 0.01, Y[:3]))
    return path.with_name("model.bnn.partial")


def test_a_finished_model_outlasts_an_unfinished_run_with_more_draws(path):
    older, model = path.read_bytes(), tiny(n_draws=100).fit(X, -Y)
    model._fit = model._fit.extended(1)
    Checkpoints(model, model._fit.run, path, seconds=1).save()
    assert path.read_bytes() == older
    assert load_model(f"{path}.partial")._fitted.run.n_complete == 100


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_fresh_fit_sets_the_rows_of_a_stopped_update_aside(path, is_stopped):
    stopped, fit = stop_an_update(path).read_bytes(), partial(tiny(checkpoint=path).fit, X, -Y)
    with pytest.warns(UserWarning, match=r"lacks: kept as .*model\.bnn\.old\.partial"):
        stop_at_once(fit) if is_stopped else fit()
    assert path.with_name("model.bnn.old.partial").read_bytes() == stopped
    assert path.with_name("model.bnn.partial").exists() == is_stopped


def test_a_fit_to_all_the_rows_of_a_stopped_update_takes_its_place(path):
    stop_an_update(path)
    tiny(checkpoint=path).fit(np.vstack([X[:3] + 0.01, X]), np.append(Y[:3], Y))
    assert list(path.parent.iterdir()) == [path]


def test_more_draws_of_the_older_model_leave_a_stopped_update_waiting(path):
    beside = stop_an_update(path)
    os.utime(beside, (0, 0))
    with pytest.warns(UserWarning, match="unfinished run is in"):
        model = bnnmc.load(path)
    model.set_params(checkpoint=path).resume(2)
    assert n_rows(beside) == len(X) + 3


def test_an_update_can_go_on_from_a_stopped_one(path):
    stop_an_update(path)
    model = load_model(path).set_params(checkpoint=path)
    with pytest.warns(UserWarning, match="goes on from the stopped one"):
        model.update(X[:2] + 0.02, Y[:2])
    assert (n_rows(path), list(path.parent.iterdir())) == (len(X) + 5, [path])


@pytest.mark.filterwarnings("error::UserWarning", "ignore::bnnmc.SamplingWarning")
def test_a_stopped_run_that_was_since_finished_gets_no_warning(path):
    beside = stop_an_update(path)
    load_model(beside).resume().save(path)
    assert len(bnnmc.load(path)._fit.model.given) == n_rows(beside)


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_partial_file_has_its_models_permissions(path, mode):
    path.chmod(mode)
    assert stop_an_update(path).stat().st_mode & 0o777 == mode


def test_saves_beside_a_locked_file_do_not_pile_up(path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    model = bnnmc.load(path)
    checkpoints = Checkpoints(model, model._fitted.run, path, seconds=1)
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr("bnnmc.storage.atomic.RETRY_SECONDS", ())
    for _ in range(3):
        with pytest.raises(OSError, match="kept as") as refusal:
            checkpoints.save()
        assert set(path.parent.iterdir()) == {path, refusal.value.kept}

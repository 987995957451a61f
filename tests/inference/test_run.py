"""The draws depend on the seed alone: not on threads, chunks, interruptions or resuming."""

import signal
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

import bnnmc
from bnnmc import Metropolis
from bnnmc.inference.mcmc.chain import Chain
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = [pytest.mark.filterwarnings(IGNORE_SHORT_RUNS), pytest.mark.usefixtures("no_hang")]

X, Y = noisy_curve()
# Each has state of its own that a snapshot could miss.
CASES = {
    "hmc": ({"sampler": "hmc"}, X, Y),
    "jeffreys": ({"prior": bnnmc.JeffreysPrior(infer_cutoffs=True), "thin": 2}, X, Y),
    "heteroscedastic": ({"noise": "heteroscedastic"}, X, np.where(X > 1.5, np.nan, X)),
    "integrated": ({"sampler": Metropolis(n_steps=3)}, X, Y),
    "sampled": ({"sampler": Metropolis("sampled", n_steps=3), "noise": "student"}, X, Y),
    "paper": ({"sampler": Metropolis("least_squares", 0.1, keep_rejected=True)}, X, Y),
    "classes": ({"kind": bnnmc.BNNClassifier}, X, np.arange(16) % 3),
    "many rows": ({"hidden": (16, 16)}, *noisy_curve(5000)),
}


def fit_case(name, **more):
    settings, X, y = CASES[name]
    return tiny(**settings | more).fit(X, y)


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def interrupt_at(monkeypatch):
    """Arranges one Ctrl-C, when a chain has made that many iterations."""
    advance, pending = Chain.advance, []

    def advance_or_interrupt(chain, stop):
        if pending and chain.done >= pending[0]:
            pending.clear()
            press_ctrl_c()
            while not stop.is_set():
                time.sleep(0.001)
        return advance(chain, stop)

    monkeypatch.setattr(Chain, "advance", advance_or_interrupt)
    monkeypatch.setattr("bnnmc.inference.mcmc.chain.LONGEST_CHUNK", 1)
    return pending.append


@pytest.mark.parametrize("case", CASES)
def test_any_number_of_threads_gives_the_same_draws(case):
    alone = fit_case(case)
    for n_jobs in 2, 4:
        assert_same_draws(fit_case(case, n_jobs=n_jobs), alone)
    first, second = alone.posterior_.draws["hidden_weights"]
    assert not np.any(first == second)


def test_another_seed_or_none_gives_other_draws():
    predictions = [tiny(random_state=seed).fit(X, Y).predict(X)[0] for seed in (0, 1, None, None)]
    assert len(set(predictions)) == 4


@given(parts=st.lists(st.integers(1, 9), min_size=2, max_size=4), thin=st.integers(1, 3))
def test_draws_made_in_parts_are_those_of_one_run(parts, thin):
    model = tiny(n_draws=parts[0], thin=thin).fit(X, Y)
    for part in parts[1:]:
        model.resume(part)
    assert_same_draws(model, tiny(n_draws=sum(parts), thin=thin).fit(X, Y))


def test_thinning_keeps_every_third_draw_and_counts_the_steps_of_all():
    every, thinned = tiny(n_draws=30).fit(X, Y), tiny(thin=3).fit(X, Y)
    assert_array_equal(thinned.function_draws(X), every.function_draws(X)[:, 2::3])
    steps = every.posterior_.stats["n_steps"].reshape(2, 10, 3).sum(axis=2)
    assert_array_equal(thinned.posterior_.stats["n_steps"], steps)


@pytest.mark.parametrize("iteration", [2, 7, 10, 15])
@pytest.mark.parametrize("case", CASES)
def test_resuming_after_ctrl_c_gives_an_unbroken_run(case, iteration, interrupt_at, tmp_path):
    unbroken = fit_case(case)
    interrupt_at(iteration)
    with pytest.raises(KeyboardInterrupt):
        fit_case(case, checkpoint=tmp_path / "model.bnn")
    stopped = bnnmc.load(tmp_path / "model.bnn")
    assert max(chain.done for chain in stopped._fit.run.chains) == iteration
    assert_same_draws(stopped.resume(), unbroken)


def test_ctrl_c_keeps_the_draws_so_far(interrupt_at):
    unbroken, model = tiny().fit(X, Y), tiny()
    interrupt_at(16)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert_array_equal(model.function_draws(X), unbroken.function_draws(X)[:, :6])
    assert "2 chains of 6 draws" in repr(model.posterior_)
    assert_same_draws(model.resume(), unbroken)


def test_a_model_stopped_in_warm_up_says_to_resume(interrupt_at):
    model = tiny()
    interrupt_at(3)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    with pytest.raises(ValueError, match="stopped before the first draw: resume"):
        model.predict(X)
    assert "BNNRegressor" in model._repr_html_()


def test_ctrl_c_stops_a_grid_search(interrupt_at):
    interrupt_at(15)
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(tiny(), {"hidden": [2, 3]}, cv=2).fit(X, Y)


@pytest.mark.parametrize(
    "endless",
    [
        {"thin": 2**31 - 1},
        {"sampler": bnnmc.HMC(n_steps=2**31 - 1, step=1e-9), "n_jobs": 4},
        {"sampler": Metropolis(n_steps=2**31 - 1)},
    ],
)
def test_ctrl_c_does_not_wait_for_the_end_of_a_draw(endless, monkeypatch):
    advance, timer = Chain.advance, threading.Timer(0.05, press_ctrl_c)
    once = threading.Lock()

    def advance_then_interrupt(chain, stop):
        if once.acquire(blocking=False):
            timer.start()
        return advance(chain, stop)

    monkeypatch.setattr(Chain, "advance", advance_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        tiny(n_warmup=0, **endless).fit(*noisy_curve(5000))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("bnnmc")]


def test_a_failed_checkpoint_does_not_end_the_run(monkeypatch, tmp_path):
    save, errors = bnnmc.BNNRegressor.save, [OSError("no space left")]

    def save_after_one_failure(model, *arguments):
        if errors:
            raise errors.pop()
        save(model, *arguments)

    monkeypatch.setattr(bnnmc.BNNRegressor, "save", save_after_one_failure)
    with pytest.warns(UserWarning, match="no checkpoint was written: no space left"):
        model = tiny(checkpoint=tmp_path / "model.bnn", checkpoint_seconds=1e-9).fit(X, Y)
    assert_same_draws(bnnmc.load(tmp_path / "model.bnn"), model)

"""Runs that cross from one process to another, or share a machine with others."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import bnnmc
from bnnmc.inference.mcmc.chain import Chain
from tests.estimators.small_fits import IGNORE_SHORT_RUNS, assert_same_draws, noisy_curve, tiny

pytestmark = [
    pytest.mark.filterwarnings(IGNORE_SHORT_RUNS, "ignore:.*fork"),
    pytest.mark.usefixtures("no_hang"),
]
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")

X, Y = noisy_curve()
UNGUARDED_SCRIPT = """
import bnnmc
from joblib import Parallel, delayed

model = bnnmc.load("first.bnn")
for number, longer in enumerate(Parallel(n_jobs=2)(delayed(model.resume)(n) for n in (100, 0))):
    longer.save(f"worker{number}.bnn")
model.resume(100).save("script.bnn")
"""


def forked(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    return child


def test_an_unguarded_script_and_its_joblib_workers_go_on_from_a_file(tmp_path):
    first = tiny(n_draws=100, n_jobs=2).fit(X, Y)
    first.save(tmp_path / "first.bnn")
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, timeout=240)
    unbroken = tiny(n_draws=200).fit(X, Y)
    for name, wanted in ("script", unbroken), ("worker0", unbroken), ("worker1", first):
        assert_same_draws(bnnmc.load(tmp_path / f"{name}.bnn"), wanted)


@needs_fork
def test_a_fit_after_fork_follows_a_threaded_one(tmp_path):
    parent = tiny(n_jobs=4).fit(X, Y)
    child = forked(lambda: tiny(n_jobs=4).fit(X, Y).save(tmp_path / "child.bnn"))
    child.join()
    assert_same_draws(bnnmc.load(tmp_path / "child.bnn"), parent)


@needs_fork
@pytest.mark.parametrize("iteration", [5, 45], ids=["in warm-up", "while drawing"])
def test_resuming_after_sigkill_gives_an_unbroken_run(iteration, tmp_path):
    path, settings = tmp_path / "model.bnn", {"n_warmup": 40, "n_draws": 40, "n_jobs": 2}

    def sample_slowly_and_never_finish():
        advance = Chain.advance

        def dawdle(chain, stop):
            time.sleep(0.01 if chain.done < iteration + 30 else 300)
            return advance(chain, stop)

        Chain.advance, bnnmc.inference.mcmc.chain.LONGEST_CHUNK = dawdle, 1
        tiny(**settings, checkpoint=path, checkpoint_seconds=0.01).fit(X, Y)

    unbroken, child = tiny(**settings).fit(X, Y), forked(sample_slowly_and_never_finish)
    while child.is_alive() and iterations_saved(path) < iteration:
        time.sleep(0.02)
    child.kill()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert iteration <= iterations_saved(path) <= iteration + 30
    assert_same_draws(bnnmc.load(path).resume(), unbroken)


def iterations_saved(path):
    return min(chain.done for chain in bnnmc.load(path)._fit.run.chains) if path.exists() else 0


@needs_fork
def test_one_job_uses_one_thread_at_a_time_and_none_of_the_blas(tmp_path):
    def note_threads():
        most_threads, start = [], threading.Thread.start

        def count_and_start(thread):
            most_threads.append(threading.active_count())
            start(thread)

        threading.Thread.start = count_and_start
        with threadpool_limits(2):
            square = np.ones((500, 500))
            square @ square
            before = settled_seconds_of_other_threads()
            inputs, y = noisy_curve(3000, 20)
            model = tiny(hidden=30, n_chains=4, n_draws=100).fit(inputs, np.column_stack([y, -y]))
            predictive = model.predictive(inputs)
            predictive.std, predictive.logpdf(0), predictive.sample(50), model.relevance_
            after = settled_seconds_of_other_threads()
        np.save(tmp_path / "found.npy", [max(most_threads), after - before])

    # A child has no threads left over from other tests.
    forked(note_threads).join()
    assert_array_equal(np.load(tmp_path / "found.npy"), [1, 0])


def settled_seconds_of_other_threads():
    """BLAS threads spin for a while after their work, before they sleep."""
    last = None
    while True:
        time.sleep(0.3)
        others = [t for t in psutil.Process().threads() if t.id != threading.get_native_id()]
        seconds = sum(thread.user_time + thread.system_time for thread in others)
        if seconds == last:
            return seconds
        last = seconds

"""However a fit is stopped, `resume` gives the draws of an unbroken run."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import bnnmc
from bnnmc.cli.saved_network import is_finished
from bnnmc.cli.stored_rows import stored_rows
from bnnmc.inference.mcmc.chain import Chain

LONG_FIT = "fit parts.csv {numbers} --draws 1000 --checkpoint-seconds 0.001"
# The command line with chains that stall midway, so that a kill cannot come too late.
STALLING = """
import sys, time
from bnnmc.cli.main import main
from bnnmc.inference.mcmc.chain import Chain
advance = Chain.advance
Chain.advance = lambda chain, stop: time.sleep(300) if chain.done > 50 else advance(chain, stop)
main(sys.argv[1:])
"""


def assert_same_draws(path, other):
    np.testing.assert_equal(*(bnnmc.load(name).posterior_.draws for name in (path, other)))


def test_more_draws(run):
    assert run("resume numbers.bnn --draws 10 -o longer.bnn").code == 0
    run("fit parts.csv {numbers} --draws 30 -o unbroken.bnn")
    assert_same_draws("longer.bnn", "unbroken.bnn")
    assert "already finished" in run("resume numbers.bnn").err


def run_until_signal(run, line, number=signal.SIGINT):
    def advance_once_then_signal(chain, stop):
        advanced = advance(chain, stop)
        if not stop.is_set():
            signal.raise_signal(number)
            while not stop.is_set():
                time.sleep(0.01)
        return advanced

    advance = Chain.advance
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Chain, "advance", advance_once_then_signal)
        return run(line)


def test_a_stopped_fit_leaves_the_older_model_until_it_is_finished(run):
    Path("m.bnn").write_bytes(older := Path("classes.bnn").read_bytes())
    assert "m.bnn is unchanged" in run_until_signal(run, "fit parts.csv {numbers} -o m.bnn").err
    assert Path("m.bnn").read_bytes() == older
    predicted = run("predict m.bnn parts.csv")
    assert "grade_predicted" in predicted.table
    assert "m.bnn holds an earlier model" in predicted.err
    assert run("resume m.bnn").code == 0
    assert_same_draws("m.bnn", "numbers.bnn")
    assert not Path("m.bnn.partial").exists()


def test_a_model_file_remembers_its_dropped_rows(run, parts):
    parts.assign(load=["oops"] * 3 + list(parts["load"][3:])).to_csv("bad.csv", index=False)
    run("fit bad.csv {numbers} --skip-bad-rows -o m.bnn")
    assert stored_rows(bnnmc.load("m.bnn")).notes.n_dropped == 3


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGBREAK", 149)])
def test_a_signal_saves_the_work(run, name, code):
    number = getattr(signal, name, None) or pytest.skip(f"this system has no {name}")
    stopped = run_until_signal(run, "fit parts.csv {numbers} -o stopped.bnn", number)
    assert stopped.code == code
    assert "bnnmc resume stopped.bnn" in stopped.err
    assert "before its first draw" in run("predict stopped.bnn parts.csv").err
    assert run("resume stopped.bnn").code == 0
    assert_same_draws("stopped.bnn", "numbers.bnn")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_leaves_a_checkpoint(run, shorthand):
    command = [sys.executable, "-c", STALLING, *LONG_FIT.format(**shorthand).split()]
    with subprocess.Popen([*command, "-o", "killed.bnn"]) as process:
        while not Path("killed.bnn").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert not is_finished(bnnmc.load("killed.bnn"))
    assert run("resume killed.bnn").code == 0
    run(LONG_FIT + " -o unbroken.bnn")
    assert_same_draws("killed.bnn", "unbroken.bnn")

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


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_saves_the_work(run, monkeypatch, number, code):
    def advance_once_then_signal(chain, stop):
        advanced = advance(chain, stop)
        if not stop.is_set():
            signal.raise_signal(number)
            while not stop.is_set():
                time.sleep(0.01)
        return advanced

    advance = Chain.advance
    with monkeypatch.context() as patch:
        patch.setattr(Chain, "advance", advance_once_then_signal)
        stopped = run("fit parts.csv {numbers} -o stopped.bnn")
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

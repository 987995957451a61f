"""Ctrl-C stops threaded work, wherever the waiting thread happens to be."""

import signal
import time

import pytest

from bnnmc._core.base.buffers import StopFlag
from bnnmc.inference.threads import map_threads


class Interrupting:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def test_ctrl_c_is_not_lost_in_a_finalizer():
    stop, once = StopFlag(), [Interrupting()]

    def work(_):
        for _ in range(500):
            time.sleep(0 if stop.is_set() else 0.01)

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, [0], 1, stop, while_waiting=once.clear)
    assert stop.is_set()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_at_the_very_end_is_raised_too():
    with pytest.raises(KeyboardInterrupt):
        map_threads(abs, [0], 1, while_waiting=Interrupting)

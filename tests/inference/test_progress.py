"""Progress is plain text on stderr: redrawn in a terminal or notebook, and sparse in a log."""

import io
import os
import sys
from types import ModuleType, SimpleNamespace

import pytest

from bnnmc.inference.progress import progress_bar
from tests.estimators.small_fits import fit_quietly, noisy_curve, tiny


@pytest.fixture
def shown(monkeypatch, capsys):
    """What a bar writes for work of some length, on a make-believe clock."""
    clock = SimpleNamespace(now=1e9)
    monkeypatch.setattr("tqdm.std.time", lambda: clock.now)

    def text(progress, seconds):
        with progress_bar(progress, 10 * seconds, "Sampling") as bar:
            for _ in range(10 * seconds):
                clock.now += 0.1
                bar.update()
        out, err = capsys.readouterr()
        assert out == ""
        return err

    return text


def test_a_log_gets_a_line_about_twice_a_minute(shown):
    text = shown("auto", seconds=600)
    assert "\r" not in text
    assert 15 <= len(text.splitlines()) <= 25
    assert all(line.startswith("Sampling:") for line in text.splitlines())
    assert "100%" in text.splitlines()[-1]


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_a_terminal_or_notebook_gets_one_line_redrawn(shown, place, monkeypatch):
    if place == "terminal":
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    else:
        monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    assert shown("auto", seconds=1) == ""
    text = shown("auto", seconds=20)
    assert text.count("\n") == 1
    assert text.count("\rSampling:") > 20


def test_short_work_and_progress_false_are_silent(shown):
    assert shown("auto", seconds=5) == ""
    assert shown(False, seconds=100) == ""


def test_a_fit_reports_up_to_its_end(capsys):
    fit_quietly(tiny(progress=True), *noisy_curve())
    first, *_, last = capsys.readouterr().err.splitlines()
    assert first.startswith("Sampling:   0%")
    assert last.startswith("Sampling: 100%")


def test_a_program_without_stderr_can_fit(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    X, y = noisy_curve()
    assert fit_quietly(tiny(progress=True), X, y).predict(X).shape == y.shape


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_log_that_nobody_reads_does_not_end_the_work(monkeypatch, is_closed):
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as log:
        if is_closed:
            log.close()
        monkeypatch.setattr(sys, "stderr", log)
        X, y = noisy_curve()
        assert fit_quietly(tiny(progress=True), X, y).predict(X).shape == y.shape

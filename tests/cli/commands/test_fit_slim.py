from contextlib import nullcontext
from pathlib import Path

import pytest

import bnnmc
from bnnmc.estimators import base
from bnnmc.estimators.stopped_runs import has_rows

FIT = "fit parts.csv {numbers} --slim -o "


def files_of(stem):
    """Whether each of its files has the training rows."""
    return {path.name: has_rows(bnnmc.load(path)) for path in Path().glob(f"{stem}*")}


def stopped(run, line, where, name):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(where, name, interrupt)
        outcome = run(line)
    assert outcome.code == 130
    return outcome.err


def test_checkpoints_never_put_rows_at_the_path_and_are_gone_at_the_end(run, monkeypatch):
    seen, complete_run = [], base.complete_run

    def watched(windows, chains, n_jobs, progress, save_if_due, *rules):
        save_if_due()
        seen.append(files_of("lean"))
        complete_run(windows, chains, n_jobs, progress, save_if_due, *rules)

    monkeypatch.setattr(base, "complete_run", watched)
    assert "Saved to lean.bnn" in run(FIT + "lean.bnn --checkpoint-seconds 1e-9").out
    assert seen == [{"lean.bnn.partial": True}]
    assert files_of("lean") == {"lean.bnn": False}
    for command in "resume {}", "explain {}", "suggest {} --learn", "report {} -o page.html":
        outcome = run(command.format("lean.bnn"))
        assert (outcome.code, "slim=True" in outcome.err) == (1, True)


@pytest.mark.parametrize("stem", ["lean", "numbers"], ids=["new", "over a full model"])
def test_a_stopped_fit_is_resumed_to_a_slim_file(run, stem):
    expected, before = run("predict numbers.bnn parts.csv").out, files_of(stem)
    for line in f"{FIT}{stem}.bnn --seed 0", f"resume {stem}.bnn":
        assert "with the training rows" in stopped(run, line, base, "complete_run")
        with pytest.warns(match="unfinished run") if before else nullcontext():
            assert files_of(stem) == before | {f"{stem}.bnn.partial": True}
    assert run(f"resume {stem}.bnn").code == 0
    assert files_of(stem) == {f"{stem}.bnn": False}
    assert run(f"predict {stem}.bnn parts.csv").out == expected


def test_ctrl_c_after_the_last_draw_leaves_just_the_slim_file(run):
    assert "was finished" in stopped(run, FIT + "lean.bnn", base.Fit.posterior, "func")
    assert files_of("lean") == {"lean.bnn": False}

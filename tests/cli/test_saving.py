"""Commands that change a model file take turns, lose no rows, and keep them private."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from bnnmc.cli import saving
from bnnmc.cli.main import main
from bnnmc.estimators import base
from bnnmc.storage import locks
from bnnmc.storage.partial import REPLACES
from bnnmc.storage.saveable import load_model

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
PARTIAL = Path("numbers.bnn.partial")


@pytest.fixture(autouse=True)
def _new_tables(run, parts):
    for name, n in ("four", 4), ("seven", 7):
        parts[:n].assign(idle=parts["idle"][:n] + n / 100).to_csv(f"{name}.csv", index=False)
    parts[:40].to_csv("fewer.csv", index=False)


@pytest.fixture
def stop(run):
    def interrupt(*_):
        raise KeyboardInterrupt

    def run_and_stop(line):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(base, "complete_run", interrupt)
            assert run(line).code == 130

    return run_and_stop


@pytest.fixture(params=["now", "by the first release"])
def as_written(request):
    """The first release did not note which file a stopped run was to replace."""

    def rewrite():
        if request.param != "now":
            model = load_model(PARTIAL)
            delattr(model, REPLACES)
            model.save(PARTIAL)

    return rewrite


def n_rows(path="numbers.bnn"):
    return len(load_model(path)._fitted.model.given)


def side_files():
    return sorted(name for name in os.listdir() if name.startswith(".") or name.count(".") > 1)


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("name", ["numbers.bnn", pytest.param("link.bnn", marks=posix)])
def test_a_second_update_waits_and_adds_to_the_first(run, monkeypatch, name):
    def wait_for_second(*arguments):
        monkeypatch.setattr(base, "complete_run", complete_run)
        second.start()
        assert is_waiting.wait(60)
        complete_run(*arguments)

    if name == "link.bnn":
        os.symlink("numbers.bnn", name)
    complete_run, is_waiting = base.complete_run, threading.Event()
    second = threading.Thread(target=main, args=(["update", name, "seven.csv"],))
    monkeypatch.setattr(base, "complete_run", wait_for_second)
    monkeypatch.setattr(saving, "say", lambda words: "waiting" in words and is_waiting.set())
    assert run("update numbers.bnn four.csv").code == 0
    second.join()
    assert (n_rows(), side_files()) == (71, [])


@pytest.mark.parametrize(
    "line",
    [
        "fit parts.csv {numbers} -o numbers.bnn",
        "resume numbers.bnn -o other.bnn",
        "resume classes.bnn -o numbers.bnn",
        "resume numbers.bnn.partial",
    ],
)
def test_ctrl_c_ends_the_wait_and_leaves_the_lock_to_its_holder(run, monkeypatch, line):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(saving, "say", interrupt)
    with locks.locked("numbers.bnn", pytest.fail):
        assert run(line).code == 130
        assert side_files() == [".numbers.bnn.lock"]


def test_a_killed_command_holds_nothing_up(run):
    script = (
        "import os; from bnnmc.storage.locks import locked\n"
        "with locked('numbers.bnn', print): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert "waiting" not in run("update numbers.bnn four.csv").err
    assert (n_rows(), side_files()) == (64, [])


def test_a_model_that_cannot_be_locked_may_be_read_but_not_changed(run):
    os.mkdir(".numbers.bnn.lock")
    assert run("resume numbers.bnn -o other.bnn").code == 0
    assert "cannot lock numbers.bnn" in run("update numbers.bnn four.csv").err
    assert "there is no folder none" in run("resume numbers.bnn -o none/m.bnn").err
    assert not Path("none").exists()


@pytest.mark.parametrize(("line", "total"), [("resume {}", 64), ("update {} seven.csv", 71)])
def test_a_stopped_update_is_taken_up_however_old_it_looks(run, stop, as_written, line, total):
    stop("update numbers.bnn four.csv")
    as_written()
    os.utime(PARTIAL, (0, 0))
    assert "going on with the unfinished fit" in run(line.format("numbers.bnn")).err
    assert (n_rows(), side_files()) == (total, [])


def test_a_stopped_run_that_was_finished_since_does_not_undo_later_rows(run, stop, as_written):
    stop("update numbers.bnn four.csv")
    as_written()
    stale = PARTIAL.read_bytes()
    run("update numbers.bnn seven.csv")
    PARTIAL.write_bytes(stale)
    assert "already finished" in run("resume numbers.bnn").err
    assert (n_rows(), side_files()) == (71, [])


def test_two_updates_of_one_model_are_left_for_the_user_to_choose(run, stop, as_written):
    run("update numbers.bnn seven.csv -o other.bnn")
    stop("update numbers.bnn four.csv")
    as_written()
    shutil.copy("other.bnn", "numbers.bnn")
    for line in "resume numbers.bnn", "update numbers.bnn seven.csv":
        assert "has rows that the stopped run in numbers.bnn.partial lacks" in run(line).err
    assert run("resume numbers.bnn.partial -o numbers.bnn").code == 0
    assert (n_rows(), n_rows("numbers.old.bnn"), side_files()) == (64, 67, ["numbers.old.bnn"])


def test_a_stopped_fit_to_fewer_rows_is_finished_and_the_others_are_kept(run, stop):
    stop("fit fewer.csv {numbers} -o numbers.bnn")
    assert run("update numbers.bnn four.csv").code == 1
    assert "kept as numbers.old.bnn" in run("resume numbers.bnn").err
    assert (n_rows(), n_rows("numbers.old.bnn")) == (40, 60)


def test_a_fit_to_the_same_rows_needs_no_backup(run, stop):
    stop("fit parts.csv {numbers} --hidden 9 -o numbers.bnn")
    assert run("fit parts.csv {numbers} --hidden 2 -o numbers.bnn").code == 0
    assert side_files() == []


def test_a_stopped_run_whose_model_is_gone(run, stop):
    stop("update numbers.bnn four.csv")
    os.remove("numbers.bnn")
    assert run("resume numbers.bnn").code == 0
    assert (n_rows(), side_files()) == (64, [])


def test_a_damaged_partial_file_is_neither_passed_over_nor_deleted(run):
    PARTIAL.write_bytes(cut := Path("numbers.bnn").read_bytes()[:-50])
    assert "numbers.bnn.partial is damaged" in run("update numbers.bnn four.csv").err
    assert run("fit parts.csv {numbers} --hidden 2 -o numbers.bnn").code == 0
    assert Path("numbers.bnn.old.partial").read_bytes() == cut


@posix
def test_a_run_stopped_through_a_link_is_found_by_the_files_own_name(run, stop):
    os.symlink("numbers.bnn", "link.bnn")
    stop("update link.bnn four.csv")
    run("resume numbers.bnn")
    assert (n_rows("link.bnn"), side_files()) == (64, [])


@posix
@pytest.mark.parametrize(
    ("private", "line"),
    [
        ("numbers.bnn", "update numbers.bnn four.csv -o new.bnn"),
        ("numbers.bnn", "resume numbers.bnn -o classes.bnn"),
        ("parts.csv", "fit parts.csv {numbers} -o new.bnn"),
    ],
)
def test_a_model_is_as_private_as_the_file_that_its_rows_come_from(run, private, line):
    os.chmod(private, 0o400)
    assert run(line).code == 0
    assert os.stat(line.split()[-1]).st_mode & 0o777 == 0o600


@posix
def test_a_shared_model_stays_shared_when_a_private_table_is_added(run):
    os.chmod("numbers.bnn", 0o664)
    os.chmod("four.csv", 0o600)
    run("update numbers.bnn four.csv")
    assert (n_rows(), os.stat("numbers.bnn").st_mode & 0o777) == (64, 0o664)

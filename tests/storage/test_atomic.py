"""A write that fails, however it fails, leaves the old file whole."""

import os
import subprocess
import sys

import pytest

from bnnmc.storage.atomic import atomic_write, check_writable, is_stream
from bnnmc.storage.permissions import RestrictedPath

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows refuses this")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model.bnn"
    path.write_bytes(b"old")
    return path


def test_a_kill_during_the_write(old):
    script = (
        "import sys; from bnnmc.storage.atomic import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file:\n"
        "    file.write(b'new'); file.flush(); print('half', flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, old], **pipes) as writer:
        assert writer.stdout.readline().strip() == b"half"
        writer.kill()
    assert old.read_bytes() == b"old"


def test_running_out_of_space(old):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write .*model\.bnn"), atomic_write(old) as file:
            file.write(bytes(2000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_links_and_permissions_survive(old):
    old.chmod(0o600)
    link = old.with_name("latest.bnn")
    link.symlink_to(old)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_draft_is_private_before_anything_is_written(old):
    old.chmod(0o600)
    with atomic_write(old):
        assert [path.stat().st_mode & 0o777 for path in old.parent.iterdir()] == [0o600] * 2


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="needs to set any group")
@pytest.mark.parametrize(("may_change", "group", "mode"), [(True, 77, 0o640), (False, 0, 0o600)])
def test_what_one_group_may_read_is_not_shown_to_another(old, monkeypatch, may_change, group, mode):
    os.chown(old, -1, 77)
    old.chmod(0o640)
    if not may_change:
        monkeypatch.setattr(os, "chown", lambda *_: None)
    with atomic_write(RestrictedPath(new := old.with_name("new.bnn"), sources=(old,))):
        pass
    assert (new.stat().st_gid, new.stat().st_mode & 0o777) == (group, mode)


def test_checking_a_path_changes_nothing(old):
    check_writable(old)
    check_writable(old.with_name("other.bnn"))
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


@pytest.mark.parametrize(("name", "cause"), [("no/m.bnn", "no folder"), ("", "is a folder")])
def test_paths_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(OSError, match=f"cannot write .*{cause}"):
        check_writable(tmp_path / name)


def test_a_file_that_cannot_be_replaced_does_not_cost_the_result(old, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr("bnnmc.storage.atomic.RETRY_SECONDS", ())
    for name in ("model.new.bnn", "model.new2.bnn"):
        with pytest.raises(OSError, match=f"kept as .*{name}"), atomic_write(old) as file:
            file.write(name.encode())
    assert {path.name: path.read_text() for path in old.parent.iterdir()} == {
        "model.bnn": "old",
        "model.new.bnn": "model.new.bnn",
        "model.new2.bnn": "model.new2.bnn",
    }


def test_a_file_that_is_held_for_a_moment_is_waited_for(old, monkeypatch):
    def refuse_once(*_):
        monkeypatch.undo()
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", refuse_once)
    with atomic_write(old) as file:
        file.write(b"new")
    assert {path.name: path.read_text() for path in old.parent.iterdir()} == {"model.bnn": "new"}


@on_windows
def test_a_file_that_stays_open_does_not_cost_the_result(old):
    with open(old), pytest.raises(OSError, match="another program"), atomic_write(old) as file:
        file.write(b"new")
    assert old.read_bytes() == b"old"
    assert old.with_name("model.new.bnn").read_bytes() == b"new"


@on_windows
@pytest.mark.parametrize(("name", "sign"), [("at 12:30.bnn", ":"), ("long" * 20 + "?.bnn", r"\?")])
def test_a_forbidden_name_is_refused_before_the_work(tmp_path, name, sign):
    with pytest.raises(OSError, match=f"Windows allows no {sign}"):
        check_writable(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_the_null_device_is_not_a_file_to_replace():
    assert is_stream(os.devnull)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_redirection_is_added_to(old):
    with open(old, "ab") as log, atomic_write(f"/dev/fd/{log.fileno()}") as file:
        file.write(b" and new")
    assert old.read_bytes() == b"old and new"

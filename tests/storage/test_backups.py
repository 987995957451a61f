"""A backup is whole or absent, and as private as its file."""

import os

import pytest

from bnnmc.storage.backups import backed_up

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs limits, links and modes")
CONTENT = b"dose,result\n" * 200


@pytest.fixture
def book(tmp_path):
    (tmp_path / "book.csv").write_bytes(CONTENT)
    return tmp_path / "book.csv"


def test_without_room_for_a_copy_nothing_is_replaced(book):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(OSError, match="is left as it was"), backed_up(book):
            book.unlink()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.read_bytes() for path in book.parent.iterdir()] == [CONTENT]


def test_a_file_that_was_not_replaced_after_all_leaves_no_copy(book):
    with pytest.raises(PermissionError), backed_up(book):
        raise PermissionError
    assert list(book.parent.iterdir()) == [book]


def test_the_copy_of_a_linked_file_stays_in_its_folder_with_its_mode(book, tmp_path_factory):
    book.chmod(0o640)
    link = tmp_path_factory.mktemp("public") / "latest.csv"
    link.symlink_to(book)
    with backed_up(link) as backup:
        assert backup == book.with_name("book.old.csv")
        assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (CONTENT, 0o640)

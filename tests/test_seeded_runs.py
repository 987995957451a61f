"""With the same seed, draws and predictions equal the recorded ones bit for bit."""

import json

import pytest

from tests import seeded_runs

RECORDED = json.loads(seeded_runs.RECORD.read_text())
CASES = dict(seeded_runs.cases())


@pytest.fixture(scope="module")
def same_arithmetic():
    """A chain is chaotic, so another machine's rounding leaves nothing to compare."""
    here = seeded_runs.arithmetic()
    if other := [name for name, value in here.items() if value != RECORDED["arithmetic"][name]]:
        pytest.skip(f"the record was made with other arithmetic: {', '.join(other)}")


@pytest.mark.usefixtures("same_arithmetic")
@pytest.mark.parametrize("name", CASES)
def test_a_seeded_run_gives_the_recorded_bits(name):
    found = seeded_runs.digests(CASES[name])
    assert [key for key, value in RECORDED[name].items() if found.get(key) != value] == []

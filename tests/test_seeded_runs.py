"""With the same seed, draws and predictions equal the recorded ones bit for bit."""

import json

import pytest

from tests import seeded_runs

RECORDED = json.loads(seeded_runs.RECORD.read_text())
CASES = dict(seeded_runs.cases())


@pytest.mark.parametrize("name", CASES)
def test_a_seeded_run_gives_the_recorded_bits(name):
    # A chain is chaotic, so another machine's rounding leaves nothing to compare.
    if other := seeded_runs.other_arithmetic():
        pytest.skip(f"the record was made with other arithmetic: {', '.join(other)}")
    found = seeded_runs.digests(CASES[name])
    assert [key for key, value in RECORDED[name].items() if found.get(key) != value] == []

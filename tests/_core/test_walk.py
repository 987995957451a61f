import numpy as np
import pytest

from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.walk import walk


def stream():
    return RandomStream(np.random.SeedSequence(0))


@pytest.mark.parametrize("value", [np.nan, 0.0, -1.0, np.inf])
def test_a_senseless_matrix_cannot_lead_outside_the_states(value):
    path = walk(np.full((3, 3), value), np.ones(3), 100, stream())
    assert set(path) <= {0, 1, 2}


def test_sizes_are_checked():
    with pytest.raises(ValueError, match="needs 4 values"):
        walk(np.eye(3), np.ones(2), 5, stream())
    with pytest.raises(ValueError, match="zero or more steps"):
        walk(np.eye(2), np.ones(2), -1, stream())

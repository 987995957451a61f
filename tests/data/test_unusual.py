"""Far rows are named, and ordinary values are not."""

import numpy as np
import pandas as pd
import pytest

from bnnmc import DataWarning
from bnnmc.data.unusual import far_cells, warn_if_far
from tests.data.columns.reading import fit, read

pytestmark = pytest.mark.filterwarnings("error")


def test_far_rows_are_named_in_the_columns_own_terms():
    train = pd.DataFrame({"x": [0, 1], "day": ["2024-01-01", "2024-01-31"], "soil": ["a", "a"]})
    new = pd.DataFrame({"x": [1.9, 10, None], "day": ["2024-02-10", None, "2023-01-01"]})
    columns, training = fit(train)
    with pytest.warns(DataWarning, match="not in the training data"):
        cells = read(train, new.assign(soil="b"))
    assert np.argwhere(far_cells(columns, training, cells)).tolist() == [[1, 0], [2, 1]]
    warn_if_far(columns, training, cells[:1])
    words = "2 rows far outside.*'x' is 10 in row 1, but training saw 0 to 1; .*'day' is 2023-01-01"
    with pytest.warns(DataWarning, match=words) as caught:
        warn_if_far(columns, training, cells)
    assert len(caught) == 1


def test_any_real_change_of_a_constant_is_far():
    columns, training = fit([[0.1], [0.1]])
    new = np.array([[np.float32(0.1)], [0.11]])
    assert far_cells(columns, training, new).tolist() == [[False], [True]]

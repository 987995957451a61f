"""Targets keep their names, and a mask hides their values."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bnnmc.data.checks import check_sample_weight, check_targets
from bnnmc.data.frames import target_names
from bnnmc.data.labels import encode_labels
from tests.data.columns.reading import each_library


@each_library
def test_targets_keep_their_names(frame):
    assert target_names(frame({"a": [1], "b": [2]})) == ["a", "b"]
    assert target_names(pd.Series([1], name="a")) == target_names(pl.Series("a", [1])) == ["a"]
    assert target_names(pl.Series([1])) is target_names([1]) is None


def test_a_masked_value_is_missing_in_every_argument():
    masked = np.ma.masked_equal([1, -999, 2], -999)
    np.testing.assert_array_equal(check_targets(masked, 3, allow_nan=True), [1, np.nan, 2])
    assert masked.data[1] == -999
    for check in check_targets, check_sample_weight, encode_labels:
        with pytest.raises(ValueError, match="row 1: a missing"):
            check(masked, 3)

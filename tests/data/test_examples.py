from pathlib import Path

import pandas as pd
import pytest

import bnnmc
from bnnmc.data.examples import NAMES

FOLDER = Path(__file__).parents[2] / "examples" / "data"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.csv")), ids=lambda path: path.stem)
def test_a_table_is_installed_and_credited(path):
    pd.testing.assert_frame_equal(bnnmc.load_dataset(path.stem), pd.read_csv(path))
    assert f"## {path.stem}\n" in (FOLDER / "README.md").read_text("utf-8")


def test_an_unknown_name_gets_the_known_ones():
    with pytest.raises(ValueError, match=".*".join(NAMES)):
        bnnmc.load_dataset("../README")

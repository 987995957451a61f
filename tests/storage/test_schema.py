"""docs/reference/model-file.md names all that a network's file stores."""

from pathlib import Path

import pytest

from bnnmc.estimators.slim import SlimFit
from tests.storage.version1 import NETWORKS

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "model-file.md"


def keys(value):
    if isinstance(value, dict):
        return set(value) | keys(list(value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("name", ["hmc", "grades"])
def test_the_page_names_every_stored_entry(name):
    model = NETWORKS[name]()
    stored, page = (
        keys([model._saved_state(), SlimFit.of(model._fit).to_saved()]),
        PAGE.read_text("utf-8"),
    )
    assert [key for key in stored - set(model.get_params()) if f"`{key}`" not in page] == []

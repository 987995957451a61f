"""The small public tables that the manual uses. The build copies them from examples/data."""

from importlib.resources import files

import pandas as pd

from bnnmc.data.settings import check_choice

NAMES = "concrete", "electricity", "motors", "penguins-raw", "slump", "smokers"


def load_dataset(name: str) -> pd.DataFrame:
    """One of the real tables that come with bnnmc, as pandas reads its file.

    Their sources and licences are in the manual, and in the package's `datasets/README.md`.

    Parameters
    ----------
    name : {"concrete", "electricity", "motors", "penguins-raw", "slump", "smokers"}

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> bnnmc.load_dataset("motors").columns.tolist()
    ['temperature', 'hours', 'failed']
    """
    path = files("bnnmc") / "datasets" / f"{check_choice('name', name, NAMES)}.csv"
    with path.open("rb") as file:
        return pd.read_csv(file)

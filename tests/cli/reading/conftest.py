import pytest

from bnnmc.cli.reading.table import FileFormat, read_table
from bnnmc.cli.reading.training import Roles, training_data
from bnnmc.cli.reading.values import Skip


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def write_file(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture(scope="session")
def read(write):
    """A file's inputs and targets, as lists by column name."""

    def read_file(content, targets=("y",), ignored=(), categorical=(), skip=False, **stated):
        table = read_table(write(content), targets, FileFormat(**stated))
        skip = skip if isinstance(skip, Skip) else Skip(bad=skip, incomplete=skip)
        data = training_data(table, Roles(targets, ignored, categorical), skip)
        return data.X.join(data.y_frame).to_dict("list")

    return read_file

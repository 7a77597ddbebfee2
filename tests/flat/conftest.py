import pytest
from flat.tables import train_tiles


@pytest.fixture(scope="package")
def model():
    return train_tiles()

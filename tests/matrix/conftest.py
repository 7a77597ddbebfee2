import pytest
from joblib import parallel_config


@pytest.fixture(autouse=True)
def in_this_process():
    """Workers take longer to start than these small jobs take to run."""
    with parallel_config(backend="sequential"):
        yield


@pytest.fixture
def write(tmp_path):
    def to_file(text, name="times.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return to_file

import tempfile

import pytest

KERNEL = """
name = "blur"
sizes = ["n"]
tunables = ["tile", "mode"]
constraints = ["tile <= n"]

[values]
tile = [8, 16, 32, 64]
mode = ["plain", "a b; $(touch x) 'c'"]
"""


@pytest.fixture(autouse=True)
def own_lock(tmp_path_factory, monkeypatch):
    """So that the tests neither wait for a real collection nor hold one up."""
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
    monkeypatch.setattr(tempfile, "tempdir", None)


@pytest.fixture
def blur(tmp_path):
    path = tmp_path / "blur.toml"
    path.write_text(KERNEL)
    return path

import pytest


class Clock:
    """The tested functions advance it themselves."""

    def __init__(self):
        self.now, self.runs = 0.0, []

    def __call__(self):
        return self.now

    def spend(self, seconds, what=None):
        self.now += seconds
        self.runs.append(what)
        return what


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

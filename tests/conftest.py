import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from toolchain import ROOT, cmake_build, run

from offline_trainer.cli import main

for variable in ("SEQTUNE_STORE", "SEQTUNE_TRIALS"):  # no test may read or fill a developer's store
    os.environ.pop(variable, None)


# A worker takes whole files, so the longest ones start first.
LONGEST = ("test_docs.py", "test_sanitized.py", "test_release.py", "test_training.py")


def pytest_addoption(parser):
    parser.addoption("--rest", action="store_true", help="leave out what passed in the last run")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--rest"):
        passed = set(config.cache.get("seqtune/passed", []))
        items[:] = [item for item in items if item.nodeid not in passed]
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        passed = [report.nodeid for report in terminalreporter.stats.get("passed", [])]
        config.cache.set("seqtune/passed", passed)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is no part of this repository."""
    folder = os.environ.get("SEQTUNE_DATA")
    if not folder:
        pytest.skip("set SEQTUNE_DATA to the folder of public data sets")
    return Path(folder).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def seqtune(capsys):
    """Runs the command line in this process."""

    def invoke(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix into which `cmake --install` put the C library. It has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    cmake_build(ROOT, folder / "build", "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", folder / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")

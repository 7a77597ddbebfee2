import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from toolchain import ROOT, cmake_build, run

from offline_trainer.cli import main

for variable in ("SEQTUNE_STORE", "SEQTUNE_TRIALS"):  # no test may read or fill a developer's store
    os.environ.pop(variable, None)


def pytest_addoption(parser):
    parser.addoption("--skipped", action="store_true", help="run only what the last run skipped")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--skipped"):
        skipped = tuple(config.cache.get("seqtune/skipped", None))  # tests, or whole files
        items[:] = [item for item in items if item.nodeid.startswith(skipped)]
    # A worker takes whole files, so the longest one starts first.
    items.sort(key=lambda item: item.path.name != "test_docs.py")


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not hasattr(config, "workerinput"):
        skipped = [report.nodeid for report in terminalreporter.stats.get("skipped", [])]
        config.cache.set("seqtune/skipped", skipped)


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

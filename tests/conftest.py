import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from offline_trainer.cli import main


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

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run

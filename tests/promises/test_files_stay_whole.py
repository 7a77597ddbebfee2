"""A full disk or a kill leaves the old file as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from runtime_plugin.files import write_atomically

TIMES = Path(__file__).parents[2] / "examples" / "matrix" / "times.csv"
COMMANDS = {
    "train": ["train", "saxpy", "--learner", "linear", "--effort", "0.01"],
    "complete": ["matrix", "complete", str(TIMES)],
}
# Both strike when the output is half-way to the disk.
FAULTS = {
    "full": "def fault(_): raise OSError(28, 'No space left on device')",
    "kill": "def fault(_): os.kill(os.getpid(), 9)",
}


def run_with(fault, *arguments):
    code = f"import os, offline_trainer.cli as cli\n{FAULTS[fault]}\nos.fsync = fault\ncli.main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("fault", FAULTS)
def test_the_old_output_survives(tmp_path, command, fault):
    output = tmp_path / "output"
    output.write_text("the old file")
    done = run_with(fault, *COMMANDS[command], "-o", output)
    assert output.read_text() == "the old file"
    if fault == "kill":
        assert done.returncode == -signal.SIGKILL
    else:
        assert (done.returncode, os.listdir(tmp_path)) == (2, ["output"])
        assert "output: cannot be written: No space left" in done.stderr


def test_a_link_and_its_targets_permissions_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_a_file_that_is_open_for_appending_keeps_what_it_had(tmp_path):
    path = tmp_path / "all.csv"
    path.write_text("old\n")
    with path.open("a") as file:
        write_atomically(f"/dev/fd/{file.fileno()}", "new\n")
    assert path.read_text() == "old\nnew\n"

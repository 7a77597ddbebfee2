"""Running compilers and other outside tools from tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = ROOT / "native" / "include"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
# The tools that pip installed come first, whether or not the environment is active.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


def lacking(what):
    """Skips the test. CI installs everything, so there it fails."""
    (pytest.fail if os.environ.get("SEQTUNE_REQUIRE_TOOLS") else pytest.skip)(f"needs {what}")


def need(*tools):
    for tool in tools:
        if not shutil.which(tool, path=PATH):
            lacking(tool)


def run(*command, cwd=None, env=None, input=None):
    """The standard output of a command that must succeed. In `env`, None removes a variable."""
    merged = {**os.environ, "PATH": PATH, **(env or {})}
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        input=input or "",
        capture_output=True,
        text=True,
        errors="replace",
    )
    output = f"{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    assert done.returncode == 0, f"{command[0]} exited with {done.returncode}\n{output}"
    return done.stdout


def cmake_build(source, build, *options, env=None):
    need("cmake")
    run("cmake", "-S", source, "-B", build, *options, env=env)
    run("cmake", "--build", build, "--parallel", min(os.cpu_count() or 1, 8), env=env)
    return build

"""Installed elsewhere, from an sdist's wheel and from a git URL, seqtune works."""

import json
import os
import shlex
import sys
import sysconfig

import pytest
from toolchain import ROOT, need, run

CLEAN = {"PYTHONPATH": None}


def wheel_from_sdist(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, env=CLEAN)
    (wheel,) = folder.glob("*.whl")
    return wheel


def git_url(folder):
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel_from_sdist, git_url])
def test_an_installed_copy_maps_and_serves_its_c_library(tmp_path, source):
    target = tmp_path / "site packages"
    offline = ("--no-deps", "--no-build-isolation", "--no-cache-dir")
    install = (sys.executable, "-m", "pip", "install", *offline, "--target", target)
    run(*install, source(tmp_path / "dist"), cwd=tmp_path, env=CLEAN)

    def seqtune(*arguments):
        # -S hides an editable install, so only the dependencies come from this environment.
        env = {"PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("platlib")])}
        return run(sys.executable, "-S", target / "bin/seqtune", *arguments, cwd=tmp_path, env=env)

    mapping = ("map", "matmul", "m=512", "n=512", "k=512")
    decision = json.loads(seqtune(*mapping, "--machine", "gpu1", "--format", "json"))
    assert [level["level"] for level in decision["levels"]] == [3, 2, 1]
    assert json.loads(seqtune("run", *mapping[1:], "--format", "json"))["correct"]

    flags = shlex.split(seqtune("config", "--cflags", "--libs"))
    assert flags[0].startswith(f"-I{target}")
    run("cc", ROOT / "examples/c_runtime/map_matmul.c", *flags, "-o", tmp_path / "program")
    assert run(tmp_path / "program", 512, 512, 512) == seqtune(*mapping, "--format", "sequoia")

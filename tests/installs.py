"""Virtual environments with seqtune in them, and each distribution's main job."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from toolchain import ROOT, lacking, run

CLEAN = {"PYTHONPATH": None, "PYTHON_GIL": None}


def named(variable):
    if not os.environ.get(variable):
        lacking(variable)
    return Path(os.environ[variable]).absolute()


def built(pattern):
    (path,) = named("SEQTUNE_DIST").glob(pattern)
    return path


class Environment:
    """An empty environment. Its commands run in a folder outside the checkout, unless told."""

    def __init__(self, python, folder):
        self.folder, self.prefix = folder, folder / "an environment"
        run(python, "-m", "venv", "--without-pip", self.prefix, env=CLEAN)
        self.python = self.prefix / "bin/python"
        (self.packages,) = {path.resolve() for path in self.prefix.glob("lib/*/site-packages")}

    def run(self, program, *arguments):
        return run(self.prefix / "bin" / program, *arguments, cwd=self.folder, env=CLEAN)

    def complaint(self, program, *arguments):
        command = [self.prefix / "bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, env={}, capture_output=True, text=True)
        assert done.returncode
        return done.stderr

    def bytes(self):
        return sum(path.lstat().st_blocks * 512 for path in self.prefix.rglob("*"))

    def check_runtime(self):
        """Returns the mapping that a C program gets from the installed library."""
        self.run("python", "-P", ROOT / "tests/packaging/runtime_job.py")
        in_root = (
            "import seqtune; print(seqtune.Model.load('saxpy').bind('gpu1').decide(n=999).basis)"
        )
        assert run(self.python, "-B", "-c", in_root, cwd=ROOT, env=CLEAN) == "learned\n"
        flags = shlex.split(self.run("seqtune", "config", "--cflags", "--libs"))
        assert Path(flags[0].removeprefix("-I")).is_relative_to(self.prefix)
        run("cc", ROOT / "examples/c_runtime/map_matmul.c", *flags, "-o", self.folder / "program")
        mapping = run(self.folder / "program", 512, 512, 512)
        assert mapping.count("instance ") == 4
        return mapping

    def check_trainer(self):
        sizes = ("matmul", "m=512", "n=512", "k=512")
        assert self.check_runtime() == self.run("seqtune", "map", *sizes, "--format", "sequoia")
        assert json.loads(self.run("seqtune", "run", *sizes, "--format", "json"))["correct"]
        rows = [
            f"{n},{tile},{n * (1 + abs(tile - 32))}"
            for n in (64, 128, 256, 512)
            for tile in (16, 32, 64)
        ]
        (self.folder / "times.csv").write_text("\n".join(["n,tile,seconds", *rows]))
        files = [self.folder / name for name in ("blur.toml", "times.csv", "blur.onnx")]
        train = (self.python, "-B", "-m", "seqtune", "train", *files[:2], "-o", files[2])
        run(*train, cwd=ROOT, env=CLEAN)  # where the source hides the installed packages
        answer = self.run("seqtune", "map", "blur.onnx", "n=200", "--format", "json")
        assert json.loads(answer)["tunables"] == {"tile": 32}

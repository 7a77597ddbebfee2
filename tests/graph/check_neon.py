"""Cross-compiles the evaluator for AArch64, and checks its NEON and CRC code under qemu-user.

Needs Debian's gcc-aarch64-linux-gnu and qemu-user. Run: python tests/graph/check_neon.py
"""

import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from cases import CASES, rows_for
from numpy.testing import assert_allclose

from offline_trainer.engine.graphs import run_onnxruntime

NATIVE = Path(__file__).parents[2] / "native"


def build(program):
    sources = [Path(__file__).with_name("run_graph.c"), NATIVE / "trainer/graph.c"]
    sources += [
        *NATIVE.glob("src/graph/*.c"),
        NATIVE / "src/base/error.c",
        NATIVE / "src/base/memory.c",
        NATIVE / "src/base/text.c",
    ]
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-static"]
    flags += [f"-I{NATIVE / folder}" for folder in ("include", "src", "trainer")]
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, *sources, "-lm", "-o", program], check=True)


def check(folder, name, proto):
    graph, rows = proto.graph.SerializeToString(), rows_for(proto)
    expected = run_onnxruntime(proto, rows)
    (folder / "graph").write_bytes(graph)
    rows.tofile(folder / "rows")
    for varying in (1, rows.shape[1]):
        command = ["qemu-aarch64", "./run_graph", "graph", "rows", str(varying)]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        crc = str(zlib.crc32(graph))
        assert done.stderr.decode().split() == ["neon", "portable", crc], name
        neon, portable = np.frombuffer(done.stdout, np.float32).reshape(2, *expected.shape)
        assert_allclose(neon, portable, 1e-5, 1e-5, err_msg=name)
        assert_allclose(portable, expected, 2e-5, 2e-5, err_msg=name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "run_graph"))
        for case in CASES.items():
            check(Path(scratch), *case)
    print(f"{len(CASES)} graphs agree on NEON, the portable code and onnxruntime")

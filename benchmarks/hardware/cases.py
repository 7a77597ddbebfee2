"""The sizes of the benchmark, and the folder that holds what it has measured so far."""

import json
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from offline_trainer.kernels import load_kernel
from offline_trainer.measure.table import TimingsFile
from runtime_plugin import Machine
from runtime_plugin.files import write_atomically

VARIANT = {"dtype": "float32"}
PAPER_LEARNERS = ("linear", "logistic", "transform")

# From cache-resident to memory-bound, and then skinny.
HOST_SIZES = {
    "saxpy": "1500 6007 32768 250007 1048576 5000000 16777216 40000003",
    "sgemv": "100x100 256x256 509x751 1024x1024 2048x2048 5003x4001 8192x4096 32x65536 50000x48",
    "matmul": "64x64x64 127x131x137 256x256x256 500x500x500 1024x1024x1024 2048x2048x2048 "
    "32x4096x1024 4096x64x2048 2003x1999x48",
    "conv2d": "64x64x3x3 256x256x5x5 511x383x7x7 1024x1024x3x3 1000x1000x11x11 2048x2048x5x5 "
    "4096x4096x3x3 32x16384x5x5 20000x50x3x3",
}
CLUSTER_SIZES = {
    "saxpy": "20000 500003 4194304",
    "sgemv": "256x256 1500x2003 64x40000",
    "matmul": "128x128x128 509x601x401 1024x1024x1024 4096x64x512",
    "conv2d": "256x256x3x3 1001x803x5x5 1536x1536x7x7",
}
NUMPY_SIZES = "1024x1024x1024 1531x1201x1777 2048x2048x2048 4096x4096x4096"


class OutOfTimeError(Exception):
    pass


@dataclass
class Work:
    folder: Path
    kernels: list[str]
    size_count: int | None  # of each list, for a cut-down run
    deadline: float  # a value of time.monotonic()
    host: Machine = field(default_factory=Machine.host)

    def cases(self, kernel, listed):
        """Pairs of a label and sizes."""
        names = load_kernel(kernel).sizes
        return [
            (label, dict(zip(names, map(int, label.split("x")), strict=True)))
            for label in listed.split()[: self.size_count]
        ]

    def path(self, stage, name):
        (self.folder / stage).mkdir(parents=True, exist_ok=True)
        return self.folder / stage / name

    def table(self, stage, kernel, backend="cpu"):
        path = self.path(stage, f"{kernel}.csv")
        return TimingsFile(path, load_kernel(kernel), VARIANT, backend)

    def load(self, stage, name):
        path = self.path(stage, f"{name}.json")
        return json.loads(path.read_text()) if path.exists() else {}

    def save(self, stage, name, content):
        write_atomically(self.path(stage, f"{name}.json"), json.dumps(content, indent=1))

    def time_left(self):
        """Raises if there is none."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return left


def geometric_mean(values):
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs)) if logs else None

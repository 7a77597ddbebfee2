"""Measured: what a declared tiling's decide costs. python benchmarks/declared_speed.py"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from offline_trainer.kernels import load_kernel
from seqtune import Machine, Model

EXAMPLES = Path(__file__).parents[1] / "examples" / "tilings"
UNIT = {"kind": "multiprocessor", "children": 1024, "lanes": 32, "bytes": "163 KiB"}
GPU = Machine([{"kind": "device", "children": 108}, UNIT, {"kind": "thread"}], "A100", "sm_80")
CASES, REPEATS = 20, 5


def seconds(tuner):
    """The median over log-uniform sizes, each at its least, and the last of those sizes."""
    names, least = tuner.model.sizes, []
    for row in 2 ** np.random.default_rng(0).uniform(5, 13, (CASES, len(names))):
        sizes, times = dict(zip(names, map(int, row), strict=True)), []
        for _ in range(REPEATS):
            start = time.thread_time()
            tuner.decide(**sizes)
            times.append(time.thread_time() - start)
        least.append(min(times))
    return np.median(least), sizes


def main():
    triton, host = load_kernel("triton_matmul"), Machine.host()
    examples = [load_kernel(path.with_suffix(".toml")) for path in sorted(EXAMPLES.glob("*.py"))]
    for kernel, machine in [(triton, GPU), *((each, host) for each in examples)]:
        tuner = Model.declare(kernel).bind(machine)
        whole, sizes = seconds(tuner)
        legal = len(tuner.top(10_000, **sizes))
        each = f"{whole / legal * 1e6:.2f} us for each of {legal:,} legal configurations"
        print(f"{kernel.name:<17}{whole * 1e3:6.2f} ms, or {each}")
    sides = dict.fromkeys(triton.tunables[:3], tuple(range(16, 464, 16)))
    large = replace(triton, values=triton.values | sides)
    count = np.prod([len(each) for each in large.values.values()])
    whole = seconds(Model.declare(large).bind(GPU))[0]
    print(f"{triton.name:<17}{whole * 1e3:6.2f} ms with {count:,} configurations")


if __name__ == "__main__":
    main()

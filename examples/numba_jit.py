"""A Python JIT: time a Numba kernel, train a model, and specialise each call with it.

Usage: python numba_jit.py [SECONDS TO COLLECT]. It needs `pip install ".[examples]"`.
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numba
import numpy as np

import offline_trainer
from runtime_plugin import Machine

KERNEL = Path(__file__).with_suffix(".toml")
DEFAULT = {"tile": 32, "parallel": 0}
UNSEEN_SIZES = [(45, 70), (200, 333), (1024, 512), (50, 1900), (1500, 1700)]

compiled = {}


def specialise(tile, parallel):
    """Numba compiles the closure's `tile` in as a constant."""

    def transpose(a, out):
        m, n = a.shape
        for block in numba.prange((m + tile - 1) // tile):
            for start in range(0, n, tile):
                for j in range(start, min(start + tile, n)):
                    for i in range(block * tile, min(block * tile + tile, m)):
                        out[j, i] = a[i, j]

    if (tile, parallel) not in compiled:
        compiled[tile, parallel] = numba.njit(transpose, parallel=bool(parallel))
    return compiled[tile, parallel]


def seconds(function, m, n):
    a, out = np.arange(m * n, dtype=np.float32).reshape(m, n), np.empty((n, m), np.float32)
    function(a, out)
    assert np.array_equal(out, a.T)
    return min(timeit.repeat(partial(function, a, out), number=1, repeat=5 + 10**6 // (m * n)))


def measure(m, n, tile, parallel):
    return seconds(specialise(tile, parallel), m, n)


def main(budget=30):
    with tempfile.TemporaryDirectory() as folder:
        timings, sizes = Path(folder, "timings.csv"), {"m": range(32, 2049), "n": range(32, 2049)}
        offline_trainer.collect(
            KERNEL, timings, sizes=sizes, measure=measure, budget=budget, timeout=120
        )
        tuner = offline_trainer.train(KERNEL, timings).bind(Machine.host())

    code = {}

    def tuned(a, out):
        """All that the JIT does at call time. The comparison below pays for it too."""
        m, n = a.shape
        decision = tuner.decide(m=m, n=n)
        if decision not in code:
            code[decision] = specialise(**decision.tunables)
        code[decision](a, out)

    speedups = []
    for m, n in UNSEEN_SIZES:
        speedups.append(measure(m, n, **DEFAULT) / seconds(tuned, m, n))
        print(f"{m:5} x {n:<5} {tuner.decide(m=m, n=n).tunables!s:32} {speedups[-1]:.2f}x")
    print(f"Speed against the fixed default {DEFAULT}: {geometric_mean(speedups):.2f}x")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

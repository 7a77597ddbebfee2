"""A transposition in Numba, with tiles and threads that seqtune picks with no timings.

pip install numba
python numba_transpose.py
"""

import time
from pathlib import Path

import numba
import numpy as np

from seqtune import Machine, Model


@numba.njit(parallel=True, cache=True)
def transpose(x, out, rows, columns):
    m, n = x.shape
    down, across = -(-m // rows), -(-n // columns)
    for tile in numba.prange(down * across):
        top, left = tile // across * rows, tile % across * columns
        for i in range(np.uint64(top), np.uint64(min(top + rows, m))):
            for j in range(np.uint64(left), np.uint64(min(left + columns, n))):
                out[j, i] = x[i, j]


def run(x, out, *, rows, columns, threads):
    numba.set_num_threads(threads)
    transpose(x, out, rows, columns)


def arrays(m, n):
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) for shape in ((m, n), (n, m))]


def expected(x):
    return x.T


if __name__ == "__main__":
    tuner = Model.declare(Path(__file__).with_suffix(".toml")).bind(Machine.host())
    for m, n in ((100, 100), (1000, 1500), (2048, 2048)):
        tunables = tuner.decide(m=m, n=n).tunables
        *inputs, output = arrays(m, n)
        run(*inputs, output, **tunables)  # compiles
        start = time.perf_counter()
        run(*inputs, output, **tunables)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(output, expected(*inputs), rtol=1e-3)
        print(f"{m} x {n}: {tunables}, {seconds * 1e3:.3f} ms")

"""Pairwise distances in Numba, with tiles and threads that seqtune picks with no timings.

pip install numba
python numba_distances.py
"""

import time
from pathlib import Path

import numba
import numpy as np

from seqtune import Machine, Model


@numba.njit(parallel=True, fastmath=True, cache=True)
def squared_distances(x, y, out, rows, columns, depth):
    (m, d), n = x.shape, len(y)
    down, across = -(-m // rows), -(-n // columns)
    for tile in numba.prange(down * across):
        top, left = tile // across * rows, tile % across * columns
        for first in range(0, d, depth):
            for i in range(top, min(top + rows, m)):
                for j in range(left, min(left + columns, n)):
                    total = out[i, j] if first else np.float32(0)
                    # Numba vectorises a loop only if it knows that the index is not negative.
                    for k in range(np.uint64(first), np.uint64(min(first + depth, d))):
                        total += (x[i, k] - y[j, k]) ** 2
                    out[i, j] = total


def run(x, y, out, *, rows, columns, depth, threads):
    numba.set_num_threads(threads)
    squared_distances(x, y, out, rows, columns, depth)


def arrays(m, n, d):
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) for shape in ((m, d), (n, d), (m, n))]


def expected(x, y):
    return (x**2).sum(axis=1)[:, None] + (y**2).sum(axis=1) - 2 * x @ y.T


if __name__ == "__main__":
    tuner = Model.declare(Path(__file__).with_suffix(".toml")).bind(Machine.host())
    for m, n, d in ((8, 8, 16), (500, 500, 200), (20, 5000, 1000)):
        tunables = tuner.decide(m=m, n=n, d=d).tunables
        *inputs, output = arrays(m, n, d)
        run(*inputs, output, **tunables)  # compiles
        start = time.perf_counter()
        run(*inputs, output, **tunables)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(output, expected(*inputs), rtol=1e-3)
        print(f"{m} x {n} x {d}: {tunables}, {seconds * 1e3:.3f} ms")

"""A Numba kernel that tunes itself as it is called. It needs `pip install ".[examples]"`.

Usage: python numba_jit.py [STORE]. With a folder for the store, a second run repeats no trial.
"""

import sys

import numba
import numpy as np

import seqtune

VALUES = {"tile": [32, 4, 8, 16, 64, 128], "parallel": [False, True]}  # the first are the default
STORE = sys.argv[1] if __name__ == "__main__" and sys.argv[1:] else None


def blocked(a, out, tile):
    m, n = a.shape
    for block in numba.prange((m + tile - 1) // tile):
        for start in range(0, n, tile):
            for j in range(start, min(start + tile, n)):
                for i in range(block * tile, min(block * tile + tile, m)):
                    out[j, i] = a[i, j]


COMPILED = {False: numba.njit(blocked), True: numba.njit(blocked, parallel=True)}


@seqtune.autotune(VALUES, sizes=lambda a, out: {"m": len(a), "n": len(out)}, store=STORE)
def transpose(a, out, *, tile, parallel):
    COMPILED[parallel](a, out, tile)


if __name__ == "__main__":
    for m, n in (45, 70), (1024, 512), (1500, 1700):
        a, out = np.random.default_rng(0).random((m, n), np.float32), np.empty((n, m), np.float32)
        choice = transpose.settle(a, out)  # the program's own calls would get there too
        assert np.array_equal(out, a.T)
        print(f"{m:5} x {n:<5} {choice}")

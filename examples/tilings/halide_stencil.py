"""A 5 x 5 Gaussian blur in Halide, whose schedule seqtune picks for each size, with no timings.

pip install halide
python halide_stencil.py
"""

import time
from functools import cache
from pathlib import Path

import halide as hl
import numpy as np

from seqtune import Machine, Model

WEIGHTS = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]).astype(np.float32) / 256


@cache
def compile_blur(rows, columns):
    """The register tile is compiled in. The image must be at least as large as it."""
    image, weights = hl.ImageParam(hl.Float(32), 2), hl.ImageParam(hl.Float(32), 2)
    down, across = hl.Param(hl.Int(32)), hl.Param(hl.Int(32))
    x, y, xi, yi, xo, yo, block = (hl.Var() for _ in range(7))
    sums, blurred = hl.Func(), hl.Func()
    window = hl.RDom([(0, 5), (0, 5)])
    q, p = window.x, window.y

    sums[x, y] += image[x + q, y + p] * weights[q, p]
    blurred[x, y] = sums[x, y]

    blurred.tile(x, y, xi, yi, columns, rows).vectorize(xi).unroll(yi)
    blurred.tile(x, y, xo, yo, x, y, across, down, hl.TailStrategy.GuardWithIf)
    blurred.fuse(xo, yo, block).parallel(block)
    sums.compute_at(blurred, x).vectorize(x).unroll(y)
    sums.update().reorder(x, y, p, q).vectorize(x).unroll(y).unroll(p)
    return blurred.compile_to_callable([image, weights, down, across])


def run(image, blurred, *, rows, columns, height, width):
    compile_blur(rows, columns)(image, WEIGHTS, height // rows, width // columns, blurred)


def arrays(m, n):
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) for shape in ((m + 4, n + 4), (m, n))]


def expected(image):
    m, n = np.subtract(image.shape, 4)
    return sum(image[p : p + m, q : q + n] * w for (p, q), w in np.ndenumerate(WEIGHTS))


if __name__ == "__main__":
    tuner = Model.declare(Path(__file__).with_suffix(".toml")).bind(Machine.host())
    for m, n in ((100, 100), (1200, 1600), (3000, 200)):
        tunables = tuner.decide(m=m, n=n).tunables
        *inputs, output = arrays(m, n)
        run(*inputs, output, **tunables)  # compiles
        start = time.perf_counter()
        run(*inputs, output, **tunables)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(output, expected(*inputs), rtol=1e-3)
        print(f"{m} x {n}: {tunables}, {seconds * 1e3:.3f} ms")

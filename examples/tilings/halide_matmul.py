"""A Halide matmul whose schedule seqtune picks for each size, with no timings.

pip install halide
python halide_matmul.py
"""

import time
from functools import cache
from pathlib import Path

import halide as hl
import numpy as np

from seqtune import Machine, Model


@cache
def compile_matmul(rows, columns):
    """The register tile is compiled in. The block around it is a pair of arguments."""
    a, b = hl.ImageParam(hl.Float(32), 2), hl.ImageParam(hl.Float(32), 2)
    down, across = hl.Param(hl.Int(32)), hl.Param(hl.Int(32))
    x, y, z, xi, yi, xo, yo, block = (hl.Var() for _ in range(8))
    panels, sums, c = hl.Func(), hl.Func(), hl.Func()
    k = hl.RDom([(0, a.width())]).x

    # Halide's first index runs along a row. Tiles at an edge repeat the last row or column.
    panels[xi, z, x] = b[hl.min(x * columns + xi, b.width() - 1), z]
    sums[xi, yi, x, y] += a[k, hl.min(y * rows + yi, a.height() - 1)] * panels[xi, k, x]
    c[x, y] = sums[x % columns, y % rows, x // columns, y // rows]

    masked = hl.TailStrategy.GuardWithIf
    c.output_buffer().dim(0).set_min(0).dim(1).set_min(0)
    c.tile(x, y, xi, yi, columns, rows, masked).vectorize(xi).unroll(yi)
    c.tile(x, y, xo, yo, x, y, across, down, masked).fuse(xo, yo, block).parallel(block)
    panels.compute_at(c, block).bound(xi, 0, columns).reorder(xi, x, z).vectorize(xi)
    sums.compute_at(c, x).bound(xi, 0, columns).bound(yi, 0, rows).vectorize(xi).unroll(yi)
    sums.update().reorder(xi, yi, k).vectorize(xi).unroll(yi).unroll(k, 2)
    return c.compile_to_callable([a, b, down, across])


def run(a, b, c, *, rows, columns, down, across):
    compile_matmul(rows, columns)(a, b, down, across, c)


def arrays(m, n, k):
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) for shape in ((m, k), (k, n), (m, n))]


def expected(a, b):
    return a @ b


if __name__ == "__main__":
    tuner = Model.declare(Path(__file__).with_suffix(".toml")).bind(Machine.host())
    for m, n, k in ((100, 100, 100), (1000, 1000, 1000), (40, 3000, 500)):
        tunables = tuner.decide(m=m, n=n, k=k).tunables
        *inputs, output = arrays(m, n, k)
        run(*inputs, output, **tunables)  # compiles
        start = time.perf_counter()
        run(*inputs, output, **tunables)
        seconds = time.perf_counter() - start
        np.testing.assert_allclose(output, expected(*inputs), rtol=1e-3)
        print(f"{m} x {n} x {k}: {tunables}, {seconds * 1e3:.3f} ms")

"""Small made-up timings whose winners are known."""

from itertools import product

import numpy as np
import pandas as pd

import offline_trainer
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine

TILES = Kernel(
    "tiles",
    sizes=("n",),
    tunables=("tile", "threads"),
    constraints=("threads <= machine.leaves", "8 * tile * tile <= core.bytes", "tile <= n"),
    default={"tile": 16, "threads": 1},
)
CONFIGURATIONS = list(product([4, 8, 16, 32, 64, 128], [1, 2, 3, 4, 6, 8, 12, 16]))
SIZES = np.geomspace(64, 65536, 24).astype(int).tolist()


def cpu(cores=16, core_bytes=2**18, name="box"):
    levels = [{"kind": "memory", "children": cores}, {"kind": "core", "bytes": core_bytes}]
    return Machine(levels, name=name)


def fits(n, tile, threads, cores=16, core_bytes=2**18):
    return threads <= cores and 8 * tile * tile <= core_bytes and tile <= n


def seconds(n, tile, threads):
    """The best tile is near sqrt(n) / 2, and threads pay off as n grows."""
    misfit = 1 + 0.3 * np.log2(2 * tile / n**0.5) ** 2
    return 1e-6 * misfit * (n / threads + 100 * threads)


def share(n, decision):
    best = min(seconds(n, *each) for each in CONFIGURATIONS if fits(n, *each))
    return best / seconds(n, **decision.tunables)


def tile_timings(sizes=SIZES):
    rows = [(n, *each) for n in sizes for each in CONFIGURATIONS if fits(n, *each)]
    table = pd.DataFrame(rows, columns=["n", "tile", "threads"])
    return table.assign(machine="box", seconds=[seconds(*row) for row in rows])


def train_tiles(table=None, kernel=TILES, **options):
    table = tile_timings() if table is None else table
    return offline_trainer.train(kernel, table, {"box": cpu()}, **options)


GRID = Kernel("grid", sizes=("n",), tunables=("x", "y"))


def grid_seconds(centre, x, y):
    return 1 + 0.05 * ((x - centre[0]) ** 2 + (y - centre[1]) ** 2)


def grid_timings(centres, side=12):
    """One size. Each machine is fastest at its own centre."""
    return pd.DataFrame(
        {"machine": name, "n": 100, "x": x, "y": y, "seconds": grid_seconds(centre, x, y)}
        for name, centre in centres.items()
        for x, y in product(range(side), repeat=2)
    )

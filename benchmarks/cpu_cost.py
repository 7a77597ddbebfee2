"""Replayed: the CPU cost model beside a blocked DGEMM on 80 cores. python benchmarks/cpu_cost.py

Reads $SEQTUNE_DATA/timings/blocked_dgemm_icx. Each shape has one random configuration, so no pick
can be scored. The figure is a rank correlation of log times, once a linear fit to the logarithms of
m, n and k is taken out of both the measured and the predicted ones.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from offline_trainer.engine.tiling_costs import Tiles, tile_seconds
from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import CONSTANTS, MappingSpace
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.fitting import Fit, fit_factors
from runtime_plugin import Machine

FOLDER = Path(os.environ.get("SEQTUNE_DATA", "data")) / "timings" / "blocked_dgemm_icx"
BLOCKS = [tile + loop for tile in ("oc", "lc", "rb") for loop in "mnk"]
FITTED_ROWS = 1000  # the first; every figure is of the others
SCALAR = 1 / 8  # of a vector's doubles. The fastest runs do about one multiply-add a cycle.


def without_size(logs, sizes):
    columns = np.column_stack([np.ones(len(sizes)), np.log(sizes)])
    return logs - columns @ np.linalg.lstsq(columns, logs, rcond=None)[0]


def as_tree_mappings(kernel, machine, tiles):
    """The outer block, on the best grid of threads. A mapping has no place for the other two."""
    cases = TreeCases(
        [MappingSpace(kernel, machine, variant={"dtype": "float64"})] * len(tiles), tiles.sizes
    )
    counts, ones = -(-tiles.sizes // tiles.blocks[:, 0]), np.ones(len(tiles), np.int64)
    seconds = []
    for most in {machine.leaves // across for across in range(1, machine.leaves + 1)}:
        down = np.minimum(most, counts[:, 0])
        across = np.minimum(machine.leaves // down, counts[:, 1])
        mappings = np.column_stack([tiles.blocks[:, 0], down, across, ones, ones])
        seconds.append(cases.cost(cases.nearest_legal(mappings)))
    return np.min(seconds, axis=0)


def calibrated(kernel, machine, tiles, seconds):
    """Each shape has one timing, so they are fitted as they are, and not against one another."""
    return fit_factors(
        lambda factors: np.log(tile_seconds(kernel, machine, tiles, factors) / seconds),
        np.arange(len(seconds)),
        np.ones(len(seconds)),
        Fit(noise=1, prior=0.1, level_weight=1, rounds=15),
    )


def main():
    kernel, machine = load_kernel("matmul"), Machine.load(FOLDER / "icx_80.toml")
    table = pd.read_csv(FOLDER / "timings.csv.gz")
    blocks, seconds = table[BLOCKS].to_numpy().reshape(-1, 3, 3), table.time_ms.to_numpy() / 1e3
    tiles = Tiles(table[["m", "n", "k"]].to_numpy(), blocks, element_bytes=8, unrolled=1)
    fitted = calibrated(kernel, machine, tiles.take(slice(FITTED_ROWS)), seconds[:FITTED_ROWS])
    tiles, seconds = tiles.take(slice(FITTED_ROWS, None)), seconds[FITTED_ROWS:]
    scalar = np.where(np.array(CONSTANTS) == "vector_use", SCALAR, 1)
    tasks = np.ceil(tiles.sizes / tiles.blocks[:, 0])[:, :2].prod(axis=1)
    work = np.ceil(tasks / machine.leaves) * tiles.blocks[:, 0, :2].prod(axis=1) * tiles.sizes[:, 2]
    for label, predicted in {
        "The busiest thread's flops alone": work,
        "As a tree mapping": as_tree_mappings(kernel, machine, tiles),
        "As a tiling": tile_seconds(kernel, machine, tiles),
        "As a tiling, told that the code is scalar": tile_seconds(kernel, machine, tiles, scalar),
        f"As a tiling, calibrated on {FITTED_ROWS} other rows": tile_seconds(
            kernel, machine, tiles, fitted
        ),
    }.items():
        both = (without_size(np.log(each), tiles.sizes) for each in (predicted, seconds))
        print(f"{spearmanr(*both).statistic:.3f}  {label}")


if __name__ == "__main__":
    if not FOLDER.is_dir():
        sys.exit(__doc__)
    main()

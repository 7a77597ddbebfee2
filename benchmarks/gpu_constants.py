"""Fits the GPU cost model's constants to the timings in SEQTUNE_DATA, and scores its picks.

python benchmarks/gpu_constants.py             # with the figures in the source
python benchmarks/gpu_constants.py --held-out  # also without each GPU, and without each kernel
python benchmarks/gpu_constants.py --write     # fits on everything, and rewrites the source
"""

import argparse
import hashlib
import json
import os
import re
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from gpu_fitting import Sweep, fit

from offline_trainer.cli.common import print_table
from offline_trainer.engine.tiling_costs import CONSTANT_VALUES, Tiles
from offline_trainer.engine.tilings import Tiler
from offline_trainer.engine.tree_space import CONSTANTS
from offline_trainer.kernels import load_kernel
from runtime_plugin import Machine

ROOT = Path(__file__).resolve().parents[1]
HEADER = ROOT / "native/src/estimate/gpu_constants.h"
KEPT_FITS = ROOT / "build/gpu_constants"
CONSTANT = re.compile(r"X\((\w+), SQ_FITTED\([^,]+, ([^)]+)\)\)")

# Each set's weight in a fit: more for more sizes and GPUs.
SETS = {
    "inductor_mm": 2,
    "triton_matmul_square": 0.7,
    "gemm_gpu": 0.7,
    "conv2d_gpu": 1,
    "conv2d_gpu_mixed": 0.3,
}


def factors_without(gpu=None, kernel=None):
    """Factors for `tile_seconds`, fitted from the guesses with no timing of that GPU, in any set,
    or of that set's kernel. A fit takes about 10 s, and is kept in KEPT_FITS."""
    sources = [*sorted(HEADER.parent.glob("gpu*")), Path(__file__).with_name("gpu_fitting.py")]
    text = "".join(CONSTANT.sub(r"\1 \2", path.read_text()) for path in sources)
    kept = [
        at
        for at, sweep in enumerate(sweeps())
        if _gpu_of(sweep.machine.name) != _gpu_of(gpu)
        and _kernel_of(sweep.name) != _kernel_of(kernel)
    ]
    timings = [f"{sweep.seconds.sum():.9g}" for sweep in sweeps()]
    key = hashlib.sha256(repr((text, SETS, timings, kept)).encode()).hexdigest()
    file = KEPT_FITS / f"{key[:16]}.json"
    if not file.exists():
        KEPT_FITS.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(_fitted([sweeps()[at] for at in kept])))
        partial.replace(file)
    return _as_factors(json.loads(file.read_text()))


@cache
def sweeps():
    data, found = Path(os.environ["SEQTUNE_DATA"]), []
    for name in SETS:
        folder = data / "timings" / name
        kernel, tiles = load_kernel(folder / "tiled.toml"), folder / "tiles.csv.gz"
        table = pd.read_csv(tiles if tiles.exists() else folder / "timings.csv.gz")
        for gpu, rows in table.groupby("machine"):
            machine = Machine.load(data / "machines" / f"{gpu}.toml")
            found.append(_sweep(name, kernel, machine, rows))
    return found


def _sweep(name, kernel, machine, table):
    """The rows that can launch, in cases where some row ran."""
    keys = [*kernel.variants, *kernel.sizes]
    table = table.sort_values(keys, kind="stable")
    cases, parts, launches = table.groupby(keys), [], []
    for _, rows in table.groupby(list(kernel.variants) or "machine"):
        tiler = Tiler(kernel, machine, rows.iloc[0][list(kernel.variants)].to_dict())
        tiles, own = tiler.tiles(rows[list(kernel.sizes)], rows[list(kernel.tunables)])
        parts.append(tiles)
        launches.append(own)
    tiles = Tiles(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Tiles)))
    seconds = table.time_ms.fillna(cases.time_ms.transform("max")).to_numpy() / 1000
    columns = cases.ngroup().to_numpy(), seconds, table.time_ms.isna().to_numpy()
    sweep = Sweep(name, kernel.tiling.kernel, machine, tiles, *columns)
    return sweep.take(np.concatenate(launches) & np.isfinite(seconds))


def _gpu_of(name):
    return name and name.removesuffix("_unspecified")


def _kernel_of(name):
    return name and name.removesuffix("_mixed")


def _as_factors(figures):
    pairs = zip(CONSTANTS, CONSTANT_VALUES, strict=True)
    return np.array([figures.get(name, value) / value for name, value in pairs])


def _fitted(kept):
    guesses = {name: float(guess) for name, guess in CONSTANT.findall(HEADER.read_text())}
    factors = fit(kept, _as_factors(guesses), list(guesses), SETS)
    return {n: v for n, v in zip(CONSTANTS, factors * CONSTANT_VALUES, strict=True) if n in guesses}


def write():
    figures = dict(zip(CONSTANTS, factors_without() * CONSTANT_VALUES, strict=True))

    def line(match):
        return f"X({match[1]}, SQ_FITTED({figures[match[1]]:.3g}, {match[2]}))"

    HEADER.write_text(CONSTANT.sub(line, HEADER.read_text()))
    print(f"Wrote {HEADER.relative_to(ROOT)}. Build again, and retrain the bundled models.")


def scored_parts():
    """Each row of the table, and the sweeps whose cases it averages."""
    for name in SETS:
        own = [sweep for sweep in sweeps() if sweep.name == name]
        if name != "inductor_mm":
            yield name, own
            continue
        for kind, width, units in (("16-bit", 2, 1), ("tf32", 4, 1), ("float32", 4, 0)):
            for sweep in own:
                rows = (sweep.tiles.element_bytes == width) & (sweep.tiles.matrix_units == units)
                yield f"{name}, {kind}, {_gpu_of(sweep.machine.name)}", [sweep.take(rows)]


def report(held_out):
    fits = {"As built": lambda sweep: None}
    if held_out:
        fits["Without its GPU"] = lambda sweep: factors_without(gpu=sweep.machine.name)
        fits["Without its kernel"] = lambda sweep: factors_without(kernel=sweep.name)

    def cell(own, factors_for):
        picks = (np.concatenate([s.picks(factors_for(s), k) for s in own]) for k in (1, 8))
        return "; ".join(f"{np.exp(np.log(shares).mean()):.3f}" for shares in picks)

    rows = [[name, *(cell(own, each) for each in fits.values())] for name, own in scored_parts()]
    print_table(["Share of the optimum: the pick; the best of 8", *fits], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--held-out", action="store_true", help="takes about four minutes at first")
    parser.add_argument("--write", action="store_true", help=f"rewrite {HEADER.name}")
    options = parser.parse_args()
    write() if options.write else report(options.held_out)

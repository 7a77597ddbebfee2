"""The public GPU timings in SEQTUNE_DATA, as rows that the estimator can time."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from offline_trainer.engine.tiling_costs import Tiles, Timer, counts_timer, tile_timer
from offline_trainer.engine.tilings import Tiler
from offline_trainer.kernels import Kernel, load_kernel
from runtime_plugin import Machine

DATA = Path(os.environ["SEQTUNE_DATA"])
TIMINGS = ("inductor_mm", "triton_matmul_square", "gemm_gpu", "conv2d_gpu", "conv2d_gpu_mixed")
LOOP_NESTS = ("gemm", "conv3x3", "syrk", "fdtd", "gemv_rows", "gemv_columns")
PROGRAMS = ("attention", "attention_backward", "rows", "matmul")
ATTENTION_TILES = "attention_tiles"
# Sets that time the same kernel as another. They are left out of a fit together.
SAME_KERNEL = {
    "conv2d_gpu_mixed": "conv2d_gpu",
    "matmul": "inductor_mm",
    ATTENTION_TILES: "attention",
}
# Seconds that these sources' times include for the launch from Python, by the data's own notes.
LAUNCHES = {("attention", "H100"): 65e-6, ("rows", "H100"): 24e-6, ("rows", "T4"): 30e-6}


@dataclass(frozen=True)
class Sweep:
    """One set's rows on one GPU. Those of a case are side by side."""

    name: str  # of the set
    gpu: str
    timer_of: Callable[[np.ndarray], Timer]  # for some of the rows that it began with
    rows: np.ndarray  # which of those it still has
    case: np.ndarray  # rows of one problem have the same number
    seconds: np.ndarray  # a failure has its case's slowest
    failed: np.ndarray
    best: np.ndarray  # the case's least time, whether or not that row is thought to launch

    def take(self, chosen: np.ndarray) -> "Sweep":
        columns = ("rows", "case", "seconds", "failed", "best")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    @cached_property
    def predicted(self) -> Timer:
        timer = self.timer_of(self.rows)
        launch = LAUNCHES.get((SAME_KERNEL.get(self.name, self.name), self.gpu), 0)
        return lambda factors: timer(factors) + launch

    def picks(self, factors: np.ndarray | None, count: int = 1) -> np.ndarray:
        """For each case, the best share among the `count` rows that the estimator puts first."""
        order = np.lexsort((self.predicted(factors), self.case))
        first = np.arange(len(order)) - np.searchsorted(self.case, self.case) < count
        shares = np.where(first, (self.best / self.seconds)[order], 0)
        return np.maximum.reduceat(shares, np.unique(self.case, return_index=True)[1])


def mean_share(shares: np.ndarray) -> float:
    return float(np.exp(np.log(shares).mean()))


@cache
def kernel_of_set(name: str) -> Kernel:
    if name == ATTENTION_TILES:
        return load_kernel(Path(__file__).with_name("attention.toml"))
    place = f"loop_nests/{name}.toml" if name in LOOP_NESTS else f"timings/{name}/tiled.toml"
    return load_kernel(DATA / place)


@cache
def table_of(name: str) -> pd.DataFrame:
    if name == ATTENTION_TILES:
        table = pd.read_csv(DATA / "programs/attention.csv.gz")
        return table.assign(batches=table["batch"] * table["heads"])
    if name in LOOP_NESTS:
        return pd.read_csv(DATA / f"loop_nests/{name}.csv.gz")
    tiles = DATA / "timings" / name / "tiles.csv.gz"
    return pd.read_csv(tiles if tiles.exists() else tiles.with_name("timings.csv.gz"))


@cache
def machine_of(gpu: str, name: str = "") -> Machine:
    folder = "programs/machines" if name == ATTENTION_TILES else "machines"
    return Machine.load(DATA / folder / f"{gpu}.toml")


def case_columns(kernel: Kernel, table: pd.DataFrame) -> list[str]:
    """Those that tell one problem on a GPU from another, variants first."""
    unseen = [name for name in ("batch", "causal") if name in table]  # by attention's tiling
    return [*kernel.variants, *kernel.sizes, *unseen]


def tiles_of(kernel: Kernel, machine: Machine, table: pd.DataFrame) -> tuple[Tiles, np.ndarray]:
    """Each row's tiles, and whether they launch. The table is sorted by its variants."""
    parts, launches = [], []
    for _, rows in table.groupby(list(kernel.variants) or "machine"):
        tiler = Tiler(kernel, machine, rows.iloc[0][list(kernel.variants)].to_dict())
        tiles, own = tiler.tiles(rows[list(kernel.sizes)], rows[list(kernel.tunables)])
        parts.append(tiles)
        launches.append(own)
    columns = (np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Tiles))
    return Tiles(*columns), np.concatenate(launches)


def launch_errors(name: str) -> tuple[int, int, int]:
    """The rows; those called launchable that failed; and those refused that ran."""
    kernel, found = kernel_of_set(name), []
    for gpu, table in table_of(name).groupby("machine"):
        table = table.sort_values(case_columns(kernel, table), kind="stable")
        launches, ran = tiles_of(kernel, machine_of(gpu), table)[1], table["time_ms"].notna()
        found.append([len(table), (launches & ~ran).sum(), (~launches & ran).sum()])
    return tuple(np.sum(found, axis=0).tolist())


def tiled_sweeps(name: str, table: pd.DataFrame | None = None) -> list[Sweep]:
    """The rows that are thought to launch, by default of the whole set."""
    kernel, table = kernel_of_set(name), table_of(name) if table is None else table
    keys = case_columns(kernel, table)
    return [
        _tiled_sweep(name, kernel, gpu, rows.sort_values(keys, kind="stable"))
        for gpu, rows in table.groupby("machine")
    ]


def _tiled_sweep(name: str, kernel: Kernel, gpu: str, table: pd.DataFrame) -> Sweep:
    machine = machine_of(gpu, name)
    tiles, launches = tiles_of(kernel, machine, table)
    cases = table.groupby(case_columns(kernel, table)).ngroup().to_numpy()

    def timer_of(rows: np.ndarray) -> Timer:
        return tile_timer(kernel.tiling.kernel, machine, tiles.take(rows))

    return _sweep(name, gpu, timer_of, cases, table["time_ms"].to_numpy() / 1000, launches)


def counted_sweeps(name: str, cases: list) -> list[Sweep]:
    """Of kernels that the reader has counted: each case is a machine, counts and seconds."""
    machines = {machine.name: machine for machine, _, _ in cases}
    return [
        _counted_sweep(name, machine, [case for case in cases if case[0].name == gpu])
        for gpu, machine in machines.items()
    ]


def _counted_sweep(name: str, machine: Machine, cases: list) -> Sweep:
    counts = [row for _, own, _ in cases for row in own]
    numbers = np.repeat(np.arange(len(cases)), [len(own) for _, own, _ in cases])
    seconds = np.concatenate([own for _, _, own in cases])

    def timer_of(rows: np.ndarray) -> Timer:
        return counts_timer([counts[row] for row in rows], machine)

    # A failure here costs a tuner no speed: it moves on.
    return _sweep(name, machine.name, timer_of, numbers, seconds, np.isfinite(seconds))


def _sweep(name, gpu, timer_of, cases, seconds, kept) -> Sweep:
    failed = ~np.isfinite(seconds)
    times = pd.Series(np.where(failed, np.nan, seconds)).groupby(cases)
    slowest, best = (times.transform(how).to_numpy() for how in ("max", "min"))
    columns = np.arange(len(cases)), cases, np.where(failed, slowest, seconds), failed, best
    sweep = Sweep(name, gpu.removesuffix("_unspecified"), timer_of, *columns)
    return sweep.take(kept & np.isfinite(best))

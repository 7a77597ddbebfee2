"""The bundled tree models as GPU code and under rules.

python benchmarks/trees/rules.py [--cases N]

The first table needs SEQTUNE_DATA. benchmarks/speed/run.py times a decision with rules.
"""

import argparse
import os
from collections.abc import Iterator
from itertools import product
from math import prod
from operator import le
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.evaluation.result import geometric_mean
from offline_trainer.evaluation.simulated import decided, shares
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.sampling.machines import random_machine
from offline_trainer.learn.tree.random_cases import (
    random_cases,
    unseen_cases,
    with_random_rules,
)
from runtime_plugin import Decision, Machine, Model

KERNELS = ("matmul", "conv2d", "sgemv", "saxpy")
UNSEEN = [1, 2**32]  # a seed that no training has
SHAPES = 1000
POWERS = [{"kind": "multiprocessor", "power_of_two": True, "at_least": 16}]
# For each: whether it is for GPUs, and the keywords of bind. "last" stands for the loop along rows.
RULE_SETS: dict[str, tuple[bool, dict[str, Any]]] = {
    "GPU, no rules": (True, {}),
    "GPU: powers of two from 16, threads divide, rows a multiple of 8": (
        True,
        {
            "rules": [
                *POWERS,
                {"kind": "thread", "divides": True},
                {"loop": "last", "multiple_of": 8, "at_most": 4096},
            ]
        },
    ),
    "GPU: powers of two, only the work-group tiled": (
        True,
        {"rules": POWERS, "tiled": ["multiprocessor"]},
    ),
    "CPU, no rules": (False, {}),
    "CPU: only `core` tiled, one buffer": (False, {"tiled": ["core"], "max_pipeline": 1}),
    "CPU: powers of two": (False, {"rules": [{"power_of_two": True}]}),
    "CPU: rows a multiple of 16, threads divide": (
        False,
        {"rules": [{"loop": "last", "multiple_of": 16}, {"kind": "thread", "divides": True}]},
    ),
}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |")


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def timed_tiles(data: Path, name: str) -> tuple[str, dict[str, int], pd.DataFrame]:
    """The kernel, its sizes, and each timed work-group's tile and threads along i and j."""
    table = pd.read_csv(data / "timings" / name / "tiles.csv.gz")
    if name == "gemm_gpu":
        columns = {"rows": "MWG", "columns": "NWG", "down": "MDIMC", "across": "NDIMC"}
        sizes = {size: size for size in "mnk"}
    else:
        columns = {"rows": "block_size_y * tile_size_y", "columns": "block_size_x * tile_size_x"}
        columns |= {"down": "block_size_y", "across": "block_size_x"}
        sizes = {"m": "height", "n": "width", "u": "filter_height", "v": "filter_width"}
    tiles = table[["machine", "time_ms"]].assign(**{k: table.eval(v) for k, v in columns.items()})
    values = {size: int(table[column].iloc[0]) for size, column in sizes.items()}
    return "matmul" if name == "gemm_gpu" else "conv2d", values, tiles


def nearest_share(decision: Decision, tiles: pd.DataFrame) -> float:
    """Nearest in the logarithms of the tile's two sides and of the threads along each."""
    group, thread = decision.levels[-2:]
    own = [*list(group.tunables.values())[:2], *list(thread.ways.values())[:2]]
    apart = np.square(np.log2(tiles[["rows", "columns", "down", "across"]] / own)).sum(axis=1)
    tied = tiles["time_ms"][np.isclose(apart, apart.min())]
    return geometric_mean(list(tiles["time_ms"].min() / tied))


def print_timed(data: Path, models: dict[str, Model]) -> None:
    print_header("Replayed: the nearest timed tile", "Share", "Worst GPU", "Hand rule")
    for name in ("gemm_gpu", "conv2d_gpu", "conv2d_gpu_mixed"):
        kernel, sizes, table = timed_tiles(data, name)
        ours, by_hand = [], []
        for gpu, tiles in table.groupby("machine"):
            tuner = models[kernel].bind(data / "machines" / f"{gpu}.toml")
            ours.append(nearest_share(tuner.decide(**sizes), tiles))
            by_hand.append(nearest_share(MappingSpace.of(tuner).hand_rule(sizes), tiles))
        print_row(
            f"`{kernel}` on `{name}`", geometric_mean(ours), min(ours), geometric_mean(by_hand)
        )


def machines(is_gpu: bool, count: int) -> Iterator[Machine]:
    """Random, with four levels: one host's GPUs, or one host's CPUs."""
    generator = np.random.default_rng(UNSEEN)
    while count:
        machine = random_machine(generator, 4)
        if [level["kind"] for level in machine.levels[:2]] == [
            "memory",
            "device" if is_gpu else "cache",
        ]:
            count -= 1
            yield machine


def has_work_for_warps(space: MappingSpace, sizes: dict[str, int], warp: int) -> bool:
    """A warp's worth for each multiprocessor, and room in its memory for one warp's outputs."""
    extents = [1 if loop.reduction else sizes[loop.size] for loop in space.kernel.loops]
    if prod(extents) < warp * space.machine.leaves // space.machine.levels[-2]["children"]:
        return False
    sides = ([2**power for power in range(min(e, warp).bit_length())] for e in extents)
    tiles = [list(tile) for tile in product(*sides) if prod(tile) == warp]
    return any(le(*space.bytes_at(sizes, space.steps - 2, tile)) for tile in tiles)


def print_warps(gpus: list[Machine], models: dict[str, Model]) -> None:
    print_header(
        "With a warp's work for each multiprocessor",
        "Cases",
        "Whole warps",
        "Threads' tiles divide",
    )
    generator = np.random.default_rng(UNSEEN)
    for name, model in models.items():
        kernel, whole, divide = load_kernel(name), [], []
        for gpu in gpus:
            tuner, warp = model.bind(gpu), gpu.levels[-2]["lanes"] or 32
            cases = random_cases([MappingSpace(kernel, gpu)], 200, generator)
            for sizes in map(cases.sizes_of, range(len(cases))):
                if not has_work_for_warps(cases.spaces[0], sizes, warp):
                    continue
                group, thread = tuner.decide(**sizes).levels[-2:]
                whole.append(prod(thread.ways.values()) % warp == 0)
                divide.append(
                    not any(group.tunables[t] % thread.tunables[t] for t in group.tunables)
                )
        print_row(f"`{name}`", len(whole), sum(whole), sum(divide))


def print_distinct(gpus: list[Machine], model: Model) -> None:
    print_header(f"Distinct `matmul` work-group tiles in {SHAPES} shapes", "Median GPU", "Most")
    generator = np.random.default_rng(UNSEEN)
    for low, high in ((64, 8192), (16, 16384)):
        shapes = (
            np.exp(generator.uniform(np.log(low), np.log(high), (SHAPES, 3))).round().astype(int)
        )
        for title, rules in (
            ("no rules", None),
            ("powers of two", [{"kind": "multiprocessor", "power_of_two": True}]),
        ):
            counts = []
            for tuner in (model.bind(gpu, rules=rules) for gpu in gpus):
                levels = [tuner.decide(m=m, n=n, k=k).levels[-2] for m, n, k in shapes]
                counts.append(len({tuple(level.tunables.values()) for level in levels}))
            print_row(f"Sizes {low} to {high}, {title}", int(np.median(counts)), max(counts))


def cases_under(name: str, is_gpu: bool, limits: dict[str, Any], count: int) -> TreeCases:
    kernel = load_kernel(name)
    last = kernel.loops[min(1, len(kernel.loops) - 1)].name
    rules = [rule | {"loop": last} if "loop" in rule else rule for rule in limits.get("rules", ())]
    spaces = [
        MappingSpace(kernel, m, limits=limits | {"rules": rules}) for m in machines(is_gpu, count)
    ]
    return random_cases(spaces, count, np.random.default_rng(UNSEEN))


def cases_under_random_rules(name: str, count: int) -> TreeCases:
    first, *rest = (unseen_cases(load_kernel(name), depth, count // 5) for depth in range(2, 7))
    plain, generator = sum(rest, first), np.random.default_rng(UNSEEN)
    cases = TreeCases([with_random_rules(space, generator) for space in plain.spaces], plain.sizes)
    return cases.take(cases.bytes() > 0)


def print_shares(models: dict[str, Model], count: int, effort: int) -> None:
    def share(name: str, cases: TreeCases) -> float:
        return geometric_mean(list(shares(cases, {"": decided(models[name], cases)}, effort)[""]))

    print_header("Simulated: share of the optimum under rules given at `bind`", *models)
    for title, (is_gpu, limits) in RULE_SETS.items():
        print_row(title, *(share(n, cases_under(n, is_gpu, limits, count)) for n in models))
    randoms = (share(name, cases_under_random_rules(name, 2 * count)) for name in models)
    print_row("Random rules, 2 to 6 levels", *randoms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200, help="for each share")
    parser.add_argument("--effort", type=int, default=5000, help="of the optimiser")
    options = parser.parse_args()
    models = {name: Model.load(name) for name in KERNELS}
    gpus = [Machine.load("gpu1"), Machine.load("gpu2"), *machines(True, 10)]
    if "SEQTUNE_DATA" in os.environ:
        data = Path(os.environ["SEQTUNE_DATA"])
        print_timed(data, models)
        described = map(Machine.load, sorted((data / "machines").glob("*.toml")))
        gpus[2:] = [each for each in described if each.levels[-2]["kind"] == "multiprocessor"]
    print_warps(gpus, models)
    print_distinct(gpus, models["matmul"])
    print_shares(models, options.cases, options.effort)


if __name__ == "__main__":
    main()

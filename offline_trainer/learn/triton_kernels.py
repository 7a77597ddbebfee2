"""A flat model of any Triton kernel, taught by its estimates."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from offline_trainer.data.timings import OK, Machines, read_timings
from offline_trainer.data.timings.machines import given_machines
from offline_trainer.feedback import progress, warn
from offline_trainer.kernels import Kernel
from offline_trainer.learn.flat.flat_trainer import train_flat
from runtime_plugin import Machine, Model, SeqtuneError, estimator
from runtime_plugin.adapters.triton.configs import RARE_OPTIONS, configuration_of
from runtime_plugin.adapters.triton.estimates import Estimates, Grid
from runtime_plugin.adapters.triton.gpus import current_machine
from runtime_plugin.adapters.triton.launches import python_function
from runtime_plugin.adapters.triton.reader import Unreadable

Launch = Callable[..., tuple[Grid, Mapping[str, Any]]]
Sizes = Mapping[str, tuple[int, int] | Sequence[int]]

CASES_A_SIZE = 300  # for each size that varies
# What sampled sizes are multiples of, in equal shares; 0 stands for powers of two. Real sizes are
# mostly round, and Triton compiles other code for those that 16 does not divide.
_MULTIPLES = (0, 256, 64, 16, 16, 1)


def train_on_estimates(
    kernel: Any,
    configs: Iterable[Any],
    launch: Launch,
    sizes: Sizes,
    machines: Machines,
    seed: int,
    effort: float,
) -> Model:
    configs = list(configs)
    if not (configs and sizes):
        raise SeqtuneError("training needs at least one Config and one size")
    if not (0 <= seed < 2**32 and effort > 0):
        raise SeqtuneError("the seed must be from 0 to 2^32 - 1, and the effort positive")
    if isinstance(machines, str | os.PathLike) and not os.path.isdir(machines):
        machines = Machine.load(machines)
    given = given_machines(current_machine() if machines is None else machines)
    gpus = {name: Machine.load(each) for name, each in given.items()}
    configurations = _configurations(configs)
    name = getattr(python_function(kernel), "__name__", "kernel")
    described = Kernel(name, tuple(sizes), tuple(configurations[0]))
    cases, rows, unread = _sampled(sizes, effort, np.random.default_rng(seed)), [], []
    for case in progress(cases, "Estimating", len(cases)):
        try:
            times = _estimated(kernel, configs, *launch(**case), gpus)
        except Unreadable as error:
            unread.append(f"at {case}: {error}")
            continue
        for machine, seconds in times.items():
            for configuration, each in zip(configurations, seconds, strict=True):
                outcome = (
                    {"seconds": each, "status": OK} if each < math.inf else {"status": "failed"}
                )
                rows.append({"machine": machine, **case, **configuration, **outcome})
    if not any(row["status"] == OK for row in rows):
        why = f"it cannot be read {unread[0]}" if unread else "no Config can launch on the machines"
        raise (Unreadable if unread else SeqtuneError)(f"{name} cannot be trained: {why}")
    if unread:
        warn(f"{name} cannot be read in {len(unread)} of {len(cases)} cases, as {unread[0]}")
    return train_flat(read_timings(described, rows, gpus), None, seed)


def _estimated(
    kernel: Any,
    configs: list[Any],
    grid: Grid,
    arguments: Mapping[str, Any],
    gpus: Mapping[str, Machine],
) -> dict[str, list[float]]:
    """For each machine, each Config's seconds."""
    read: dict[bool, Estimates] = {}
    times = {}
    for name, gpu in gpus.items():
        if (is_amd := (gpu.architecture or "").startswith("gfx")) not in read:
            read[is_amd] = Estimates(kernel, configs, grid, arguments, gpu)
        counts = read[is_amd].counts_on(gpu)
        times[name] = [estimator.estimate(n, gpu).seconds if n else math.inf for n in counts]
    return times


def _configurations(configs: list[Any]) -> list[dict[str, int | str]]:
    """As training reads Triton's own files, so that `Pruner` takes the model."""
    rows = [configuration_of(vars(config)) for config in configs]
    unset = {name for name, value in RARE_OPTIONS.items() if all(r[name] == value for r in rows)}
    names = dict.fromkeys(name for row in rows for name in row if name not in unset)
    return [{name: row.get(name, "None") for name in names} for row in rows]


def _sampled(sizes: Sizes, effort: float, random: np.random.Generator) -> list[dict[str, int]]:
    """Distinct cases, with the least of every size and the greatest among them."""
    for name, values in sizes.items():
        is_valid = isinstance(values, Sequence) and len(values) > 0
        if not (is_valid and all(isinstance(each, Integral) and each > 0 for each in values)) or (
            _is_range(values) and values[0] > values[1]
        ):
            raise SeqtuneError(
                f'the size "{name}" is {values!r}. Give a tuple (least, greatest), or a list of '
                "values; all are whole numbers from 1 up."
            )
    count = math.ceil(effort * CASES_A_SIZE * sum(min(each) < max(each) for each in sizes.values()))
    columns = [[min(each), max(each), *_drawn(each, count, random)] for each in sizes.values()]
    cases = dict.fromkeys(zip(*columns, strict=True))
    return [dict(zip(sizes, map(int, case), strict=True)) for case in cases]


def _drawn(values: Sequence[int], count: int, random: np.random.Generator) -> list[int]:
    if not _is_range(values):
        return list(random.choice(values, count))
    least, greatest = values
    drawn = np.exp2(random.uniform(math.log2(least), math.log2(greatest), count))
    multiples = random.choice(_MULTIPLES, count)
    powers = np.exp2(np.round(np.log2(drawn)))
    units = np.where(multiples > 0, np.minimum(multiples, powers), powers)
    return list(np.clip(np.round(drawn / units) * units, least, greatest))


def _is_range(values: Sequence[int]) -> bool:
    return isinstance(values, tuple) and len(values) == 2

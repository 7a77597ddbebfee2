"""Fits the cost model to a machine's timings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.timings import Timings
from offline_trainer.engine.tree_cases import Mappings, TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.feedback import progress, warn
from offline_trainer.kernels import Kernel, Value
from offline_trainer.learn.fitting import Fit, centred, fit_factors
from offline_trainer.learn.sampling.sizes import sizes_near
from offline_trainer.learn.tree.random_cases import tree_sizes
from runtime_plugin import Machine, SeqtuneError

_MOST_ROWS = 5000
_FIT = Fit(noise=0.06, prior=0.06, level_weight=0.25, rounds=25)  # loose: it is one machine's
_ENSEMBLE = 8


@dataclass(frozen=True)
class Measured:
    """One machine's successful timings of legal mappings."""

    kernel: Kernel
    machine: Machine
    variants: list[dict[str, Value]]
    variant: NDArray[np.intp]  # for each row, an index into `variants`
    group: NDArray[np.intp]  # rows of one variant and size have the same
    sizes: NDArray[np.int64]
    mappings: Mappings
    seconds: NDArray[np.float64]

    def spaces(self, factors: NDArray[np.float64] | None) -> list[MappingSpace]:
        return [MappingSpace(self.kernel, self.machine, v, factors=factors) for v in self.variants]

    def predicted(self, factors: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        spaces = self.spaces(factors)
        return TreeCases([spaces[at] for at in self.variant], self.sizes).cost(self.mappings)


def measured_on(kernel: Kernel, machine: Machine, table: pd.DataFrame) -> Measured:
    variant, variants = np.zeros(len(table), np.intp), [dict[str, Value]()]
    if kernel.variants:
        variant, keys = pd.factorize(pd.MultiIndex.from_frame(table[list(kernel.variants)]))
        variants = [dict(zip(kernel.variants, key, strict=True)) for key in keys]
    return Measured(
        kernel,
        machine,
        variants,
        variant,
        np.asarray(
            table.groupby([*kernel.variants, *kernel.sizes], observed=True).ngroup(), np.intp
        ),
        table[list(kernel.sizes)].to_numpy(np.int64),
        table[kernel.columns(len(machine.levels))].to_numpy(np.int64),
        table["seconds"].to_numpy(np.float64),
    )


def usable_timings(timings: Timings) -> Timings:
    """The successes whose mappings are legal."""
    table = timings.table[timings.table["seconds"].notna()]
    legal = np.ones(len(table), bool)
    for name, machine in timings.machines.items():
        own = (table["machine"] == name).to_numpy()
        if machine and own.any():
            legal[own] = np.isfinite(measured_on(timings.kernel, machine, table[own]).predicted())
    if not legal.any():
        raise SeqtuneError("no timing is of a mapping that is legal on its machine")
    if not legal.all():
        warn(f"{(~legal).sum()} timings are of mappings that their machine does not allow: skipped")
    table = table[legal].reset_index(drop=True)
    return Timings(
        timings.kernel, table, {n: timings.machines[n] for n in table["machine"].unique()}
    )


def calibrate(
    measured: Measured, weights: NDArray[np.float64] | float = 1.0
) -> NDArray[np.float64]:
    """A factor for each constant. What counts most is the order of each size's fast mappings."""
    logs = np.log(measured.seconds)
    best = pd.Series(logs).groupby(measured.group).transform("min").to_numpy()
    importance = weights / (1 + 2 * (logs - best))
    return fit_factors(
        lambda factors: np.log(measured.predicted(factors)) - logs, measured.group, importance, _FIT
    )


def calibrated_cases(
    timings: Timings, count: int, generator: np.random.Generator
) -> tuple[TreeCases, dict[str, Any]]:
    """Cases on the timed machines, and each machine's median error before and after.

    Each has one of several fits to reweighted timings, so that training gains nothing from what
    the timings leave open.
    """
    timings, spaces, report = usable_timings(timings), [], {}
    for name, machine in timings.machines.items():
        assert machine  # read_timings refuses a tree kernel's undescribed machine
        table = timings.table[timings.table["machine"] == name]
        table = table.sample(min(len(table), _MOST_ROWS), random_state=generator)
        measured = measured_on(timings.kernel, machine, table)
        draws = generator.exponential(size=(_ENSEMBLE, measured.group.max() + 1))[:, measured.group]
        fits = [calibrate(measured, weights) for weights in progress(draws, f"Fitting {name}")]
        spaces += [space for factors in fits for space in measured.spaces(factors)]
        report[name] = {
            "error_before": _error(measured, None),
            "error_after": _error(measured, fits[0]),
        }
    timed = np.unique(timings.table[list(timings.kernel.sizes)].to_numpy(np.int64), axis=0)
    sizes = np.where(
        generator.random((count, 1)) < 0.6,
        sizes_near(timed, count, generator),
        tree_sizes(timings.kernel, count, generator),
    )
    cases = TreeCases([spaces[at % len(spaces)] for at in range(count)], sizes)
    return cases.take(cases.bytes() > 0), report


def _error(measured: Measured, factors: NDArray[np.float64] | None) -> float:
    """In log time, between mappings of the same size."""
    error = np.log(measured.predicted(factors) / measured.seconds)
    return round(float(np.median(np.abs(centred(error, measured.group, np.ones(len(error)))))), 4)

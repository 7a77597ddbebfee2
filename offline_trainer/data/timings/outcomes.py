"""How each row of a sheet went, by the columns that the options name."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from offline_trainer.data.options import ReadOptions, listed
from offline_trainer.data.tables import Column, Table, fold
from offline_trainer.data.timings.measures import Measure, measure_of
from offline_trainer.data.timings.selection import CODE_VERSION, timer_column
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.data.timings.statuses import OK, WINNER
from offline_trainer.data.timings.times import read_outcomes
from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel


@dataclass(frozen=True)
class TimedSheet:
    """A sheet with only the rows that count."""

    sheet: Sheet
    seconds: NDArray[np.float64]
    status: NDArray[np.object_]
    options: ReadOptions  # the caller's, with this sheet's time or rate and its statuses
    measure: Measure | None  # None: the rows are winners
    machine_column: str | None
    is_machine_guessed: bool  # the column is one such as "gpu", which need not name a machine
    spare: tuple[str, ...]  # the columns that have no role so far
    ignored: tuple[str, ...]  # by the caller's wish

    @property
    def table(self) -> Table:
        return self.sheet.table

    @property
    def checks(self) -> list[str]:
        return listed(self.options.status)

    @cached_property
    def succeeded(self) -> NDArray[np.bool_]:
        return np.asarray((self.status == OK) | (self.status == WINNER))

    def only(self, kept: NDArray[np.bool_]) -> "TimedSheet":
        sheet = replace(self.sheet, table=self.table.only(kept))
        return replace(self, sheet=sheet, seconds=self.seconds[kept], status=self.status[kept])


def read_timed(
    sheet: Sheet, kernel: Kernel | None, options: ReadOptions, device: str | None
) -> TimedSheet:
    """`options` name its time and its statuses. `device` stands in for a column of machines."""
    ignored = present(sheet.table, listed(options.ignore))
    table = without_ignored(sheet.table, options)
    measure = measure_of(table, options)
    table = replace(table, witnesses=(measure.column,) if measure else ())
    checks = [table.column(name) for name in listed(options.status)]
    seconds, status = read_outcomes(table, measure, checks, options)
    if options.calls and (column := table.find(options.calls)):
        calls = table.numbers(column)
        is_count = np.isfinite(calls) & (calls >= 1)
        table.refuse((status == OK) & ~is_count, column, "is not a number of calls")
        seconds = seconds / np.where(status == OK, calls, 1)
    machine = next(iter(present(table, [options.machine_column or "machine"])), device)
    sheet = replace(sheet, table=table, key=tuple(filter(table.find, sheet.key)))
    spare = tuple(
        name
        for name in (each.name for each in unclaimed(sheet, kernel, options))
        if name not in (device, measure and measure.units)
        and (sheet.parameters is None or name in sheet.parameters)
    )
    timed = TimedSheet(
        sheet, seconds, status, options, measure, machine, machine == device, spare, (*ignored,)
    )
    if (skipped := status == "").any():
        more = f" and {skipped.sum() - 1} more" if skipped.sum() > 1 else ""
        warn(f"{table.place(int(skipped.argmax()))}{more}: passed over, as unfinished or untimed")
    return timed.only(~skipped)


def unclaimed(sheet: Sheet, kernel: Kernel | None, options: ReadOptions) -> list[Column]:
    """The columns to which the format, the kernel and the options give no role."""
    claimed = [*sheet.key, *(sheet.tunables or ()), *(name for _, name in options.columns())]
    claimed += [options.machine_column or "machine", CODE_VERSION]
    claimed += [timer.name] if (timer := timer_column(sheet.table)) else []
    if kernel:
        claimed += [*kernel.sizes, *kernel.variants, *kernel.tunables, *kernel.columns(16)]
    taken = set(present(sheet.table, claimed))
    return [column for column in sheet.table.columns if column.name not in taken]


def without_ignored(table: Table, options: ReadOptions) -> Table:
    ignored = present(table, listed(options.ignore))
    return replace(table, columns=[each for each in table.columns if each.name not in ignored])


def present(table: Table, names: Iterable[str]) -> list[str]:
    """As the table spells them."""
    return [table.column(name).name for name in names if fold(name) and table.has(name)]

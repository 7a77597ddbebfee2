"""Holds a guess against the values, once the kernel says which rows are of one case."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offline_trainer.data.options import Changes, ReadOptions, UnsettledError, listed
from offline_trainer.data.tables.table import list_columns
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.columns import either_way, subject
from offline_trainer.data.timings.guess.sweep import Sweep, count
from offline_trainer.data.timings.measures import read_unit, words
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.statuses import FLAGS
from offline_trainer.kernels import Kernel

_MOST_WINNERS = 1.5  # configurations for each case, on average, in a table of winners
_FLAGS = {*FLAGS, ""}
_RARE = 0.4  # of the rows. Each value of a flag that was swept or sampled has about half
_FALLS, _GROWS = -0.2, 0.5  # slopes of log time over log size. A rate's is near 0 or -1


def check_guess(sheet: TimedSheet, kernel: Kernel, options: ReadOptions) -> None:
    if sheet.sheet.tunables is not None or options.winners or not sheet.succeeded.any():
        return
    sweep = Sweep([sheet], [*kernel.sizes, *kernel.variants])
    if sheet.measure is None:
        _check_winners(sweep, sheet, kernel)
        return
    is_known = sheet.sheet.time or all(map(sheet.table.has, ("machine", "seconds", "status")))
    if not (options.time or sheet.measure.is_rate or sheet.measure.units or is_known):
        _check_direction(sweep, sheet, kernel)
    check_flags(sweep, kernel.tunables, options)


def _check_winners(sweep: Sweep, sheet: TimedSheet, kernel: Kernel) -> None:
    """Refuses a table with no known time that is a sweep, since its rows would all seem to win."""
    if any("winner" in sheet.table.column(name).values for name in sheet.checks):
        return
    spare = [sweep.column(name) for name in sheet.spare if name]
    case = sweep.case + sweep.marks(e for e in spare if names.record(e.name) and not e.is_whole)
    rows = count(case + sweep.marks(map(sweep.column, kernel.tunables)))
    measured = [each for each in spare if each.has_fractions and each.name not in kernel.tunables]
    if rows > _MOST_WINNERS * count(case) or measured:
        numbers = measured or sorted(spare, key=lambda each: len(each.values))[::-1]
        likely = [each.name for each in numbers if not each.is_text]
        choices = either_way(min(likely, key=names.other_time)) if likely else {}
        raise UnsettledError(
            f"{sweep.source}: has no column known to be a time. {list_columns(sheet.table)}",
            choices | {"If each row is the best of its case": {"winners": True}},
        )


def _check_direction(sweep: Sweep, sheet: TimedSheet, kernel: Kernel) -> None:
    """A time grows with the size. A rate that is named like one, such as "tok_s", seldom does."""
    name = sheet.measure.column if sheet.measure else ""
    sizes = sweep.key[: len(kernel.sizes)]
    with np.errstate(divide="ignore", invalid="ignore"):
        volume = np.prod([each.numbers for each in sizes] or [np.ones(len(sweep.case))], axis=0)
    steps = sweep.growth(volume, sweep.case - sweep.marks(sizes))
    slope = steps["time"].sum() / steps["size"].sum() if len(steps) else np.nan
    falls = slope < _FALLS and (steps["time"] < 0).mean() > 0.8 and "per" not in words(name)
    unit, about = read_unit(name), subject(name)
    if names.time(name) or (unit and (not about or "per" in words(name))):
        is_sure = not falls
    elif unit and unit.per_second > 1:  # forward_ms, but not items_ms
        is_sure = not (about[-1].endswith("s") or slope < -_FALLS)
    else:  # solve_s, or a bare "mean". Hardly any rate is below 1 a second
        is_sure = slope > _GROWS and (not unit or np.nanmin(sweep.seconds) < 1)
    if not is_sure:
        cause = "falls as the sizes grow" if falls else "may be a time or a rate"
        raise UnsettledError(f'{sweep.source}: "{name}" {cause}.', either_way(name))


def check_flags(sweep: Sweep, tunables: Sequence[str], options: ReadOptions) -> None:
    """A flag that was not swept, and that marks few rows but a fastest one, may mark it wrong."""
    sheet = sweep.sheets[0]
    if options.status or sheet.sheet.checks is not None or sheet.measure is None:
        return
    varied = (each for each in sheet.table.columns if len(each.values) > 1)
    flags = {c.name for c in varied if all(v.lower() in _FLAGS for v in c.values)}
    unknown = (n for n in sheet.spare if n in flags and not (names.tunable(n) or names.result(n)))
    for flag in map(sweep.column, (n for n in unknown if n and n not in listed(options.tunables))):
        name, rows = flag.name, np.bincount(flag.codes)
        if len(rows) != 2:
            continue
        rest = sweep.case + sweep.marks(sweep.column(each) for each in tunables if each != name)
        fastest = flag.codes[pd.Series(sweep.seconds).groupby(sweep.case).idxmin()]
        is_rare = rows.min() <= _RARE * rows.sum() and rows.argmin() in fastest
        is_mixed = count(sweep.case + flag.marks) > count(sweep.case)
        if is_rare and is_mixed and count(rest + flag.marks) < (1 + _RARE) * count(rest):
            cells = {FLAGS.get(c.lower()): c for c in sheet.table.column(name).values}
            cell = cells.get(FLAGS.get(flag.values[int(rows.argmin())]), "")
            choices: dict[str, Changes] = {
                f'If "{cell}" is a failure': {"status": [*sheet.checks, name], "failed": [cell]},
                "If it is no matter": {"ignore": [name]},
                "If it is a tunable": {"tunables": [*tunables, name]},
            }
            raise UnsettledError(f'{sweep.source}: "{name}" marks some of the best rows.', choices)

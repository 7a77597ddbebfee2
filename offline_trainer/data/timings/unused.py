"""Holds the columns named like a record of the run, or a count of calls, against the times."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offline_trainer.data.options import Changes, UnsettledError
from offline_trainer.data.tables import fold
from offline_trainer.data.tables.table import union
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.sweep import Cells, Sweep, count
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.repeats import LEAST_SHARED, MOST_DRIFT, MOST_SETTINGS
from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel

_NEAR_TIE = 1.1  # a winner that is slower by no more than this factor is as good
_ROW = ["case", "configuration"]


def check_unused(sheets: Sequence[TimedSheet], kernel: Kernel, is_inferred: bool) -> None:
    """Refuses where the answer depends on one. A kernel's file has settled what is a size."""
    tables = [each for each in sheets if each.measure and each.sheet.parameters is None]
    tables = [each for each in tables if each.sheet.tunables is None and each.succeeded.any()]
    spare = union(each.spare for each in tables)
    if not (spare := [name for name in spare if names.record(name) or names.calls(name)]):
        return
    sweep = Sweep(tables, [*kernel.sizes, *kernel.variants])
    decisions = [name for name in kernel.columns(16) if any(s.table.has(name) for s in tables)]
    rows = pd.DataFrame({"case": sweep.case, "log": np.log(sweep.seconds)})
    key, tunables = set(map(fold, (*kernel.sizes, *kernel.variants))), set(map(fold, decisions))
    for each in (sweep.column(name) for name in spare if fold(name) not in key):
        name, is_tuned = each.name, fold(each.name) in tunables
        marks = sweep.marks(sweep.column(other) for other in decisions if fold(other) != fold(name))
        is_swept = is_tuned and count(sweep.case + marks + each.marks) > count(sweep.case + marks)
        if len(each.values) == 1 or is_swept:
            continue
        rows["configuration"] = marks
        drifts, matters = (False, False) if is_tuned else _effect(sweep, rows, each)
        may_count = names.calls(name) and not all(map(_is_per_call, tables))
        divide = {"If each time is the total of that many calls": {"calls": name}}
        ignore = {"If it only describes a run": {"ignore": [name]}}
        choices: dict[str, Changes] = {**divide, **ignore} if may_count else {**ignore}
        roles = _roles(kernel, each) if is_inferred else {}
        if is_inferred and matters:
            question = f'{sweep.source}: "{name}" is named like a record, but changes the time.'
            raise UnsettledError(question, roles | choices)
        if may_count and (each.numbers >= 1).all() and _dividing_changes_a_winner(rows, each):
            question = f'{sweep.source}: dividing the time by "{name}" changes which row is best.'
            raise UnsettledError(question, choices | roles)
        if drifts:
            warn(f'timings that differ in "{name}" count as repeats, though their times differ')


def _roles(kernel: Kernel, each: Cells) -> dict[str, Changes]:
    is_size = each.is_whole and each.numbers.min() > 0
    key = {"sizes": [*kernel.sizes, each.name]} if is_size else {"variants": [each.name]}
    tuned = {"tunables": union([kernel.tunables, [each.name]])}
    return {"If it is the caller's choice, or the machine": key, "If it is a tunable": tuned}


def _effect(sweep: Sweep, rows: pd.DataFrame, each: Cells) -> tuple[bool, bool]:
    """Whether a record's values differ in time; and whether they scale it, or change a winner."""
    if not names.record(each.name) or len(each.values) > max(len(rows) / 2, MOST_SETTINGS):
        return False, False
    is_serial = each.is_whole and bool(np.ptp(each.numbers) < 2 * len(each.values))
    value = each.numbers if each.is_whole else each.codes
    logs = rows.assign(value=value).groupby([*_ROW, "value"])["log"].mean()
    drifts = _drifts(logs, is_serial)
    is_wide = not is_serial and each.numbers.max() >= 2 * each.numbers.min()  # unlike a clock
    scales = (drifts or is_wide) and sweep.scales_the_time(each)
    return drifts, scales or (drifts and _winners_differ(logs))


def _is_per_call(sheet: TimedSheet) -> bool:
    measure = sheet.measure
    is_divided = bool(sheet.options.calls)
    return not measure or measure.is_rate or is_divided or names.per_call(measure.column)


def _dividing_changes_a_winner(rows: pd.DataFrame, calls: Cells) -> bool:
    logs = rows.assign(divided=rows["log"] - np.log(calls.numbers)).groupby(_ROW).median()
    winners = logs.sort_values("log").groupby("case")["divided"].first()
    return bool((winners - logs.groupby("case")["divided"].min() > np.log(_NEAR_TIE)).any())


def _drifts(logs: "pd.Series[float]", is_serial: bool) -> bool:
    """Whether, at some value, most times are too far from those at the last value to be repeats.

    Numbered runs may be noisy, and the first may be cold: only a steady gap after it counts.
    """
    repeats = logs.groupby(_ROW)
    gaps = (logs - repeats.transform("last"))[repeats.transform("size") > 1]
    by_value = (gaps if is_serial else gaps.abs()).groupby("value")
    least = LEAST_SHARED if is_serial else min(LEAST_SHARED, repeats.ngroups)
    medians = by_value.median()[by_value.size() >= least]
    medians = medians.iloc[1:] if is_serial and len(medians) > 2 else medians
    return bool((medians.abs() > np.log(MOST_DRIFT)).any())


def _winners_differ(logs: "pd.Series[float]") -> bool:
    winners = logs.sort_values().reset_index().drop_duplicates(["case", "value"])
    return bool((winners.groupby("case")["configuration"].nunique() > 1).any())

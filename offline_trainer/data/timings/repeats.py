"""Timings of the same thing become one, and timings that only seem to be are pointed out.

The index of each `table` here holds a row's sheet, and its position there.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.tables import Column, fold
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.columns import CLOCK, sureness
from offline_trainer.data.timings.machines import UNNAMED
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.statuses import OK, WINNER
from offline_trainer.data.timings.values import is_fraction
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError

MOST_SETTINGS = 64  # a column with more values than this is a count or a clock
_FEW_SETTINGS = 12  # so is one with more than this, if most rows have a new one
MOST_DRIFT = 1.5  # two runs of one problem agree within this factor, at the median
LEAST_SHARED = 3  # configurations; with fewer, one odd timing would be the median


def merge_repeats(
    table: pd.DataFrame, case: list[str], decision: list[str], sheets: Sequence[TimedSheet]
) -> pd.DataFrame:
    """The median. A configuration that failed once has failed, however its repeats went."""
    keys = [*case, *decision]
    is_winner = (table["status"] == WINNER).to_numpy()
    if is_winner.any():  # times say more than winners do
        cases = _group_numbers(table, case)
        table = table[~(is_winner & np.isin(cases, cases[(table["status"] == OK).to_numpy()]))]
    groups = _group_numbers(table, keys)
    seconds = table["seconds"].to_numpy()
    order = np.argsort(groups, kind="stable")
    if not np.diff(groups[order]).all():
        is_failure = (table["status"] != WINNER).to_numpy()
        order = np.lexsort((is_failure, seconds, groups))  # NaN sorts last
        _warn_of_false_repeats(table, groups, keys, sheets)
    ends = np.flatnonzero(np.diff(groups[order], append=-1))
    starts = np.append(0, ends + 1)[:-1]
    low, high = seconds[order[(starts + ends) // 2]], seconds[order[(starts + ends + 1) // 2]]
    merged = table[[*keys, "seconds", "status"]].reset_index(drop=True).take(order[ends])
    merged = merged.reset_index(drop=True)
    merged["seconds"] = np.where(merged["seconds"].isna(), np.nan, (low + high) / 2)
    merged["machine"] = merged["machine"].astype(object)
    return merged


def check_comparable(
    table: pd.DataFrame, case: list[str], decision: list[str], sheets: Sequence[TimedSheet]
) -> None:
    """Files that share a case must have timed the same problem, in the same kind of number."""
    if len(sheets) < 2:
        return
    timed = table[table["status"] == OK]
    rows = pd.DataFrame(
        {
            "case": _group_numbers(timed, case),
            "group": _group_numbers(timed, [*case, *decision]),
            "sheet": timed.index.get_level_values(0),
            "log": np.log(timed["seconds"].to_numpy()),
        }
    )
    rows["first"] = rows.groupby("case")["sheet"].transform("min")
    for first, other in rows[["first", "sheet"]].drop_duplicates().to_numpy():
        if first != other:
            _check_pair(sheets[first], sheets[other])
    times = rows.groupby(["group", "sheet"], as_index=False)["log"].median()
    firsts = times.groupby("group").transform("first")
    pairs = (times["log"] - firsts["log"]).groupby([firsts["sheet"], times["sheet"]])
    drifts = pairs.median()
    if drifts.abs().max() > np.log(MOST_DRIFT):
        one, other = (sheets[int(at)] for at in drifts.index[drifts.abs().argmax()])
        message = (
            f"{one.table.source} and {other.table.source} time the same configurations, but differ "
            f"by a factor of {np.exp(drifts.abs().max()):.3g}."
        )
        if not one.sheet.key and one.sheet.tunables is not None:
            raise SeqtuneError(f"{message} {_how_to_give_sizes(one, other)}")
        if pairs.size().iloc[drifts.abs().argmax()] >= LEAST_SHARED:
            warn(f"{message} They count as repeats. Do they differ in size, machine or unit?")


def _check_pair(one: TimedSheet, other: TimedSheet) -> None:
    both = f"{one.table.source} and {other.table.source}"
    if _scale(one) != _scale(other):
        raise SeqtuneError(
            f"{both} time the same sizes, but one has {_scale(one)} and the other {_scale(other)}. "
            "Name a column that both have with --time or --rate, or its unit with --unit."
        )
    hidden = [each.sheet.hidden_size for each in (one, other) if not each.sheet.given]
    if len(set(hidden)) > 1 or (len(hidden) > 1 and hidden[0] == "callable"):
        raise SeqtuneError(
            f"{both} may be of different sizes: their problem_size is "
            f"{' and '.join(dict.fromkeys(each or 'a number' for each in hidden))}. "
            + _how_to_give_sizes(one, other)
        )


def _scale(sheet: TimedSheet) -> str:
    measure = sheet.measure
    return f'"{fold(measure.column)}"' if measure and measure.is_relative else "true times"


def _how_to_give_sizes(one: TimedSheet, other: TimedSheet) -> str:
    return (
        f"Give each file's size after its name, as in {one.table.source}:n=1000 "
        f"{other.table.source}:n=4000. If they are of one size, give it once: --key n=1000"
    )


def _group_numbers(table: pd.DataFrame, keys: list[str]) -> NDArray[np.int64]:
    """Equal for rows with equal keys, and rising with the keys."""
    groups, count = np.zeros(len(table), np.int64), 1
    for name in keys:
        codes, values = pd.factorize(table[name], sort=True)
        if count * (len(values) + 1) >= 2**62:
            groups, distinct = pd.factorize(groups, sort=True)
            count = len(distinct)
        groups = groups * (len(values) + 1) + codes + 1
        count *= len(values) + 1
    return groups


def _warn_of_false_repeats(
    table: pd.DataFrame, groups: NDArray[np.int64], keys: list[str], sheets: Sequence[TimedSheet]
) -> None:
    """Rows may only seem to repeat: the kernel lacks a name, or the files do."""
    sheet_of, position = (table.index.get_level_values(level).to_numpy() for level in (0, 1))
    unnamed = ((table["machine"] == UNNAMED) & (table["status"] != WINNER)).to_numpy()
    if _varies(groups[unnamed], sheet_of[unnamed]):
        warn(
            "several files name no machine and time the same configurations, so they count as "
            "repeats on one machine. If they are from several, give each as MACHINE=FILE."
        )
    known = set(map(fold, keys))
    bounds = np.searchsorted(sheet_of, np.arange(len(sheets) + 1))
    ignored: dict[str, NDArray[np.object_]] = {}
    for timed, start, end in zip(sheets, bounds, bounds[1:], strict=False):
        unused = {*timed.spare, *timed.sheet.key, *(timed.sheet.tunables or ())}
        for column in timed.table.columns:
            name = column.name
            if name in unused and fold(name) not in known and _may_be_a_setting(column, timed):
                if name not in ignored:
                    ignored[name] = np.full(len(table), None)
                ignored[name][start:end] = column.texts()[position[start:end]]
    for name, cells in ignored.items():
        given = pd.notna(cells)
        if _varies(groups[given], cells[given]):
            warn(f'timings that differ in "{name}" count as repeats: the kernel has no such name')


def _may_be_a_setting(column: Column, timed: TimedSheet) -> bool:
    name, values = column.name, set(column.values)
    if names.record(name) or names.remark(name) or all(map(CLOCK.fullmatch, values)):
        return False
    is_varied = len(values) > min(MOST_SETTINGS, max(_FEW_SETTINGS, len(column.codes) / 2))
    if is_varied or sureness(timed.table, column) is not None:
        return False
    return not any(map(is_fraction, values)) or 2 * len(values) <= len(column.codes)


def _varies(groups: NDArray[np.int64], cells: NDArray[np.generic]) -> bool:
    """Whether some group holds two different cells."""
    return bool((pd.Series(pd.factorize(cells)[0]).groupby(groups).nunique() > 1).any())

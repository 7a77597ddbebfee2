"""The successful rows as a sweep: which columns it varied, and which only describe a row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.options import UnsettledError
from offline_trainer.data.tables import Column
from offline_trainer.data.tables.numbers import to_float
from offline_trainer.data.tables.table import is_blank
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.columns import CLOCK, sureness
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.values import loosely, to_size, value_reader

Marks = NDArray[np.uint64]  # a row's cells as one number: equal for rows with equal cells

RECORD, EMPTY, CONSTANT = "a record of the run", "empty", "the same in every row"
_LEAST_FILL = 0.5  # of all cases times all configurations, in a sweep that counts as a full grid
_FRACTION = re.compile(r"0,\d\d|\d+,\d{4}|\d+,\d\d$").match  # as "4,8" and "1,024" need not be
_MOST_SPELLED = 20_000  # cells; more are readings, and not worth the time
_MOST_SWEPT = 12  # values; a column with more, and a new one in most rows, is a reading


@dataclass(frozen=True, eq=False)
class Cells:
    name: str  # of the column
    codes: NDArray[np.integer]
    values: Sequence[str]  # each once

    @property
    def marks(self) -> Marks:
        random = np.random.default_rng(list(self.name.encode()) or [0])
        return random.integers(0, 2**64, len(self.values), np.uint64)[self.codes]

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return np.array([to_size(c, ".") or to_float(c, ".") for c in self.values])[self.codes]

    @cached_property
    def has_fractions(self) -> bool:
        return any(to_float(cell, ".") % 1 > 0 or _FRACTION(cell) for cell in self.values)

    @property
    def is_named(self) -> bool:
        """Like a tunable: by its words, or in capitals, as a macro or a constexpr is."""
        return names.tunable(self.name) or self.name.isupper()

    @property
    def is_whole(self) -> bool:
        return all(map(str.isdecimal, self.values))

    @property
    def is_text(self) -> bool:
        return not any(cell.lstrip("-")[:1].isdigit() for cell in self.values)


class Sweep:
    """`key` names the columns that, with the machine, say which case a row is of."""

    def __init__(self, sheets: Sequence[TimedSheet], key: Iterable[str]) -> None:
        self.sheets, self.source = sheets, sheets[0].table.source
        self.seconds = np.concatenate([each.seconds[each.succeeded] for each in sheets])
        named = [None if each.sheet.machine else each.machine_column for each in sheets]
        machines = [
            each.table.column(name) if name else _constant(each, each.sheet.machine or "")
            for each, name in zip(sheets, named, strict=True)
        ]
        self.key = [self.column(name) for name in key]
        self.case = self.marks([self._joined("machine", machines), *self.key])

    def column(self, name: str) -> Cells:
        """A sheet that lacks it has empty cells."""
        return self._joined(name, [_plain(s, s.table.first(name)) for s in self.sheets])

    def _joined(self, name: str, columns: Sequence[Column]) -> Cells:
        kept = [c.only(each.succeeded) for each, c in zip(self.sheets, columns, strict=True)]
        starts = np.cumsum([0, *(len(column.values) for column in kept)])
        codes = np.concatenate([each.codes + at for each, at in zip(kept, starts, strict=False)])
        same, values = pd.factorize(np.array([c for each in kept for c in each.values], object))
        return Cells(name, same[codes], list(values))

    def marks(self, columns: Iterable[Cells]) -> Marks:
        varied = (each.marks for each in columns if len(each.values) > 1)
        return sum(varied, np.zeros(len(self.seconds), np.uint64))

    def growth(self, size: NDArray[np.float64], within: Marks) -> pd.DataFrame:
        """The steps of the logs of `size` and of the best time, as `size` rises in each group."""
        frame = pd.DataFrame({"group": within, "size": size, "time": self.seconds})
        best = frame[frame["size"] > 0].groupby(["group", "size"])["time"].min().dropna()
        return best.reset_index("size").apply(np.log).groupby("group").diff().dropna()

    def scales_the_time(self, each: Cells) -> bool:
        """Whether the best time grows at each step, and nearly as fast, as it does with a size."""
        steps = self.growth(each.numbers, self.case)
        least = max(0.7 * steps["size"].sum(), steps.index.nunique() * np.log(8))
        is_shown = len(steps) > names.tunable(each.name)  # one step does not outrank a name
        return is_shown and bool((steps["time"] > 0).all() and steps["time"].sum() > least)


def count(marks: Marks) -> int:
    """Of distinct marks. On a million rows, sorting is four times as fast as hashing."""
    return int(np.count_nonzero(np.diff(np.sort(marks)))) + bool(len(marks))


def _plain(sheet: TimedSheet, column: Column | None) -> Column:
    """With one spelling for each value, so that "Sum" is "sum", and 4.096 may be 4096."""
    if column is None or len(column.values) > _MOST_SPELLED or "".join(column.values).isdecimal():
        return column or _constant(sheet, "")
    read = value_reader(sheet.table, column)
    return replace(column, values=[str(loosely(read(cell))) for cell in column.values])


def _constant(sheet: TimedSheet, cell: str) -> Column:
    return Column("", np.zeros(len(sheet.table), np.int8), [cell])


def left_out(sweep: Sweep, columns: Sequence[Cells]) -> dict[str, str]:
    """The columns that are no settings, each with the reason."""
    reasons = {each: why for each in columns if (why := _at_sight(sweep, each))}
    rows, cases = len(sweep.case), count(sweep.case)
    most = max(rows / 2, _MOST_SWEPT if cases == 1 else 0)  # a setting's values come again
    steady = [each for each in columns if len(each.values) <= most or names.tunable(each.name)]
    steady = [each for each in steady if each not in reasons and len(each.values) > 1]
    rest = sweep.case + sweep.marks(steady)
    repeats = pd.Series(rest).value_counts()
    for each in (each for each in columns if len(each.values) > 1 and reasons.get(each) != RECORD):
        distinct = count(rest + each.marks)
        is_crossed = len(each.values) <= min(_MOST_SWEPT, distinct / len(repeats), rows / 2)
        is_noise = each not in reasons and each not in steady and cases < len(repeats) < distinct
        if is_crossed and each.is_whole:
            reasons.pop(each, None)  # it was swept, as a tensor's "rank" may be
        elif is_noise and repeats.nunique() == 1:
            reasons[each] = "differs in every row"
        elif is_noise or (is_crossed and each.has_fractions and each in reasons):
            tunables = [other.name for other in (*steady, each)]
            raise UnsettledError(
                f'{sweep.source}: "{each.name}" tells rows apart, but looks like no tunable.',
                {
                    "If it only describes a run": {"ignore": [each.name]},
                    "If the caller chooses it": {"variants": [each.name]},
                    "If it is a tunable": {"tunables": tunables},
                },
            )
    likely = [each for each in columns if each not in reasons]
    likely.sort(key=lambda each: (names.derived(each.name), not each.is_named, len(each.values)))
    marks = sweep.case + sweep.marks(likely)
    distinct, needed = count(marks), dict.fromkeys(likely)
    for each in reversed(likely):  # of two that say the same, the more doubtful goes
        if count(without := marks - sweep.marks([each])) == distinct:
            marks = without
            del needed[each]
    reasons |= {c: _follows(sweep, c, [*needed]) for c in likely if c not in needed and likely[1:]}
    return {each.name: reasons[each] for each in columns if reasons.get(each)}


def _at_sight(sweep: Sweep, each: Cells) -> str:
    name, sheet = each.name, next(s for s in sweep.sheets if s.table.has(each.name))
    rows, is_named = len(sweep.case), names.tunable(name)
    if all(map(is_blank, each.values)):
        return EMPTY
    if sheet.sheet.parameters is not None:  # a benchmark tool says that it was set
        return CONSTANT if len(each.values) == 1 else ""
    is_index = each.is_whole and len(each.values) == rows > np.ptp(each.numbers) / 2
    is_record = names.remark(name) or all(map(CLOCK.fullmatch, each.values))
    is_record |= names.record(name) and not is_named
    if is_record or (is_index and rows / 2 > count(sweep.case) > 1):
        return RECORD
    if sureness(sheet.table, sheet.table.first(name) or sheet.table.column(name)) is not None:
        return "another measure"
    if each.has_fractions and (len(each.values) > _MOST_SWEPT or not is_named):
        return "has fractions"
    return "a result" if names.result(name.rpartition("_")[2] if is_named else name) else ""


def _follows(sweep: Sweep, each: Cells, needed: Sequence[Cells]) -> str:
    """Why a column that tells no rows apart is no setting; or nothing, if it may be one.

    In a list of hand-picked configurations, or a random sample, true tunables are so too.
    """
    name, is_named = each.name, each.is_named
    if len(each.values) == 1:
        return CONSTANT if not is_named or names.derived(name) or names.implementation(name) else ""
    if each.is_text and not is_named and any(is_blank(c) or " " in c for c in each.values):
        return "a remark"
    configuration, cases = sweep.marks(needed), count(sweep.case)
    fill = count(sweep.case + configuration) / (cases * count(configuration))
    is_grid = bool(needed) and fill >= _LEAST_FILL
    is_sweep = is_grid or len(sweep.case) > 2 * cases  # in winners, every tunable is of the case
    if not is_named and is_sweep and needed and count(sweep.case + each.marks) == cases:
        return "restates the sizes"
    by_case = count(configuration + each.marks) > count(configuration)
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = [size.numbers for size in sweep.key if len(size.values) > 1]
        quotients = (size / other.numbers for size in sizes for other in needed)
        is_quotient = any((np.abs(quotient - each.numbers) < 1).all() for quotient in quotients)
        ratios = (each.numbers / other.numbers for other in needed if names.tunable(other.name))
        is_multiple = any(np.ptp(ratio) < 1e-9 for ratio in ratios)
    is_derived = names.derived(name) and (is_grid or not is_named)
    is_unnamed = not is_named and (is_multiple or (is_grid and by_case))
    return "follows from the others" if is_quotient or is_derived or is_unnamed else ""

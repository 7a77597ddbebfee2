"""Guesses the columns that say how a row went: its time or rate, its status and its machine."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offline_trainer.data.options import Changes, ReadOptions, UnsettledError, listed
from offline_trainer.data.tables import Column, Table, fold
from offline_trainer.data.tables.numbers import proven_marks, to_float
from offline_trainer.data.tables.table import is_blank
from offline_trainer.data.timings import names, statuses
from offline_trainer.data.timings.measures import PER_SECOND, read_unit, split_units, words
from offline_trainer.data.timings.outcomes import present, unclaimed, without_ignored
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.kernels import Kernel

STANDARD, PLAIN, UNSURE = range(3)  # how surely a column is the one to judge by
_STANDARD = re.compile(rf"(milli)?seconds|(run)?time_({'|'.join(PER_SECOND)})")
_NUMBER = re.compile(r"[.,]?\d[\d.,' \u00a0\u202f]*([eE][+-]?\d+)? ?[^\W\d]*(/\w+)?")
_EPOCH = r"1\d{9}(\d{3})*([.,]\d*)?"
CLOCK = re.compile(rf"(\d{{4}}-\d\d-|(\d+ days )?\d\d?:\d\d|(\d\d?[/.]){{2}}\d{{4}}).*|{_EPOCH}")


def guess_columns(
    sheet: Sheet, kernel: Kernel | None, options: ReadOptions
) -> tuple[ReadOptions, str | None]:
    """`options` with this sheet's time or rate and its statuses; and a column of devices."""
    table, named = without_ignored(sheet.table, options), options.time or options.rate
    free = unclaimed(replace(sheet, table=table), kernel, options)
    device = None if table.has(options.machine_column or "machine") else _device(free)
    if options.winners or sheet.is_winners:
        options = options.changed({"winners": True})
    elif not (named and table.has(named)):  # files may differ, so this one has its own
        key = [*sheet.key, *(kernel.sizes if kernel else filter(names.size, table.header))]
        column = table.find(sheet.time) if sheet.time else _measure(table, free, key)
        unit = None if named else options.unit
        options = replace(options, time=None, rate=None, unit=None)
        if column and unit and read_unit(column.name) not in (None, read_unit(unit)):
            question = f'{table.source}: "{column.name}" names a unit that is not --unit {unit}.'
            raise UnsettledError(question, {"If the name is wrong": {"time": column.name}})
        options = options.changed(_naming(table, column)) if column else options
        options = replace(options, unit=unit) if options.time else options
    checks = present(table, listed(options.status)) or present(table, sheet.checks or ())
    if not checks and sheet.checks is None:
        checks = _statuses(table, free, options.time or options.rate)
    unit = options.unit or (sheet.unit if options.time else None)
    return replace(options, status=checks, unit=unit), device


def may_be_header(row: Sequence[str]) -> bool:
    """Whether the row names a time or a rate, and holds no number."""
    is_named = any(read_unit(cell) or names.time(cell) or names.rate(cell) for cell in row)
    is_standard = any(_STANDARD.fullmatch(fold(cell)) for cell in row)
    return is_standard or (is_named and not any(map(_NUMBER.fullmatch, row)))


def subject(name: str) -> list[str]:
    """What a name says that it is the time of."""
    own = [word for word in "_".join(words(name)).partition("_per_")[0].split("_") if word]
    known = (PER_SECOND.__contains__, names.time, names.plain, *names.STATISTICS)
    return [word for word in own if not any(knows(word) for knows in known)]


def _is_rate(table: Table, column: Column) -> bool:
    units = split_units(table, column)[1]
    stated = list(filter(None, map(read_unit, set(units.values) if units else [column.name])))
    return all(unit.counted for unit in stated) if stated else names.rate(column.name)


def sureness(table: Table, column: Column) -> int | None:
    """None if the column is no time and no rate, of anything."""
    name, unit, cells = column.name, read_unit(column.name), column.values
    if _STANDARD.fullmatch(fold(name)):
        return STANDARD
    if not any(map(_NUMBER.fullmatch, cells)) or all(map(CLOCK.fullmatch, cells)):
        return None
    is_plain, has_units = not subject(name), split_units(table, column)[1] is not None
    is_bare = is_plain and any(says(name) for says in names.STATISTICS)
    if has_units and (is_plain or names.value(name)):
        return PLAIN
    if names.rate(name) or (unit and unit.counted):
        return UNSURE
    if all(map(str.isdecimal, cells)) and not names.time(name if unit else words(name)[-1]):
        is_setting = name.isupper() or (names.tunable(name) and not is_plain)  # as BLOCK_S is
        is_stages = name == "ns" and max(map(len, cells)) < 3
        if is_setting or is_stages or not (unit or is_bare):
            return None
    elif not (unit or has_units or is_bare or names.time(name)):
        return None
    return PLAIN if is_plain and unit else UNSURE


def _measure(table: Table, free: Sequence[Column], key: Sequence[str]) -> Column | None:
    """Rivals are refused, unless the same row wins each case under both."""
    usable = [each for each in free if not names.other_time(each.name)]
    levels = {c.name: level for c in usable if (level := sureness(table, c)) is not None}
    rivals = [each for each in usable if levels.get(each.name) == min(levels.values(), default=0)]
    if not rivals:
        return None
    best = min(rivals, key=lambda each: (_is_rate(table, each), _statistic(each.name)))
    if levels[best.name] == UNSURE and not (_is_rate(table, best) or names.time(best.name)):
        rivals += [each for each in usable if any(map(statuses.FRACTION.match, each.values))]
    for other in (each for each in rivals if each is not best):
        is_alike = subject(other.name) == subject(best.name) and other.name in levels
        if is_alike and _statistic(other.name) != _statistic(best.name):
            continue
        if _wins(table, other, key) != _wins(table, best, key):
            known = [each for each in (best, other) if each.name in levels]
            choices = {f'To judge by "{each.name}"': _naming(table, each) for each in known}
            raise UnsettledError(
                f'{table.source}: "{best.name}" and "{other.name}" could each be the time to '
                "judge by, and they differ in which row is best.",
                choices if other.name in levels else choices | either_way(other.name),
            )
    return best


def either_way(name: str) -> dict[str, Changes]:
    return {f'If a lower "{name}" is better': {"time": name}, "If a higher one is": {"rate": name}}


def _naming(table: Table, column: Column) -> Changes:
    return {"rate" if _is_rate(table, column) else "time": column.name}


def _statistic(name: str) -> int:
    return next((at for at, is_it in enumerate(names.STATISTICS) if is_it(name)), 1)


def _numbers(table: Table, column: Column) -> np.ndarray:
    """Good enough to order the rows, even where the decimal mark is in doubt."""
    bare = split_units(table, column)[0]
    mark = "," if "," in proven_marks(bare.values) else "."
    numbers = bare.map(lambda cell: to_float(cell, mark), float)
    return np.where(numbers > 0, numbers, np.nan)


def _wins(table: Table, column: Column, key: Sequence[str]) -> list[int]:
    cost = pd.Series(_numbers(table, column) * (-1) ** _is_rate(table, column)).fillna(np.inf)
    named = present(table, [*key, "machine"])
    cases = [table.column(name).texts() for name in named if not names.tunable(name)]
    return cost.groupby([np.zeros(len(table), object), *cases]).idxmin().tolist()


def _statuses(table: Table, free: Sequence[Column], time: str | None) -> list[str]:
    checks = [each.name for each in free if each.name != time and _is_status(each)]
    is_checked = any(map(names.check, checks))
    for each in (each for each in free if each.name not in checks):
        is_size = statuses.is_error_size(each) and not (is_checked or read_unit(each.name))
        if time and (is_size or names.remark(each.name)):
            bad = statuses.suspects(table, each, _numbers(table, table.column(time)))
            if bad.any() and is_size and not names.amount(each.name):
                question = f"{table.place(int(bad.argmax()), each)}: is far above the usual."
                bar = {"If it is an error bar": {"ignore": [each.name]}}
                wrong = {"If it shows a wrong result": {"status": [*checks, each.name]}}
                raise UnsettledError(question, bar | wrong)
            checks += [each.name] if bad.any() and not bad.all() else []
    return checks


def _is_status(column: Column) -> bool:
    name, cells = column.name, {cell.lower() for cell in set(column.values) if not is_blank(cell)}
    if fold(name) == "status" or not cells or statuses.is_error_size(column):
        return fold(name) == "status"
    are_flags = all(cell.rstrip("\ufe0f") in statuses.FLAGS for cell in cells)
    if names.fault(name):  # a limit such as timeout=60, or a setting, leaves no row unmarked
        is_clear = (is_blank(c) or statuses.FLAGS.get(c.lower()) is False for c in column.values)
        is_amount = any(map(statuses.FRACTION.match, cells))
        return not is_amount and (any(is_clear) or any(map(statuses.verdict, cells)))
    if names.check(name) or names.status(name):
        is_number = fold(name) in ("state", "result") and cells <= {"0", "1"}
        return (are_flags and not is_number) or any(map(statuses.verdict, cells))
    verdicts = (len(cell.split()) <= 2 and statuses.verdict(cell) for cell in cells)
    return all(verdicts) and not (names.tunable(name) or names.remark(name))


def _device(free: Sequence[Column]) -> str | None:
    """A column that holds names of hardware, and not a device's number or "cuda:0"."""
    for each in sorted(filter(lambda c: names.device(c.name), free), key=lambda c: -len(c.name)):
        cells = {fold(cell).rstrip("0123456789_") for cell in each.values}
        if not cells <= {"", "cuda", "gpu", "cpu", "xpu", "hip", "mps", "true", "false"}:
            return each.name
    return None

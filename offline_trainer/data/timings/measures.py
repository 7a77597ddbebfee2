"""The column that rows are judged by, and its unit: in its name, its cells or a column of units."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables import Column, Table, fold

_PREFIXES = {1.0: ("", ""), 1e3: ("m", "milli"), 1e6: ("u", "micro"), 1e9: ("n", "nano")}
PER_SECOND = {"\u03bcs": 1e6} | {  # how many of each unit make a second
    spelling: count
    for count, (letter, prefix) in _PREFIXES.items()
    for spelling in (
        *(start + end for start in (letter, prefix) for end in ("s", "sec", "secs", "second")),
        f"{prefix}seconds",
        prefix or "s",
    )
}
_LONG_UNITS = {"min": 1 / 60, "minute": 1 / 60, "hr": 1 / 3600, "hour": 1 / 3600}  # in rates only
_RATE = re.compile(r"(?:^|_)([kmgtp]?fl?ops?_s|[kmgtp](?:fl)?ops|[kmgt]i?b_?p?s|fps|iops)(?:_|$)")
_CELL_WITH_UNIT = re.compile(r"([\d.,]+(?:[eE][+-]?\d+)?)\s?([^\W\d][\w/ ]{0,23})")
_DURATION = re.compile(r"(?:(\d{1,5}) days?,? )?(?:(\d{1,5}):)?(\d{1,5}):(\d\d(?:[.,]\d{1,9})?)")


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """ "kernelTime (ms/call)" gives kernel, time, ms, per, call. "uSec" and "GiB" stay whole."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name.replace("/", " per "))
    return tuple(fold(spaced).split("_"))


@dataclass(frozen=True)
class Unit:
    per_second: float  # of its time: 1,000 for both ms and ops/ms
    counted: str = ""  # what a rate counts, such as "ops" or "gb"


@lru_cache(4096)
def read_unit(text: str) -> Unit | None:
    """In a name or a cell. "ms/op" is a time, and "ops/ms" a rate."""
    own = words(text)
    for at, word in enumerate(own[1:], 1):
        if own[at - 1] == "per" and (count := PER_SECOND.get(word) or _LONG_UNITS.get(word)):
            return Unit(count, "_".join(own[: at - 1]) or "1")
    if rate := _RATE.search("_".join(own)):
        return Unit(1.0, rate[1])
    counts = [PER_SECOND[word] for word in own if word in PER_SECOND]
    return Unit(max(counts)) if counts else None  # "milli seconds" has two


def _in_seconds(cell: str) -> str:
    """A duration as a clock shows it, such as 18:59.09, in a spelling with no decimal mark."""
    if not (found := _DURATION.fullmatch(cell)):
        return cell
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return f"{(((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1e9:.0f}e-9 s"


def split_units(table: Table, column: Column) -> tuple[Column, Column | None]:
    """The bare numbers; and each row's unit, if the cells or a column of units give it."""
    if ":" in "".join(column.values):
        column = replace(column, values=list(map(_in_seconds, column.values)))
    if "s" in "".join(column.values).lower():  # as every unit has
        parts = [_CELL_WITH_UNIT.fullmatch(cell) for cell in column.values]
        if any(part and read_unit(part[2]) for part in parts):
            bare = [p[1] if p else cell for p, cell in zip(parts, column.values, strict=True)]
            units = [part[2] if part else "" for part in parts]
            return replace(column, values=bare), replace(column, values=units)
    others = () if read_unit(column.name) else table.unit_columns
    return column, next((each for each in others if any(map(read_unit, each.values))), None)


@dataclass(frozen=True)
class Measure:
    column: str
    is_rate: bool
    per_second: float | None  # of a time whose name or whose option gives its unit
    units: str | None  # the column that gives each row's unit: its own, or another

    @property
    def is_relative(self) -> bool:
        """Whether it tells only how the rows of a case compare."""
        return self.is_rate or not (self.per_second or self.units)

    def describe(self) -> str:
        if self.is_rate:
            return "a rate, so higher is better"
        if self.per_second:
            return f"in {_PREFIXES[self.per_second][1]}seconds"
        return "in each row's unit" if self.units else "of no known unit; lower is better"


def measure_of(table: Table, options: ReadOptions) -> Measure | None:
    """The one that `options` names. None for winners."""
    if not (name := options.time or options.rate):
        return None
    column = table.column(name)
    unit, units = read_unit(options.unit or column.name), split_units(table, column)[1]
    per_second = unit.per_second if unit and not (unit.counted or options.rate) else None
    if options.unit and units and units.name != column.name:
        units = None
    return Measure(column.name, bool(options.rate), per_second, units.name if units else None)

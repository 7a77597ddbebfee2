"""Which rows count: those that --where keeps, of one version of the code and one kind of timer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from offline_trainer.data.options import ReadOptions, UnsettledError
from offline_trainer.data.tables import Column, Table
from offline_trainer.data.tables.table import list_columns
from offline_trainer.data.timings import names
from offline_trainer.data.timings.sheet import Sheet
from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

CODE_VERSION = "code_version"
_TIMER, _TIMERS = "timer", {"reported", "whole"}  # as `collect` writes them
_MOST_CHOICES = 8


def check_named_columns(sheets: Sequence[Sheet], named: Iterable[tuple[str, str]]) -> None:
    """Files may differ, so a column that an option names need only be in one of them."""
    for option, name in named:
        if not any(sheet.table.has(name) for sheet in sheets):
            table = sheets[0].table
            raise SeqtuneError(
                f'{table.source}: has no column "{name}", which --{option} names.'
                + (did_you_mean(name, table.header) or f" {list_columns(table)}")
            )


def select_rows(sheets: Sequence[Sheet], options: ReadOptions) -> tuple[list[Sheet], str]:
    """And the code's version. A file that lacks a column counts for any value of it."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for name, _, value in (each.partition("=") for each in options.conditions()):
        wanted[name.strip()].add(value.strip())
    check_named_columns(sheets, [("where", name) for name in wanted])
    if options.code_version is not None:
        wanted[CODE_VERSION].add(options.code_version)
    for name, values in wanted.items():
        found = _values(sheets, name)
        if found and (absent := values.difference(found)):
            known = ", ".join(f'"{each[:40]}"' for each in found[:_MOST_CHOICES])
            raise SeqtuneError(f'no timing has the {name} "{min(absent)}". There are {known}.')
        sheets = [each for sheet in sheets if len((each := _only(sheet, name, values)).table)]
    if len(versions := _values(sheets, CODE_VERSION)) > 1:
        shown = versions[:_MOST_CHOICES]
        known = ", ".join(f'"{version[:40]}"' for version in shown)
        raise UnsettledError(
            f"{sheets[0].table.source}: the timings are of the code versions {known}.",
            {f'To use "{each[:40]}"': {"code_version": each} for each in shown},
        )
    return list(sheets), options.code_version or "".join(versions)


def _values(sheets: Sequence[Sheet], name: str) -> list[str]:
    columns = filter(None, (sheet.table.find(name) for sheet in sheets))
    return list(dict.fromkeys(cell for column in columns for cell in column.values))


def _only(sheet: Sheet, name: str, values: set[str]) -> Sheet:
    """The parameters of benchmarks that are left out go with them."""
    if not (column := sheet.table.find(name)):
        return sheet
    table = sheet.table.only(column.map(values.__contains__, bool))
    if sheet.parameters is None:
        return replace(sheet, table=table)
    kept = [each for each in table.columns if any(each.values) or each.name not in sheet.parameters]
    return replace(sheet, table=replace(table, columns=kept))


def check_one_benchmark(sheet: Sheet, sizes: Iterable[str]) -> None:
    """A tool's file may hold benchmarks of other things, which lack some of the sizes."""
    table, likely = (
        sheet.table,
        [n for n in sheet.parameters or () if names.size(n) and not names.tunable(n)],
    )
    for size in (*sizes, *likely, *sheet.positional[:1]) if sheet.benchmark else ():
        column, named = table.find(size), table.find(sheet.benchmark)
        if column and named and "" in column.values and len(set(named.values)) > 1:
            own = list(dict.fromkeys(named.only(~column.blank()).values))
            other = named.text(int(column.blank().argmax()))
            groups = {f'To read those that have "{size}"': own}
            groups |= {f'To read "{name}"': [name] for name in [other] if name not in own}
            raise UnsettledError(
                f'{table.source}: the benchmark "{other}" has no "{size}", as others have.',
                {
                    to: {"where": [f"{named.name}={n}" for n in group]}
                    for to, group in groups.items()
                },
            )


def timer_column(table: Table) -> Column | None:
    column = table.find(_TIMER)
    return column if column and set(column.values) <= {"", *_TIMERS} else None


def check_one_timer(tables: Sequence[Table], machines: Sequence[Iterable[str]]) -> None:
    """A time that the code printed leaves out the start-up, which a whole process's has."""
    timers: dict[str, str] = {}
    for table, own in zip(tables, machines, strict=True):
        if column := timer_column(table):
            for machine, timer in dict.fromkeys(zip(own, column.texts(), strict=True)):
                if timer and timers.setdefault(machine, timer) != timer:
                    raise SeqtuneError(
                        f'{table.source}: the column "{_TIMER}" shows that times which the '
                        "code reported are mixed with times of the whole run. Keep one kind."
                    )

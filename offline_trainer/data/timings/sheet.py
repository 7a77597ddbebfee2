"""What a format's reader makes of one file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from offline_trainer.data.tables import Column, Table, fold
from runtime_plugin import Machine


@dataclass(frozen=True)
class Sheet:
    """A timings table, and whatever else the file says about its kernel."""

    table: Table
    kernel: str = ""  # its name
    code: str = ""  # the name of the function that was timed, where a kernel has several
    tunables: tuple[str, ...] | None = None  # None: the file does not tell them from the sizes
    tool: str = ""  # the benchmark tool that wrote it
    time: str = ""  # the column to judge by, if the format says
    unit: str | None = None  # of the times, if the format says and their columns do not
    checks: tuple[str, ...] | None = None  # the status columns, if the format says
    parameters: tuple[str, ...] | None = None  # a tool's sizes, variants and tunables, all together
    prefix: str = ""  # which the tool puts before the names of those, in lower case
    positional: tuple[str, ...] = ()  # those that have only a number for a name
    benchmark: str = ""  # the one that names the function that was timed
    unset: Mapping[str, object] = field(default_factory=dict)  # no tunable if always at this value
    key: tuple[str, ...] = ()  # the columns that the caller chose: sizes, and variants
    variants: tuple[str, ...] = ()  # those of `key` that are variants even if they are numbers
    unnamed: tuple[object, ...] = ()  # more of the key, the same for all rows, with no names
    usual_names: tuple[str, ...] = ()  # for `unnamed`, where the user gives none
    dtypes: tuple[str, ...] | None = None  # in Triton's files, what follows `unnamed` in the key
    hidden_size: str = ""  # what the file has in place of its size, such as "1000//x"
    is_winners: bool = False  # each row is the best of its case
    folder: str | None = None  # where the file lies
    machine: str | None = None  # the MACHINE of MACHINE=FILE
    described: Machine | None = None  # the machine, if the file itself describes it
    given: Mapping[str, str] = field(default_factory=dict)  # the sizes of FILE:NAME=VALUE


def with_constants(table: Table, constants: Mapping[str, object], is_exact: bool = False) -> Table:
    """`table` with more columns, each of one value, in place of any that have their names."""
    codes = np.zeros(len(table), np.int8)
    replaced = [table.find(name) for name in constants]
    kept = [column for column in table.columns if all(column is not each for each in replaced)]
    added = [Column(name, codes, [str(value)], is_exact) for name, value in constants.items()]
    return replace(table, columns=[*kept, *added])


def renamed(sheet: Sheet, names: Mapping[str, str]) -> Sheet:
    """With new names for some of a tool's parameters, in place of any columns that have them."""
    if not names:
        return sheet
    taken = {fold(name) for name in names.values()}
    kept = [each for each in sheet.table.columns if fold(each.name) not in taken]
    columns = [replace(each, name=names.get(each.name, each.name)) for each in kept]
    parameters = tuple(names.get(name, name) for name in sheet.parameters or ())
    return replace(sheet, table=replace(sheet.table, columns=columns), parameters=parameters)

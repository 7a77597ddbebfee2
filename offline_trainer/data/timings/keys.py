"""A sheet's key: the sizes and variants that the caller chose, each given a name and a column."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from offline_trainer.data.options import ReadOptions, listed
from offline_trainer.data.tables import Table, fold
from offline_trainer.data.tables.numbers import plain
from offline_trainer.data.timings.formats import triton
from offline_trainer.data.timings.sheet import Sheet, renamed, with_constants
from offline_trainer.kernels import Kernel
from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

Key = str | Sequence[str] | None

_SCALED = re.compile(r"(.+)_x(10{1,18})")  # density_x1000 is a thousand times the column density


def parse_key(key: Key) -> tuple[list[str], dict[str, str]]:
    """The bare names of "m,n,k=64", and the names that come with a value."""
    parts = _parts(key)
    bare = [name for name, value in parts.items() if value is None]
    return bare, {name: value for name, value in parts.items() if value is not None}


def _parts(key: Key) -> dict[str, str | None]:
    parts = key.split(",") if isinstance(key, str) else list(key or ())
    pairs = [[each.strip() for each in part.split("=", 1)] for part in parts if part.strip()]
    found = {pair[0]: pair[1] if len(pair) > 1 else None for pair in pairs}
    if not all(map(all, pairs)) or len(found) < len(pairs):
        raise SeqtuneError(f'--key "{",".join(parts)}": name each size once, as in m,n,k')
    return found


def name_the_keys(
    sheets: Sequence[Sheet], kernel: Kernel | None, key: Key, options: ReadOptions
) -> list[Sheet]:
    """Gives unnamed values their columns, and adds the sizes that the caller gives."""
    parts = _parts(key)
    stated = [*listed(options.sizes), *listed(options.variants)]
    parts = parts or dict.fromkeys(listed(options.sizes))
    names = parts
    if kernel and all(parts.values()):  # then the kernel's sizes are the names
        names = {name: parts.get(name) for name in kernel.sizes}
    tunables = [*listed(options.tunables), *(kernel.tunables if kernel else ())]
    chosen = [name for name, value in (*names.items(), *parts.items()) if value is None]
    chosen += [*stated, *(kernel.variants if kernel else ())]
    sheets = [_name_the_arguments(sheet, [*chosen, *tunables]) for sheet in sheets]
    named = triton.name_the_keys(sheets, names)
    return [_name_the_key(sheet, kernel, parts, stated) for sheet in named]


def _name_the_arguments(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """A tool's unnamed arguments take, in order, the names that the table lacks."""
    absent = dict.fromkeys(name for name in names if not sheet.table.has(name))
    unnamed = [name for name in sheet.positional if sheet.table.has(name) and name not in names]
    return renamed(sheet, dict(zip(unnamed, absent, strict=False)))


def without_prefix(sheet: Sheet, used: Iterable[str]) -> Sheet:
    """ "Param: n" is n, unless the caller uses the tool's own spelling."""
    own = [n for n in sheet.parameters or () if sheet.prefix and n.lower().startswith(sheet.prefix)]
    if not {*map(fold, own)}.isdisjoint(map(fold, used)):
        return sheet
    short = {name: name[len(sheet.prefix) :].strip() for name in own}
    taken = {fold(name) for name in (*(sheet.parameters or ()), sheet.time, "Unit")}
    return renamed(sheet, {name: to for name, to in short.items() if fold(to) not in taken})


def _name_the_key(
    sheet: Sheet, kernel: Kernel | None, parts: Mapping[str, str | None], stated: list[str]
) -> Sheet:
    table = sheet.table
    if clash := next(filter(table.find, sheet.given), None):
        raise SeqtuneError(f'{table.source}: has its own "{clash}", so ":{clash}=" cannot give it')
    constants = {name: value for name, value in parts.items() if value and not table.find(name)}
    table = with_constants(table, constants | dict(sheet.given))
    for name in (*parts, *stated, *(kernel.sizes if kernel else ())):
        table = _with_scaled(table, name)
    absent = [name for name in parts if not table.find(name)]
    if sheet.unnamed:
        if not absent and kernel:
            absent = [name for name in kernel.sizes if not table.find(name)]
        absent = absent or [f"problem_{n}" if table.find(n) else n for n in sheet.usual_names]
        if len(absent) != len(sheet.unnamed):
            values = ", ".join(map(str, sheet.unnamed))
            tried = f", but the names at hand are {', '.join(absent)}" if absent else ""
            raise SeqtuneError(
                f"{table.source}: does not name its sizes ({values}){tried}. "
                "Give one name for each, in that order, as in --key m,n,k"
            )
        table = with_constants(table, dict(zip(absent, sheet.unnamed, strict=True)))
    elif absent:
        name, hint = absent[0], did_you_mean(absent[0], table.header)
        raise SeqtuneError(
            f'{table.source}: has no column "{name}", which --key names.'
            + (hint or f" If the file leaves it out, give its value, as in --key {name}=4096")
        )
    bare = [name for name, value in parts.items() if value is None]
    chosen: dict[str, str] = {}
    for name in filter(table.find, (*bare, *absent, *parts, *sheet.given, *stated, *sheet.key)):
        chosen.setdefault(table.column(name).name, name)
    hidden = "" if constants or sheet.given else sheet.hidden_size
    return replace(sheet, table=table, key=tuple(chosen.values()), unnamed=(), hidden_size=hidden)


def _with_scaled(table: Table, name: str) -> Table:
    """A size is whole, so a column of fractions is read under a name that says its scale."""
    match = _SCALED.fullmatch(fold(name))
    column = table.find(match[1]) if match and not table.find(name) else None
    if not (match and column):
        return table
    mark = table.decimal_mark(column)

    def scale(cell: str) -> str:
        try:
            return str(round(Decimal(plain(cell, mark)) * int(match[2])))
        except (InvalidOperation, ValueError, OverflowError):
            return cell

    scaled = replace(column, name=name, values=[*map(scale, column.values)])
    return replace(table, columns=[scaled if each is column else each for each in table.columns])

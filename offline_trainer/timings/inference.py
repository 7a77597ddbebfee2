"""The flat kernel that timings imply, for users who have no kernel file yet."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence

from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel, Value
from offline_trainer.kernels.constraints import native_kernel
from offline_trainer.tables import Column, fold
from offline_trainer.tables.numbers import to_float, to_integer
from offline_trainer.timings.cells import to_value
from offline_trainer.timings.sheet import Sheet
from offline_trainer.timings.times import list_columns, time_columns
from runtime_plugin import SeqtuneError

_BOOKKEEPING = {
    *("", "machine", "status", "repeat", "rep", "run", "trial", "round", "id", "index"),
    *("unnamed_0", "date", "timestamp", "note", "notes", "comment", "comments"),
}


def infer_kernel(sheets: Sequence[Sheet]) -> Kernel:
    _check_one_kernel(sheets)
    first = sheets[0]
    key = _union(sheet.key for sheet in sheets)
    keyed = {fold(name) for name in key}
    tunables = [name for name in _union(map(_tunables, sheets)) if fold(name) not in keyed]
    unset = {name: [(cell, ".")] for name, cell in first.unset.items()}
    tunables = [n for n in tunables if n not in unset or _cells(sheets, n) != unset[n]]
    if not tunables:
        raise SeqtuneError(
            f"{first.table.source}: has no tunables. {list_columns(first.table.header)}"
        )
    stated = {name for sheet in sheets for name in sheet.variants}
    variants = [name for name in key if name in stated or not _is_size(sheets, name)]
    for name in (*key, *tunables):
        if fold(identifier(name)) != fold(name):
            raise SeqtuneError(
                f'{first.table.source}: "{name[:80]}" cannot name a size or a tunable. '
                "Use at most 128 letters from A to Z, digits and underscores."
            )
    kernel = Kernel(
        name=identifier(first.kernel or os.path.basename(first.table.source).partition(".")[0]),
        sizes=tuple(identifier(name) for name in key if name not in variants),
        tunables=tuple(map(identifier, tunables)),
        variants={identifier(name): distinct_values(sheets, name) for name in variants},
    )
    try:
        native_kernel(kernel)
    except SeqtuneError as error:
        raise SeqtuneError(f"{first.table.source}: {error}", error.status) from None
    return kernel


def identifier(name: str) -> str:
    """A C identifier close to `name`: "scale<float, 4>" gives "scale_float_4"."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    if not (plain.isidentifier() and plain == name):
        plain = re.sub(r"\W+", "_", plain).strip("_") or "kernel"
    return (f"_{plain}" if plain[0].isdigit() else plain)[:128]


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    """In order of first appearance. Another file may spell a name in another letter case."""
    names: list[str] = []
    for each in lists:
        earlier = {fold(name) for name in names}
        names += [name for name in each if fold(name) not in earlier]
    return names


def _check_one_kernel(sheets: Sequence[Sheet]) -> None:
    files = {sheet.kernel: sheet.table.source for sheet in reversed(sheets) if sheet.kernel}
    if len(files) > 1:
        (one, here), (other, there) = sorted(files.items())[:2]
        raise SeqtuneError(
            f'{here} times "{one}", but {there} times "{other}". A model is for one kernel: '
            "leave one out, or if they are the same, give a kernel file."
        )


def _tunables(sheet: Sheet) -> Sequence[str]:
    if sheet.tunables is not None:
        return sheet.tunables
    table = sheet.table
    if any(re.fullmatch(r"l\d+_ways_.+", fold(name)) for name in table.header):
        raise SeqtuneError(
            f"{table.source}: holds a tree kernel's mappings. Name the kernel first, "
            f"as in: seqtune train matmul {table.source}"
        )
    if not sheet.key:
        raise SeqtuneError(
            f"{table.source}: does not say which columns are sizes. Name them, as in --key m,n,k, "
            f"or give a kernel file first. {list_columns(table.header)}"
        )
    taken = _BOOKKEEPING | {fold(column.name) for column in time_columns(table)}
    columns = [column for column in table.columns if fold(column.name) not in taken]
    measured = [column.name for column in columns if _is_measurement(column, sheet)]
    if measured:
        warn(f"{table.source}: not taken as tunables, for their fractions: {', '.join(measured)}")
    return [column.name for column in columns if column.name not in measured]


def _is_measurement(column: Column, sheet: Sheet) -> bool:
    mark = sheet.table.decimal_mark(column)
    return any(to_float(cell, mark) % 1 > 0 for cell in column.values)


def _cells(sheets: Sequence[Sheet], name: str) -> list[tuple[str, str]]:
    """The distinct cells under `name`, each with its decimal mark."""
    found = [(sheet.table, sheet.table.find(name)) for sheet in sheets]
    marked = [(column, table.decimal_mark(column)) for table, column in found if column]
    return list(dict.fromkeys((cell, mark) for column, mark in marked for cell in column.values))


def _is_size(sheets: Sequence[Sheet], name: str) -> bool:
    """A flag or a label is a variant. One stray word among numbers is a size with a slip in it."""
    numbers = [to_integer(cell, mark) for cell, mark in _cells(sheets, name)]
    return 0 not in numbers and any(number is not None for number in numbers)


def distinct_values(sheets: Sequence[Sheet], name: str) -> tuple[Value, ...]:
    values = dict.fromkeys(to_value(cell, mark) for cell, mark in _cells(sheets, name) if cell)
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))

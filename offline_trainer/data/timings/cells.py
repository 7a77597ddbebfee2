"""A sheet's columns, as the kernel's variants, sizes and tunables."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.tables import Column, Table, fold
from offline_trainer.data.tables.table import list_columns
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.values import loosely, to_size, value_reader
from offline_trainer.data.winner_names import UNSET
from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel, Value
from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

_ZEROS = frozenset(["0", "0.0"])
_MOST_SCALE_DIGITS = 9
_USUAL_LABELS = np.array([UNSET, "none", "auto", "default", "N/A", "NA", "-"], object)


def without_empty_problems(sheets: Sequence[TimedSheet], kernel: Kernel) -> list[TimedSheet]:
    """A size of 0 is an empty batch, whose time says nothing of the tunables."""
    kept, places = [], []
    for each in sheets:
        for name in kernel.sizes:
            if (column := each.table.find(name)) and not _ZEROS.isdisjoint(column.values):
                empty = column.map(_ZEROS.__contains__, bool)
                places += [each.table.place(row, column) for row in np.flatnonzero(empty).tolist()]
                each = each.only(~empty)
        kept += [each] if len(each.table) else []
    if places:
        more = f" and {len(places) - 1} more" if len(places) > 1 else ""
        message = f"{places[0]}{more}: a size of 0 is passed over"
        if not kept:
            raise SeqtuneError(f"{message}, and no other row is left")
        warn(f"{message}. If the column is no size, name it in --variants.")
    return kept


def read_cells(
    sheet: TimedSheet, kernel: Kernel, level_counts: NDArray[np.integer]
) -> dict[str, Any]:
    """`level_counts` has each row's machine's number of levels. Only a tree kernel needs it."""
    table = sheet.table
    _check_distinct(table, [*kernel.variants, *kernel.sizes, *kernel.tunables])
    cells: dict[str, Any] = {}
    for name, values in kernel.variants.items():
        cells[name] = _variant(table, name, values)
    for name in kernel.sizes:
        cells[name] = _sizes(table, _required(table, name, "size", kernel))
    if kernel.is_tree:
        return cells | _tree_decisions(table, kernel, level_counts)
    for name in kernel.tunables:
        if sheet.sheet.is_winners and not table.find(name):
            cells[name] = np.full(len(table), UNSET, object)
        else:
            cells[name] = _tunable(sheet, _required(table, name, "tunable", kernel), kernel, name)
    return cells


def _check_distinct(table: Table, names: Sequence[str]) -> None:
    claimed: dict[int, str] = {}
    for name in names:
        column = table.find(name)
        if column and claimed.setdefault(id(column), name) != name:
            raise SeqtuneError(
                f'{table.source}: the column "{column.name}" could be '
                f'"{claimed[id(column)]}" or "{name}". Give each a column.'
            )


def _required(table: Table, name: str, role: str, kernel: Kernel) -> Column:
    if column := table.find(name):
        return column
    taken = {fold(each) for each in (*kernel.sizes, *kernel.tunables, *kernel.columns(16))}
    hint = did_you_mean(name, [each for each in table.header if fold(each) not in taken])
    constant = f" If all rows have one value, pass it: --key {name}=4096" if role == "size" else ""
    raise SeqtuneError(
        f'{table.source}: has no column "{name}", which is a {role} of {kernel.name}.'
        + (hint or f" {list_columns(table)}{constant}")
    )


def _integers(table: Table, column: Column) -> NDArray[np.int64]:
    """With 0 where the cell is no whole number."""
    mark = table.decimal_mark(column)
    return column.map(lambda cell: to_size(cell, mark) or 0, np.int64)


def _sizes(table: Table, column: Column) -> NDArray[np.int64]:
    sizes = _integers(table, column)
    if (wrong := sizes < 1).any():
        cause = "is not a size. A size is a whole number, at least 1."
        table.refuse(wrong, column, f"{cause} {_ways_out(table, column, int(wrong.argmax()))}")
    return sizes


def _ways_out(table: Table, column: Column, row: int) -> str:
    as_labels = f"To take its values as labels, pass --variants {column.name}"
    numbers = table.numbers(column)
    if row and not column.text(row):
        return "If it was merged with the cell above, repeat that value in each row."
    if not numbers[row] % 1 > 0:
        return as_labels
    digits = 1
    while digits < _MOST_SCALE_DIGITS and not np.allclose(numbers.round(digits), numbers, 1e-3, 0):
        digits += 1
    return (
        f"To scale the column by {10**digits}, name the size {fold(column.name)}_x{10**digits}, "
        f"in --key or in the kernel's file. {as_labels}"
    )


def _choices(table: Table, column: Column, declared: Sequence[Value]) -> NDArray[np.object_]:
    """Each cell's value, spelled as `declared` spells it."""
    to_value = value_reader(table, column)
    table.refuse(column.map(_is_unprintable, bool), column, "holds a control character")
    exact = {str(value): value for value in declared}
    loose = {loosely(text): value for text, value in exact.items()}
    if "" not in exact and UNSET in exact and not column.is_exact:
        exact[""] = UNSET

    def convert(cell: str) -> Value:
        if cell in exact:
            return exact[cell]
        value = to_value(cell)
        return loose.get(loosely(cell), loose.get(loosely(value), value))

    return column.map(convert)


def _is_unprintable(cell: str) -> bool:
    return not "".join(cell.split()).isprintable()


def _variant(table: Table, name: str, values: Sequence[Value]) -> NDArray[np.object_]:
    column = table.find(name)
    if column is None:
        return np.full(len(table), values[0], object)
    cells = _choices(table, column, values)
    cells[cells == ""] = "" if "" in values else values[0]
    unknown = ~pd.Series(cells, dtype=object).isin(values).to_numpy()
    listed = ", ".join(map(str, values))
    table.refuse(unknown, column, f"is not among the kernel's values for {name}: {listed}")
    return cells


def _tunable(sheet: TimedSheet, column: Column, kernel: Kernel, name: str) -> NDArray[Any]:
    """int64, or objects if any value is a label."""
    table, to_value = sheet.table, value_reader(sheet.table, column)
    declared = [*kernel.values.get(name, ()), *([kernel.default[name]] if kernel.default else [])]
    if name not in kernel.labelled and all(isinstance(to_value(v), int) for v in column.values):
        return column.map(to_value, np.int64)
    cells = _choices(table, column, declared)
    if not (column.is_exact or "" in declared):
        if sheet.measure is None:
            cells[cells == ""] = UNSET
        cause = f'is no value for a tunable. If it is one, list "" in [values] under {name}.'
        table.refuse(cells == "", column, cause)
    is_label = np.fromiter((isinstance(cell, str) for cell in cells), bool, len(cells))
    if name in kernel.labelled:
        unlisted = is_label & ~pd.Series(cells, dtype=object).isin(declared).to_numpy()
        if name in kernel.values and unlisted.any():
            row = int(unlisted.argmax())
            warn(f'{table.place(row, column)}: "{cells[row]}" is a label that [values] lacks')
        return cells
    cause = f"is not a whole number. If it is a label, list it in [values] under {name}."
    if declared:
        whole = [value for cell in cells if isinstance(value := loosely(cell), int | float)]
        if len(whole) == len(cells) and not any(value % 1 for value in whole):
            return np.array(whole, np.int64)  # the kernel's file says that 2.0 is an integer
        table.refuse(is_label, column, cause)
    elif sheet.sheet.tunables is None and not is_label.all():
        # Among integers, a word that comes once is likelier a slip than a label.
        is_word = column.map(lambda cell: isinstance(loosely(to_value(cell)), str), bool)
        is_lone = ~pd.Series(cells, dtype=object).duplicated(keep=False).to_numpy()
        table.refuse(is_word & is_lone & ~np.isin(cells, _USUAL_LABELS), column, cause)
    return cells


def _tree_decisions(
    table: Table, kernel: Kernel, level_counts: NDArray[np.integer]
) -> dict[str, Any]:
    deepest = int(level_counts.max())
    names = kernel.columns(deepest)
    for column in table.columns:
        match = re.match(r"l(\d{1,2})_(.*)", fold(column.name))
        if match and match[2] in map(fold, kernel.tunables) and not 0 < int(match[1]) < deepest:
            table.refuse(~column.blank(), column, "is for a level that its machine does not have")
    ones = ("pipeline", *(f"ways.{loop.name}" for loop in kernel.loops if loop.reduction))
    cells = {}
    for name in names:
        level, _, field = name[1:].partition(".")
        absent = level_counts <= int(level)
        if field in ones and not table.find(name):
            cells[name] = pd.arrays.IntegerArray(np.ones(len(table), np.int64), absent)
            continue
        column = _required(table, name, "tunable", kernel)
        values = _integers(table, column)
        table.refuse(~absent & (values < 1), column, "is not a whole number of at least 1")
        cause = "is for a level that its machine does not have"
        table.refuse(absent & ~column.blank(), column, cause)
        cells[name] = pd.arrays.IntegerArray(np.where(absent, 0, values), absent)
    return cells

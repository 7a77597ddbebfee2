"""The table of Triton's `perf_report`: the x values, and then a column for each line of the plot.

A line's column is "NAME (YLABEL)". Older releases wrote the name alone, but every number with the
same count of decimals, so that a size is 256.000000.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap, takewhile

import numpy as np

from offline_trainer.data.tables import Column, Table
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.columns import may_be_header, subject
from offline_trainer.data.timings.sheet import Sheet

NAME = "a table of Triton's perf_report"

LINE = "provider"  # the tunable whose values are the lines, as Triton's tutorials call it
_LABELLED = re.compile(r"(.+?) \(((?:[^()]|\([^()]*\))*)\)")
_WHOLE = re.compile(r"\d+[.,]0+")


def recognises(document: object) -> bool:
    return isinstance(document, Table) and bool(_lines(_in_order(document))[0])


def read(path: str, table: Table) -> Sheet:
    table = _in_order(table)
    lines, label = _lines(table)
    count, rows = len(lines), len(table)
    sizes = [replace(each, codes=np.tile(each.codes, count)) for each in table.columns[:-count]]
    cells = np.concatenate([each.texts() for each in table.columns[-count:]])
    measure = Column.of(label or "value", cells)
    line = Column(LINE, np.repeat(np.arange(count), rows), lines, is_exact=True)
    table = replace(table, columns=[*sizes, line, measure], rows=np.tile(table.rows, count))
    key = tuple(each.name for each in sizes)
    return Sheet(table, tool=NAME, checks=(), parameters=(LINE, measure.name), key=key)


def _in_order(table: Table) -> Table:
    return replace(table, columns=sorted(table.columns, key=lambda each: each.name.endswith(")")))


def _lines(table: Table) -> tuple[list[str], str]:
    """The lines' names, and what they measure. None, if the table is not of this kind."""
    parts = [_LABELLED.fullmatch(name) for name in reversed(table.header)]
    label = parts[0][2] if parts[0] else ""
    lines = [p[1] for p in takewhile(lambda p: p and p[2] == label, parts) if p][::-1]
    sizes = list(takewhile(lambda each: all(map(_WHOLE.fullmatch, each.values)), table.columns))
    if not parts[0] and sizes and not may_be_header(table.header[len(sizes) :]):
        lines = table.header[len(sizes) :] if _decimals(table.columns) in ({1}, {6}) else []
    rest = table.columns[: len(table.columns) - len(lines)]
    # Two statistics of one time are no lines, and nor are two times of a sweep.
    if len(lines) < 2 or table.has(LINE) or not all(map(subject, lines)):
        return [], ""
    decimals = _decimals([*sizes, *table.columns[len(rest) :]])

    def is_x(at: int, column: Column) -> bool:
        is_label = not column.text(0)[:1].isdigit() and decimals == {6}
        is_written_so = is_label or (at < len(sizes) and len(decimals) == 1)
        return (is_written_so or names.size(column.name)) and not names.tunable(column.name)

    cases = set(zip(*(each.texts() for each in rest), strict=True))
    is_plot = len(cases) == len(table) and all(starmap(is_x, enumerate(rest)))
    return (lines, label) if is_plot else ([], "")


def _decimals(columns: Sequence[Column]) -> set[int]:
    cells = (cell for each in columns for cell in each.values if cell[:1].isdigit())
    return {len(cell.replace(",", ".").partition(".")[2]) for cell in cells}

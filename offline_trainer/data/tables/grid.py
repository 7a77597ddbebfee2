"""From rows of cells to a table: finds the header, and passes over titles and blank rows."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.tables.numbers import to_float
from offline_trainer.data.tables.table import Column, Table
from offline_trainer.data.tables.writing import unescape
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 500_000_000
HEAD_ROWS = 100  # the header is among these
_SEARCHED_ROWS = 1000  # for a header that is too far down, so that the message can say so
_CHUNK_CELLS = 2**16  # held as strings at once, which bounds memory
_BATCH_ROWS = 256  # held as lists at once. Many more would set off the garbage collector
_MAY_END_A_ROW = "error_message"  # Google Benchmark writes no cell after a failed run's message

_TIME_UNIT = re.compile(r"[(\[]?([mun\u00b5\u03bc]?s(?:ec(?:onds?)?)?)[)\]]?")
_OTHER_UNIT = re.compile(r"[(\[]?(-?|%|\w+/\w+|[kmg]?i?b|bytes?|cycles?)[)\]]?", re.IGNORECASE)

IsHeader = Callable[[Sequence[str]], bool]


def check_shape(source: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise SeqtuneError(
                f"{source}: has more than the limit of {limit:,} {what}", "past_limit"
            )


def _clean(cell: str) -> str:
    return unescape(cell.strip().strip("\ufeff\u200b").strip())


def _extent(row: Sequence[str]) -> int:
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def _header_position(source: str, head: list[list[str]], is_header: IsHeader | None) -> int:
    """The first row that `is_header` knows, or else the first that is as wide as those below."""
    filled = [position for position, row in enumerate(head) if any(row)]
    if not filled:
        raise SeqtuneError(f"{source}: is empty")
    if is_header:
        for index, position in enumerate(filled):
            row, rows = head[position], [head[each] for each in filled[index + 1 : index + 4]]
            if _extent(row) > 1 and is_header(row) and _heads(row, rows):
                return position
    extents = [_extent(head[position]) for position in filled]
    for index, position in enumerate(filled):
        below = sorted(extents[index + 1 :]) or [0]
        named = sum(map(bool, head[position]))
        if extents[index] < max(2, below[len(below) * 3 // 4]) or named < extents[index] / 2:
            continue
        if _is_long_title(head, filled[index : index + 3]):
            continue
        if _holds_measurements(head[position]):
            # A header is narrower than its rows if it leaves a column unnamed.
            if index and extents[index - 1] > max(1, extents[index] / 2):
                return filled[index - 1]
            warn(f"{source}, row {position + 1}: is taken as the header, though it holds numbers")
        return position
    return filled[0]


def _join_units(head: list[list[str]]) -> int:
    """Moves a row of units, as profilers write, into the names above it. Gives its position."""
    for position, (names, row) in enumerate(pairwise(head), 1):
        times = [_TIME_UNIT.fullmatch(cell) for cell in row]
        others = [cell for cell, time in zip(row, times, strict=True) if not time]
        if any(times) and len(names) == len(row) and all(map(_OTHER_UNIT.fullmatch, others)):
            for at, time in enumerate(times):
                if time and names[at] and not re.search(rf"[\W_]{time[1]}\W?$", names[at]):
                    names[at] += f" ({time[1]})"
            row.clear()
            return position
    return 0


def _heads(row: list[str], below: list[list[str]]) -> bool:
    """A title may name a time too, but it is not as wide as the data, or a header follows it."""
    data = [each for each in below if _extent(each) > 1 and not each[0].startswith("#")]
    fits = all(_extent(each) <= len(row) and _extent(row) <= len(each) for each in data)
    return fits and any(cell[:1].isdigit() for each in data[:1] for cell in each)


def _check_titles(
    source: str, head: list[list[str]], later: list[list[str]], is_header: IsHeader | None
) -> None:
    """Refuses a table whose first rows are all titles, since it would be misread."""
    if is_header and any(_extent(row) > 1 and is_header(row) for row in head):
        return
    is_text = not any(cell[:1].isdigit() for row in head[-3:] for cell in row[1:])
    for number, row in enumerate(later if is_text else (), HEAD_ROWS + 1):
        names = re.split(r"[,;|\t]", ",".join(row).strip(","))  # titles hide the separator too
        if len(names) > 1 and (is_header(names) if is_header else max(map(_extent, head)) < 2):
            raise SeqtuneError(
                f"{source}, row {number}: looks like the header, but the limit is "
                f"{HEAD_ROWS - 1} rows above the header. Remove some.",
                "past_limit",
            )


def _is_long_title(head: list[list[str]], positions: list[int]) -> bool:
    """Whether the first of three rows has only commas enough, and the second is the header."""
    if len(positions) < 3:
        return False
    title, header, row = (head[position] for position in positions)
    stands_apart = len(title) != len(header) or positions[1] > positions[0] + 1
    # Names differ from each other, where a row of "NA" or "failed" does not.
    is_names = len(set(header)) == len(header) > 2 and not any(map(math.isfinite, _numbers(header)))
    return stands_apart and is_names and len(header) == len(row) and _holds_measurements(row)


def _numbers(row: list[str]) -> list[float]:
    return [to_float(cell.replace(",", "."), ".") for cell in row[1:] if cell]


def _holds_measurements(row: list[str]) -> bool:
    """Whether most cells after the first are numbers. Rising ones, such as 1, 2, 4, are names."""
    numbers = _numbers(row)
    is_series = all(a < b and b.is_integer() for a, b in pairwise([0.0, *numbers]))
    return not is_series and sum(map(math.isfinite, numbers)) > len(numbers) / 2


class Grid:
    """Gathers a table a chunk at a time, so that memory stays small. `rows` are its first ones."""

    def __init__(
        self, source: str, rows: Iterator[list[str]], is_header: IsHeader | None, unended: int = 0
    ) -> None:
        """`unended` is the last row's number, if no line end follows it."""
        head = list(islice(rows, HEAD_ROWS))
        check_shape(source, len(head), max(map(len, head), default=0))
        cleaned = [[_clean(cell) for cell in row] for row in head]
        later = list(islice(rows, _SEARCHED_ROWS - HEAD_ROWS))
        _check_titles(source, cleaned, later, is_header)
        if is_header and (at := _join_units(cleaned)):
            head[at] = []
        start = _header_position(source, cleaned, is_header)
        header = cleaned[start]
        self.source, self.header, self.next_number = source, header, start + 2
        self.named_width, self.unended = _extent(header), unended
        self.least_width = self.named_width
        if _MAY_END_A_ROW in header:
            self.least_width = header.index(_MAY_END_A_ROW) + 1
        self.codes: list[list[NDArray[np.int32]]] = [[] for _ in header]
        self.values: list[list[str]] = [[] for _ in header]
        self.numbers: list[NDArray[np.int64]] = []
        self.notes: list[int] = []
        rows = chain(head[start + 1 :], later, rows)
        cells: list[str] = []
        while batch := list(islice(rows, _BATCH_ROWS)):
            cells += chain.from_iterable(self._kept(batch))
            if len(cells) >= _CHUNK_CELLS:
                self._add(cells)
                cells = []
        if cells:
            self._add(cells)

    def _kept(self, rows: list[list[str]]) -> list[list[str]]:
        first = self.next_number
        self.next_number += len(rows)
        check_shape(self.source, self.next_number - 1, len(self.header))
        kept = np.arange(len(rows))
        if not self._are_plain(rows):
            kept = kept[[self._mend(row, first + at) for at, row in enumerate(rows)]]
            rows = [rows[at] for at in kept]
        self.numbers.append(first + kept)
        return rows

    def _add(self, texts: list[str]) -> None:
        width, cells = len(self.header), np.fromiter(texts, object, len(texts))
        for index, (codes, values) in enumerate(zip(self.codes, self.values, strict=True)):
            own, distinct = pd.factorize(cells[index::width])
            codes.append((own + len(values)).astype(np.int32))
            joined = "".join(distinct)
            values += map(str.strip if joined.isascii() and "'" not in joined else _clean, distinct)

    def _are_plain(self, rows: list[list[str]]) -> bool:
        """Whether no row can be blank, odd in its width, or a header."""
        if set(map(len, rows)) != {len(self.header)}:
            return False
        firsts = set(map(str.strip, map(itemgetter(0), rows)))
        return "" not in firsts and self.header[0] not in "\n".join(firsts)

    def _mend(self, row: list[str], number: int) -> bool:
        """Give an odd row the header's width, and say whether it holds data."""
        width, extent = len(self.header), _extent(row)
        if extent == 0 or (_clean(row[0]) == self.header[0] and self._is_header_again(row)):
            return False
        if len(row) < self.least_width and (extent == 1 or row[0].lstrip().startswith("#")):
            self.notes.append(number)
            return False
        if len(row) < self.least_width and number == self.unended:
            warn(f"{self.source}, row {number}: is cut short, and is passed over")
            return False
        if extent > width or len(row) < self.least_width:
            raise SeqtuneError(
                f"{self.source}, row {number}: has {max(extent, min(len(row), width))} cells, "
                f"but the header has {self.named_width}"
            )
        row[:] = row[:width] + [""] * (width - len(row))
        return True

    def _is_header_again(self, row: list[str]) -> bool:
        """As in files that were joined end to end."""
        return [_clean(cell) for cell in row[: _extent(row)]] == self.header[: self.named_width]

    def table(self, delimiter: str = "") -> Table:
        if not sum(map(len, self.numbers)):
            raise SeqtuneError(f"{self.source}: has no rows under its header")
        if self.notes:
            more = f" and {len(self.notes) - 1} more" if len(self.notes) > 1 else ""
            warn(f"{self.source}, row {self.notes[0]}{more}: passed over as a note")
        columns = [
            Column(name, np.concatenate(codes), values)
            for name, codes, values in zip(self.header, self.codes, self.values, strict=True)
            if name or any(values)
        ]
        return Table(self.source, columns, np.concatenate(self.numbers), delimiter)

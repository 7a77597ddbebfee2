"""A table of text cells that knows where each came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.data.tables.numbers import first_ambiguous, proven_marks, to_float
from runtime_plugin import SeqtuneError

_BLANKS = frozenset(
    ["", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"]
)


def is_blank(cell: str) -> bool:
    """Whether the cell is empty, or says NA, null, a dash or their like."""
    return cell.lower() in _BLANKS


@lru_cache(4096)
def fold(name: str) -> str:
    """A name without its letter case and punctuation: "Time (ms)" gives "time_ms"."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def union(lists: Iterable[Sequence[str]]) -> list[str]:
    """In order of first appearance. Another file may spell a name in another letter case."""
    found: list[str] = []
    for each in dict.fromkeys(map(tuple, lists)):
        earlier = {fold(name) for name in found}
        found += [name for name in dict.fromkeys(each) if fold(name) not in earlier]
    return found


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`, so the work on a value is not done again for each row."""

    name: str
    codes: NDArray[np.integer]
    values: Sequence[str]  # stripped; a value may be listed more than once
    is_exact: bool = False  # a program wrote it: 2.0 is not 2, and an empty cell is a value

    def texts(self) -> NDArray[np.object_]:
        return np.array(self.values, dtype=object)[self.codes]

    def text(self, row: int) -> str:
        return self.values[self.codes[row]]

    def map(self, convert: Callable[[str], object], dtype: type = object) -> NDArray[Any]:
        return np.fromiter(map(convert, self.values), dtype, len(self.values))[self.codes]

    def blank(self) -> NDArray[np.bool_]:
        return self.map(is_blank, bool)

    def only(self, kept: NDArray[np.bool_]) -> "Column":
        codes, used = pd.factorize(self.codes[kept])
        return replace(self, codes=codes, values=[self.values[code] for code in used])

    @classmethod
    def of(cls, name: str, cells: Any) -> "Column":
        """From a Series or a list of Python values. None and NaN become empty cells."""
        series = cells if isinstance(cells, pd.Series) else pd.Series(cells, dtype=object)
        if series.dtype == object:  # which may hold lists, or both 1 and True
            series = series.map(str, na_action="ignore")
        codes, values = pd.factorize(series)
        texts = [str(value).strip() for value in values.tolist()]
        if (codes < 0).any():
            return cls(name, codes + 1, ["", *texts])
        return cls(name, codes, texts)


@dataclass(frozen=True)
class Table:
    source: str  # the file, for messages
    columns: Sequence[Column]  # a name may be empty, or may repeat
    rows: NDArray[np.integer]  # each row's number in the file, as a spreadsheet shows it
    delimiter: str = ""  # of a text file; with none, the decimal mark is a point
    row_word: str = "row"
    decimal: str | None = None  # the mark, if the caller states it
    # The columns whose decimal marks speak for the others. None: all that hold only numbers.
    witnesses: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, name: str) -> Column | None:
        """The column with this name, or else with this name in another letter case."""
        found = self._named.get((True, name)) or self._named.get((False, fold(name)), [])
        if len(found) > 1:
            raise SeqtuneError(f'{self.source}: {len(found)} columns are named "{name}". Keep one.')
        return found[0] if found else None

    @cached_property
    def _named(self) -> dict[tuple[bool, str], list[Column]]:
        """By whether the name is exact, and the name."""
        named: dict[tuple[bool, str], list[Column]] = {}
        for column in self.columns:
            for key in ((True, column.name), (False, fold(column.name))):
                named.setdefault(key, []).append(column)
        return named

    @cached_property
    def unit_columns(self) -> list[Column]:
        return [each for each in self.columns if fold(each.name).endswith(("unit", "units"))]

    def has(self, name: str) -> bool:
        return (False, fold(name)) in self._named

    def first(self, name: str) -> Column | None:
        """As `find`; but two columns may have one name, as long as neither is read."""
        return self._named[True, name][0] if (True, name) in self._named else self.find(name)

    def column(self, name: str) -> Column:
        """For a name that is known to be there."""
        return self.find(name) or self.columns[self.header.index(name)]

    def only(self, kept: NDArray[np.bool_]) -> "Table":
        if kept.all():
            return self
        return replace(self, columns=[c.only(kept) for c in self.columns], rows=self.rows[kept])

    def place(self, row: int, column: Column | None = None) -> str:
        """For messages. `row` counts this table's rows from 0."""
        place = f"{self.source}, {self.row_word} {self.rows[row]}"
        return place if column is None else f'{place}, column "{column.name}"'

    def refuse(self, wrong: NDArray[np.bool_], column: Column, cause: str) -> None:
        """Raise for the first row that is `wrong`, if any. `cause` follows the quoted cell."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = column.text(row)
            shown = f'"{cell[:60]}"' if cell else "an empty cell"
            raise SeqtuneError(f"{self.place(row, column)}: {shown} {cause}")

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """NaN where the cell is no number: see `Column.blank` and `refuse`. "inf" is a number."""
        mark = self.decimal_mark(column)
        if mark == "." and "_" not in "".join(column.values):
            with suppress(ValueError):
                return np.array([cell or "nan" for cell in column.values], float)[column.codes]
        return column.map(lambda cell: to_float(cell, mark), float)

    def decimal_mark(self, column: Column) -> str:
        """What the column's own cells prove, or else the witnesses', or else the delimiter."""
        if self.decimal:
            return self.decimal
        own = proven_marks(column.values)
        if len(own) == 2:
            wrong = column.map(lambda cell: own[","] in cell, bool)
            self.refuse(wrong, column, f'has a decimal comma, but "{own["."]}" has a point.')
        if own:
            return next(iter(own))
        cell = first_ambiguous(column.values)
        if cell is None:
            return "."
        if "." in cell and not self.delimiter:
            return "."
        if len(self.proven_marks) == 1:
            return next(iter(self.proven_marks))
        usual = "," if self.delimiter == ";" else "."
        if usual not in cell:
            whole, fraction = re.sub("[.,]", "", cell), cell + "0"
            wrong = column.map(lambda text: cell in text, bool)
            cause = f"has a decimal mark or a thousands mark. Write it as {whole} or as {fraction}."
            if self.witnesses is not None:
                cause += ' Or give the decimal mark: --decimal "." or --decimal ","'
            self.refuse(wrong, column, cause)
        return usual

    @cached_property
    def proven_marks(self) -> set[str]:
        if self.witnesses is None:
            columns = [each for each in self.columns if _holds_numbers(each)]
        else:
            columns = [self.column(name) for name in self.witnesses]
        return {mark for column in columns for mark in proven_marks(column.values)}


def list_columns(table: Table) -> str:
    names = [f'"{name[:40]}"' for name in table.header[:25]]
    return f"Its columns are {', '.join(names[:24])}{', ...' if len(names) > 24 else '.'}"


def _holds_numbers(column: Column) -> bool:
    return all(cell[:1].isdigit() or is_blank(cell) for cell in column.values)

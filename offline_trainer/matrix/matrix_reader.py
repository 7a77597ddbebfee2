"""From a table, wide or long, to a matrix; with a record of where each cell lies."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offline_trainer.data.tables import Column, Data, Table, fold, read_table
from offline_trainer.data.tables.numbers import to_float
from offline_trainer.data.tables.table import is_blank
from offline_trainer.data.timings.measures import PER_SECOND
from offline_trainer.feedback import warn
from offline_trainer.matrix.matrix import Matrix, check_size, counted
from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

_SYSTEM_WORDS = {"system", "machine", "host", "platform", "device", "config", "configuration"}
_PROGRAM_WORDS = {"program", "benchmark", "application", "app", "workload", "kernel", "test"}
_FAILURE = re.compile(r"\W*(fail(ed|ure)?|timed?[ _-]?out|error|crash(ed)?|dnf|oom)\b.*", re.I)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.I)
_SUMMARIES = {"total", "sum", "mean", "average", "median", "geomean", "geometric_mean"}
_PRICE = re.compile(r"(hourly_)?(price|cost|usd|eur|dollar)s?(_usd|_eur)?(_(per_)?(h|hr|hour))?")
_ALIKE = 2  # a number this near to the range of a column's times could be one of them
_LEAST, _MOST = 1e-30, 1e30  # so that no prediction overflows


@dataclass(frozen=True)
class MatrixTable:
    """A matrix, and the table that it came from."""

    matrix: Matrix
    table: Table
    system_column: Column | None  # None where the header names the systems
    program_column: Column | None
    value_columns: Sequence[Column]
    numbers: np.ndarray  # [table rows, value columns], as written; NaN where there is none
    cells: tuple[np.ndarray, np.ndarray]  # the system and the program of each of those
    per_second: float = 1.0  # how many of the table's unit make a second

    @property
    def is_long(self) -> bool:
        return self.system_column is not None and self.program_column is not None

    def describe(self) -> str:
        matrix, named = self.matrix, []
        for names, noun, column in (
            (matrix.systems, "system", self.system_column),
            (matrix.programs, "program", self.program_column),
        ):
            where = f'in column "{column.name}"' if self.is_long and column else "in rows"
            named.append(f"{counted(len(names), noun)} {where if column else 'in columns'}")
        cells = f"{counted(int((~np.isnan(matrix.values)).sum()), 'cell')} measured"
        for count, what in ((matrix.holes.sum(), "empty"), (matrix.failed.sum(), "failed")):
            cells += f", {count:,} {what}" if count else ""
        better = "higher" if matrix.higher_is_better else "lower"
        return f"{matrix.source}: {' and '.join(named)}; {cells}; {better} is better"


def read_matrix(
    data: Data,
    rows: str | None = None,
    higher_is_better: bool = False,
    ignore: str | Iterable[str] = (),
) -> MatrixTable:
    """`rows` is "systems" or "programs"; None takes it from the header, or else means systems."""
    if rows not in (None, "systems", "programs"):
        raise SeqtuneError(f'rows is "{rows}". Write "systems" or "programs".')
    table = _with_long_header(read_table(_with_names(data)), rows)
    columns = _kept_columns(table, [ignore] if isinstance(ignore, str) else ignore)
    system, program, values = _find_layout(table, columns, rows)
    systems, system_of = _names(table, system, values, "system")
    programs, program_of = _names(table, program, values, "program")
    check_size(table.source, len(systems), len(programs))

    numbers, failed = np.transpose([read_values(table, column) for column in values], (1, 2, 0))
    cells = np.broadcast_arrays(system_of, program_of)
    per_second = 1.0
    if system and program and not higher_is_better:
        per_second = PER_SECOND.get(fold(values[0].name).rpartition("_")[2], 1.0)
    merged = _merge((len(systems), len(programs)), cells, numbers / per_second, failed > 0)
    matrix = Matrix(table.source, systems, programs, *merged, higher_is_better)
    _check_coverage(matrix)
    return MatrixTable(
        matrix, table, system, program, values, numbers, (cells[0], cells[1]), per_second
    )


def read_values(table: Table, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The column's numbers, NaN where it has none; and which of its cells say that a run failed."""
    numbers = table.numbers(column)
    failed = column.map(lambda cell: bool(_FAILURE.fullmatch(cell)), bool)
    words = np.isnan(numbers) & ~failed & ~column.blank()
    if np.isnan(numbers).all():
        table.refuse(words, column, f'is not a number. To leave it out: --ignore "{column.name}"')
    table.refuse(words, column, 'is not a number. Leave it empty, or write "failed" or "timeout".')
    table.refuse(numbers <= 0, column, "is not positive. Leave the cell empty if it is unmeasured.")
    outside = (numbers < _LEAST) | (numbers > _MOST)
    table.refuse(outside, column, f'is not between {_LEAST} and {_MOST}. Write "timeout" for that.')
    return numbers, failed


def is_time(cell: str) -> bool:
    """Whether a cell holds a number or says that a run failed, as no header of times does."""
    return bool(_NUMBER.fullmatch(cell) or _FAILURE.fullmatch(cell))


def with_first_row(table: Table, header: Sequence[str]) -> Table:
    """For a file with no header, whose first row was taken for one."""
    columns = [
        Column.of(name, [column.name, *column.texts()])
        for name, column in zip(header, table.columns, strict=True)
    ]
    return replace(table, columns=columns, rows=np.insert(table.rows, 0, table.rows[0] - 1))


def _with_long_header(table: Table, rows: str | None) -> Table:
    """A long table's first row is no header if its names come again, or one does beside a time."""
    if len(table.columns) != 3 or not _is_text(table.columns[1]):
        return table
    again = sum(column.name in column.values for column in table.columns[:2])
    if again + is_time(table.header[2]) < 2:
        return table
    header = ["program", "system"] if rows == "programs" else ["system", "program"]
    warn(f"{table.source}: has no header. Its columns are read as {', '.join(header)}, seconds.")
    return with_first_row(table, [*header, "seconds"])


def _with_names(data: Data) -> Data:
    """A DataFrame that has no column of names is named by its index."""
    if isinstance(data, pd.DataFrame) and data.index.names == [None] and not data.empty:
        first = data.iloc[:, 0]
        named = fold(str(first.name)).removesuffix("s") in _SYSTEM_WORDS | _PROGRAM_WORDS
        if pd.api.types.is_numeric_dtype(first) and not named and not _has_text(data):
            return data.rename_axis("name")
    return data


def _has_text(frame: pd.DataFrame) -> bool:
    return any(pd.to_numeric(cells, errors="coerce").isna().all() and cells.notna().all()
               for _, cells in frame.select_dtypes(exclude="number").items())  # fmt: skip


def _kept_columns(table: Table, ignore: Iterable[str]) -> list[Column]:
    ignored = set()
    for name in ignore:
        column = table.find(name)
        if column is None:
            raise SeqtuneError(
                f'{table.source}: has no column "{name}" to ignore.'
                f"{did_you_mean(name, table.header)}",
                "unknown_name",
            )
        ignored.add(id(column))
    columns = [column for column in table.columns if id(column) not in ignored]
    for column in columns[1:]:
        if len(columns) > 3 and _PRICE.fullmatch(fold(column.name)):
            warn(
                f'{table.source}: the column "{column.name}" is left out, as prices. '
                "If it holds a program's times, give it another name."
            )
            columns = [each for each in columns if each is not column]
    if len(columns) > 2 and not columns[0].name and _is_text(columns[1]):
        return columns[1:] if not _is_text(columns[0]) else columns  # pandas' row numbers
    return columns


def _is_text(column: Column) -> bool:
    odd = column.map(lambda cell: bool(re.fullmatch(r"[-+\d.,e ]*", cell, re.I)), bool)
    odd |= column.blank() | column.map(lambda cell: bool(_FAILURE.fullmatch(cell)), bool)
    return bool(odd.mean() < 0.5)


def _named(columns: Sequence[Column], words: set[str]) -> Column | None:
    found = (c for c in columns if fold(c.name).removesuffix("_name").removesuffix("s") in words)
    return next(found, None)


def _find_layout(
    table: Table, columns: list[Column], rows: str | None
) -> tuple[Column | None, Column | None, list[Column]]:
    """The columns that name the systems and the programs, and those that hold the values."""
    if len(columns) < 3:
        raise SeqtuneError(
            f"{table.source}: a matrix needs a column of names and two or more of times, but this "
            f"has {counted(len(columns), 'column')}"
        )
    system, program = _named(columns, _SYSTEM_WORDS), _named(columns, _PROGRAM_WORDS)
    texts = [column for column in columns if _is_text(column)] if len(columns) == 3 else []
    if len(texts) == 2 and not (system and program):
        first, second = texts
        swapped = program is first or system is second or (rows == "programs" and not system)
        system, program = (second, first) if swapped else (first, second)
    if system and program and (_is_text(program) or len(columns) == 3):
        values = [column for column in columns if column is not system and column is not program]
        if len(values) > 1:
            names = ", ".join(f'"{column.name}"' for column in values[:8])
            raise SeqtuneError(
                f'{table.source}: with "{system.name}" and "{program.name}" this is a long table, '
                f"which has one column of times. Leave out the others with --ignore: {names}"
            )
        return system, program, values

    names_column = next((c for c in (system, program) if c and _is_text(c)), columns[0])
    _check_names_column(table, names_column)
    values = [column for column in columns if column is not names_column]
    _check_wide_header(table, names_column, values)
    if rows == "programs" or (rows is None and program is names_column):
        return None, names_column, values
    return names_column, None, values


def _check_names_column(table: Table, column: Column) -> None:
    if _named([column], _SYSTEM_WORDS | _PROGRAM_WORDS):
        return
    if column.map(lambda cell: bool(re.fullmatch(r"\d*[.,]\d+", cell)), bool).mean() > 0.5:
        raise SeqtuneError(
            f'{table.source}: the first column, "{column.name}", holds numbers and not names. '
            'Add a column of names, or call this one "system".'
        )


def _check_wide_header(table: Table, names: Column, values: Sequence[Column]) -> None:
    """Numbers may name columns, as thread counts do, unless they could be the columns' times."""
    if not names.name or _named([names], _SYSTEM_WORDS | _PROGRAM_WORDS):
        return
    for column in values:
        if not is_time(column.name) and not is_blank(column.name):
            return
    near = []
    for column in values:
        times, own = table.numbers(column), to_float(column.name, table.decimal_mark(column))
        if np.isfinite(own):
            near.append((times <= own * _ALIKE).any() and (times >= own / _ALIKE).any())
    if near and all(near):
        raise SeqtuneError(
            f'{table.source}: seems to have no header, since its first row, "{names.name}", holds '
            "times. Add a row that names the columns. If those numbers are names, call the first "
            'column "system" or "program".'
        )


def _names(
    table: Table, column: Column | None, values: Sequence[Column], what: str
) -> tuple[list[str], np.ndarray]:
    """The distinct names, and which one each cell has, ready to broadcast over the cells."""
    if column is None:
        header = pd.Index([each.name for each in values])
        if "" in header:
            place = table.place(int(values[list(header).index("")].blank().argmin()))
            raise SeqtuneError(f"{place}: has a cell in a column with no name")
        if header.has_duplicates:
            name = header[header.duplicated()][0]
            raise SeqtuneError(f'{table.source}: two columns are named "{name}". Keep one.')
        names, codes = list(header), np.arange(len(header))[None, :]
    else:
        texts = column.texts()
        table.refuse(texts == "", column, f"does not name a {what}")
        rows, distinct = pd.factorize(texts)
        names, codes = list(distinct), rows[:, None]
        if len(values) > 1 and len(names) < len(rows):
            row = int(pd.Index(rows).duplicated().argmax())
            warn(f'{table.place(row)}: the {what} "{texts[row]}" repeats. Repeats become a median.')
    spellings: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, name)) != name:
            warn(f'{table.source}: "{other}" and "{name}" are read as two {what}s. Are they one?')
        if name.casefold().replace(" ", "_") in _SUMMARIES:
            warn(f'{table.source}: "{name}" is read as a {what}. If it is a summary, take it out.')
    return names, codes


def _merge(
    shape: tuple[int, int], cells: Sequence[np.ndarray], numbers: np.ndarray, failed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Repeats become a median. A cell has failed only if none of its repeats has a time."""
    places = np.ravel_multi_index(tuple(cells), shape)
    medians = pd.Series(numbers.ravel()).groupby(places.ravel()).median()
    values, failures = np.full(shape, np.nan), np.zeros(shape, bool)
    values.flat[medians.index.to_numpy()] = medians.to_numpy()
    failures.flat[places[failed]] = True
    return values, failures & np.isnan(values)


def _check_coverage(matrix: Matrix) -> None:
    known = ~np.isnan(matrix.values)
    for axis, what, names in ((1, "system", matrix.systems), (0, "program", matrix.programs)):
        empty = np.flatnonzero(~known.any(axis=axis) & matrix.holes.any(axis=axis))
        if len(empty):
            more = f", nor have {len(empty) - 1} more" if len(empty) > 1 else ""
            raise SeqtuneError(
                f'{matrix.source}: the {what} "{names[empty[0]]}" has no time{more}. '
                "Measure one of its cells, or take it out."
            )
        if known.any(axis=axis).sum() < 2:
            raise SeqtuneError(f"{matrix.source}: needs times of two or more {what}s")

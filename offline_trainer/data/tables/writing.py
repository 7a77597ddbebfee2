"""CSV that a spreadsheet opens without running a name as a formula."""

import csv
import gzip
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from offline_trainer.data.tables.csv_rows import split_rows
from runtime_plugin import SeqtuneError
from runtime_plugin.files import write_atomically

Path = str | os.PathLike[str]

# Apostrophes are matched too, so that a name that begins with one reads back unchanged.
_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?\d*\.?\d+(?:[eE][+-]?\d+)?")


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escape(cell: object) -> object:
    if isinstance(cell, str):
        return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return "" if cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """None and NaN are empty cells. Floats keep every digit."""
    text = io.StringIO()
    for row in rows:
        cells = ["" if cell is None else str(_escape(cell)) for cell in row]
        # Some spreadsheets also split at semicolons and tabs.
        quoting: Any = csv.QUOTE_ALL if re.search(r"[;\t\r]", "".join(cells)) else csv.QUOTE_MINIMAL
        csv.writer(text, lineterminator="\n", quoting=quoting).writerow(cells)
    return text.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Replaces the file atomically. A name that ends in .gz is gzipped."""
    content = (csv_text([header]) + csv_text(rows)).encode()
    write_atomically(path, gzip.compress(content, mtime=0) if _is_gzipped(path) else content)


def append_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Adds all the rows or none. Creates the file, or gives it more columns, as the rows need."""
    if not rows:
        return
    header = _header(path)
    names = list(dict.fromkeys([*header, *(name for row in rows for name in row)]))
    cells = [[row.get(name) for name in names] for row in rows]
    if names == header:
        _append(path, csv_text(cells).encode())
        return
    old = list(_rows(path))[1:] if header else []
    widened = [[*map(unescape, row), *[""] * (len(names) - len(row))] for row in old if row]
    write_csv(path, names, [*widened, *cells])


def check_appendable(path: Path, names: Sequence[str]) -> None:
    """`names` is the header that a reader found, perhaps below a title or between semicolons."""
    if _header(path) != list(names):
        raise _no_header(path)


def _no_header(path: Path) -> SeqtuneError:
    return SeqtuneError(
        f"{os.fspath(path)}: cannot be added to, since its first row is not a header with "
        "commas between the names. Write to a new file."
    )


def _is_gzipped(path: Path) -> bool:
    return os.fspath(path).endswith(".gz")


def _rows(path: Path, first_line: bool = False) -> Iterator[list[str]]:
    try:
        with (gzip.open if _is_gzipped(path) else open)(path, "rb") as file:
            content = file.readline() if first_line else file.read()
        content.decode()  # rows in UTF-8 would spoil a file in another encoding
        return split_rows(os.fspath(path), content)
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise SeqtuneError(f"{os.fspath(path)}: cannot be added to: {error}") from error


def _header(path: Path) -> list[str]:
    if not os.path.isfile(path) or not os.path.getsize(path):
        return []
    header = [unescape(name.strip()) for name in next(_rows(path, True), [])]
    if len(header) < 2 or not all(header):
        raise _no_header(path)
    return header


def _append(path: Path, content: bytes) -> None:
    try:
        with open(path, "ab+", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            if _is_gzipped(path):
                content = gzip.compress(content, mtime=0)
            elif os.pread(file.fileno(), 1, size - 1) != b"\n":
                content = b"\n" + content
            try:
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(size)
                raise
    except OSError as error:
        raise SeqtuneError(f"{os.fspath(path)}: cannot be written: {error.strerror}") from error

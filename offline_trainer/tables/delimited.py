"""CSV and its kin: commas, semicolons, tabs or bars between the cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby, islice

from offline_trainer.tables.files import as_utf8
from offline_trainer.tables.grid import HEAD_ROWS, IsHeader, check_shape, table_from_rows
from offline_trainer.tables.table import Table
from runtime_plugin import SeqtuneError

_DELIMITERS = "\t;|,"  # a tie goes to the first: a comma may be a decimal mark
_HEAD_BYTES = 2**21
_MAX_LINE_BYTES = 2**24
_EXCEL_HINT = re.compile(rb'"?sep=([\t;|,])"?(?=[\r\n])', re.IGNORECASE)


def recognises(content: bytes) -> bool:
    return True


def read(source: str, content: bytes, is_header: IsHeader | None) -> Table:
    content = as_utf8(source, content)
    _check_lines(source, content)
    if hint := _EXCEL_HINT.match(content):
        delimiter, content = hint[1].decode(), content[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _even_rows(content[:_HEAD_BYTES], each))
    return table_from_rows(source, _rows(source, content, delimiter), delimiter, is_header)


def _check_lines(source: str, content: bytes) -> None:
    check_shape(source, max(content.count(b"\n"), content.count(b"\r")), 1)
    for start in range(0, len(content) - _MAX_LINE_BYTES, _MAX_LINE_BYTES):
        if all(content.find(end, start, start + _MAX_LINE_BYTES) < 0 for end in b"\n\r"):
            raise SeqtuneError(
                f"{source}: has a line past the limit of {_MAX_LINE_BYTES >> 20} MiB", "past_limit"
            )


def _split(content: bytes, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _even_rows(head: bytes, delimiter: str) -> int:
    """The longest run of rows that this delimiter cuts into equally many cells."""
    try:
        rows = list(islice(_split(head, delimiter), HEAD_ROWS))
    except csv.Error:
        return 0
    widths = [len(row) for row in rows if any(map(str.strip, row))]
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _rows(source: str, content: bytes, delimiter: str) -> Iterator[list[str]]:
    number = 0
    try:
        for number, row in enumerate(_split(content, delimiter), 1):  # noqa: B007
            yield row
    except csv.Error as error:
        raise SeqtuneError(
            f"{source}, row {number + 1}: a cell is too long. Is a quote left open?"
        ) from error

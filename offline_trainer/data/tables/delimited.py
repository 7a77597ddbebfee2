"""CSV and its kin: commas, semicolons, tabs or bars between the cells."""

import re
from contextlib import suppress
from itertools import groupby, islice

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables.csv_rows import split_rows
from offline_trainer.data.tables.files import decode
from offline_trainer.data.tables.grid import HEAD_ROWS, Grid, IsHeader, check_shape
from offline_trainer.data.tables.table import Table
from runtime_plugin import SeqtuneError

_DELIMITERS = "\t;|,"  # a tie goes to the first: a comma may be a decimal mark
_HEAD_BYTES = 2**21  # the delimiter is found in these
_MAX_LINE_BYTES = 2**24
_EXCEL_HINT = re.compile(rb'"?sep=([\t;|,])"?(?=[\r\n])', re.IGNORECASE)
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


def recognises(content: bytes) -> bool:
    return True


def read(
    source: str, content: bytes, is_header: IsHeader | None, options: ReadOptions | None
) -> Table:
    content = decode(source, content, options).encode()
    if _WEB_PAGE.match(content):
        raise SeqtuneError(f"{source}: is a web page, not a table. Download the raw file.")
    _check_lines(source, content)
    if hint := _EXCEL_HINT.match(content):
        delimiter, content = hint[1].decode(), content[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _even_rows(content[:_HEAD_BYTES], each))
    delimiter = (options and options.delimiter) or delimiter
    unended = 0 if content.endswith(b"\n") else content.count(b"\n") + 1
    return Grid(source, split_rows(source, content, delimiter), is_header, unended).table(delimiter)


def _check_lines(source: str, content: bytes) -> None:
    check_shape(source, max(content.count(b"\n"), content.count(b"\r")), 1)
    start = 0
    while start + _MAX_LINE_BYTES < len(content):
        start = max(content.rfind(end, start, start + _MAX_LINE_BYTES + 1) for end in b"\n\r") + 1
        if not start:
            raise SeqtuneError(
                f"{source}: has a line past the limit of {_MAX_LINE_BYTES >> 20} MiB", "past_limit"
            )


def _even_rows(head: bytes, delimiter: str) -> int:
    """The longest run of rows that this delimiter cuts into equally many cells."""
    widths: list[int] = []
    with suppress(SeqtuneError):  # under a wrong delimiter, a quote may seem to be open
        rows = islice(split_rows("", head, delimiter), HEAD_ROWS)
        widths.extend(len(row) for row in rows if any(map(str.strip, row)))
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)

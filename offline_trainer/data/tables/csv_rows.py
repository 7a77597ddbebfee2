"""The one CSV parser."""

import csv
import io
from collections.abc import Iterator
from itertools import chain

from runtime_plugin import SeqtuneError


def split_rows(source: str, content: bytes, delimiter: str = ",") -> Iterator[list[str]]:
    """The rows of UTF-8 text. It is taken as bytes, since a text stream needs four a character."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace", newline="")
    # One more, blank line comes out as an empty row, unless an open quote swallows it.
    rows = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        last = next(rows)
        for row in rows:
            yield last
            last, number = row, number + 1
    except csv.Error as error:
        raise SeqtuneError(
            f"{source}, near row {number}: a cell is past the limit of "
            f"{csv.field_size_limit():,} characters. Is a quote left open?",
            "past_limit",
        ) from error
    if last:
        raise SeqtuneError(f"{source}, row {number}: a quote is left open")

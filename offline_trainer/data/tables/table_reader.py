"""Reads a table in any of the formats, told apart by content and never by a file's name."""

import os

import pandas as pd

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables import delimited, parquet, xlsx
from offline_trainer.data.tables.files import read_bytes
from offline_trainer.data.tables.frames import table_from_frame
from offline_trainer.data.tables.grid import IsHeader
from offline_trainer.data.tables.table import Table

Data = str | os.PathLike[str] | pd.DataFrame

_FORMATS = (parquet, xlsx, delimited)  # the first that recognises a file reads it


def read_table(data: Data, is_header: IsHeader | None = None) -> Table:
    """`is_header` knows the header by its cells. Without it, the header is known by its width."""
    if isinstance(data, pd.DataFrame):
        return table_from_frame("the DataFrame", data)
    path = os.fspath(data)
    return parse_table(path, read_bytes(path), is_header)


def parse_table(
    source: str, content: bytes, is_header: IsHeader | None, options: ReadOptions | None = None
) -> Table:
    reader = next(each for each in _FORMATS if each.recognises(content))
    table: Table = reader.read(source, content, is_header, options)
    return table

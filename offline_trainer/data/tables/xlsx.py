"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables.extra import import_extra
from offline_trainer.data.tables.files import check_size
from offline_trainer.data.tables.grid import Grid, IsHeader
from offline_trainer.data.tables.table import Table
from runtime_plugin import SeqtuneError

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')  # within one column


def recognises(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", _OLD_EXCEL))


def read(
    source: str, content: bytes, is_header: IsHeader | None, options: ReadOptions | None
) -> Table:
    """The one sheet that holds a table. Notes on other sheets do no harm."""
    tables, errors = [], []
    sheets = _open(source, content).worksheets
    for sheet in (sheet for sheet in sheets if sheet.sheet_state == "visible"):
        place = f'{source}, sheet "{sheet.title}"' if len(sheets) > 1 else source
        try:
            table = Grid(place, _rows(place, sheet), is_header).table()
        except SeqtuneError as error:
            errors.append(error)
        else:
            tables.append((sheet.title, table))
    tables = [each for each in tables if len(each[1].columns) > 1] or tables
    tables = [each for each in tables if is_header and is_header(each[1].header)] or tables
    if len(tables) > 1:
        titles = ", ".join(f'"{title}"' for title, _ in tables)
        raise SeqtuneError(f"{source}: the sheets {titles} each hold a table. Save each apart.")
    if not tables:
        raise errors[0] if errors else SeqtuneError(f"{source}: has no visible sheet")
    return tables[0][1]


def _open(source: str, content: bytes) -> Any:
    if content.startswith(_OLD_EXCEL):
        raise SeqtuneError(f"{source}: is an old or encrypted workbook. Save it as xlsx or CSV.")
    openpyxl = import_extra(source, "openpyxl")
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(source, sum(member.file_size for member in members), len(content))
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except SeqtuneError:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers do
        raise SeqtuneError(f"{source}: is not an xlsx workbook, or is damaged: {error}") from error


def _rows(source: str, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some writers record a size that leaves rows out
    width = 0
    try:
        merged, above = _merged(sheet), dict[int, tuple[int, str]]()
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            width = max(width, len(row))
            cells = ["" if cell is None else str(cell) for cell in row] + [""] * (width - len(row))
            if above and any(isinstance(cell, int | float) for cell in row):  # so in no header
                for at, (last, cell) in above.items():
                    cells[at] = cell if number <= last else cells[at]
            above |= {at: (last, cells[at]) for at, last in merged.get(number, ()) if at < width}
            yield cells
    except Exception as error:
        raise SeqtuneError(f"{source}: is damaged: {error}") from error


def _merged(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row, each merged cell's column and last row. Only the first holds the value."""
    from openpyxl.utils import column_index_from_string

    merged: dict[int, list[tuple[int, int]]] = {}
    with sheet._get_source() as source:  # noqa: SLF001 (a read-only sheet does not list them)
        for letters, first, last in _MERGED.findall(source.read()):
            at = column_index_from_string(letters.decode()) - 1
            merged.setdefault(int(first), []).append((at, int(last)))
    return merged

"""The forms in which callers name their data, and the sheets that it holds."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables import Table, fold
from offline_trainer.data.tables.files import read_bytes
from offline_trainer.data.tables.frames import table_from_frame, table_from_records
from offline_trainer.data.tables.table_reader import parse_table
from offline_trainer.data.timings.folders import files_in
from offline_trainer.data.timings.formats import parse_json, read_known, store
from offline_trainer.data.timings.guess.columns import may_be_header
from offline_trainer.data.timings.keys import parse_key
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.kernels import BUILTIN_NAMES, Kernel
from runtime_plugin import SeqtuneError

Path = str | os.PathLike[str]
Source = Path | pd.DataFrame | Sequence[Mapping[str, Any]]
Data = Source | Iterable[Source]

_PLACE_OF_A_MACHINE = "A machine file goes in --machines DIR, or before its data as MACHINE=FILE."
_NOT_TIMINGS = {
    ".toml": f"A kernel file goes first. {_PLACE_OF_A_MACHINE}",
    ".m": _PLACE_OF_A_MACHINE,
    ".xml": _PLACE_OF_A_MACHINE,
    ".mp": "Only `train` reads a Sequoia mapping.",
    ".onnx": "Give the model's kernel: `seqtune inspect MODEL --format toml` prints its file.",
}
_OWN_SIZES = re.compile(r"(.+):(\w+=[^:/]+)")


def split_arguments(first: Kernel | Data | None, data: Data = ()) -> tuple[Any, list[Source]]:
    """The kernel, and all the data as a list. If `first` is data too, the kernel is None, unless
    the data begins with a store, which holds its own."""
    if isinstance(first, Kernel) or _names_a_kernel(first):
        return first, as_sources(data)
    sources = as_sources(() if first is None else first) + as_sources(data)
    files = store.store_files(sources[0]) if sources else []
    return store.stored_kernel(files) if files else None, sources


def _names_a_kernel(first: object) -> bool:
    if not isinstance(first, str | os.PathLike):
        return False
    text = os.fspath(first)
    if text.lower().endswith(".toml") or first in BUILTIN_NAMES:
        return True
    return text.isidentifier() and not os.path.exists(text)  # misspelled: load_kernel says so


def as_sources(data: Any) -> list[Source]:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return [data]
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise SeqtuneError(
            f"data is a path, a DataFrame, a list of rows or a list of those, not {data!r:.60}"
        )
    items = list(data)
    if items and all(isinstance(item, Mapping) for item in items):
        return [items]
    return [source for item in items for source in as_sources(item)]


def read_sheets(source: Source, kernel: Kernel | None, options: ReadOptions) -> list[Sheet]:
    """A source in text is [MACHINE=]FILE[:SIZE=VALUE,...]."""
    if isinstance(source, pd.DataFrame):
        return [_sheet(table_from_frame("the DataFrame", source), options)]
    if not isinstance(source, str | os.PathLike):
        return [Sheet(table_from_records("the list of rows", source))]
    given: dict[str, str] = {}
    if isinstance(source, str) and not _exists(source) and (own := _OWN_SIZES.fullmatch(source)):
        source, given = own[1], parse_key(own[2])[1]
    machine, path = split_source(source)
    if files := store.store_files(path):
        sheets = store.read_sheets(files, kernel, options.code_version)
    else:
        sheets = [_read_file(file, options) for file in _files(path, kernel)]
    return [replace(sheet, machine=machine, given=given) for sheet in sheets]


def split_source(source: Path) -> tuple[str | None, str]:
    """The two parts of [MACHINE=]FILE. A file's own name may hold equals signs."""
    if not isinstance(source, str) or "=" not in source or _exists(source):
        return None, os.fspath(source)
    machine, _, path = (part.strip() for part in source.partition("="))
    if not (machine and path):
        raise SeqtuneError(f'"{source}": write MACHINE=FILE, such as A100=timings.json')
    if re.match(r"[\d*]+,\w+=", path):  # E=8,N=14336,... is a missing file
        return None, source
    return machine, os.path.expanduser(path)  # no shell does that after an equals sign


def _exists(path: str) -> bool:
    return os.path.exists(path) or bool(_matches(path))


def _matches(pattern: str) -> list[str]:
    """Brackets stand for themselves if they must, as in block_shape=[128,128]."""
    if "*" not in pattern:
        return []
    return sorted(glob.glob(pattern) or glob.glob(pattern.replace("[", "[[]")))


def _files(path: str, kernel: Kernel | None) -> list[str]:
    """No shell expands a pattern after MACHINE=."""
    if os.path.isdir(path):
        return files_in(path, kernel)
    return [path] if os.path.exists(path) else _matches(path) or [path]


def _read_file(path: str, options: ReadOptions) -> Sheet:
    content = read_bytes(path)
    if advice := _NOT_TIMINGS.get(os.path.splitext(path)[1].lower()):
        raise SeqtuneError(f"{path}: holds no timings. {advice}")
    named = {fold(name) for name in (options.time, options.rate) if name}

    def is_header(row: Sequence[str]) -> bool:
        return may_be_header(row) or not named.isdisjoint(map(fold, row))

    sheet = parse_json(path, content, options)
    if sheet is None:
        table = parse_table(path, content, is_header, options)
        sheet = _sheet(
            replace(table, decimal=options.decimal if table.delimiter else None), options
        )
    return replace(sheet, folder=os.path.dirname(path) or os.curdir)


def _sheet(table: Table, options: ReadOptions) -> Sheet:
    """A table is no tool's if the caller names a column that the tool's reader takes apart."""
    sheet = read_known(table.source, table)
    named = [name for _, name in options.columns() if table.has(name)]
    return sheet if sheet and all(map(sheet.table.has, named)) else Sheet(table)

"""What the benchmark tools share. Each says which its parameters are, but not which are sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import Table, fold
from offline_trainer.data.tables.frames import table_from_records
from runtime_plugin import SeqtuneError

BENCHMARK = "benchmark"  # the column that names the function, where the tool has none


def entries(path: str, parent: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    """The objects in the list `name`, each after its place. A tool may write null for none."""
    found = (parent.get(name) or []) if name else parent
    if not (isinstance(found, list) and all(isinstance(each, dict) for each in found)):
        raise SeqtuneError(f"{path}: {f'{name!r}' if name else 'it'} is not a list of objects")
    return [(f"{path}, entry {number}", each) for number, each in enumerate(found, 1)]


def with_columns(table: Table, records: Sequence[Mapping[str, object]]) -> tuple[Table, list[str]]:
    """`table` with a record's cells before each row's, in place of those of the same names."""
    added = table_from_records(table.source, records).columns
    gone = {fold(each.name) for each in added}
    kept = [each for each in table.columns if fold(each.name) not in gone]
    return replace(table, columns=[*added, *kept]), [each.name for each in added]


def has_columns(document: object, *names: str) -> bool:
    return isinstance(document, Table) and all(map(document.has, names))


def begins_with(document: object, name: str) -> bool:
    """For a table whose order of columns tells the parameters. Once rearranged, it is any table."""
    return isinstance(document, Table) and fold(document.header[0]) == fold(name)


def has_entries(document: object, name: str, *keys: str) -> bool:
    """Whether the list `name` begins with an object that has these keys."""
    found = document.get(name) if isinstance(document, dict) else None if name else document
    first = found[0] if isinstance(found, list) and found else None
    return isinstance(first, dict) and all(key in first for key in keys)

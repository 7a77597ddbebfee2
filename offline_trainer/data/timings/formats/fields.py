"""What the JSON formats share: checked fields, and tables of configurations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import fold
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.sheet import Sheet
from runtime_plugin import SeqtuneError

_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}

Entry = tuple[Mapping[str, Any], object, str]  # a configuration, milliseconds, a status


def field(place: str, parent: object, name: str, kind: type) -> Any:
    if not isinstance(parent, dict):
        raise SeqtuneError(f"{place}: is not an object")
    if name not in parent:
        raise SeqtuneError(f'{place}: has no "{name}"')
    if not isinstance(parent[name], kind):
        raise SeqtuneError(f'{place}: "{name}" is not {_KINDS[kind]}')
    return parent[name]


def entries_sheet(path: str, entries: Sequence[Entry], time_name: str = "time_ms") -> Sheet:
    """A null or absent value is the label "None"."""
    tunables = tuple(dict.fromkeys(name for entry in entries for name in entry[0]))
    for name in tunables:
        if fold(name) in ("machine", "status", "seconds", "time_ms", time_name):
            raise SeqtuneError(f'{path}: a tunable cannot be named "{name}". Rename it.')
    records = [
        {
            **{name: str(configuration.get(name)) for name in tunables},
            time_name: time,
            "status": status,
        }
        for configuration, time, status in entries
    ]
    table = table_from_records(path, records, "entry")
    columns = [replace(column, is_exact=column.name in tunables) for column in table.columns]
    table = replace(table, columns=columns)
    return Sheet(table, tunables=tunables, time=time_name, checks=("status",))

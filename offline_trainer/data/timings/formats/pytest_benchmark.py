"""pytest-benchmark's results: --benchmark-json, --benchmark-save, and `compare --csv`."""

from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import Table
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.formats.benchmarks import (
    BENCHMARK,
    entries,
    has_entries,
    with_columns,
)
from offline_trainer.data.timings.formats.fields import field
from offline_trainer.data.timings.sheet import Sheet

NAME = "pytest-benchmark results"

_PREFIX = "param:"
_TIMES = ("median", "mean", "min", "max")  # in seconds. The first that a file has is read


def recognises(document: object) -> bool:
    if isinstance(document, Table):
        has_parameters = any(name.lower().startswith(_PREFIX) for name in document.header)
        return has_parameters and document.has("name") and any(map(document.has, _TIMES))
    return has_entries(document, "benchmarks", "fullname", "stats")


def read(path: str, document: Any) -> Sheet:
    table = document if isinstance(document, Table) else _table(path, document)
    names = table.column("name")  # file.py::Class::test_function[its parameters]
    functions = [name.partition("[")[0].split("::", 1)[-1] for name in names.values]
    texts = replace(names, values=functions).texts()
    table = with_columns(table, [{BENCHMARK: function} for function in texts])[0]
    return Sheet(
        table,
        tool=NAME,
        time=next(filter(table.has, _TIMES)),
        unit="s",
        checks=(),
        parameters=(BENCHMARK, *(n for n in table.header if n.lower().startswith(_PREFIX))),
        prefix=_PREFIX,
        benchmark=BENCHMARK,
    )


def _table(path: str, document: dict[str, Any]) -> Table:
    """As the CSV has it."""
    processor: Any = document
    for name in ("machine_info", "cpu", "brand_raw"):
        processor = processor.get(name) if isinstance(processor, dict) else None
    records = []
    for place, entry in entries(path, document, "benchmarks"):
        parameters = field(place, entry, "params", dict) if entry.get("params") else {}
        statistics = field(place, entry, "stats", dict)
        records.append(
            {"name": field(place, entry, "fullname", str), "cpu_model": processor}
            | {_PREFIX + name: str(value) for name, value in parameters.items()}
            | {name: statistics.get(name) for name in _TIMES}
        )
    return table_from_records(path, records, "entry")

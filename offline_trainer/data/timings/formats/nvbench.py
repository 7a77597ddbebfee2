"""nvbench's results, as its json_printer.cu and csv_printer.cu write them."""

import re
from typing import Any

from offline_trainer.data.tables import Table, fold
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.formats.benchmarks import (
    begins_with,
    entries,
    has_columns,
    has_entries,
)
from offline_trainer.data.timings.formats.fields import field
from offline_trainer.data.timings.sheet import Sheet

NAME = "nvbench results"

_TIMES = {  # by their tags in JSON. The first that a file has is read
    "nv/cold/time/gpu/mean": "GPU Time (sec)",
    "nv/cold/time/cpu/mean": "CPU Time (sec)",
    "nv/cpu_only/time/cpu/mean": "CPU Time (sec)",
    "nv/batch/time/gpu/mean": "Batch GPU (sec)",
}
_NO_AXIS = re.compile(r"device(_name)?|skipped|samples|noise|.*(pow2|sec|bytes|util(ization)?)")


def recognises(document: object) -> bool:
    is_table = any(has_columns(document, "Skipped", time) for time in _TIMES.values())
    is_table = is_table and begins_with(document, "Benchmark")
    return is_table or has_entries(document, "benchmarks", "axes", "states")


def read(path: str, document: Any) -> Sheet:
    table, axes = _axes(document) if isinstance(document, Table) else _table(path, document)
    return Sheet(
        table,
        tool=NAME,
        time=next(filter(table.has, _TIMES.values()), "GPU Time (sec)"),
        checks=("Skipped",),
        parameters=tuple(axes),
        benchmark="Benchmark",
    )


def _axes(table: Table) -> tuple[Table, list[str]]:
    """Columns stand in order of first use, so a later benchmark's own axes come last."""
    end = table.header.index(table.column("Skipped").name)
    return table, [
        each.name
        for at, each in enumerate(table.columns)
        if (at < end and not re.fullmatch(r"device(_name)?|.*_pow2", fold(each.name)))
        or (at > end and not each.text(0) and not _NO_AXIS.fullmatch(fold(each.name)))
    ]


def _table(path: str, document: dict[str, Any]) -> tuple[Table, list[str]]:
    """As the CSV has it."""
    devices = {
        str(each.get("id")): each.get("name") for _, each in entries(path, document, "devices")
    }
    records, axes = [], {"Benchmark": None}
    for place, benchmark in entries(path, document, "benchmarks"):
        for _, state in entries(place, benchmark, "states"):
            values = _named_values(place, state, "axis_values")
            axes |= dict.fromkeys(values)
            times = {
                _TIMES[tag]: _named_values(place, summary, "data").get("value")
                for _, summary in entries(place, state, "summaries")
                if (tag := str(summary.get("tag"))) in _TIMES
            }
            about = {
                "Benchmark": field(place, benchmark, "name", str),
                "Device Name": devices.get(str(state.get("device"))),
                "Skipped": bool(state.get("is_skipped")),
            }
            records.append(about | values | times)
    return table_from_records(path, records, "state"), list(axes)


def _named_values(place: str, parent: dict[str, Any], name: str) -> dict[str, Any]:
    found = entries(place, parent, name)
    return {field(place, each, "name", str): each.get("value") for _, each in found}

"""Google Benchmark's results, as its `JSONReporter` and `CSVReporter` write them.

A name holds the arguments: BM_Scan<float>/label/n:1000/64/repeats:2/real_time/threads:4_median
"""

import re
from typing import Any

import numpy as np

from offline_trainer.data.tables import Table
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.formats.benchmarks import (
    BENCHMARK,
    entries,
    has_columns,
    has_entries,
    with_columns,
)
from offline_trainer.data.timings.sheet import Sheet

NAME = "Google Benchmark results"

_HOW_IT_RAN = re.compile(r"(min_time|min_warmup_time|repeats):.*|(process|real|manual)_time")
_NAMED = re.compile(r"([^\W\d][\w -]*)[:=]([^:].*)")
_UNNAMED = re.compile(r"-?\d+")
_FITS = ("_BigO", "_RMS")  # rows about a whole family's complexity


def recognises(document: object) -> bool:
    is_table = has_columns(document, "name", "real_time", "time_unit")
    return is_table or has_entries(document, "benchmarks", "name", "real_time")


def read(path: str, document: Any) -> Sheet:
    table = document if isinstance(document, Table) else _table(path, document)
    runs = _runs(table.column("name").texts().tolist())
    table = table.only(np.array([run is not None for run in runs]))
    table, parameters = with_columns(table, [_parameters(run) for run in runs if run is not None])
    return Sheet(
        table,
        tool=NAME,
        time="real_time",
        checks=("error_occurred",),
        parameters=tuple(parameters),
        positional=tuple(name for name in parameters if re.fullmatch(r"arg\d+", name)),
        benchmark=BENCHMARK,
    )


def _table(path: str, document: dict[str, Any]) -> Table:
    """A run that was skipped, and did not fail, has a time of 0."""
    records = [
        {**entry, "real_time": None} if entry.get("skipped") else entry
        for _, entry in entries(path, document, "benchmarks")
    ]
    return table_from_records(path, records, "entry")


def _runs(names: list[str]) -> list[str | None]:
    """Each row's run; or None for a statistic, unless it is the median and the runs are absent."""
    known = set(names)

    def run_of(name: str) -> str | None:
        run, _, statistic = name.rpartition("_")
        if f"{run}_stddev" in known:  # repetitions always give one
            return run if statistic == "median" and run not in known else None
        return None if name.endswith(_FITS) else name

    return [run_of(name) for name in names]


def _parameters(name: str) -> dict[str, str]:
    function, *parts = name.split("/")
    labels, values, unnamed = [function], {}, 0
    for part in parts:
        if _HOW_IT_RAN.fullmatch(part):
            continue
        if named := _NAMED.fullmatch(part):
            values[named[1]] = named[2]
        elif _UNNAMED.fullmatch(part):
            values[f"arg{unnamed}"], unnamed = part, unnamed + 1
        else:
            labels.append(part)
    return {BENCHMARK: "/".join(labels), **values}

"""BenchmarkDotNet's reports: -report.csv, -report-full.json and its kin, and -measurements.csv."""

import re
from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import Column, Table, fold
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.tables.numbers import proven_marks
from offline_trainer.data.timings.formats.benchmarks import (
    begins_with,
    entries,
    has_columns,
    has_entries,
    with_columns,
)
from offline_trainer.data.timings.formats.fields import field
from offline_trainer.data.timings.sheet import Sheet

NAME = "a BenchmarkDotNet report"

# The characteristics of a Job. The CSV has a column for each, between Job and the parameters.
_OF_THE_JOB = re.compile(
    "AnalyzeLaunchVariance|EvaluateOverhead|Max(Absolute|Relative)Error|MinInvokeCount|OutlierMode"
    "|(Min)?IterationTime|Affinity|EnvironmentVariables|Jit|LargeAddressAware|Platform|Runtime"
    "|PowerPlanMode|AllowVeryLargeObjects|Concurrent|CpuGroups|Force|HeapAffinitizeMask|HeapCount"
    "|NoAffinitize|RetainVm|Server|Arguments|BuildConfiguration|Clock|EngineFactory|Toolchain"
    "|NuGetReferences|IsMutator|(Invocation|Launch|Warmup|(Min|Max)?(Warmup)?Iteration)Count"
    "|MemoryRandomization|RunStrategy|UnrollFactor|RemoveOutliers|Categories",
    re.IGNORECASE,
)
_FIRST_COLUMNS = ("Method", "Type", "Namespace")
_MEAN = re.compile(r"mean(_\w?s)?")  # its unit may be in the header: "Mean [ns]"
_GROUPED = re.compile(r"[1-9]\d{0,2}\.000")  # a spreadsheet may have made it of 1000, or of 1
_JOB = re.compile(r":\s([^(\[]+)")  # in "Type.Method: Job(its characteristics) [parameters]"


def recognises(document: object) -> bool:
    if isinstance(document, Table) and any(begins_with(document, c) for c in _FIRST_COLUMNS):
        is_own = document.has("Job") or has_columns(document, "Error", "StdDev")
        return (
            is_own
            and document.has("Method")
            and any(_MEAN.fullmatch(fold(name)) for name in document.header)
        )
    is_raw = has_columns(document, "Target_Method", "Params", "Measurement_Value")
    return is_raw or has_entries(document, "Benchmarks", "Method", "Parameters")


def read(path: str, document: Any) -> Sheet:
    if not isinstance(document, Table):
        sheet = _from_json(path, document)
    else:
        sheet = _from_report(document) if document.has("Method") else _from_measurements(document)
    # A Job is the runtime and its settings, which a call cannot choose.
    return replace(sheet, tool=NAME, checks=(), variants=("Job",), benchmark="Method")


def _from_report(table: Table) -> Sheet:
    """A parameter that a method lacks is "?", and the time of one that failed is "NA"."""
    end = next(at for at, name in enumerate(table.header) if _MEAN.fullmatch(fold(name)))
    job = table.find("Job")
    # A parameter may be named like a characteristic. Then it varies within a job.
    parameters = [
        each.name
        for each in table.columns[:end]
        if not _OF_THE_JOB.fullmatch(each.name) or _varies_within(each, job)
    ]
    columns = [_with_cell(each, "?", "") for each in table.columns[:end]]
    columns += [_with_cell(each, "NA", "failed") for each in table.columns[end:]]
    # Its numbers have decimal points, whatever stands between the cells, unless a culture is set.
    marks = proven_marks(cell.partition(" ")[0] for cell in columns[end].values)
    decimal = table.decimal or ("," if "," in marks else ".")
    if decimal == "." and not table.decimal:
        cause = "is not as BenchmarkDotNet writes a number. Write it with no point."
        for each in columns[:end]:
            table.refuse(each.map(lambda cell: bool(_GROUPED.fullmatch(cell)), bool), each, cause)
    table = replace(table, columns=columns, decimal=decimal)
    return Sheet(table, time=columns[end].name, parameters=tuple(parameters))


def _varies_within(column: Column, job: Column | None) -> bool:
    jobs = job.texts() if job else [""] * len(column.codes)
    is_count = fold(column.name) in ("invocationcount", "affinity")  # set for each benchmark
    return not is_count and len(set(zip(jobs, column.texts(), strict=True))) > len(set(jobs))


def _with_cell(column: Column, old: str, new: str) -> Column:
    return replace(column, values=[new if cell == old else cell for cell in column.values])


def _from_json(path: str, document: dict[str, Any]) -> Sheet:
    host = document.get("HostEnvironmentInfo")
    processor = host.get("ProcessorName") if isinstance(host, dict) else None
    times, parameters = [], []
    for place, entry in entries(path, document, "Benchmarks"):
        found = field(place, entry, "Statistics", dict) if entry.get("Statistics") else {}
        own = {name: found.get(name, "failed") for name in ("Mean", "Median", "Min")}
        times.append(own | {"cpu_model": processor})
        job = _JOB.search(str(entry.get("DisplayInfo")))
        names = {name: entry.get(name) for name in ("Type", "Method")}
        names["Job"] = job[1].strip() if job else None
        parameters.append(names | _parameters(field(place, entry, "Parameters", str)))
    table, added = with_columns(table_from_records(path, times, "entry"), parameters)
    return Sheet(table, time="Mean", unit="ns", parameters=tuple(added))


def _from_measurements(table: Table) -> Sheet:
    """A row for each iteration, of which only the results count: not warm-ups, nor overhead."""
    stage = table.find("Measurement_IterationStage") or table.find("Measurement_IterationMode")
    if stage:
        table = table.only(stage.map("Result".__eq__, bool))
    methods, jobs = table.column("Target_Method"), table.find("Job_Id")
    parameters = [
        {"Method": methods.text(row), "Job": jobs.text(row) if jobs else None} | _parameters(text)
        for row, text in enumerate(table.column("Params").texts())
    ]
    table, added = with_columns(table, parameters)
    return Sheet(table, time="Measurement_Value", unit="ns", parameters=tuple(added))


def _parameters(text: str) -> dict[str, str]:
    """From "N=1000&Chunk=16"."""
    parts = re.split(r"(?:^|&)(\w+)=", text)
    return dict(zip(parts[1::2], parts[2::2], strict=True))

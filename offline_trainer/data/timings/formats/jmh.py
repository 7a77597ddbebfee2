"""JMH's results, as its `JSONResultFormat` and `XSVResultFormat` write them."""

from typing import Any

from offline_trainer.data.tables import Table
from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.formats.benchmarks import entries, has_columns, has_entries
from offline_trainer.data.timings.formats.fields import field
from offline_trainer.data.timings.measures import read_unit
from offline_trainer.data.timings.sheet import Sheet

NAME = "JMH results"

_PREFIX = "Param: "
_OF_THE_JVM = ("jvmArgs", "jdkVersion")  # which a call cannot choose. Only the JSON has them


def recognises(document: object) -> bool:
    is_table = has_columns(document, "Benchmark", "Mode", "Score", "Unit")
    return is_table or has_entries(document, "", "benchmark", "primaryMetric")


def read(path: str, document: Any) -> Sheet:
    table = document if isinstance(document, Table) else _table(path, document)
    # A profiler's results and the percentiles are rows named BENCHMARK:LABEL.
    table = table.only(table.column("Benchmark").map(lambda name: ":" not in name, bool))
    units = table.column("Unit")
    is_odd = units.map(lambda cell: not read_unit(cell), bool)
    table.refuse(is_odd, units, "is no unit that seqtune knows. Run JMH with -tu s, or less.")
    settings = ("Benchmark", "Mode", "Threads", *_OF_THE_JVM)
    own = [table.column(name).name for name in settings if table.has(name)]
    return Sheet(
        table,
        tool=NAME,
        time="Score",
        checks=(),
        parameters=(*own, *(name for name in table.header if name.lower().startswith("param:"))),
        variants=("Mode", *_OF_THE_JVM),
        prefix="param:",
        benchmark=own[0],
    )


def _table(path: str, document: list[Any]) -> Table:
    """As the CSV has it."""
    records = []
    for place, entry in entries(path, document, ""):
        metric = field(place, entry, "primaryMetric", dict)
        parameters = field(place, entry, "params", dict) if "params" in entry else {}
        jvm = {name: entry[name] for name in _OF_THE_JVM if entry.get(name) is not None}
        if "jvmArgs" in jvm:
            jvm["jvmArgs"] = " ".join(map(str, field(place, entry, "jvmArgs", list)))
        records.append(
            {
                "Benchmark": field(place, entry, "benchmark", str),
                "Mode": entry.get("mode"),
                "Threads": entry.get("threads"),
                **jvm,
                "Score": field(place, metric, "score", object),
                "Unit": field(place, metric, "scoreUnit", str),
                **{_PREFIX + name: value for name, value in parameters.items()},
            }
        )
    return table_from_records(path, records, "entry")

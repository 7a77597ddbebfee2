"""T4, the Open Autotuning Results Schema, version 1. It names neither machine nor sizes."""

from statistics import median
from typing import Any

from offline_trainer.data.tables import fold
from offline_trainer.data.timings.formats.fields import Entry, entries_sheet, field
from offline_trainer.data.timings.measures import PER_SECOND
from offline_trainer.data.timings.names import failure
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.data.timings.statuses import OK
from runtime_plugin import SeqtuneError

NAME = "T4 results"

_STATUSES = {
    "correct": OK,
    "timeout": "timeout",
    "compile": "compile_failed",
    "runtime": "runtime_failed",
    "correctness": "wrong_result",
    "constraints": "invalid",
}
_PER_SECOND = PER_SECOND | {"miliseconds": 1e3}  # as published files spell it


def recognises(document: object) -> bool:
    """Other tools' files have "results" too."""
    if not (isinstance(document, dict) and "results" in document):
        return False
    results = document["results"] if isinstance(document["results"], list) else []
    has_entry = any(isinstance(each, dict) and "configuration" in each for each in results)
    return has_entry or (not results and "schema_version" in document)


def read(path: str, document: dict[str, Any]) -> Sheet:
    version = str(document.get("schema_version", "1"))
    if version.partition(".")[0] != "1":
        raise SeqtuneError(f"{path}: is version {version:.20} of T4, and only version 1 is known")
    metadata = document.get("metadata")
    usual = metadata.get("timeunit") if isinstance(metadata, dict) else None
    results = enumerate(field(path, document, "results", list), 1)
    places = {f"{path}, entry {number}": result for number, result in results}
    found = {place: _entry(place, result) for place, result in places.items()}
    has_unit = bool(usual) or any(unit for _, unit in found.values())
    entries: list[Entry] = [
        (configuration, time * 1e3 / _per_second(place, unit or usual), status)
        if has_unit and status == OK
        else (configuration, time, status)
        for place, ((configuration, time, status), unit) in found.items()
    ]
    return entries_sheet(path, entries, "time_ms" if has_unit else "time")


def _entry(place: str, result: Any) -> tuple[tuple[dict[str, Any], Any, str], object]:
    """The entry, and its time's unit if it has its own."""
    configuration = field(place, result, "configuration", dict)
    invalidity = field(place, result, "invalidity", str)
    status = _STATUSES.get(fold(invalidity)) or (fold(invalidity) if failure(invalidity) else "")
    if not status:
        raise SeqtuneError(
            f'{place}: "invalidity" is "{invalidity:.40}", not one of {", ".join(_STATUSES)}'
        )
    if status == OK and result.get("correctness") == 0:
        status = "wrong_result"
    if status != OK:
        return (configuration, None, status), None
    time, unit = _time(place, result)
    if isinstance(time, list) and time and all(isinstance(each, int | float) for each in time):
        time = median(time)
    if isinstance(time, str) and time.endswith("Config"):  # a failure, as Kernel Tuner marks it
        return (configuration, None, "failed"), None
    if isinstance(time, bool) or not isinstance(time, int | float) or not 0 < time < 1e300:
        raise SeqtuneError(f"{place}: is marked correct, but its time is {time!r:.60}")
    return (configuration, time, OK), unit


def _time(place: str, result: dict[str, Any]) -> tuple[object, object]:
    """The measurement "time", or else an objective with a unit of time, or else the runs."""
    listed = field(place, result, "measurements", list) if "measurements" in result else []
    measurements = {fold(field(place, each, "name", str)): each for each in listed}
    objectives = result.get("objectives")
    for name in ("time", *(map(str, objectives) if isinstance(objectives, list) else ())):
        found = measurements.get(fold(name))
        if found and (name == "time" or fold(str(found.get("unit"))) in _PER_SECOND):
            return field(place, found, "value", object), found.get("unit")
    return field(place, field(place, result, "times", dict), "runtimes", list), None


def _per_second(place: str, unit: object) -> float:
    if fold(str(unit)) not in _PER_SECOND:
        cause = f'its time has the unknown unit "{unit!s:.40}"' if unit else "its time has no unit"
        raise SeqtuneError(
            f'{place}: {cause}. The file needs "metadata": {{"timeunit": "milliseconds"}}, '
            "or seconds, microseconds or nanoseconds."
        )
    return _PER_SECOND[fold(str(unit))]

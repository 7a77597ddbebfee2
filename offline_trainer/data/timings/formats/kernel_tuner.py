"""Kernel Tuner's cache files, as `process_cache` and `store_cache` of its util.py write them."""

import json
from dataclasses import replace
from typing import Any

from offline_trainer.data.timings.formats.fields import Entry, entries_sheet, field
from offline_trainer.data.timings.sheet import Sheet, with_constants
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError

NAME = "a Kernel Tuner cache"

_STATUSES = {
    "CompilationFailedConfig": "compile_failed",
    "RuntimeFailedConfig": "runtime_failed",
    "InvalidConfig": "invalid",
    "ErrorConfig": "failed",
}
_SIZE_NAMES = {1: ("n",), 2: ("nx", "ny"), 3: ("nx", "ny", "nz")}


def recognises(document: object) -> bool:
    return isinstance(document, dict) and "tune_params_keys" in document


def close(path: str, text: str) -> Any:
    """The document of an interrupted run, which lacks its last two braces; or None."""
    if '"tune_params_keys"' not in text:
        return None
    whole = text.rstrip().removesuffix(",")
    torn = whole[: whole.rfind("},") + 1]
    for start, end in ((whole, "}}"), (whole, "}"), (torn, "}}")):
        try:
            document = json.loads(start + end)
        except json.JSONDecodeError:
            continue
        if start is torn:
            warn(f"{path}: its last entry is cut short, and is passed over")
        return document
    return None


def read(path: str, document: dict[str, Any]) -> Sheet:
    names = [str(name) for name in field(path, document, "tune_params_keys", list)]
    cache = field(path, document, "cache", dict)
    entries = [_entry(f'{path}, entry "{key[:80]}"', each, names) for key, each in cache.items()]
    sheet = entries_sheet(path, entries)
    if document.get("objective", "time") not in ("time", ["time"]):
        warn(f"{path}: was tuned for {document['objective']!s:.60}, but only its times are read")
    sizes, hidden = _problem_size(document.get("problem_size"))
    return replace(
        sheet,
        table=with_constants(sheet.table, {"machine": document.get("device_name") or ""}),
        kernel=str(document.get("kernel_name") or ""),
        unnamed=sizes,
        usual_names=_SIZE_NAMES.get(len(sizes), ()),
        hidden_size=hidden,
    )


def _entry(place: str, entry: object, names: list[str]) -> Entry:
    if not isinstance(entry, dict):
        raise SeqtuneError(f"{place}: is not an object")
    configuration = {name: field(place, entry, name, object) for name in names}
    # Old versions put the failure in the objective's place, and new ones in "__error__".
    for value in entry.values():
        if isinstance(value, str) and value in _STATUSES:
            return configuration, None, _STATUSES[value]
    time = field(place, entry, "time", object)
    if time == 1e20:  # how the oldest versions mark a failure
        return configuration, None, "failed"
    return configuration, time, ""


def _problem_size(stated: object) -> tuple[tuple[object, ...], str]:
    """The dimensions that are numbers; and the rest, "callable" or expressions of the tunables."""
    dimensions = stated if isinstance(stated, list) else [] if stated is None else [stated]
    hidden = [each for each in dimensions if isinstance(each, str) and not each.isdigit()]
    sizes = tuple(each for each in dimensions if each not in hidden)
    return sizes, ", ".join(hidden).replace(" ", "")[:200]

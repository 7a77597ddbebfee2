"""CLBlast's tuner output, as `PrintTimingsToFileAsJSON` of its tuning.cpp writes it."""

import re
from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import fold
from offline_trainer.data.timings.formats.fields import Entry, entries_sheet, field
from offline_trainer.data.timings.sheet import Sheet, with_constants
from runtime_plugin import SeqtuneError

NAME = "CLBlast tuner output"

_SCALARS = ("arg_alpha", "arg_beta")  # arguments that are no sizes


def recognises(document: object) -> bool:
    return isinstance(document, dict) and "kernel_family" in document


def read(path: str, document: dict[str, Any]) -> Sheet:
    family = field(path, document, "kernel_family", str)
    if family.endswith("_routine"):
        best = document.get("best_parameters")
        raise SeqtuneError(
            f'{path}: is from a routine tuner, whose "time" is a score, not milliseconds. It holds '
            f"one answer{f' ({best!s:.200})' if best else ''}, and nothing to train on."
        )
    results = field(path, document, "results", list)
    entries = [_entry(f"{path}, entry {number}", each) for number, each in enumerate(results, 1)]
    kernels = [str(result.get("kernel")) for result in results]
    if len(set(map(fold, kernels))) > 1:  # then the choice among them is one more tunable
        entries = [
            ({"kernel": kernel, **configuration}, time, status)
            for kernel, (configuration, time, status) in zip(kernels, entries, strict=True)
        ]
    sheet = entries_sheet(path, entries)
    key = {
        name.removeprefix("arg_"): value
        for name, value in document.items()
        if name.startswith("arg_") and name not in _SCALARS
    }
    key["precision"] = field(path, document, "precision", object)
    machine = document.get("clblast_device_name") or document.get("device") or ""
    return replace(
        sheet,
        table=with_constants(sheet.table, {"machine": machine, **key}),
        # xgemm_1 and xgemm_2 are two rounds of tuning one kernel, but xdot_1 and xdot_2 are not.
        kernel=re.sub(r"_\d+$", "", family),
        code=kernels[0] if len(set(kernels)) == 1 and family[-1:].isdigit() else "",
        key=tuple(key),
        variants=("precision",),
    )


def _entry(place: str, result: object) -> Entry:
    parameters = field(place, result, "parameters", dict)
    configuration = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in parameters.items()
        if name != "PRECISION"
    }
    return configuration, field(place, result, "time", object), ""

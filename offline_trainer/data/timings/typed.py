"""Timings whose source states each name's role and each value's type, so nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from offline_trainer.data.tables.frames import table_from_records
from offline_trainer.data.timings.sheet import Sheet, with_constants
from offline_trainer.data.timings.statuses import OK
from runtime_plugin import Machine


@dataclass(frozen=True)
class Timing:
    values: Mapping[str, object]  # sizes, variants and tunables. An absent variant is the default
    seconds: float | None  # None unless the status is OK
    status: str = OK  # or the kind of failure


def typed_sheet(
    source: str,
    timings: Sequence[Timing],
    *,
    tunables: Sequence[str],
    sizes: Sequence[str],
    variants: Sequence[str] = (),
    kernel: str = "",
    machine: Machine | str | None = None,
    code_version: str | None = None,
    row_word: str = "timing",
) -> Sheet:
    """With no `code_version`, the timings count for any version."""
    records = [{**each.values, "seconds": each.seconds, "status": each.status} for each in timings]
    table = table_from_records(source, records, row_word)
    exact = {*tunables, *variants}
    table = replace(table, columns=[replace(c, is_exact=c.name in exact) for c in table.columns])
    about = {"machine": machine if isinstance(machine, str) else None, "code_version": code_version}
    return Sheet(
        with_constants(table, {name: text for name, text in about.items() if text is not None}),
        kernel=kernel,
        time="seconds",
        checks=("status",),
        tunables=tuple(tunables),
        key=(*sizes, *variants),
        variants=tuple(variants),
        described=machine if isinstance(machine, Machine) else None,
    )

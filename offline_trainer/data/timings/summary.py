"""Says how the timings were read: each column's role, and the options that would say the same."""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from offline_trainer.data.tables import fold
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.selection import CODE_VERSION
from offline_trainer.kernels import Kernel

_ROLES = ("sizes", "variants", "tunables")
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}


def describe_reading(
    sheets: Sequence[TimedSheet], kernel: Kernel, reasons: Mapping[str, str], is_inferred: bool
) -> str:
    """One paragraph for all the files that were read alike."""
    alike: defaultdict[str, list[TimedSheet]] = defaultdict(list)
    for each in sheets:
        alike[_roles(each, kernel, reasons, is_inferred)].append(each)
    paragraphs = []
    for roles, group in alike.items():
        more = f" and {len(group) - 1} more" if len(group) > 1 else ""
        rows = sum(len(each.table) for each in group)
        failed = rows - sum(int(each.succeeded.sum()) for each in group)
        counts = f"{rows:,} row{'s' * (rows != 1)}" + (f", {failed:,} failed" if failed else "")
        paragraphs.append(f"Read {group[0].table.source}{more}: {counts}\n{roles}")
    return "\n".join(paragraphs)


def _roles(timed: TimedSheet, kernel: Kernel, reasons: Mapping[str, str], is_inferred: bool) -> str:
    table, measure = timed.table, timed.measure
    is_own = timed.sheet.tunables is not None  # a tuner's file, whose columns seqtune made
    decisions = kernel.columns(16)

    def present(names: Sequence[str]) -> list[str]:
        if is_own and timed.measure is None:  # files of winners differ in what they leave out
            return list(names)
        return [table.column(name).name for name in names if table.has(name)]

    time = ["none: each row is the best of its case"]
    if measure:
        comma = table.delimiter and table.decimal_mark(table.column(measure.column)) == ","
        time = [
            *(() if is_own else [measure.column]),
            measure.describe(),
            *["with a decimal comma"] * bool(comma),
        ]
    taken = {fold(name) for name in (*kernel.sizes, *kernel.variants, *decisions)}
    unused = [*timed.spare, *(timed.sheet.tunables or ()), *timed.sheet.key, *timed.ignored]
    left_out = [
        f"{name or 'a column with no name'}{f' ({reasons[name]})' if name in reasons else ''}"
        for name in dict.fromkeys(unused)
        if fold(name) not in taken and name not in timed.sheet.unset
    ]
    machine = timed.machine_column
    if machine and is_own:
        machine = table.column(machine).text(0)
    options = replace(timed.options, winners=measure is None)
    if timed.sheet.checks is not None:
        options = replace(options, status=())
    if is_inferred:
        roles: dict[str, Any] = {role: present([*getattr(kernel, role)]) for role in _ROLES}
        options = replace(options, **roles)
    lines: dict[str, Sequence[str | None]] = {
        "format": [timed.sheet.tool],
        "machine": [timed.sheet.machine or machine],
        "sizes": present(kernel.sizes) or ["none"],
        "variants": present(list(kernel.variants)),
        "tunables": present(decisions),
        "time": time,
        "status": [] if is_own else timed.checks,
        "version": [CODE_VERSION] if table.find(CODE_VERSION) else [],
        "left out": left_out,
        "separator": [_SEPARATORS.get(table.delimiter)],
        "options": [] if is_own else [shlex.join(options.arguments())],
    }
    return "\n".join(
        f"  {role:<10}{', '.join(map(str, names))}" for role, names in lines.items() if any(names)
    )

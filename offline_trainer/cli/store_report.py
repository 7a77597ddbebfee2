"""What `seqtune inspect` shows of an Autotuner's store."""

import shutil
import textwrap
from collections import defaultdict
from itertools import chain
from typing import Any

import click

from offline_trainer.cli import common
from offline_trainer.data.timings.formats.store import (
    Stored,
    read_store,
    store_files,
    stored_kernel,
)
from offline_trainer.kernels import kernel_toml
from runtime_plugin import SeqtuneError
from runtime_plugin.autotuner.journal import Case, Journal, Sizes, Win, spell

_HEADER = ("time", "gain", "tried", "failed", "tuning cost", "repaid after")
_INDENT = "  "
_NARROWEST = 16  # characters that the sizes get, however narrow the terminal is


def show_store(store: str, style: str) -> None:
    if not (files := store_files(store)):
        raise SeqtuneError(f"{store}: is neither a model nor a store: it has no *.seqtune file")
    if style == "toml":
        click.echo(kernel_toml(stored_kernel(files)), nl=False)
        return
    reports = [_report(each) for each in read_store(files)]
    if style == "json":
        common.print_json({"files": reports})
        return
    for index, report in enumerate(reports):
        click.echo("\n" * bool(index), nl=False)
        _print(report)


def _report(stored: Stored) -> dict[str, Any]:
    journal = stored.journal
    tried = sorted(sizes for sizes, case in journal.cases.items() if case.runs)  # since a reset
    cases = [_case(journal, sizes, journal.cases[sizes]) for sizes in tried]
    return {
        "file": stored.path,
        "kernel": journal.kernel.name,
        "variant": journal.variant,
        "version": journal.version,
        "machine": journal.machine.name,
        "cost_seconds": sum(case["cost_seconds"] or 0 for case in cases),
        "cases": cases,
    }


def _fastest_measured(case: Case) -> Win | None:
    """The cost is that of one run of each, since the benchmarker's repeats are not stored."""
    times = {
        configuration: min(filter(None, chain.from_iterable(runs.values())))
        for configuration, runs in case.runs.items()
        if runs and not case.has_failed(configuration)
    }
    if not (case.is_measured and times):
        return None
    best = min(times, key=times.__getitem__)
    return Win(0, best, times[best], None, sum(times.values()) - len(times) * times[best])


def _case(journal: Journal, sizes: Sizes, case: Case) -> dict[str, Any]:
    win = case.winner or _fastest_measured(case)
    return {
        "sizes": journal.named_sizes(sizes),
        "choice": win and journal.named(win.configuration),
        "first_choice": journal.named(next(iter(case.runs))),
        "seconds": win and win.seconds,
        "gain": win and win.gain,
        "cost_seconds": win and win.cost_seconds,
        "tried": len(case.runs),
        "failed": sum(map(case.has_failed, case.runs)),
    }


def _print(report: dict[str, Any]) -> None:
    """Cases stand under their choice, so that a long one takes no column."""
    width = shutil.get_terminal_size().columns
    variant = f" with {spell(report['variant'])}" if report["variant"] else ""
    version = f", version {report['version']!r}" if report["version"] else ""
    lines = _wrapped(f"{report['kernel']}{variant} on {report['machine']}{version}", width)
    lines.append(report["file"])  # whole, so that it can be copied

    groups = defaultdict(list)
    for case in report["cases"]:
        choice = "not settled" if case["choice"] is None else spell(case["choice"])
        groups[choice].append((spell(case["sizes"]) or "any", _cells(case)))
    rows = [("", _HEADER), *(row for group in groups.values() for row in group)]
    widths = [max(len(cells[at]) for _, cells in rows) + 2 for at in range(len(_HEADER))]
    longest = len(_INDENT) + max(len(sizes) for sizes, _ in rows)
    first_width = max(min(longest, width - sum(widths)), _NARROWEST)

    def line(start: str, cells: tuple[str, ...]) -> str:
        return (start.ljust(first_width) + "".join(map(str.rjust, cells, widths))).rstrip()

    lines += ["", line("choice and cases", _HEADER)]
    for choice, group in groups.items():
        lines += _wrapped(choice, width)
        for sizes, cells in group:
            if len(_INDENT + sizes) <= first_width:
                lines.append(line(_INDENT + sizes, cells))
            else:
                lines += [*_wrapped(sizes, width, _INDENT), line("", cells)]
    settled = sum(case["choice"] is not None for case in report["cases"])
    cost = _duration(report["cost_seconds"])
    lines.append(f"Settled: {settled} of {len(report['cases'])}. Their tuning cost {cost}.")
    click.echo("\n".join(lines))


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _cells(case: dict[str, Any]) -> tuple[str, ...]:
    counts = str(case["tried"]), str(case["failed"])
    if case["choice"] is None:
        return "", "", *counts, "", ""
    gain, seconds, cost = case["gain"], case["seconds"], case["cost_seconds"]
    repaid = f"{max(cost / seconds / (gain - 1), 1):,.0f} calls" if gain and gain > 1 else ""
    return _duration(seconds), f"{gain:.2f}x" if gain else "", *counts, _duration(cost), repaid


def _duration(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale * 0.9995 or not seconds:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"

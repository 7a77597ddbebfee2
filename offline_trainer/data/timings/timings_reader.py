"""From any number of sources to one table with a row per timed configuration."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from offline_trainer.data.options import Changes, ReadOptions, UnsettledError, listed
from offline_trainer.data.tables import fold
from offline_trainer.data.timings.cells import read_cells, without_empty_problems
from offline_trainer.data.timings.guess.columns import guess_columns
from offline_trainer.data.timings.guess.evidence import check_guess
from offline_trainer.data.timings.guess.roles import guess_roles
from offline_trainer.data.timings.guess.sweep import CONSTANT, EMPTY, RECORD
from offline_trainer.data.timings.inference import check_one_flat_kernel, infer_kernel
from offline_trainer.data.timings.keys import Key, name_the_keys, parse_key, without_prefix
from offline_trainer.data.timings.machines import MachineFinder, Machines
from offline_trainer.data.timings.outcomes import TimedSheet, read_timed
from offline_trainer.data.timings.repeats import check_comparable, merge_repeats
from offline_trainer.data.timings.row_machines import machine_names, settle_devices
from offline_trainer.data.timings.selection import (
    check_named_columns,
    check_one_benchmark,
    check_one_timer,
    select_rows,
)
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.data.timings.sources import Data, as_sources, read_sheets
from offline_trainer.data.timings.summary import describe_reading
from offline_trainer.data.timings.unused import check_unused
from offline_trainer.data.timings.values import loosely
from offline_trainer.feedback import progress, warn
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine, SeqtuneError

_MOST_QUESTIONS = 8  # that one suggested command answers


@dataclass(frozen=True)
class Timings:
    """`table` has the columns machine, variants, sizes, tunables, seconds and status.

    It is sorted by them, so the order of files and rows does not matter. A tunable with any label
    is a column of text, and `kernel.values` lists all its values. A row with the status "winner"
    is a best configuration of its case, which then has no times.
    """

    kernel: Kernel
    table: pd.DataFrame
    machines: dict[str, Machine | None]  # None: the only machine, and it has no description
    relative: bool = False  # the seconds compare only within a case: they may be 1 / GFLOPS
    code_version: str = ""


@dataclass(frozen=True)
class Reading:
    """The sheets, once every column has its role."""

    kernel: Kernel
    sheets: list[TimedSheet]
    code_version: str


def read_timings(
    kernel: Kernel | None,
    data: Data,
    machines: Machines = None,
    key: Key = None,
    options: ReadOptions | None = None,
) -> Timings:
    """With no kernel, a flat one is inferred. `key` names sizes that the files do not."""
    finder = MachineFinder(machines)
    reading = read_roles(kernel, data, finder, key, options or ReadOptions())
    kernel, sheets = reading.kernel, reading.sheets
    names = [machine_names(each, finder) for each in sheets]
    check_one_timer([each.table for each in sheets], names)
    described = finder.result(_why_described(kernel))
    frames = [
        _frame(sheet, kernel, each, described) for sheet, each in zip(sheets, names, strict=True)
    ]
    table = pd.concat(frames, keys=range(len(frames)))
    depth = max(len(machine.levels) if machine else 0 for machine in described.values())
    case = ["machine", *kernel.variants, *kernel.sizes]
    kernel = _settle_labels(kernel, table)
    check_comparable(table, case, kernel.columns(depth), sheets)
    merged = merge_repeats(table, case, kernel.columns(depth), sheets)
    _check_some_succeeded(sheets, merged)
    used = {name: described[name] for name in merged["machine"].unique()}
    relative = any(each.measure and each.measure.is_relative for each in sheets)
    return Timings(kernel, merged, used, relative, reading.code_version)


def read_roles(
    kernel: Kernel | None, data: Data, finder: MachineFinder, key: Key, options: ReadOptions
) -> Reading:
    sources = progress(as_sources(data), "Reading")
    plain = [sheet for source in sources for sheet in read_sheets(source, kernel, options)]
    if not plain:
        raise SeqtuneError("no timings were given")
    used = [*parse_key(key)[0], *(name for _, name in options.columns())]
    used += [*kernel.sizes, *kernel.variants, *kernel.tunables] if kernel else []
    read = partial(_read, [without_prefix(each, used) for each in plain], kernel, finder, key)
    try:
        return read(options)
    except UnsettledError as error:
        choices = {to: _completed(read, options, changes) for to, changes in error.choices.items()}
        working: dict[str, Changes] = {}
        for to, changes in choices.items():
            working |= {to: changes} if changes and changes not in working.values() else {}
        raise UnsettledError(error.question, working or error.choices, options) from None


def _completed(
    read: Callable[[ReadOptions], Reading], options: ReadOptions, changes: Changes
) -> Changes | None:
    """With the first answer to each question that would come next. None if it cannot work."""
    options = replace(options, report=None)
    for _ in range(_MOST_QUESTIONS):
        try:
            with warnings.catch_warnings(action="ignore"):
                read(options := options.changed(changes))
        except UnsettledError as error:
            changes = next(iter(error.choices.values()), {})
        except SeqtuneError:
            break
        else:
            return vars(options)
    return None


def _read(
    plain: list[Sheet], kernel: Kernel | None, finder: MachineFinder, key: Key, options: ReadOptions
) -> Reading:
    plain, version = select_rows(plain, options)
    plain = name_the_keys(plain, kernel, key, options)
    check_named_columns(plain, options.columns())
    for sheet in plain:
        check_one_benchmark(sheet, kernel.sizes if kernel else sheet.key)
    sheets = [read_timed(sheet, kernel, *guess_columns(sheet, kernel, options)) for sheet in plain]
    if not any(each.succeeded.any() for each in sheets):
        raise _no_success(sheets, np.concatenate([each.status for each in sheets]))
    sheets = settle_devices([each for each in sheets if len(each.table)], finder, not kernel)
    is_inferred = kernel is None
    reasons: dict[str, str] = {}
    if kernel:
        _check_options_agree(kernel, options)
    else:
        check_one_flat_kernel(sheets)
        roles, reasons = guess_roles(sheets, options)
        kernel = infer_kernel(sheets, roles)
    if kernel.is_tree:
        _check_true_times(sheets)
    for each in sheets:
        check_guess(each, kernel, options)
    check_unused(sheets, kernel, is_inferred)
    guessed = [name for name, why in reasons.items() if why not in (RECORD, EMPTY, CONSTANT)]
    if guessed and not options.tunables:
        warn(
            f"{sheets[0].table.source}: not taken as tunables: {', '.join(guessed[:24])}. "
            "To change that, list the tunables with --tunables."
        )
    sheets = without_empty_problems(sheets, kernel)
    if options.report:
        options.report(describe_reading(sheets, kernel, reasons, is_inferred))
    return Reading(kernel, sheets, version)


def _check_options_agree(kernel: Kernel, options: ReadOptions) -> None:
    for role in ("sizes", "variants", "tunables"):
        own = {fold(name) for name in getattr(kernel, role)}
        for name in listed(getattr(options, role)):
            if fold(name) not in own:
                raise SeqtuneError(
                    f'--{role} names "{name}", but the {role} of {kernel.name} are '
                    f"{', '.join(getattr(kernel, role)) or 'none'}. Change the kernel's file."
                )


def _check_true_times(sheets: Sequence[TimedSheet]) -> None:
    for each in sheets:
        if each.measure is None or each.measure.is_relative:
            raise SeqtuneError(
                f"{each.table.source}: a tree kernel needs times of a known unit, to calibrate its "
                "cost model. Name them with --time and --unit."
            )


def _why_described(kernel: Kernel) -> str:
    """Why even a sole machine needs a description; or nothing."""
    tiling = kernel.tiling
    tables = (tiling.sizes, *tiling.blocks, tiling.transposed, tiling.keys) if tiling else ()
    users = {
        "a constraint uses": kernel.constraints,
        "the tiling needs the machine, for": [text for each in tables for text in each.values()],
    }
    for user, texts in users.items():
        if field := re.search(r"\w+\.\w+", re.sub(r"'[^']*'|\"[^\"]*\"", "", " ".join(texts))):
            return f"{user} {field[0]}"
    return "a tree kernel needs its levels" if kernel.is_tree else ""


def _frame(
    timed: TimedSheet,
    kernel: Kernel,
    names: "pd.Categorical[str]",
    machines: dict[str, Machine | None],
) -> pd.DataFrame:
    depths = [len(each.levels) if (each := machines[name]) else 0 for name in names.categories]
    cells = read_cells(timed, kernel, np.array(depths)[names.codes])
    columns = {"machine": names, **cells, "seconds": timed.seconds, "status": timed.status}
    typed = {name: pd.Series(each, None, each.dtype, copy=False) for name, each in columns.items()}
    return pd.DataFrame(typed, copy=False)


def _settle_labels(kernel: Kernel, table: pd.DataFrame) -> Kernel:
    """Makes each labelled tunable's column text, and lists its values in the kernel."""
    values = dict(kernel.values)
    for name in () if kernel.is_tree else kernel.tunables:
        if table[name].dtype == object:
            declared = values.get(name, ())
            known = {str(value) for value in declared}
            spellings: dict[str | float, str] = {}
            seen = {
                each: str(each)
                for each in sorted(table[name].unique(), key=_plainness, reverse=True)
            }
            for each, text in seen.items():
                seen[each] = text if text in known else spellings.setdefault(loosely(text), text)
                if seen[each] != text and isinstance(loosely(text), str):
                    warn(f'{name}: "{text}" is read as "{seen[each]}", unless [values] lists both')
            table[name] = table[name].map(seen).astype(object)
            values[name] = (*declared, *sorted(spellings.values()))
    return replace(kernel, values=values)


def _plainness(spelling: object) -> tuple[bool, str]:
    """Highest for "static", before "Static" and "static."."""
    return not str(spelling).endswith("."), str(spelling)


def _check_some_succeeded(sheets: Sequence[TimedSheet], table: pd.DataFrame) -> None:
    if not table["status"].isin(["ok", "winner"]).any():
        raise _no_success(sheets, table["status"].tolist())


def _no_success(sheets: Sequence[TimedSheet], statuses: Sequence[str] | np.ndarray) -> SeqtuneError:
    seen = ", ".join(f'"{status[:40]}"' for status in list(dict.fromkeys(statuses))[:5])
    message = f"{sheets[0].table.source}: no timing succeeded."
    if seen:
        message += f" The statuses are {seen}."
    if seen and sheets[0].checks and sheets[0].sheet.tunables is None:
        columns = ", ".join(f'"{name}"' for name in sheets[0].checks)
        message += f" They come from {columns}; --ok, --status or --ignore changes that."
    return SeqtuneError(message)

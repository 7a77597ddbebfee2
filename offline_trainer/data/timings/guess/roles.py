"""Guesses the sizes, variants and tunables of timings that come with no kernel file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_trainer.data.options import Changes, ReadOptions, UnsettledError, listed
from offline_trainer.data.tables import fold
from offline_trainer.data.tables.table import is_blank, union
from offline_trainer.data.timings import names
from offline_trainer.data.timings.guess.evidence import check_flags
from offline_trainer.data.timings.guess.sweep import Cells, Sweep, left_out
from offline_trainer.data.timings.measures import read_unit
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.values import is_fraction, to_size, value_reader
from runtime_plugin import SeqtuneError

_MOST_COLUMNS = 500  # each takes some milliseconds to judge
_MOST_MODES, _LARGEST_MODE = 4, 7  # a key with a 0 among this few small values is no size
_LARGEST_TUNABLE = 2**16  # where no column is a size, one with a larger value may be it
_WIDEST_VECTOR = 64  # lanes; a longer "vector_length" is the problem's


def guess_roles(
    sheets: Sequence[TimedSheet], options: ReadOptions
) -> tuple[ReadOptions, dict[str, str]]:
    """`options` with every size, variant and tunable; and why the other columns are none."""
    key, stated = union(each.sheet.key for each in sheets), listed(options.tunables)
    tunables, reasons = stated or union(each.sheet.tunables or () for each in sheets), {}
    if tables := [each for each in sheets if each.sheet.tunables is None]:
        sweep = Sweep(tables, key)
        spare = [sweep.column(name) for name in union(each.spare for each in tables) if name]
        has_sizes = any(not (each.is_text or _is_variant(sweep, each)) for each in sweep.key)
        sizes = [] if has_sizes else list(filter(_is_size, spare))
        key += [each.name for each in spare if each in sizes or _is_variant(sweep, each)]
        sweep, spare = Sweep(tables, key), [each for each in spare if each.name not in key]
        reasons = {each.name: "not in --tunables" for each in spare}
        if not stated and sum(len(each.values) > 1 for each in spare) > _MOST_COLUMNS:
            cause = f"more than the limit of {_MOST_COLUMNS} columns vary. Name the --tunables."
            raise SeqtuneError(f"{sweep.source}: {cause}", "past_limit")
        if not stated:
            reasons = left_out(sweep, spare)
            spare = [each for each in spare if each.name not in reasons]
            check_flags(sweep, [each.name for each in spare], options)
            _check_tunables(sweep, spare, has_sizes, has_sizes or bool(sizes))
            tunables = union([tunables, [each.name for each in spare]])
    absent = {fold(name) for name in (*key, *listed(options.ignore))}
    tunables = [name for name in tunables if fold(name) not in absent]
    return replace(options, tunables=tunables, **_split(sheets, key, options)), reasons


def _is_variant(sweep: Sweep, each: Cells) -> bool:
    is_varied, marked = len(each.values) > 1, (s.sheet.variants for s in sweep.sheets)
    if is_varied and ("metric" in fold(each.name) or any(each.name in own for own in marked)):
        return not each.has_fractions
    by_values = is_varied and all(map(names.variant_label, each.values))
    return (names.variant(each.name) and not each.has_fractions) or by_values


def _is_size(each: Cells) -> bool:
    others = (names.tunable, names.derived, names.result, names.time, names.rate, read_unit)
    is_other = each.has_fractions or each.is_text or any(says(each.name) for says in others)
    return names.size(each.name) and not is_other


def _check_tunables(sweep: Sweep, spare: Sequence[Cells], is_told: bool, has_size: bool) -> None:
    """A size that passed for a tunable would be tuned to its least value."""
    varied = [each for each in spare if len(each.values) > 1]
    unknown = [each for each in varied if not names.tunable(each.name)]
    sizes = [each for each in (unknown if is_told else varied) if sweep.scales_the_time(each)]
    for each in () if has_size else varied:
        largest = _WIDEST_VECTOR if "vec" in fold(each.name) else _LARGEST_TUNABLE
        sizes += [each] if (each.numbers > largest).any() and each not in sizes else []
    if sweep.sheets[0].measure and varied[1:]:  # "naive" and "tiled" are rivals, but "gelu" is not
        sizes += [e for e in varied if e.is_text and fold(e.name) in ("kernel", "kernel_name")]
    if is_told or (len(varied) == 1 and (has_size or sweep.sheets[0].measure)):
        unknown = []
    if not (doubtful := [each for each in varied if each in sizes or each in unknown]):
        return
    choices, unnamed = {}, [each for each in doubtful if not names.tunable(each.name)]
    likely = [each for each in doubtful if each in sizes or each.is_text]
    for chosen in (*filter(None, (unnamed, doubtful, likely, sizes)), []):
        if chosen == spare:  # then the largest is the likeliest size
            chosen = [max(chosen, key=lambda each: np.nan_to_num(each.numbers).max())]
        key = [each.name for each in (*sweep.key, *chosen)]
        tunables = [each.name for each in spare if each not in chosen]
        condition = f"If the caller chooses {_quoted(chosen)}" if chosen else "If it does not"
        choices[condition] = {**_split(sweep.sheets, key, ReadOptions()), "tunables": tunables}
    raise UnsettledError(
        f"{sweep.source}: cannot tell whether to tune {_quoted(doubtful)}, or whether that is the "
        "caller's choice, as a size is.",
        choices,
    )


def _quoted(columns: Sequence[Cells]) -> str:
    return ", ".join(f'"{each.name}"' for each in columns[:24])


def _split(sheets: Sequence[TimedSheet], key: Sequence[str], options: ReadOptions) -> Changes:
    """The key, as sizes and variants."""
    stated = {fold(name): True for each in sheets for name in each.sheet.variants}
    stated |= {fold(name): True for name in listed(options.variants)}
    stated |= {fold(name): False for name in listed(options.sizes)}
    variants = [n for n in key if (stated[fold(n)] if fold(n) in stated else _is_mode(sheets, n))]
    return {"sizes": [name for name in key if name not in variants], "variants": variants}


def _is_mode(sheets: Sequence[TimedSheet], name: str) -> bool:
    """Whether a key is a flag, a label or a number that may be unset. A stray word is a slip."""
    whole: set[int] = set()
    for table in (each.table for each in sheets):
        if column := table.find(name):
            cells = set(column.values)
            if "None" in cells or "-1" in cells or all(map(is_blank, cells)):
                return True
            if any(map(is_fraction, map(value_reader(table, column), cells))):
                return False  # which `read_cells` refuses, with the ways out
            mark = table.decimal_mark(column) if all(c[:1].isdigit() for c in cells) else "."
            whole.update(n for cell in cells if (n := to_size(cell, mark)) is not None)
    is_few = 0 in whole and len(whole) <= _MOST_MODES and max(whole) <= _LARGEST_MODE
    return not any(whole) or names.variant(name) or (is_few and not names.size(name))

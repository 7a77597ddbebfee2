"""Triton's NAME.autotune.json, as `Autotuner.check_disk_cache` writes it.

Its key lists the values of the arguments that `key=` names, less any that the call left to their
defaults, and then each tensor's data type.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

from offline_trainer.data.timings.formats.fields import Entry, entries_sheet, field
from offline_trainer.data.timings.sheet import Sheet, with_constants
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError
from runtime_plugin.adapters.triton.configs import (
    DTYPE,
    RARE_OPTIONS,
    configuration_of,
    dtype_label,
    value_of,
)
from runtime_plugin.adapters.triton.translation import LEFT_TO_DEFAULT, TENSOR_DTYPES

NAME = "a Triton autotune file"

_DTYPE = re.compile(r"torch\.\w+|(?:b?float|u?int|complex|fp|bf)\d+\w*|bool")
_NAMES_A_DTYPE = re.compile(r"type|dt|prec|fmt|format|acc", re.IGNORECASE)
_MOST_ALIGNMENTS = 10_000


def recognises(document: object) -> bool:
    return isinstance(document, dict) and "configs_timings" in document


def read(path: str, document: dict[str, Any]) -> Sheet:
    pairs = enumerate(field(path, document, "configs_timings", list), 1)
    entries = [_entry(f"{path}, entry {number}", pair) for number, pair in pairs]
    names = dict.fromkeys(name for entry in entries for name in entry[0])
    # A Config may leave a parameter to the kernel's default.
    entries = [({**names, **configuration}, time, "") for configuration, time, _ in entries]
    sheet = entries_sheet(path, entries)
    values, dtypes = _split_key(field(path, document, "key", list))
    return replace(
        sheet,
        kernel=os.path.basename(path).partition(".")[0] if ".autotune." in path else "",
        unset=RARE_OPTIONS,
        unnamed=tuple(values),
        dtypes=tuple(dtypes),
    )


def _split_key(key: list[Any]) -> tuple[list[Any], list[str]]:
    """Tensors share one library, so "fp16" before "torch.float16" is a label."""
    is_torch = bool(key) and str(key[-1]).startswith("torch.")
    count = len(key)
    while count and _DTYPE.fullmatch(last := str(key[count - 1])):
        if last.startswith("torch.") != is_torch:
            break
        count -= 1
    return key[:count], key[count:]


def _entry(place: str, pair: object) -> Entry:
    if not isinstance(pair, list) or len(pair) != 2:
        raise SeqtuneError(f"{place}: is not a pair of a Config and its times")
    config, times = pair
    field(place, config, "kwargs", dict)
    # The median comes first, in milliseconds. It is infinite if the Config did not compile.
    median = times[0] if isinstance(times, list) and times else times
    return configuration_of(config), median, ""


def name_the_keys(sheets: Sequence[Sheet], key: Mapping[str, str | None]) -> list[Sheet]:
    """Names the keys of the sheets that are Triton's, all at once: one may explain another.

    `key` has the arguments in order, each with its default if the caller gives one.
    """
    own = [sheet for sheet in sheets if sheet.dtypes is not None]
    if not own:
        return list(sheets)
    longest = max(own, key=lambda sheet: len(sheet.unnamed))
    names = _argument_names(longest, key)
    labels = _labels_among_dtypes(own, names[len(longest.unnamed) :])
    keys = {id(sheet): (*sheet.unnamed, *(sheet.dtypes or ())[:labels]) for sheet in own}
    whole = [values for values in keys.values() if len(values) == len(names)]
    kinds = [{type(values[at]) for values in whole} for at in range(len(names))]
    left_out: dict[str, str] = {}
    named = []
    for sheet in sheets:
        if id(sheet) in keys:
            given = _align(keys[id(sheet)], names, kinds)
            omitted = {name: key[name] for name in names if name not in given}
            left_out |= {name: sheet.table.source for name in omitted if not omitted[name]}
            given |= {name: value or LEFT_TO_DEFAULT for name, value in omitted.items()}
            sheet = _with_key(sheet, {name: given[name] for name in names}, labels)
        named.append(sheet)
    for name, source in left_out.items():
        warn(
            f"{source}: its key is short, so {name} is taken as left to its default. That makes it "
            f'a variant with the label "{LEFT_TO_DEFAULT}". To give the default, write '
            f"{name}=VALUE in --key."
        )
    return named


def _argument_names(longest: Sheet, key: Mapping[str, str | None]) -> list[str]:
    """Names that come with a value, and "dtype", count only if the key has room for them."""
    count = len(longest.unnamed)
    names = [name for name in key if not longest.table.find(name)]
    bare = [name for name in names if key[name] is None]
    for each in ([name for name in bare if name != DTYPE], bare, names):
        if len(each) >= count:
            return each
    tried = f", but the names at hand are {', '.join(names)}" if names else ""
    raise SeqtuneError(
        f"{longest.table.source}: does not name its sizes ({', '.join(map(str, longest.unnamed))})"
        f"{tried}. Repeat the `key` of triton.autotune, as in --key M,N,K"
    )


def _labels_among_dtypes(sheets: Sequence[Sheet], spare: Sequence[str]) -> int:
    """How many spare names are of arguments such as "torch.float16", which look like tensors'."""
    lists = [sheet.dtypes or () for sheet in sheets]
    count = 0
    while count < len(spare) and all(len(each) > count + 1 for each in lists):
        is_wordy = len(spare[count]) > 1 and any(each[count] != each[count + 1] for each in lists)
        if not (is_wordy or _NAMES_A_DTYPE.search(spare[count])):
            break
        count += 1
    return count


def _align(values: Sequence[object], names: list[str], kinds: list[set[type]]) -> dict[str, object]:
    """A short key lacks its last arguments, unless the types in whole keys say otherwise."""

    def misfits(places: tuple[int, ...]) -> int:
        return sum(type(value) not in kinds[at] for value, at in zip(values, places, strict=True))

    choices = islice(combinations(range(len(names)), len(values)), _MOST_ALIGNMENTS)
    return {names[at]: value for at, value in zip(min(choices, key=misfits), values, strict=True)}


def _with_key(sheet: Sheet, arguments: dict[str, object], labels: int) -> Sheet:
    """Whatever is not an integer is a variant, spelled as `Pruner` will spell it."""
    values = {name: value_of(value) for name, value in arguments.items()}
    if dtypes := (sheet.dtypes or ())[labels:]:
        values[TENSOR_DTYPES if DTYPE in values else DTYPE] = dtype_label(dtypes)
    variants = [
        name
        for name, value in values.items()
        if isinstance(value, str) or isinstance(arguments[name], bool | float) or value < 0
    ]
    table = with_constants(sheet.table, values, is_exact=True)
    return replace(sheet, table=table, key=tuple(values), variants=tuple(variants), unnamed=())

"""Which machine each row is of."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offline_trainer.data.tables import fold
from offline_trainer.data.timings.machines import MachineFinder
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError


def settle_devices(
    sheets: Sequence[TimedSheet], finder: MachineFinder, infers_kernel: bool
) -> list[TimedSheet]:
    """A column such as "gpu" names machines if there is one, or if all are described.

    Otherwise it is a variant of an inferred kernel: the model then tells the devices apart by
    name, but knows nothing of their hardware.
    """
    guessed = [each for each in sheets if each.is_machine_guessed and each.machine_column]
    devices = {
        cell: each.sheet.folder
        for each in guessed
        if not each.sheet.machine
        for cell in each.table.column(each.machine_column or "").values
    }
    missing = [name for name, folder in devices.items() if not finder.describes(name, folder)]
    is_alone = (
        len({*map(fold, devices)}) == 1 and len(guessed) == len(sheets) and not finder.has_given
    )
    if not missing or is_alone:
        return list(sheets)
    as_variant = infers_kernel and len(devices) > 1
    if as_variant and finder.has_given:
        warn(
            f"{len(missing)} of {len(devices)} devices are not described, such as "
            f'"{missing[0]}", so the device is a variant and no description is used'
        )
    return [_without_machine(each, as_variant) for each in sheets]


def _without_machine(timed: TimedSheet, as_variant: bool) -> TimedSheet:
    name, sheet = timed.machine_column, timed.sheet
    if not (name and timed.is_machine_guessed):
        return timed
    if not as_variant:
        return replace(timed, machine_column=None, spare=(*timed.spare, name))
    sheet = replace(sheet, key=(*sheet.key, name), variants=(*sheet.variants, name))
    return replace(timed, sheet=sheet, machine_column=None)


def machine_names(timed: TimedSheet, finder: MachineFinder) -> "pd.Categorical[str]":
    """Each row's machine. The MACHINE of MACHINE=FILE is a name or a machine file."""
    table, given, folder = timed.table, timed.sheet.machine, timed.sheet.folder
    column = table.find(timed.machine_column) if timed.machine_column else None
    if given and column and len(set(column.values)) > 1:
        raise SeqtuneError(f'{table.source}: holds several machines, so "{given}=" cannot name it')
    if timed.sheet.described and not given:
        name = finder.add_described(timed.sheet.described)
    elif given and "." in given and (os.path.isfile(given) or given.endswith((".toml", ".xml"))):
        name = finder.add_file(given)
    elif given or column is None:
        name = finder.add(given or "", folder, table.source)
    else:
        codes, spellings = pd.factorize(np.array(column.values, object))
        codes = codes[column.codes]
        if len(spellings) > 1:
            table.refuse(column.map(lambda cell: not cell, bool), column, "names no machine")
        firsts = np.unique(codes, return_index=True)[1]
        names = [finder.add(column.text(row), folder, table.place(row)) for row in firsts]
        return pd.Categorical(names).take(codes)
    return pd.Categorical([name]).take(np.zeros(len(table), int))

"""The flat kernel that timings imply, for users who have no kernel file yet."""

import os
import re
import shlex
import unicodedata
from collections.abc import Sequence

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables import fold
from offline_trainer.data.tables.table import list_columns
from offline_trainer.data.timings.outcomes import TimedSheet
from offline_trainer.data.timings.values import loosely, value_reader
from offline_trainer.data.winner_names import UNSET
from offline_trainer.kernels import Kernel, Value
from runtime_plugin import SeqtuneError
from runtime_plugin.adapters.triton.translation import LEFT_TO_DEFAULT
from runtime_plugin.kernel.reader import native_kernel


def infer_kernel(sheets: Sequence[TimedSheet], roles: ReadOptions) -> Kernel:
    """`roles` lists every size, variant and tunable."""
    first = sheets[0].sheet
    unset = [
        name for name, value in first.unset.items() if distinct_values(sheets, name) == (value,)
    ]
    tunables = [name for name in roles.tunables if name not in unset]
    if not tunables:
        raise SeqtuneError(
            f"{first.table.source}: has no tunables. Name them with --tunables. "
            + list_columns(first.table)
        )
    for name in (*roles.sizes, *roles.variants, *tunables):
        if fold(identifier(name)) != fold(name):
            raise SeqtuneError(
                f'{first.table.source}: "{name[:80]}" cannot name a size or a tunable. '
                "Use at most 128 letters from A to Z, digits and underscores."
            )
    kernel = Kernel(
        name=identifier(first.kernel or os.path.basename(first.table.source).partition(".")[0]),
        sizes=tuple(map(identifier, roles.sizes)),
        tunables=tuple(map(identifier, tunables)),
        variants={identifier(name): _variant_values(sheets, name) for name in roles.variants},
        values={
            identifier(name): distinct_values(sheets, name)
            for name in tunables
            if _is_optional(sheets, name)
        },
    )
    try:
        native_kernel(kernel)
    except SeqtuneError as error:
        raise SeqtuneError(f"{first.table.source}: {error}", error.status) from None
    return kernel


def identifier(name: str) -> str:
    """A C identifier close to `name`: "scale<float, 4>" gives "scale_float_4"."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    if not (plain.isidentifier() and plain == name):
        plain = re.sub(r"\W+", "_", plain).strip("_") or "kernel"
    return (f"_{plain}" if plain[0].isdigit() else plain)[:128]


def check_one_flat_kernel(sheets: Sequence[TimedSheet]) -> None:
    for table in (each.table for each in sheets if each.sheet.tunables is None):
        if any(re.fullmatch(r"l\d+_ways_.+", fold(name)) for name in table.header):
            raise SeqtuneError(
                f"{table.source}: holds a tree kernel's mappings. Name the kernel first, "
                f"as in: seqtune train matmul {shlex.quote(table.source)}"
            )
    for field in ("kernel", "code"):
        files = {getattr(each.sheet, field): each.table.source for each in reversed(sheets)}
        files.pop("", None)
        if len(files) > 1:
            (one, here), (other, there) = sorted(files.items())[:2]
            raise SeqtuneError(
                f'{here} and {there} time two kernels, "{one}" and "{other}". A model is for one '
                "kernel: leave one out, or if they are the same, give a kernel file."
            )


def _is_optional(sheets: Sequence[TimedSheet], name: str) -> bool:
    """Whether several rows leave the tunable empty. One such row is likelier a slip."""
    columns = [column for each in sheets if (column := each.table.find(name))]
    empty = [each.map(lambda cell: not cell, bool) for each in columns if not each.is_exact]
    return sum(each.sum() for each in empty) > 1


def _variant_values(sheets: Sequence[TimedSheet], name: str) -> tuple[Value, ...]:
    """The first is the default, so it is the one for a caller who leaves the variant out."""
    values = distinct_values(sheets, name)
    if any(each.measure is None and not each.table.find(name) for each in sheets):
        values = (0 if fold(name) == "down" else UNSET, *values)
    unset = [each for each in (LEFT_TO_DEFAULT, UNSET) if each in values]
    return tuple(dict.fromkeys([*unset, *values]))


def distinct_values(sheets: Sequence[TimedSheet], name: str) -> tuple[Value, ...]:
    """Numbers first. An empty cell of a table is the label "None"."""
    values: set[Value] = set()
    for table in (each.table for each in sheets):
        if column := table.find(name):
            read = value_reader(table, column)
            values.update(read(c) if c or column.is_exact else UNSET for c in set(column.values))
    # Of a value's spellings the last is kept, so "2.0" before 2. Letter case is settled later.
    ordered = sorted(values, key=lambda value: (isinstance(value, str), value))
    spellings = {(loosely(each), re.sub("[^A-Z]", "", str(each))): each for each in ordered}
    kept = set(spellings.values())
    return tuple(each for each in ordered if each in kept)

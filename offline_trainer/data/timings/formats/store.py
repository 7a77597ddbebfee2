"""An Autotuner's store: a folder of *.seqtune files, which describe their kernels and machines."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from offline_trainer.data.tables.files import read_bytes
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.data.timings.typed import Timing, typed_sheet
from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel, Value
from runtime_plugin import SeqtuneError
from runtime_plugin.autotuner.journal import (
    Journal,
    add_entries,
    heads_agree,
    read_head,
    read_owners,
)

EXTENSION = ".seqtune"


@dataclass
class Stored:
    """One kernel, variant, version and machine, from all files. The first three fields are from
    where it was written last."""

    path: str
    head: list[str]
    journal: Journal
    kernels: list[Kernel] = field(default_factory=list)  # as each head defines it, latest first
    entries: list[list[str]] = field(default_factory=list)


def store_files(source: object) -> list[str]:
    """The files that a folder, a file or a pattern stands for; or none."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = os.fspath(source)
    if os.path.isdir(path):
        path = os.path.join(glob.escape(path), "**", f"*{EXTENSION}")
    elif os.path.exists(path):
        path = glob.escape(path)
    files = glob.glob(path, recursive=True) if path.endswith(EXTENSION) else []
    return sorted(filter(os.path.isfile, files))


def read_store(files: Sequence[str], is_quiet: bool = False) -> list[Stored]:
    """Last written first. A copy changes a file's time, so that counts only where its lines give
    none, as in format 1."""
    found, damaged = [], dict.fromkeys(files, 0)
    for path in filter(os.path.getsize, files):  # an empty one was created, but never written
        owners, damaged[path] = read_owners(read_bytes(path))
        found += [(owner, path, os.path.getmtime(path)) for owner in owners]
    if not found:
        raise SeqtuneError(f"{files[0]}: holds nothing that an Autotuner wrote, or is damaged")
    found.sort(key=lambda each: (-each[0].written, -each[2]))

    stored: list[Stored] = []
    alike: defaultdict[tuple[str, ...], list[Stored]] = defaultdict(list)
    for owner, path, _ in found:
        journals = [read_head(fields, path) for fields in reversed(owner.heads)]
        journal, head = journals[0], owner.heads[-1]
        rivals = alike[journal.machine.name, journal.version, repr(journal.variant)]
        same = next((each for each in rivals if heads_agree(each.head, head)), None)
        if same is None:
            rivals.append(same := Stored(path, head, journal))
            stored.append(same)
        same.kernels += [each.kernel for each in journals]
        same.entries += owner.entries
    for each in stored:
        damaged[each.path] += add_entries(each.journal, each.entries)
    for path, count in damaged.items():
        if count and not is_quiet:
            warn(f"{path}: is damaged, so {count} of its lines are passed over")
    return stored


def stored_kernel(files: Sequence[str]) -> Kernel:
    """The latest one. Each head may list only the values and the variant that its process met."""
    stored = _of_one_kernel(read_store(files, True), None)
    current = _of_usual_sizes(stored, stored[0].journal.version)
    latest = current[0].journal
    kernels = [kernel for each in current for kernel in each.kernels]
    variants, values = [each.variants for each in kernels], [each.values for each in kernels]
    literals = {place: text for each in reversed(kernels) for place, text in each.literals.items()}
    return replace(
        latest.kernel, variants=_united(variants), values=_united(values), literals=literals
    )


def _united(tables: list[dict[str, tuple[Value, ...]]]) -> dict[str, tuple[Value, ...]]:
    return {
        name: tuple(dict.fromkeys(value for table in tables for value in table.get(name, ())))
        for name in tables[0]
    }


def read_sheets(files: Sequence[str], kernel: Kernel | None, version: str | None) -> list[Sheet]:
    """With no `version`, those of the version that was written last."""
    stored = _of_one_kernel(read_store(files), kernel)
    versions = list(dict.fromkeys(each.journal.version for each in stored))
    if version is None and len(versions) > 1:
        others = ", ".join(f'"{each:.40}"' for each in versions[1:9])
        warn(
            f'{os.path.dirname(files[0]) or os.curdir}: only the latest code version, "'
            f'{versions[0]:.40}", is used. --code-version chooses another: {others}'
        )
    wanted = versions[0] if version is None else version
    if wanted in versions:  # otherwise the caller says which there are
        usual = _of_usual_sizes(stored, wanted, kernel)
        if unused := sum(each.journal.version == wanted for each in stored) - len(usual):
            sizes = ", ".join(usual[0].journal.kernel.sizes) or "none"
            warn(
                f"{usual[0].path}: the sizes are {sizes}; variants with others ({unused}) "
                "are not used"
            )
        stored = usual
    sheets = [_sheet(each, timings) for each in stored if (timings := _timings(each.journal))]
    if not sheets:
        raise SeqtuneError(f"{stored[0].path}: holds no timings yet, only warm-ups")
    return sheets


def _of_one_kernel(stored: list[Stored], kernel: Kernel | None) -> list[Stored]:
    names = sorted({each.journal.kernel.name for each in stored})
    if len(names) == 1:
        return stored
    if kernel and kernel.name in names:
        return [each for each in stored if each.journal.kernel.name == kernel.name]
    folder = os.path.dirname(stored[0].path) or os.curdir
    raise SeqtuneError(
        f"{folder}: holds the kernels {', '.join(names)}. Name one's files, in quotes: "
        f"'{os.path.join(folder, names[0])}-*{EXTENSION}'"
    )


def _of_usual_sizes(
    stored: list[Stored], version: str, kernel: Kernel | None = None
) -> list[Stored]:
    """A model has one list of sizes, and an adapter takes a key of 0 or None for a variant."""
    current = [each for each in stored if each.journal.version == version]
    cases: Counter[frozenset[str]] = Counter()
    for each in current:
        cases[frozenset(each.journal.kernel.sizes)] += len(each.journal.cases)
    asked = kernel and set(kernel.sizes)
    usual = max(cases, key=lambda sizes: (sizes == asked, cases[sizes], len(sizes)))
    return [each for each in current if usual == set(each.journal.kernel.sizes)]


def _timings(journal: Journal) -> list[Timing]:
    kernel = journal.kernel
    names = [*kernel.variants, *kernel.sizes, *journal.columns]
    return [
        Timing({name: row[name] for name in names}, row["seconds"], row["status"])
        for row in journal.rows()
    ]


def _sheet(stored: Stored, timings: list[Timing]) -> Sheet:
    journal = stored.journal
    return typed_sheet(
        stored.path,
        timings,
        tunables=journal.columns,
        sizes=journal.kernel.sizes,
        variants=tuple(journal.kernel.variants),
        kernel=journal.kernel.name,
        machine=journal.machine,
        code_version=journal.version,
    )

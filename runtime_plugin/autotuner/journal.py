"""Reads an autotuner's lines for people and for training. docs/formats/store.md specifies them."""

import math
import struct
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median_low
from typing import Any
from urllib.parse import unquote
from zlib import crc32

from runtime_plugin._native import lib
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.values import Value, as_value
from runtime_plugin.machine import Machine

FORMATS = ("1", "2")
CUT = b" cut"  # ends a line that its writer could not finish

Sizes = tuple[int, ...]
Configuration = tuple[Value, ...]


@dataclass(frozen=True)
class Win:
    """Times are at the case's own sizes."""

    round: int
    configuration: Configuration
    seconds: float
    first_seconds: float | None  # of the case's first choice; None if that failed
    cost_seconds: float  # how much longer its trials took than the winner would have

    @property
    def gain(self) -> float | None:
        return self.first_seconds and self.first_seconds / self.seconds


@dataclass
class Case:
    # Each configuration's repeats by their sizes, in the order tried. None is a failure.
    runs: dict[Configuration, dict[Sizes, list[float | None]]] = field(default_factory=dict)
    wins: list[Win] = field(default_factory=list)
    generation: int = 0  # a reset starts the next, and voids the lines of earlier ones
    is_measured: bool = (
        False  # by a benchmarker, whose caller takes the fastest and names no winner
    )

    def has_failed(self, configuration: Configuration) -> bool:
        """At any sizes."""
        return any(None in repeats for repeats in self.runs[configuration].values())

    @property
    def winner(self) -> Win | None:
        return min(
            self.wins, key=lambda win: (-win.round, _spelled(win.configuration)), default=None
        )


@dataclass
class Journal:
    """All the lines of one kernel, variant, version and machine."""

    kernel: Kernel
    version: str
    variant: dict[str, Value]
    machine: Machine
    cases: defaultdict[Sizes, Case] = field(default_factory=lambda: defaultdict(Case))

    def __post_init__(self) -> None:
        self.columns = self.kernel.columns(len(self.machine.levels))

    def rows(self) -> list[dict[str, Any]]:
        """Of two repeats the faster counts, since a disturbed run is slow. No model takes a size
        of 0 or less, so those have no rows."""
        repeats: defaultdict[tuple[Sizes, Configuration], list[float | None]] = defaultdict(list)
        for case in self.cases.values():
            for configuration, runs in case.runs.items():
                for sizes, times in runs.items():
                    if min(sizes, default=1) > 0:
                        repeats[sizes, configuration] += times
        rows = []
        for (sizes, configuration), times in repeats.items():
            ran = None not in times
            rows.append({
                "machine": self.machine.name,
                **self.variant,
                **self.named_sizes(sizes),
                **self.named(configuration),
                "seconds": median_low(filter(None, times)) if ran else None,
                "status": "ok" if ran else "failed",
            })  # fmt: skip
        return rows

    def named_sizes(self, sizes: Sizes) -> dict[str, int]:
        return dict(zip(self.kernel.sizes, sizes, strict=True))

    def named(self, configuration: Configuration) -> dict[str, Value]:
        return dict(zip(self.columns, configuration, strict=True))

    def add(self, fields: list[str]) -> None:
        """Raises ValueError for a malformed line."""
        named = {"offered": 0, "generation": 0}
        for name in reversed(named):
            if fields[-1].startswith(f"{name}="):
                named[name], fields = int(fields[-1].removeprefix(f"{name}=")), fields[:-1]
        kind, own_sizes, *rest = fields
        own = tuple(map(int, _texts(own_sizes)))
        if len(own) != len(self.kernel.sizes):
            raise ValueError(kind)
        if named["generation"] > self.cases[own].generation:
            self.cases[own] = Case(generation=named["generation"])
        if kind != "reset" and named["generation"] == self.cases[own].generation:
            self._add_trial(kind, own, *rest)

    def _add_trial(self, kind: str, own: Sizes, *fields: str) -> None:
        values, run_sizes, *rest = fields
        sizes = tuple(map(int, _texts(run_sizes)))
        configuration = tuple(map(as_value, _texts(values)))
        lengths = (len(sizes), len(configuration), len(rest))
        if lengths != (len(own), len(self.columns), _FIELDS.get(kind)):
            raise ValueError(kind)
        reals = [_real(text) for text in rest[2 if kind == "won" else 1 :]]
        if reals and not 0 < reals[0] < math.inf:
            raise ValueError(kind)
        runs = self.cases[own].runs.setdefault(configuration, {})
        self.cases[own].is_measured |= kind == "measured"
        if kind == "won":
            win = Win(int(rest[0]), configuration, reals[0], reals[1] or None, reals[2])
            self.cases[own].wins.append(win)
        elif kind != "warm-up":
            runs.setdefault(sizes, []).append(reals[0] if reals else None)


# After a line's sizes.
_FIELDS = {"warm-up": 2, "cold": 2, "timed": 2, "measured": 2, "failed": 0, "won": 5}


@dataclass
class Owner:
    """One owner's lines, split into fields, without the first and the check."""

    heads: list[list[str]] = field(default_factory=list)  # oldest first
    entries: list[list[str]] = field(default_factory=list)
    written: int = 0  # when a process last began to write, in microseconds since 1970; or 0


def read_owners(data: bytes) -> tuple[list[Owner], int]:
    """Those that have a head, and the number of lines that are damaged or have none."""
    owners: defaultdict[str, Owner] = defaultdict(Owner)
    damaged = 0
    lines = (line.lstrip(b"\0" + BOM_UTF8).removesuffix(b"\r") for line in data.split(b"\n"))
    for line in filter(None, dict.fromkeys(lines)):
        if line[-8:] != b"%08x" % crc32(line[:-9]) or not line.isascii():
            damaged += not line.endswith(CUT)
            continue
        name, *fields = line[:-9].decode().split(" ")
        match fields:
            case ["seqtune-store", *_]:
                owners[name].heads.append(fields)
            case ["written", time] if time.isdigit() and len(time) < 20:
                owners[name].written = max(owners[name].written, int(time))
            case _:
                owners[name].entries.append(fields)
    damaged += sum(len(owner.entries) for owner in owners.values() if not owner.heads)
    return [owner for owner in owners.values() if owner.heads], damaged


def heads_agree(*heads: list[str]) -> bool:
    """Whether the owners of two heads use each other's timings."""
    return bool(lib.sq_store_heads_agree(*(" ".join(["", *head]).encode() for head in heads)))


def add_entries(journal: Journal, entries: Iterable[Sequence[str]]) -> int:
    """Gives the number that are malformed."""
    damaged = 0
    for fields in dict.fromkeys(map(tuple, entries)):
        try:
            journal.add(list(fields))
        except (LookupError, ValueError, struct.error):
            damaged += 1
    return damaged


def read_journal(data: bytes) -> Journal:
    """Of lines that one autotuner gave."""
    (owner,), _ = read_owners(data)
    journal = read_head(owner.heads[0], "the autotuner")
    add_entries(journal, owner.entries)
    return journal


def describe_lines(head: bytes, lines: bytes) -> Iterator[str]:
    """A message for each failure and each win among `lines`."""
    if b" won " not in lines and b" failed " not in lines:
        return
    journal = read_journal(head + lines)
    for sizes, case in journal.cases.items():
        place = f"{journal.kernel.name}({spell(journal.named_sizes(sizes))})"
        for configuration, runs in case.runs.items():
            for failed in (exact for exact, times in runs.items() if None in times):
                where = f"{journal.kernel.name}({spell(journal.named_sizes(failed))})"
                yield f"{where}: {spell(journal.named(configuration))} failed"
        for win in case.wins:
            gain = f", {win.gain:.2f} times as fast as the first choice" if win.gain else ""
            choice = spell(journal.named(win.configuration))
            yield f"{place}: settled on {choice} at {win.seconds:.3g} s{gain}"


def spell(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def read_head(head: list[str], source: str) -> Journal:
    """A journal with no entries yet."""
    fields = head[1:]
    if "".join(fields[:1]) not in FORMATS:
        message = f"{source}: is a store of format {''.join(fields[:1]):.20}. Upgrade seqtune."
        raise SeqtuneError(message, "newer_format")
    try:
        _, _, version, _, _, names, values, facts, name, kernel, *architecture = fields
        variant = dict(zip(_texts(names), map(as_value, _texts(values)), strict=True))
        machine = _machine(facts, name, *architecture[:1])
        journal = Journal(Kernel.from_text(unquote(kernel)), unquote(version), variant, machine)
        if variant.keys() != journal.kernel.variants.keys():
            raise ValueError(names)
        return journal
    except (ValueError, LookupError, SeqtuneError) as error:
        raise SeqtuneError(f"{source}: has a head that is not one that seqtune wrote") from error


@lru_cache(16)  # a library's many kernels share one
def _machine(facts: str, name: str, architecture: str | None = None) -> Machine:
    return Machine(Machine.from_toml(unquote(facts)).levels, unquote(name), architecture)


def _texts(joined: str) -> list[str]:
    return [unquote(text) for text in joined.split(",")] if joined else []


def _spelled(configuration: Configuration) -> list[tuple[bool, Value]]:
    return [(isinstance(value, str), value) for value in configuration]


def _real(digits: str) -> float:
    return float(struct.unpack(">d", bytes.fromhex(digits))[0])

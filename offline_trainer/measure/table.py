"""The timings table that `collect` adds to, and the machine files beside it."""

import gzip
import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from offline_trainer.data.tables import Table, append_csv, fold
from offline_trainer.data.tables.csv_rows import split_rows
from offline_trainer.data.tables.files import unpack
from offline_trainer.data.tables.table_reader import parse_table
from offline_trainer.data.tables.writing import check_appendable
from offline_trainer.data.timings.times import read_times
from offline_trainer.feedback import warn
from offline_trainer.kernels import Kernel, Value
from offline_trainer.measure.child import Timing
from offline_trainer.measure.sweep import History
from offline_trainer.measure.timers import Sizes
from runtime_plugin import Decision, Machine, SeqtuneError
from runtime_plugin.files import write_atomically
from runtime_plugin.kernel.values import as_value
from runtime_plugin.machine.files import NAMED_MACHINES

_LAST_CELLS = {  # what a whole row can end with, by the name of the last column
    "status": ("ok", "wrong", "failed", "crashed", "timeout"),
    "timer": ("reported", "whole", ""),
}
_TIMERS = {"reported": "reported by the code", "whole": "of the whole run"}
_NO_ROWS = re.compile(rb"(?:machine,.*,seconds,status(?:,timer)?\s*)?")


class TimingsFile:
    """The rows of one kernel, variant and code version. Each is on disk before the next timing."""

    def __init__(
        self,
        path: Path,
        kernel: Kernel,
        variant: Mapping[str, Value],
        backend: str,
        code_version: str = "",
    ) -> None:
        """A file that is refused keeps every byte."""
        self._path, self._kernel, self._variant, self._backend = path, kernel, variant, backend
        self._labels, self._code_version = kernel.labels, code_version
        self._timers: set[str] = set()  # of the rows that have a time
        self._names: dict[Machine, str] = {}
        self._histories: defaultdict[tuple[str, ...], History] = defaultdict(dict)
        if not path.parent.is_dir():
            raise SeqtuneError(f"{path}: its folder does not exist")
        if path.exists() and not path.is_file():
            raise SeqtuneError(f"{path}: is not a plain file, so it cannot hold a table to resume")
        if path.suffix.lower() in (".xlsx", ".parquet", ".json"):
            raise SeqtuneError(f"{path}: the table is CSV, so end its name in .csv or .csv.gz")
        if path.is_file():
            self._resume()

    def _resume(self) -> None:
        content, is_cut = unpack(str(self._path))
        whole = _without_cut_row(content)
        if not _NO_ROWS.fullmatch(whole):
            table = parse_table(str(self._path), whole, None)
            self._read(table)
            check_appendable(self._path, table.header)
        if is_cut or whole != content:
            warn(f"{self._path}: its end was cut short. What was lost will be timed again.")
            is_packed = self._path.suffix == ".gz"
            write_atomically(self._path, gzip.compress(whole, mtime=0) if is_packed else whole)

    def is_empty(self) -> bool:
        return not any(self._histories.values())

    def history(self, machine: Machine, sizes: Sizes) -> History:
        """A copy of what the table holds for this case."""
        known = self._histories[self._key(machine, sizes)]
        return {decision: list(times) for decision, times in known.items()}

    def histories(self, sizes: Sizes) -> dict[Machine, History]:
        """For every machine that is described beside the table."""
        return {machine: self.history(machine, sizes) for machine in self._names}

    def add(self, machine: Machine, sizes: Sizes, decision: Decision, timing: Timing) -> None:
        self._check_timer(timing.timer)
        name = self._name(machine)
        description = self._path.with_name(f"{name}.toml")
        if not description.exists():
            write_atomically(
                description, Machine(machine.levels, name, machine.architecture).to_toml()
            )
        source = {"backend": self._backend} if self._kernel.is_tree else {}
        version = {"code_version": self._code_version} if self._code_version else {}
        case = {"machine": name, **source, **version, **self._variant, **sizes}
        timer = {"timer": timing.timer} if self._backend == "user" else {}
        outcome = {"seconds": timing.seconds, "status": timing.status, **timer}
        append_csv(self._path, [{**case, **decision.to_row(), **outcome}])
        history = self._histories[self._key(machine, sizes)]
        history.setdefault(decision, []).append(timing.seconds)

    def _check_timer(self, timer: str) -> None:
        if not timer or timer in self._timers:
            return
        if others := self._timers & _TIMERS.keys():
            raise SeqtuneError(
                f"{self._path}: its times are {_TIMERS[min(others)]}, but the next one is "
                f"{_TIMERS[timer]}, and the two cannot be compared. Report a time in every run or "
                "in none, and write to a new file or give a new --code-version."
            )
        if "" in self._timers:
            warn(
                f"{self._path}: older rows do not say how they were timed. The new times are "
                f"{_TIMERS[timer]}; if those were not, write to a new file."
            )
        self._timers.add(timer)

    def _key(self, machine: Machine, sizes: Sizes) -> tuple[str, ...]:
        values = (*self._variant.values(), *(sizes[name] for name in self._kernel.sizes))
        return (self._name(machine), *map(str, values))

    def _name(self, machine: Machine) -> str:
        """The machine's own, made fit for a file; with a digest if it means something else."""
        if machine not in self._names:
            name = _file_name(machine.name)[:90]
            if not self._is_free(name, machine):
                name += "_" + hashlib.sha256(repr(machine.levels).encode()).hexdigest()[:6]
            self._names[machine] = name
        return self._names[machine]

    def _is_free(self, name: str, machine: Machine) -> bool:
        if fold(name) in ("host", *NAMED_MACHINES):
            return fold(name) != "host" and Machine.load(fold(name)) == machine
        path = self._path.with_name(f"{name}.toml")
        try:
            return not path.exists() or Machine.load(path) == machine
        except SeqtuneError:
            return False

    def _as_written(self, cell: str) -> str:
        """pandas saves 64 as 64.0 where its column has a gap."""
        is_whole = re.fullmatch(r"-?\d+\.0+", cell) and cell not in self._labels
        return cell.partition(".")[0] if is_whole else cell

    def _read(self, table: Table) -> None:
        kernel = self._kernel
        case = ["machine", *kernel.variants, *kernel.sizes]
        cells = {column.name: column.map(self._as_written) for column in table.columns}
        for name in (*case, *kernel.columns(2), "seconds"):
            if name not in cells:
                raise SeqtuneError(
                    f'{self._path}: has no column "{name}", so it is not a table that `collect` '
                    f"wrote for {kernel.name}. Write to a new file."
                )
        if kernel.is_tree and (source := table.find("backend")):
            other = source.map(lambda cell: cell not in ("", self._backend), bool)
            table.refuse(other, source, f"is not {self._backend}. Write to a new file.")
        names = [name for name in kernel.columns(16) if name in cells]
        versions, timers = (texts_of(table, name) for name in ("code_version", "timer"))
        for row, (seconds, status) in enumerate(zip(*read_times(table), strict=True)):
            if not status or versions[row] != self._code_version:
                continue
            if status == "ok":
                self._timers.add(timers[row])
            values = {name: as_value(cells[name][row]) for name in names if cells[name][row]}
            try:
                decision = Decision.from_row(values)
            except SeqtuneError as error:
                raise SeqtuneError(f"{table.place(row)}: {error}") from error
            history = self._histories[tuple(cells[name][row] for name in case)]
            history.setdefault(decision, []).append(float(seconds) if status == "ok" else None)
        for name in sorted({key[0] for key in self._histories}):
            if name == _file_name(name):
                with suppress(SeqtuneError):
                    self._names.setdefault(Machine.load(self._path.with_name(f"{name}.toml")), name)


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:100] or "machine"


def texts_of(table: Table, name: str) -> list[str]:
    """Empty ones, if there is no such column."""
    column = table.find(name)
    return list(column.texts()) if column else [""] * len(table)


def _without_cut_row(content: bytes) -> bytes:
    """A power cut can leave half a row, and an editor a whole one with no line end."""
    whole, _, last = content.rpartition(b"\n")
    if not (whole and last.strip()) or b"\0" in whole:  # UTF-16 is refused later, and whole
        return content
    try:
        header, *_, cells = split_rows("", whole.partition(b"\n")[0] + b"\n" + last)
    except SeqtuneError:  # the cut fell inside quotes
        return whole + b"\n"
    endings = _LAST_CELLS.get("".join(header[-1:]).strip())
    is_whole = len(cells) >= len(header) and (not endings or cells[-1].strip().lower() in endings)
    return content if is_whole else whole + b"\n"

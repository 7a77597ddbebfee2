"""Finds the description of each machine that the timings name."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from unicodedata import normalize

from offline_trainer.data.tables import fold
from offline_trainer.feedback import warn
from runtime_plugin import Machine, SeqtuneError
from runtime_plugin.errors import did_you_mean
from runtime_plugin.machine.files import NAMED_MACHINES

Machines = str | os.PathLike[str] | Machine | Sequence[Machine] | Mapping[str, Machine] | None

UNNAMED = "unnamed"  # the machine of timings that name none

_EXTENSIONS = (".toml", ".m", ".xml")
_MOST_UNDESCRIBED = 100  # one is an error already, but a later file might describe it


class MachineFinder:
    """Looks among the caller's machines, then the named ones, then beside the timings."""

    def __init__(self, machines: Machines) -> None:
        self.found: dict[str, Machine | None] = {}
        self._places: dict[str, str] = {}  # where each undescribed machine is first named
        self._given = given_machines(machines)
        self._folder = os.fspath(machines) if isinstance(machines, str | os.PathLike) else None

    @property
    def has_given(self) -> bool:
        return bool(self._given)

    def describes(self, name: str, folder: str | None) -> bool:
        beside = machine_files(folder, (".toml",)) if folder else {}
        known = (*self._given, *beside, *NAMED_MACHINES, *self._by_own_name())
        return _match(name, known) is not None

    def add_file(self, path: str) -> str:
        """The name of the machine that this file describes."""
        machine = Machine.load(path)
        name = os.path.splitext(os.path.basename(path))[0]
        return self._keep(name, machine, path)

    def add_described(self, machine: Machine) -> str:
        """For a machine that comes with its timings. Two of one name get a number each."""
        name, count = machine.name, 1
        while self.found.get(name) not in (None, machine):
            name = f"{machine.name}_{(count := count + 1)}"
        return self._keep(name, machine, name)

    def add(self, name: str, folder: str | None, place: str) -> str:
        """The machine's name as its description spells it."""
        name = "".join(filter(str.isprintable, " ".join(normalize("NFC", name).split())))
        if not name:
            name = next(iter(self._given)) if len(self._given) == 1 else UNNAMED
        if known := _match(name, self._given):
            return self._keep(known, self.found.get(known) or self._given[known], place)
        beside = machine_files(folder, (".toml",)) if folder else {}
        known = _match(name, beside)
        if (named := fold(name)) in ("host", *NAMED_MACHINES):
            self._keep(named, self.found.get(named) or named, place)
            if known and Machine.load(beside[known]) != self.found[named]:
                raise SeqtuneError(
                    f'{place}: "{name}" is one of seqtune\'s named machines, and {beside[known]} '
                    f"describes another. For that one, pass --machines {folder}"
                )
            return named
        if known:
            return self._keep(known, beside[known], place)
        if known := _match(name, self._by_own_name()):
            return self.add(self._by_own_name()[known], None, place)
        if name == self._host.name:  # as in the rows of a search on this computer
            return self._keep(name, self.found.get(name) or self._host, place)
        name = _match(name, self.found) or name
        self.found.setdefault(name, None)
        self._places.setdefault(name, place)
        if len(self._places) > _MOST_UNDESCRIBED:
            self.result("")
        return name

    def result(self, need: str) -> dict[str, Machine | None]:
        """`need` says why even a sole machine needs a description, if it does."""
        for name, machine in self.found.items():
            if machine is None and (need or len(self.found) > 1):
                why = need or "the timings are of several machines"
                raise SeqtuneError(self._undescribed(name, f", and {why}"), "bad_machine")
            if machine is None and (self._given or self._folder):
                warn(self._undescribed(name, ", so the model will ignore the machine"))
        return dict(sorted(self.found.items()))

    @cached_property
    def _host(self) -> Machine:
        return Machine.host()

    def _keep(self, name: str, source: str | Machine, place: str) -> str:
        machine = Machine.load(source)
        if self.found.get(name) not in (None, machine):
            raise SeqtuneError(f'{place}: "{name}" has two descriptions that differ. Rename one.')
        self.found[name] = machine
        return name

    def _by_own_name(self) -> dict[str, str]:
        """The given machines, by the name inside their files. Other files there are no matter."""
        names = {}
        for key, source in self._given.items():
            try:
                self._given[key] = machine = Machine.load(source)
            except SeqtuneError:
                continue
            names[machine.name] = key
        return names

    def _undescribed(self, name: str, consequence: str) -> str:
        place = self._places[name]
        if name == UNNAMED:
            return (
                f"{place}: names no machine{consequence}. Give the file as MACHINE=FILE, where "
                "MACHINE is host, a named machine such as gpu1, or a machine's file; "
                'or add a column "machine".'
            )
        inside = [known for known in self._given if f"_{fold(known)}_" in f"_{fold(name)}_"]
        hint = did_you_mean(max(inside, key=len) if inside else name, self._given)
        file = name if name.isascii() and name.replace("-", "_").isidentifier() else fold(name)
        where = f"to {self._folder}" if self._folder else "beside the timings or to --machines DIR"
        return (
            f'{place}: machine "{name}" is not described{consequence}. Add {file}.toml {where} '
            f"(on a CPU, `seqtune machine --format toml` writes it), or give the file as "
            f"MACHINE=FILE. From Python, pass its Machine in `machines`.{hint}"
        )


def given_machines(machines: Machines) -> dict[str, str | Machine]:
    """By name. A folder's files are not loaded yet, since some may be no machines."""
    if isinstance(machines, str | os.PathLike):
        if not os.path.isdir(machines):
            raise SeqtuneError(f"--machines {os.fspath(machines)}: is not a folder")
        return dict(machine_files(os.fspath(machines)))
    if isinstance(machines, Mapping):
        return {str(name): Machine.load(each) for name, each in machines.items()}
    given: dict[str, str | Machine] = {}
    for machine in map(
        Machine.load, [machines] if isinstance(machines, Machine) else machines or ()
    ):
        if given.setdefault(machine.name, machine) != machine:
            raise SeqtuneError(f'two machines that differ are named "{machine.name}". Rename one.')
    return given


def machine_files(folder: str, extensions: tuple[str, ...] = _EXTENSIONS) -> dict[str, str]:
    """Listed, so that no name in a table is ever used as a path. The first extension wins."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    return {
        name[: -len(extension)]: os.path.join(folder, name)
        for extension in reversed(extensions)
        for name in names
        if name.lower().endswith(extension)
    }


def _match(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return name
    return next((each for each in known if fold(each) == fold(name)), None)

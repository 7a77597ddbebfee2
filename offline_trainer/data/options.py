"""What a caller says about how to read timings, where the files do not settle it."""

import codecs
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from runtime_plugin import SeqtuneError

Names = str | Sequence[str]  # "a,b", or ["a", "b"]

Changes = Mapping[str, Any]  # fields of ReadOptions

UNITS = ("s", "ms", "us", "ns")
_LISTS = ("sizes", "variants", "tunables", "ignore", "status")  # of columns
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field but `report` is the option of `seqtune train` with the same name."""

    sizes: Names = ()
    variants: Names = ()
    tunables: Names = ()  # these, and no others
    ignore: Names = ()
    where: Names = ()  # "NAME=VALUE", or a list of those: only such rows count
    machine_column: str | None = None
    time: str | None = None  # a column where lower is better
    unit: str | None = None  # of that column: one of UNITS
    calls: str | None = None  # a column that counts the calls of which each time is the total
    rate: str | None = None  # a column where higher is better, in place of a time
    winners: bool = False  # each row is the best of its case, and no time is read
    status: Names = ()  # the columns that say whether a row succeeded: these, and no others
    ok: Names = ()  # cells of those columns that mean success
    failed: Names = ()  # cells of those, or of the time's column, that mean failure
    code_version: str | None = None  # only its rows count
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    encoding: str | None = None
    report: Callable[[str], object] | None = None  # is told each column's role; `print` will do

    def __post_init__(self) -> None:
        if sum(map(bool, (self.time or self.unit, self.rate, self.winners))) > 1:
            raise SeqtuneError("give only one of --time (with its --unit), --rate and --winners")
        if self.unit not in (None, *UNITS):
            raise SeqtuneError(f"--unit {self.unit}: write one of {', '.join(UNITS)}")
        if self.decimal not in (None, ".", ","):
            raise SeqtuneError(f'--decimal {self.decimal}: write "." or ","')
        mark = self.delimiter
        if mark and (len(mark) > 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n'):
            raise SeqtuneError(f"--separator {mark}: write one punctuation mark, tab or space")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise SeqtuneError(
                f"--encoding {self.encoding}: is not known. Write a name such as cp1251 or gbk."
            ) from None
        if wrong := [each for each in self.conditions() if "=" not in each[1:]]:
            raise SeqtuneError(f"--where {wrong[0]}: write NAME=VALUE")
        roles: dict[str, str] = {}
        for role, name in self.columns():
            if roles.setdefault(name, role) != role:
                raise SeqtuneError(f'"{name}" is named by both --{roles[name]} and --{role}')

    @property
    def delimiter(self) -> str:
        return _SEPARATOR_NAMES.get(self.separator or "", self.separator or "")

    def columns(self) -> list[tuple[str, str]]:
        """Each column that an option names, after that option."""
        single = {"time": self.time, "rate": self.rate, "machine-column": self.machine_column}
        single["calls"] = self.calls
        named = [(role, name) for role in _LISTS for name in listed(getattr(self, role))]
        return named + [(role, name) for role, name in single.items() if name]

    def conditions(self) -> list[str]:
        return [self.where] if isinstance(self.where, str) else list(self.where)

    def changed(self, changes: Changes) -> "ReadOptions":
        """Lists grow, and a new column to judge by replaces the old one."""
        new: dict[str, Any] = {}
        if {"time", "rate", "winners"} & changes.keys():
            new = {"time": None, "rate": None, "winners": False}
            new["unit"] = self.unit if "time" in changes else None
        for name, value in changes.items():
            if name in (*_LISTS, "ok", "failed"):
                value = list(dict.fromkeys([*listed(getattr(self, name)), *listed(value)]))
            if name == "where":
                value = list(dict.fromkeys([*self.conditions(), *value]))
            new[name] = value
        return replace(self, **new)

    def arguments(self) -> list[str]:
        """As they are typed. Names match in any punctuation, so a comma in one becomes a space."""
        typed = []
        for name in (each.name for each in fields(self) if each.name != "report"):
            flag, value = f"--{name.replace('_', '-')}", getattr(self, name)
            if name == "where":
                typed += [part for each in self.conditions() for part in (flag, each)]
            elif value is True:
                typed.append(flag)
            elif value and not isinstance(value, str):
                typed += [flag, ",".join(re.sub(r"[,\x00-\x1f]", " ", each) for each in value)]
            elif value or (name == "code_version" and value is not None):
                typed += [flag, value]
        return typed


class UnsettledError(SeqtuneError):
    """The file does not settle something that the answer depends on, and an option would."""

    def __init__(
        self, question: str, choices: Mapping[str, Changes], options: ReadOptions | None = None
    ) -> None:
        """Each choice is a condition, and what then to change in the caller's `options`."""
        self.question, self.choices, self.options = question, choices, options or ReadOptions()
        super().__init__(self.with_command(()))

    def with_command(self, before: Sequence[str], after: Sequence[str] = ()) -> str:
        """The message, with each choice's options between these words."""
        lines = [self.question]
        for condition, changes in self.choices.items():
            words = [*before, *self.options.changed(changes).arguments(), *after]
            lines += [f"{condition}:", f"  {shlex.join(words)}"]
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return SeqtuneError, (str(self), self.status)


def listed(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else names
    return [str(part).strip() for part in parts if str(part).strip()]

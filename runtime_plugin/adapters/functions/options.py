"""The decorator's options. Its Autotuners are made at a call, which is too late to refuse one."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from runtime_plugin.autotuner import _paths
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.machine import Machine

Path = str | os.PathLike[str]


@dataclass
class Options:
    trials: int | None
    store: Path | Sequence[Path] | None
    agree: Callable[[float], float] | None
    recheck: float
    version: str | None
    machine: Machine | Path | None
    synchronize: Callable[[], object] | None
    timer: Callable[[], float] | None
    skip: type[Exception] | tuple[type[Exception], ...]

    def __post_init__(self) -> None:
        if self.trials is not None and (type(self.trials) is not int or self.trials < 0):
            raise SeqtuneError(f"trials is {self.trials!r}; it must be a whole number, at least 0")
        if not (isinstance(self.recheck, int | float) and 0 <= self.recheck <= 1):
            raise SeqtuneError(f"recheck is {self.recheck!r:.80}; it must be a share, from 0 to 1")
        for name in "agree", "synchronize", "timer":
            if (given := getattr(self, name)) is not None and not callable(given):
                raise SeqtuneError(f"{name} is {given!r:.80}; it must be a function")
        kinds = self.skip if isinstance(self.skip, tuple) else [self.skip]
        if not all(isinstance(each, type) and issubclass(each, Exception) for each in kinds):
            raise SeqtuneError(f"skip is {self.skip!r:.80}; it must be a tuple of exception types")
        if self.store is not None:  # the program may change its directory before the first call
            self.store = [os.fsdecode(os.path.abspath(each)) for each in _paths(self.store)]
        if self.machine is not None:
            self.machine = Machine.load(self.machine)

    def folders(self) -> list[Any]:
        if self.store is None:
            listed = os.environ.get("SEQTUNE_STORE", "").split(os.pathsep)
            return [os.path.expanduser(each) for each in listed if each]
        return list(self.store)  # type: ignore[arg-type]

"""What the user asks of tuning, through `autotune` or `install`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from runtime_plugin.adapters.triton.gpus import MachineSource
from runtime_plugin.adapters.triton.translation import Translation
from runtime_plugin.autotuner import _paths, default_trials
from runtime_plugin.errors import SeqtuneError

Store = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
Machines = MachineSource | Mapping[int, MachineSource] | None


@dataclass
class Settings:
    """Mistakes are refused here, since a kernel's first call is too late."""

    trials: int | None = None  # how many Configs a key tries; None leaves that to the estimates
    store: Store = None
    version: str | None = None
    machine: Machines = None
    translation: Translation | None = None
    may_repeat: bool = False  # as for Trials

    def __post_init__(self) -> None:
        if self.trials is None and os.environ.get("SEQTUNE_TRIALS"):
            self.trials = default_trials()
        if self.trials is not None and (type(self.trials) is not int or self.trials < 0):
            raise SeqtuneError(f"trials is {self.trials!r}; it must be a whole number, at least 0")
        if self.store is not None:  # the same folders, after a change of directory
            self.store = [os.fsdecode(os.path.abspath(each)) for each in _paths(self.store)]

"""A matrix of times, with its names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

MAX_CELLS = 4_000_000
MAX_SHORT_SIDE = 1_000


@dataclass(frozen=True)
class Matrix:
    source: str  # the file, for messages
    systems: Sequence[str]
    programs: Sequence[str]
    values: np.ndarray  # [systems, programs]: seconds, or scores; NaN where there is none
    failed: np.ndarray  # never filled, and never selected
    higher_is_better: bool = False

    @property
    def logs(self) -> np.ndarray:
        return np.log(self.values)

    @property
    def sign(self) -> int:
        """Times this, a lower log is the better one."""
        return -1 if self.higher_is_better else 1

    @property
    def holes(self) -> np.ndarray:
        return np.isnan(self.values) & ~self.failed

    def with_systems(self, rows: np.ndarray) -> "Matrix":
        systems = [self.systems[row] for row in rows]
        return replace(self, systems=systems, values=self.values[rows], failed=self.failed[rows])


def check_size(source: str, systems: int, programs: int) -> None:
    if systems * programs > MAX_CELLS or min(systems, programs) > MAX_SHORT_SIDE:
        raise SeqtuneError(
            f"{source}: has {systems:,} systems and {programs:,} programs. The limit is "
            f"{MAX_CELLS:,} cells, with at most {MAX_SHORT_SIDE:,} on the shorter side.",
            "past_limit",
        )


def find_names(source: str, what: str, names: Iterable[object], known: Sequence[str]) -> list[int]:
    """The place of each name among `known`. `what` is "system" or "program"."""
    places = {name: place for place, name in enumerate(known)}
    found = []
    for name in map(str, names):
        if name not in places:
            raise SeqtuneError(
                f'{source}: has no {what} "{name}".{did_you_mean(name, known)}', "unknown_name"
            )
        found.append(places[name])
    return found


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

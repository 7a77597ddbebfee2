from collections.abc import Callable, Hashable
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

from runtime_plugin.decision import Decision, Level
from runtime_plugin.tuner import Tuner

Layout: TypeAlias = tuple[
    tuple[str, ...], tuple[str, ...], tuple[tuple[int | str, ...] | None, ...]
]

class TunerBase:
    def __init__(self, address: int, layout: Layout, size_names: tuple[str, ...]) -> None: ...
    def decide(self, /, **sizes: SupportsIndex) -> Decision: ...

class AutotunerBase:
    def __init__(self, address: int, tuner: Tuner) -> None: ...
    def choose(self, /, **sizes: SupportsIndex) -> Decision: ...
    def _choose(self, *sizes: SupportsIndex) -> Decision: ...
    def record(
        self, decision: Decision, seconds: SupportsFloat | None, /, **sizes: SupportsIndex
    ) -> None: ...

class LevelBase:
    @property
    def level(self) -> int: ...
    @property
    def tunables(self) -> dict[str, int]: ...
    @property
    def ways(self) -> dict[str, int]: ...
    @property
    def pipeline(self) -> int: ...
    @property
    def footprint_bytes(self) -> int: ...
    @property
    def _origin(self) -> tuple[Decision, int]: ...

class DecisionBase:
    @property
    def basis(self) -> str: ...
    @property
    def trial(self) -> bool: ...
    @property
    def tunables(self) -> dict[str, Any]: ...
    @property
    def levels(self) -> tuple[Level, ...]: ...
    @property
    def _origin(self) -> tuple[Layout, Tuner | None, bytes]: ...
    def _store(self, address: int) -> None: ...

def set_up(
    decide: int,
    recall: int,
    peek: int,
    decision: type[Decision],
    level: type[Level],
    bases: tuple[str, ...],
) -> None: ...
def wrap(
    address: int, layout: Layout, tuner: Tuner | None, sizes: bytes, trial: bool = False
) -> Decision: ...
def freeze(change: int) -> None: ...
def freeze_number() -> int: ...  # 0 outside a freeze

# A call's keywords, the Autotuner that chose them, its decision, and the number of the freeze in
# which it did; or a function that says whether they still hold.
Kept: TypeAlias = tuple[dict[str, Any], AutotunerBase, Decision, int | Callable[[], bool]]

# The kept answers, what gives a call's sizes, the tunables, and the first place that is one's.
Table: TypeAlias = tuple[dict[Hashable, Kept], Callable[..., Any], frozenset[str], int]

def kept_keywords(
    table: Table, args: tuple[Any, ...], kwargs: dict[str, Any], /
) -> dict[str, Any] | None: ...  # None if no answer holds, or if the call passes a tunable

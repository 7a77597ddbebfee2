"""Whether an exception is the fault of a configuration, or of the call's input.

The function runs only once a call, so later calls must tell. A configuration that raised is set
aside until another has run, and has failed only if it then raises again.
"""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field

from runtime_plugin.decision import Decision

SUBSTITUTE_RUNS = 2  # in a row; with 1, input that is bad at every second call would convict
MAX_DOUBTS = 1024


@dataclass
class _Doubt:
    raised: int = 0  # times in a row
    set_aside: set[Decision] = field(default_factory=set)
    substitute_runs: int = 0


class Suspects:
    """Of one Autotuner. `sizes` is None for a trial, which any sizes of its case may get."""

    def __init__(self) -> None:
        self._doubts: dict[tuple[Decision, Hashable], _Doubt] = {}

    def substitute(
        self,
        chosen: Decision,
        sizes: Hashable,
        other_than: Callable[[Collection[Decision]], Decision | None],
    ) -> Decision:
        """What to run: `chosen` itself, unless it is set aside."""
        doubt = self._doubts.get((chosen, sizes)) if self._doubts else None
        excused = 0 if sizes is None else 1  # a winner has run before
        if not doubt or doubt.raised <= excused or doubt.substitute_runs >= SUBSTITUTE_RUNS:
            return chosen
        if (other := other_than(doubt.set_aside)) is None:
            self._doubts.pop((chosen, sizes), None)
        return other or chosen

    def ran(self, chosen: Decision, sizes: Hashable, decision: Decision) -> None:
        if self._doubts and (doubt := self._doubts.get((chosen, sizes))):
            doubt.substitute_runs += 1
            if decision == chosen:
                self._doubts.pop((chosen, sizes), None)

    def raised(self, chosen: Decision, sizes: Hashable, decision: Decision) -> bool:
        """Whether `chosen` has now failed."""
        if len(self._doubts) >= MAX_DOUBTS:
            self._doubts.clear()
        doubt = self._doubts.setdefault((chosen, sizes), _Doubt())
        doubt.set_aside.add(decision)
        if decision == chosen:
            doubt.raised += 1
            return doubt.substitute_runs >= SUBSTITUTE_RUNS
        if doubt.substitute_runs:  # it ran and then raised, so the input is at fault
            self._doubts.pop((chosen, sizes), None)
        return False

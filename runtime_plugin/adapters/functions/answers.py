"""The answers that a decorated function has given, so that they can be given again."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakSet

from runtime_plugin.adapters.functions.pytorch import may_checkpoint
from runtime_plugin.decision import Decision

if TYPE_CHECKING:
    from runtime_plugin._fast import Kept

MAX_KEYS = 16384  # about 12 MB; the Autotuner still knows the answers for any that are dropped
CALLS_BEFORE_BACKWARD = 10_000  # at one key, within which a checkpoint is taken to have recomputed


@dataclass
class _Promise:
    """The answer that a checkpoint's recomputation must get.

    A settled call does not look for checkpoints, so an answer that was given that way is promised
    for a number of calls.
    """

    decision: Decision
    checkpoints: WeakSet[object] = field(default_factory=WeakSet)
    calls_left: int = 0


@dataclass(slots=True)
class _Answer:
    decision: Decision | None = None
    freeze: int = 0  # the number of the `frozen()` in which it was given
    promise: _Promise | None = None

    def promised(self) -> _Promise | None:
        if self.promise and not (self.promise.calls_left or self.promise.checkpoints):
            self.promise = None
        return self.promise


class Answers:
    """By what `sizes` gave. `kept` has those that `_fast.kept_keywords` gives by itself."""

    def __init__(self) -> None:
        self.kept: dict[Hashable, Kept] = {}
        self._answers: OrderedDict[Hashable, _Answer] = OrderedDict()

    def last(self, key: Hashable, freeze: int = 0) -> Decision | None:
        """With the number of a freeze, only what was given in it."""
        answer = self._answers.get(key)
        return answer.decision if answer and freeze in (0, answer.freeze) else None

    def promised(self, key: Hashable) -> Decision | None:
        promise = self._answer(key).promised()
        return promise.decision if promise else None

    def give(self, key: Hashable, decision: Decision | None, freeze: int = 0) -> None:
        """None for a trial."""
        answer = self._answer(key)
        self.stop_keeping(key)
        if (promise := answer.promised()) and promise.calls_left:
            promise.calls_left -= 1
        answer.decision, answer.freeze = decision, freeze

    def promise(self, key: Hashable, decision: Decision, checkpoints: Iterable[object]) -> None:
        answer = self._answer(key)
        if not (promise := answer.promised()) or promise.decision != decision:
            promise = answer.promise = _Promise(decision)
        promise.checkpoints.update(checkpoints)

    def keep(self, key: Hashable, kept: "Kept") -> None:
        answer = self._answer(key)
        promise = answer.promised()
        if answer.decision == kept[2] and (not promise or promise.decision == kept[2]):
            self.kept[key] = kept

    def stop_keeping(self, key: Hashable) -> None:
        kept = self.kept.pop(key, None)
        if kept and may_checkpoint():
            answer = self._answer(key)
            answer.promise = answer.promised() or _Promise(kept[2])
            answer.promise.calls_left = CALLS_BEFORE_BACKWARD

    def forget(self, keys: Iterable[Hashable] | None = None) -> None:
        """For no keys, all. A promise to a checkpoint that was seen still holds."""
        for key in list(self._answers) if keys is None else keys:
            self.kept.pop(key, None)
            if answer := self._answers.get(key):
                answer.decision = None
                if promise := answer.promise:
                    promise.calls_left = 0

    def _answer(self, key: Hashable) -> _Answer:
        if (answer := self._answers.get(key)) is None:
            if len(self._answers) >= MAX_KEYS:
                self.kept.pop(self._answers.popitem(last=False)[0], None)
            answer = self._answers.setdefault(key, _Answer())
        return answer

"""`frozen`. Its state is in `_fast`, where the settled calls read it."""

from __future__ import annotations

from contextlib import contextmanager

from runtime_plugin import _fast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator

    from runtime_plugin.decision import Decision

MAX_FROZEN_ANSWERS = 65536  # of one Autotuner; about 20 MB


@contextmanager
def frozen() -> Iterator[None]:
    """Inside, nothing is tried, and an answer changes only if it fails.

    It holds for every thread, since a backward pass or a pool runs on threads of its own.
    """
    _fast.freeze(1)
    try:
        yield
    finally:
        _fast.freeze(-1)


def is_frozen() -> bool:
    return _fast.freeze_number() != 0


class FrozenAnswers:
    """What an Autotuner has answered in this freeze. New timings would change its best guess."""

    def __init__(self) -> None:
        self._freeze = 0
        self._answers: dict[Hashable, Decision] = {}

    def repeat(self, sizes: Hashable, best: Callable[[], Decision]) -> Decision:
        freeze = _fast.freeze_number()
        if freeze != self._freeze:
            self._freeze, self._answers = freeze, {}
        answer = self._answers.get(sizes)
        if answer is None:
            answer = best()
            if freeze and len(self._answers) < MAX_FROZEN_ANSWERS:
                answer = self._answers.setdefault(sizes, answer)
        return answer

    def forget(self, sizes: Hashable | None = None) -> None:
        """For no sizes, all."""
        if sizes is None:
            self._answers = {}
        else:
            self._answers.pop(sizes, None)

"""One variant of a decorated function: its Autotuner, and what the calls tell it."""

import math
from collections.abc import Callable, Collection, Mapping

from runtime_plugin.adapters.functions.suspects import Suspects
from runtime_plugin.autotuner import Autotuner
from runtime_plugin.decision import Decision
from runtime_plugin.errors import SeqtuneError

Agree = Callable[[float], float]
Sizes = Mapping[str, int]
Warn = Callable[[Exception, str], None]

MAX_DISTURBED = (
    1000  # trials in a row that wait for an inner function; 100 configurations take less
)
MAX_PASSED_OVER = 100  # configurations that one call gives up on; a case holds a few more
FAILURES_TO_AGREE_ON = 2  # in a row, since one may be the input's fault


class Variant:
    """Ranks that agree must choose from the same timings, and a store may hold others for each. So
    `autotuner` then has no store, and `archive` is given every timing too."""

    def __init__(self, warn: Warn, autotuner: Autotuner, archive: Autotuner | None = None) -> None:
        self._warn, self.autotuner = warn, autotuner
        self.autotuners = [autotuner, archive] if archive else [autotuner]
        self.suspects = Suspects()
        self.disturbed = 0  # trials in a row
        self._failed: list[Decision] = []  # the last trials, as the ranks agreed

    def choose(self, sizes: Sizes, may_try: bool) -> Decision:
        try:
            return (self.autotuner.choose if may_try else self.autotuner.best)(**sizes)
        except SeqtuneError as error:
            if error.status != "nothing_fits":
                raise
        try:
            return self._with_no_past().best(**sizes)  # all may only have failed
        except SeqtuneError as error:
            raise SeqtuneError(f"{error}. The sizes are {dict(sizes)}.", error.status) from None

    def _with_no_past(self) -> Autotuner:
        return Autotuner(self.autotuner.tuner, 0, [])

    def other_than(self, sizes: Sizes, avoided: Collection[Decision]) -> Decision | None:
        """A legal configuration, and the best if it may be. Asking changes nothing."""
        if len(avoided) > MAX_PASSED_OVER:
            return None
        if (best := self.choose(sizes, may_try=False)) not in avoided:
            return best
        scratch = self._with_no_past()
        try:
            for each in avoided:
                scratch.record(each, None, **sizes)
            return scratch.best(**sizes)
        except SeqtuneError:
            return None

    def record(self, decision: Decision, seconds: float | None, sizes: Sizes) -> None:
        """None for a trial that does not count."""
        if seconds is None:
            self.disturbed += 1
            return
        for each in self.autotuners:
            self._tell(each.record, (decision, seconds), sizes)

    def record_failure(self, decision: Decision, sizes: Sizes, lasting: bool) -> None:
        if lasting:
            self._tell(self.autotuner.record, (decision, None), sizes)
        else:
            self._tell(self.autotuner.record_passing_failure, (decision,), sizes)

    def record_agreed(
        self, agree: Agree, decision: Decision, seconds: float | None, failed: bool, sizes: Sizes
    ) -> None:
        """Every rank calls this after each trial. A rank with no time gives infinity, and then all
        ask once more, whether that was a failure."""
        agreed = _agreed(agree, math.inf if seconds is None else seconds)
        if agreed < math.inf:
            self._failed.clear()
            self.record(decision, agreed, sizes)
        elif _agreed(agree, math.inf if failed else 1.0) < math.inf:
            self.record(decision, None, sizes)
        else:
            self._failed = [*self._failed[1 - FAILURES_TO_AGREE_ON :], decision]
            if self._failed.count(decision) == FAILURES_TO_AGREE_ON:
                self.record_failure(decision, sizes, lasting=False)

    def _tell(self, record: Callable[..., None], what: tuple[object, ...], sizes: Sizes) -> None:
        """The function has run, so its result must not be lost."""
        try:
            record(*what, **sizes)
        except SeqtuneError as error:
            self._warn(error, "is not tuned")


def _agreed(agree: Agree, seconds: float) -> float:
    agreed = agree(seconds)
    if not hasattr(agreed, "__float__") or float(agreed) <= 0:
        raise SeqtuneError(f"agree gave {agreed!r:.80}; it must give seconds, above 0")
    return float(agreed)

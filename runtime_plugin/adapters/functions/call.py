"""One call that has no kept answer: what it runs, and what is learned from it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from runtime_plugin import _fast
from runtime_plugin.adapters.functions import pytorch
from runtime_plugin.adapters.functions.lazy import Lazy, when_done
from runtime_plugin.adapters.functions.variant import MAX_DISTURBED
from runtime_plugin.adapters.functions.variants import is_boxed_size
from runtime_plugin.decision import Decision
from runtime_plugin.errors import SeqtuneError

if TYPE_CHECKING:
    from runtime_plugin.adapters.functions.tuned import Tuned

SHORTEST = 1e-9  # seconds; a coarse clock may show none


class _Running(threading.local):
    trial: Call | None = None  # the innermost, of any function


_running = _Running()


class Call:
    """`choose`, and then `start` with `finish` or `goes_on_after` for each attempt.

    The wrapper calls the function itself, so that a recursion costs one more frame a level.
    """

    chosen: Decision
    decision: Decision  # what runs: `chosen`, or a substitute

    def __init__(
        self,
        tuned: Tuned,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        traced: Mapping[str, Any] | None = None,
    ) -> None:
        """`traced` is what `sizes` gave under `torch.compile`."""
        self._tuned, self._traced = tuned, traced
        args, kwargs, passed = tuned.arguments.split(args, kwargs)
        self._passed = tuned.space.labels_of(passed) if passed else {}
        self._values = (*args, *kwargs.values())
        self._find(args, kwargs)
        self.is_trial = self.is_frozen = self._is_disturbed = False
        self._kept_while: int | Callable[[], bool] | None = None  # see `_fast.Kept`
        self._skipped: dict[Decision, bool] = {}  # and whether each failure will last
        self._checkpoints: list[object] = []
        self._start: float | None = None

    def _find(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        variants, described = self._tuned.variants, self._traced
        try:
            if described is None:
                described = self._tuned.arguments.describe(*args, **kwargs)
                if pytorch.is_exporting():
                    described = dict(pytorch.constants(described, self._tuned.constrained_names))
            self.variant, self.sizes, self._is_tuned = variants.find(described, self._passed)
        except Exception as error:
            if getattr(error, "status", None) == "nothing_fits":
                raise
            try:
                self.variant = variants.without_sizes(self._passed)
            except SeqtuneError as cause:
                raise (cause if cause.status == "nothing_fits" else error) from None
            self._tuned.warn(error, "runs with its default")
            described, self.sizes, self._is_tuned = {}, {}, False
        self.key: Hashable = (*described, *described.values())  # as in fast.c
        self._has_fast_key = self._is_tuned and not self._passed and _is_fixed(self.key)
        if not self._has_fast_key:
            self.key = (self.variant, *self.sizes.values())

    def repeated(self) -> Decision | None:
        """The answer, if the program relies on repeats here."""
        answers, freeze = self._tuned.answers, _fast.freeze_number()
        self._checkpoints = pytorch.checkpoints()
        if not self._is_tuned:
            return self.variant.choose(self.sizes, may_try=False)
        if self._checkpoints:
            known = answers.promised(self.key) or answers.last(self.key)
        elif (
            freeze
            or self._traced is not None
            or pytorch.needs_repeats()
            or self._tuned.is_untimeable
        ):
            known = answers.last(self.key, freeze)
        else:
            return None
        return known or self.variant.choose(self.sizes, may_try=False)

    def choose(self) -> None:
        tuned, variant = self._tuned, self.variant
        if repeated := self.repeated():
            self.chosen = self.decision = repeated
            self.is_frozen = True
            self._kept_while = _fast.freeze_number() or pytorch.deterministic_mode()
            self._remember()
            return
        kept = tuned.answers.kept.get(self.key)
        settled = kept[2] if kept and not kept[3] else None
        if settled and _running.trial and not tuned.agree:
            self.chosen = settled  # a re-check would spoil the outer function's trial
        else:
            may_try = not tuned.backlog.running()
            self.chosen = variant.choose(self.sizes, may_try)
            self._kept_while = 0 if may_try and not self.chosen.trial else None
            if not (settled and self.chosen.trial):  # after a re-check it will mostly still hold
                tuned.answers.give(self.key, None if self.chosen.trial else self.chosen)
        self.decision = variant.suspects.substitute(
            self.chosen, self._place(), lambda avoided: variant.other_than(self.sizes, avoided)
        )
        self.is_trial = self.chosen.trial and self.decision is self.chosen
        if self.chosen.trial and _running.trial:
            _running.trial._is_disturbed = True

    def resumes_after(self, keywords: Mapping[str, Any], error: Exception) -> bool:
        """As `goes_on_after`, for a call that ran with kept keywords."""
        kept = self._tuned.answers.kept.get(self.key)
        if not kept or kept[0] is not keywords:  # another call has changed the answer meanwhile
            if is_skipped := isinstance(error, self._tuned.skip):
                self.choose()
            return is_skipped
        self.chosen = self.decision = kept[2]
        self.is_frozen = self.repeated() is not None
        if not self.is_frozen:  # so that the next call, if it runs, clears the suspicion
            self._tuned.answers.stop_keeping(self.key)
        return self.goes_on_after(error)

    def start(self) -> dict[str, Any]:
        """The keywords to add to the call's own."""
        keywords = self._tuned.space.keywords(self.decision)
        self._keywords = {key: keywords[key] for key in keywords if key not in self._passed}
        if self.is_trial:
            if not self._tuned.synchronizes:
                self._tuned.devices.add(self._values)
            self._start = self._tuned.read_clock()
            self._outer, _running.trial = _running.trial, self
        return self._keywords

    def finish(self, result: Any) -> None:
        tuned = self._tuned
        if self.is_trial:
            _running.trial = self._outer
        futures = self._unfinished(result) if self.is_trial or tuned.returns_futures else []
        if futures:
            tuned.returns_futures = True
            tuned.backlog.replace(futures)
            when_done(futures, self._work_ended)
        else:
            self._work_ended(failed=False)
        if self._skipped and not tuned.agree:  # another has run, so the input is not at fault
            for decision, lasting in self._skipped.items():
                self.variant.record_failure(decision, self.sizes, lasting)
            if self.is_frozen:
                self._remember()
        elif self._kept_while is not None and self._has_fast_key and self.decision is self.chosen:
            kept = (self._keywords, self.variant.autotuner, self.chosen, self._kept_while)
            tuned.answers.keep(self.key, kept)

    def goes_on_after(self, error: BaseException) -> bool:
        tuned, variant = self._tuned, self.variant
        was_trial, self.is_trial = self.is_trial, False
        if was_trial:
            _running.trial = self._outer
        if not isinstance(error, Exception) or pytorch.is_control_flow(error):
            return False
        if was_trial and tuned.agree:
            variant.record_agreed(tuned.agree, self.chosen, None, True, self.sizes)
        if isinstance(error, tuned.skip):
            self._skipped[self.decision] = not _is_lack_of_memory(error)
            other = variant.other_than(self.sizes, self._skipped)
            self.decision = other or self.decision
            return other is not None
        self._blame()
        return False

    def _blame(self) -> None:
        may_blame = not (self.is_frozen or self._tuned.agree or self._skipped)
        if may_blame and self.variant.suspects.raised(self.chosen, self._place(), self.decision):
            self.variant.record_failure(self.chosen, self.sizes, lasting=False)

    def _place(self) -> Hashable:
        return None if self.chosen.trial else tuple(self.sizes.values())

    def _remember(self) -> None:
        answers = self._tuned.answers
        if self._is_tuned and self._checkpoints:
            answers.promise(self.key, self.decision, self._checkpoints)
        elif self._is_tuned:
            answers.give(self.key, self.decision, _fast.freeze_number())

    def _unfinished(self, result: Any) -> list[Any]:
        """The result's futures. A trial waits for what it can; what it cannot ends all timing."""
        tuned = self._tuned
        self._end = tuned.read_clock() if self.is_trial else None
        if self.is_trial and not tuned.synchronizes and tuned.devices.add([result]):
            self._is_disturbed = True  # earlier work may have been queued there
        lazy = Lazy(None if tuned.synchronizes else result)
        if kind := lazy.untimeable or (tuned.agree and lazy.futures and type(lazy.futures[0])):
            cause = f"it returns a {kind.__name__} before its work is done. Give `synchronize`"
            tuned.stop_timing(SeqtuneError(cause))
            self._start = None
            return []
        if lazy.futures or lazy.arrays:
            self._end = None
        for each in lazy.arrays if self.is_trial else ():
            each.block_until_ready()
        return lazy.futures

    def _work_ended(self, failed: bool) -> None:
        if failed:
            self._blame()
            return
        if self.is_trial:
            self._record(self._tuned.read_clock() if self._end is None else self._end)
        if not self.is_frozen:
            self.variant.suspects.ran(self.chosen, self._place(), self.decision)

    def _record(self, end: float | None) -> None:
        if self._start is None or end is None:
            return
        variant, agree = self.variant, self._tuned.agree
        if not self._is_disturbed:
            variant.disturbed = 0
        counts = not self._is_disturbed or variant.disturbed >= MAX_DISTURBED
        seconds = max(end - self._start, SHORTEST) if counts else None
        if agree:
            variant.record_agreed(agree, self.chosen, seconds, False, self.sizes)
        else:
            variant.record(self.chosen, seconds, self.sizes)


def _is_fixed(key: Any) -> bool:
    """Whether it can be looked up, and stands for the same sizes the next time."""
    try:
        hash(key)
    except TypeError:
        return False
    return not any(type(each) not in (int, str) and is_boxed_size(each) for each in key)


def _is_lack_of_memory(error: Exception) -> bool:
    """PyTorch, CuPy, JAX and OpenCL each have their own, and only the words are alike."""
    words = "".join(filter(str.isalpha, f"{type(error).__name__}{error}".lower()))
    signs = ("outofmemory", "resourceexhausted", "allocate", "allocationfail", "allocfailed")
    return isinstance(error, MemoryError) or any(sign in words for sign in signs)

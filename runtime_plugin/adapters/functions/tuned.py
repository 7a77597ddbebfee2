"""A decorated function: its wrapper, and the wrapper's `best`, `settle`, `reset` and `timings`."""

import functools
import math
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any

from runtime_plugin import _fast
from runtime_plugin.adapters.functions import pytorch
from runtime_plugin.adapters.functions.answers import Answers
from runtime_plugin.adapters.functions.arguments import Arguments
from runtime_plugin.adapters.functions.call import Call
from runtime_plugin.adapters.functions.constraints import names_in
from runtime_plugin.adapters.functions.devices import Devices
from runtime_plugin.adapters.functions.identity import name_of
from runtime_plugin.adapters.functions.lazy import Backlog, Lazy, wait_for
from runtime_plugin.adapters.functions.options import Options
from runtime_plugin.adapters.functions.space import Space
from runtime_plugin.adapters.functions.variants import PER_MILLION, Variants
from runtime_plugin.errors import SeqtuneError

_FOLDER = os.path.dirname(__file__)


class Tuned:
    """The function's own exceptions reach its caller. Trouble with tuning gives a warning, as long
    as a configuration is known to be legal."""

    def __init__(
        self, function: Callable[..., Any], arguments: Arguments, space: Space, options: Options
    ) -> None:
        self.function, self.arguments, self.space = function, arguments, space
        self.variants = Variants(function, space, options, self.warn)
        self.agree, self.skip = options.agree, options.skip
        self.answers, self.backlog = Answers(), Backlog()
        self.synchronizes = options.synchronize is not None
        self.is_untimeable = self.returns_futures = False
        self.devices = Devices()
        self._timer = options.timer or perf_counter
        self._synchronize = options.synchronize or self.devices.wait
        names = names_in(*space.constraints)
        self.constrained_names = frozenset(each.removesuffix(PER_MILLION) for each in names)
        self._warned_of: set[object] = set()

    def wrapper(self) -> Callable[..., Any]:
        function, traced, is_tracing = self.function, self._traced(), pytorch.tracing_test()
        arguments, kept_keywords = self.arguments, _fast.kept_keywords
        table = (
            self.answers.kept,
            arguments.describe,
            arguments.tunables,
            arguments.first_tunable_place,
        )

        def tuned(*args: Any, **kwargs: Any) -> Any:
            if is_tracing():
                return function(*args, **kwargs, **traced(args, kwargs))
            keywords = kept_keywords(table, args, kwargs)
            if keywords is None:
                call = Call(self, args, kwargs)
                call.choose()
            else:
                try:
                    if kwargs:
                        return function(*args, **kwargs, **keywords)
                    return function(*args, **keywords)
                except Exception as error:
                    call = Call(self, args, kwargs)
                    if not call.resumes_after(keywords, error):
                        raise
            while True:  # as in `_run`, which would be one more frame
                keywords = call.start()
                try:
                    result = function(*args, **kwargs, **keywords)
                except BaseException as error:
                    if not call.goes_on_after(error):
                        raise
                else:
                    call.finish(result)
                    return result

        tuned.__code__ = tuned.__code__.replace()  # torch.compile limits the graphs of one code
        functools.update_wrapper(tuned, function)
        vars(tuned).update(
            best=self.best, settle=self.settle, reset=self.reset, timings=self.variants.timings
        )
        return tuned

    def best(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The tunables that such a call would get, if it were no trial."""
        call = Call(self, args, kwargs)
        return self.space.keywords(call.repeated() or call.variant.choose(call.sizes, False))

    def settle(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Runs this call again and again, until its case has settled. Returns the choice."""
        wait_for(self.backlog.running())
        was_settled = False
        while True:
            call = Call(self, args, kwargs)
            if call.repeated() is None:
                self.answers.forget([call.key])
            call.choose()
            wait_for(Lazy(self._run(call, args, kwargs)).futures)
            is_settled = not call.chosen.trial
            if is_settled and (call.decision is call.chosen or was_settled):
                return self.space.keywords(call.decision)
            was_settled = is_settled  # the answer failed, which may open the case again

    def reset(self, /, *args: Any, **kwargs: Any) -> None:
        """Forgets the case of such a call, or with no arguments all; in the store too."""
        if args or kwargs:
            call = Call(self, args, kwargs)
            for each in call.variant.autotuners:
                each.reset(**call.sizes)
            self.answers.forget([call.key])
        else:
            self.variants.reset()
            self.answers.forget()

    def read_clock(self) -> float | None:
        try:
            self._synchronize()
            if not math.isfinite(now := float(self._timer())):
                raise SeqtuneError(f"the timer gave {now}")
        except Exception as error:
            self.stop_timing(error)
            return None
        return now

    def stop_timing(self, cause: Exception) -> None:
        self.is_untimeable = True
        self.warn(cause, "is not timed")

    def warn(self, error: Exception, outcome: str) -> None:
        """Once for each kind of error, since its text may change with every call."""
        kind = outcome, getattr(error, "status", type(error))
        if kind in self._warned_of:
            return
        self._warned_of.add(kind)
        frame, level = sys._getframe(), 1
        while frame.f_back and os.path.dirname(frame.f_code.co_filename) == _FOLDER:
            frame, level = frame.f_back, level + 1
        message = f"seqtune: {name_of(self.function)} {outcome}: {type(error).__name__}: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=level)

    def _run(self, call: Call, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        while True:
            keywords = call.start()
            try:
                result = self.function(*args, **kwargs, **keywords)
            except BaseException as error:
                if not call.goes_on_after(error):
                    raise
            else:
                call.finish(result)
                return result

    def _traced(self) -> Callable[[Sequence[Any], Mapping[str, Any]], dict[str, Any]]:
        """What `torch.compile` reads. The choice is made outside the trace, from constants."""
        arguments, space = self.arguments, self.space
        exact = self.constrained_names

        @pytorch.untraced
        def labels(sizes: Any, passed: Any) -> Any:
            call = Call(self, (), dict(passed), dict(sizes))
            call.choose()
            return tuple(call.decision.tunables.items())

        def traced(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
            args, kwargs, passed = arguments.split(args, kwargs)
            sizes = pytorch.constants(arguments.describe(*args, **kwargs), exact)
            chosen = labels(sizes, pytorch.constants(passed, passed))
            return {name: space.value(name, label) for name, label in chosen if name not in passed}

        return traced

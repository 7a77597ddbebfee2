"""Compiles and times Configs on the arguments of one call, and leaves no trace in them."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runtime_plugin.adapters.triton.autotuned_call import AutotunedCall
from runtime_plugin.adapters.triton.launches import is_launch_failure, load
from runtime_plugin.adapters.triton.reader import Unreadable, WritesElsewhere, accesses
from runtime_plugin.adapters.triton.saved_tensors import (
    SavedTensors,
    is_tensor,
    overlap,
    pointers_in,
)
from runtime_plugin.adapters.triton.timing import wait_for_gpu

SHORTEST = 1e-9  # seconds; a GPU's events may show none


class CannotTime(Exception):
    """A trial would leave a trace, or there is no memory for one."""


class Trials:
    """Timing goes through the autotuner's own `_bench`, so its hooks and benchmarker are used.

    With `may_repeat`, the program was written for `triton.autotune`, which runs a kernel again and
    again: memory that is out of reach, as behind a table of pointers, need not be restored.
    """

    def __init__(self, call: AutotunedCall, may_repeat: bool) -> None:
        autotuner = call.autotuner
        self._call, self._autotuner, self._arguments = call, autotuner, call.arguments
        self._has_hooks = autotuner.user_defined_pre_hook or autotuner.user_defined_post_hook
        self._may_repeat = may_repeat or self._has_hooks
        self._saved = SavedTensors()
        self._failed: set[int] = set()
        # By the id of each Config. A compiled kernel is None if it failed, or is interpreted.
        self.compiled: dict[int, Any] = {}
        self.milliseconds: dict[int, Any] = {}  # as the benchmarker gave them

    def compile(self, config: Any) -> bool:
        """False if it cannot launch. Any other error is left for the timing to raise."""
        if id(config) not in self.compiled:
            if not self.compiled:
                wait_for_gpu()  # what other streams are yet to write must not be put back
            self.compiled[id(config)] = None
            with self._undoing(self._arguments if config.pre_hook else ()):
                try:
                    kernel, call = self._autotuner.fn, self._call
                    self.compiled[id(config)] = load(kernel, config, call.args, call.kwargs)
                except Exception as error:
                    if is_launch_failure(error):
                        self._failed.add(id(config))
        return id(config) not in self._failed

    def time(self, config: Any) -> float:
        """Seconds, and infinite if it cannot launch."""
        # Hooks hear of a Config that fails, as they do from Triton.
        result = self._benchmark(config) if self.compile(config) or self._has_hooks else math.inf
        self.milliseconds[id(config)] = [result] * 3 if result is math.inf else result
        return self.seconds(config)

    def seconds(self, config: Any) -> float:
        """Infinite if it failed or was not timed."""
        result = self.milliseconds.get(id(config), math.inf)
        median = float(result[0] if isinstance(result, Sequence) else result)
        return max(median / 1e3, SHORTEST) if math.isfinite(median) else math.inf

    def finish(self, winner: Any) -> None:
        """The hook's last call, as Triton makes it."""
        with self._undoing(self._written_by_hooks(winner)):
            arguments = self._call.named | self._call.kwargs | winner.all_kwargs()
            self._autotuner.pre_hook(arguments, reset_only=True)

    def _benchmark(self, config: Any) -> Any:
        autotuner = self._autotuner
        read, written = self._accesses(config)
        own_hook = autotuner.post_hook
        with self._undoing({*written, *self._written_by_hooks(config)}):
            fed_back = self._saved.spans(self._fed_back(read, written))

            def post_hook(arguments: Any, exception: Any) -> None:
                own_hook(arguments, exception=exception)
                for memory, copy in fed_back:
                    memory.copy_(copy)

            try:
                with self._call.lent(post_hook=post_hook):
                    return autotuner._bench(*self._call.args, config=config, **self._call.kwargs)
            except Exception as error:
                if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
                    raise CannotTime("the benchmarker has no memory") from None
                if is_launch_failure(error):  # Triton 3.2 lets one of ptxas through
                    return math.inf
                raise

    def _accesses(self, config: Any) -> tuple[Collection[str], Collection[str]]:
        """The arguments that it reads, and those that it writes. All, if that is not known;
        but none is then taken as read if runs may repeat, so that they are timed as by Triton."""
        try:
            return accesses(self._autotuner.fn, config, self._arguments)
        except WritesElsewhere as error:
            if not self._may_repeat:
                raise CannotTime(str(error)) from None
        except Unreadable:
            pass
        return () if self._may_repeat else self._arguments, self._arguments

    def _written_by_hooks(self, config: Any) -> Collection[str]:
        unknown = self._has_hooks or config.pre_hook
        return self._arguments if unknown else self._autotuner.reset_to_zero

    def _fed_back(self, read: Collection[str], written: Collection[str]) -> list[Any]:
        """Tensors that one run writes and the next would read. They are restored after each run, or
        a counter could run out of bounds. That is timed with the run, as `restore_value` is."""
        autotuner = self._autotuner
        reset = () if self._has_hooks else (*autotuner.reset_to_zero, *autotuner.restore_value)
        inputs, outputs = (
            [*filter(is_tensor, self._pointers(names))] for names in (read, {*written} - {*reset})
        )
        return [each for each in outputs if any(overlap(each, other) for other in inputs)]

    def _pointers(self, names: Collection[str]) -> list[Any]:
        return list(pointers_in(each for name, each in self._arguments.items() if name in names))

    @contextmanager
    def _undoing(self, names: Collection[str]) -> Iterator[None]:
        pointers = self._pointers(names)
        if not (self._may_repeat or all(map(is_tensor, pointers))):
            raise CannotTime("it may write to an argument that is no tensor of PyTorch's")
        try:
            self._saved.keep(filter(is_tensor, pointers))
        except (RuntimeError, MemoryError) as error:
            reason = str(error).partition("\n")[0]
            raise CannotTime(f"its outputs cannot be saved ({reason:.80})") from None
        try:
            yield
        finally:
            if pointers:
                wait_for_gpu()
                self._saved.restore()

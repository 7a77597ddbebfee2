"""A user's function or command, as the child process times it. This imports no NumPy."""

import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any

from offline_trainer.measure.child import Timing, TrialError, describe_exit
from offline_trainer.measure.pickling import PickledFunction
from offline_trainer.measure.printed_time import printed_seconds

_CLOCK_SLACK = 1.5, 1e-3  # a factor and seconds. A slip of units is a factor of 1,000.
_LAST_BYTES = 2**16  # of a command's output, in which its last line is sought

_warm: set[object] = set()


def _is_warm(key: object) -> bool:
    was_warm = key in _warm
    _warm.add(key)
    return was_warm


@dataclass(frozen=True)
class CallTrial:
    function: Callable[..., object]  # pickled, unless it runs in the caller's process
    arguments: Mapping[str, int | str]

    def prepare(self) -> None:
        self._function()

    def measure(self) -> Timing | None:
        function = self._function()
        try:
            start = time.perf_counter()
            reported = function(**self.arguments)
            elapsed = time.perf_counter() - start
        except AssertionError as error:
            raise TrialError("wrong", f"an assertion failed: {error}") from error
        if not _is_warm((id(function), *self.arguments.items())):
            return None
        if reported is None:
            return Timing("ok", elapsed, timer="whole")
        return _checked(reported, elapsed, "Return seconds.")

    def _function(self) -> Any:
        function = self.function
        return function.load() if isinstance(function, PickledFunction) else function


@dataclass(frozen=True)
class CommandTrial:
    arguments: tuple[str, ...]
    warms_up: bool = True

    def prepare(self) -> None:
        pass

    def measure(self) -> Timing | None:
        # Files, since a pipe stays open while anything that the command started lives.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            code = subprocess.run(self.arguments, stdout=output, stderr=errors).returncode
            elapsed = time.perf_counter() - start
            said, complaint = _last_line(output), _last_line(errors)
        if said == "wrong":
            raise TrialError("wrong", "the command says that its result is wrong")
        if code:
            cause = f"{describe_exit(code)}: {complaint[:200]}"
            raise TrialError("failed" if code > 0 else "crashed", cause.rstrip(": "))
        if self.warms_up and not _is_warm(self):
            return None
        try:
            reported = printed_seconds(said, elapsed)
        except ValueError as error:
            raise TrialError("failed", str(error)) from error
        if reported is not None:
            return _checked(reported, elapsed, 'Print seconds, or a unit, as in "4.2 ms".')
        doubt = f"its last line, {said[:80]!r}, is not one time, so the whole command is timed"
        return Timing("ok", elapsed, doubt if said else "", "whole")


def _last_line(file: IO[bytes]) -> str:
    start = max(0, os.fstat(file.fileno()).st_size - _LAST_BYTES)
    text = os.pread(file.fileno(), _LAST_BYTES, start).decode(errors="replace")
    return "".join(text.strip().splitlines()[-1:]).strip()


def _checked(reported: Any, elapsed: float, advice: str) -> Timing:
    """A time past the clock's only draws a warning, since a simulator's may well be."""
    seconds = _as_seconds(reported)
    is_possible = seconds <= _CLOCK_SLACK[0] * elapsed + _CLOCK_SLACK[1]
    doubt = f"it reported {seconds:g} s, but by the clock it ran for {elapsed:.2g} s. {advice}"
    return Timing("ok", seconds, "" if is_possible else doubt, "reported")


def _as_seconds(value: Any) -> float:
    try:
        if not isinstance(value, bool | str) and 0 < float(value) < math.inf:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise TrialError("failed", f"it reported {value!r:.60}, which is not a number of seconds")

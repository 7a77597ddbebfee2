"""A user's command, timed on one system at a time."""

import hashlib
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from offline_trainer.feedback import warn
from offline_trainer.measure.child import Child, Timing
from offline_trainer.measure.user_trials import CommandTrial
from runtime_plugin import SeqtuneError

_PLACEHOLDER = "{system}"
_SHELL_WORDS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}


class SystemCommand:
    """`line` is split into words as a shell would, and then run with none."""

    def __init__(self, line: str, systems: Sequence[str], child: Child) -> None:
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise SeqtuneError(f"--run {line}: {str(error).lower()}") from error
        self._program = shutil.which(words[0]) if words else None
        if not words or not (self._program or _PLACEHOLDER in words[0]):
            raise SeqtuneError(
                f'--run: "{"".join(words[:1])}" is not a program. Write, say, "./bench {{system}}".'
            )
        if operators := _SHELL_WORDS.intersection(words):
            raise SeqtuneError(
                f'--run: no shell reads the command, so "{min(operators)}" would do nothing. '
                "Put the command in a script."
            )
        is_in_code = any(_PLACEHOLDER in word and " " in word for word in words)
        if is_in_code and (odd := [name for name in systems if shlex.quote(name) != name]):
            raise SeqtuneError(
                f'--run: {_PLACEHOLDER} stands inside quoted text, where the name "{odd[0]}" could '
                "be taken for code. Give it as an argument of its own."
            )
        self._words = words if _PLACEHOLDER in line else [*words, _PLACEHOLDER]
        self._child = child
        self._has_reported = False
        self._doubted: set[str] = set()  # the kinds of timer that have drawn a warning

    def digest(self) -> str:
        """Another command, or a rebuilt program, has another."""
        program = Path(self._program).read_bytes() if self._program else b""
        return hashlib.sha256(ascii(self._words).encode() + program).hexdigest()[:8]

    def time(self, system: str, must_report: bool) -> Timing:
        """One run, with no warm-up. A command that reports its time fails where it reports none."""
        arguments = tuple(word.replace(_PLACEHOLDER, system) for word in self._words)
        timing = self._child.time(CommandTrial(arguments, warms_up=False))
        if timing.timer == "whole" and (must_report or self._has_reported):
            return Timing("failed", cause="its last line is not one number")
        self._has_reported |= timing.timer == "reported"
        is_doubtful = timing.status == "ok" and timing.cause and not must_report  # it is a score
        if is_doubtful and timing.timer not in self._doubted:
            self._doubted.add(timing.timer)
            warn(f"{system}: {timing.cause}")
        return timing

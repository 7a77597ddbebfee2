"""Tuning while the program runs. The logic is in C; this adds warnings and the log."""

from __future__ import annotations

import os

from runtime_plugin import _fast
from runtime_plugin._native import ffi, lib
from runtime_plugin.decision import Decision, address_of, new_struct
from runtime_plugin.errors import SeqtuneError, call, from_c
from runtime_plugin.freezing import FrozenAnswers
from runtime_plugin.search import as_seconds
from runtime_plugin.tuner import Tuner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, SupportsFloat, SupportsIndex

    Folder = str | os.PathLike[str]

_DEBUG, _INFO = 10, 20  # logging's levels


class Autotuner(_fast.AutotunerBase):
    """Learns a tuner's best decisions from the program's own runs. Threads may share it.

    `trials` is the most configurations that one case tries: by default SEQTUNE_TRIALS, or 8.
    `store` is a folder that keeps the timings, and that processes may share; or a list of folders,
    of which the last is written. Its default is SEQTUNE_STORE, and `[]` is none. Timings of
    another `version` of the code are not used.
    `recheck` is the share of a settled case's time that goes to checking its choice again.
    """

    tuner: Tuner
    trials: int
    store: str | None  # the folder that is written
    version: str
    recheck: float

    def __init__(
        self,
        tuner: Tuner,
        trials: int | None = None,
        store: Folder | Sequence[Folder] | None = None,
        version: str | int | None = "",
        recheck: float = 0.02,
    ) -> None:
        import logging

        if not isinstance(tuner, Tuner):
            raise SeqtuneError(f"expected a Tuner, which Model.bind gives, not {tuner!r:.80}")
        trials = default_trials() if trials is None else trials
        if isinstance(trials, bool) or not hasattr(trials, "__index__") or trials < 0:
            raise SeqtuneError(f"trials is {trials!r}; it must be a whole number, 0 or more")
        if not isinstance(recheck, int | float) or recheck is True or not 0 <= recheck <= 1:
            raise SeqtuneError(f"recheck is {recheck!r:.80}; it must be a share, from 0 to 1")
        self.tuner, self.trials, self.recheck = tuner, int(trials), float(recheck)
        self.version = "" if version is None else str(version)
        if "\0" in self.version:
            raise SeqtuneError(f"version is {version!r:.80}; it must have no NUL")
        texts = [
            ffi.new("char[]", text.encode(errors="backslashreplace"))
            for text in (self.version, tuner.machine.name)
        ]
        options = ffi.new("seqtune_autotuner_options *")
        options.size = ffi.sizeof(options[0])
        options.version, options.machine_name = texts
        options.recheck = self.recheck
        if store is not None:
            paths = [ffi.new("char[]", path) for path in _paths(store)]
            options.folders = folders = ffi.new("char *[]", [*paths, ffi.NULL])
            options.folder_count = len(folders) - 1
        out = ffi.new("seqtune_autotuner **")
        call(lib.seqtune_autotuner_create, tuner._handle, min(self.trials, 2**31), options, out)
        self._handle = ffi.gc(out[0], lib.seqtune_autotuner_free)
        super().__init__(address_of(self._handle), tuner)
        self._frozen = FrozenAnswers()
        self._log = logging.getLogger("seqtune")
        self._folders: list[str] = []
        while path := lib.seqtune_autotuner_folder(self._handle, len(self._folders)):
            self._folders.append(os.fsdecode(ffi.string(path)))
        self.store = self._folders[-1] if self._folders else None
        self._logged = self._line_count()
        self._has_warned = False
        self._publish()

    def best(self, /, **sizes: SupportsIndex) -> Decision:
        """The best guess, never a trial; also for sizes that were not met."""
        values = self.tuner._sizes(sizes)
        return self._frozen.repeat(tuple(values), lambda: self._best(values))

    def _best(self, values: Any) -> Decision:
        struct = new_struct()
        call(lib.seqtune_autotuner_best, self._handle, values, len(values), struct)
        self._publish()
        return self.tuner._wrap(struct, values)

    def record_measured(
        self, decision: Decision, seconds: SupportsFloat, /, **sizes: SupportsIndex
    ) -> None:
        """A benchmarker's result, which is no warm-up and needs no repeats."""
        self._record(lib.seqtune_autotuner_record_measured, decision, sizes, as_seconds(seconds))

    def record_passing_failure(self, decision: Decision, /, **sizes: SupportsIndex) -> None:
        """The input or the moment was at fault, so this is never stored, and is tried again."""
        self._record(lib.seqtune_autotuner_record_passing_failure, decision, sizes)

    def reset(self, /, **sizes: SupportsIndex) -> None:
        """Forgets the case of these sizes, or with no sizes every case; in the store too."""
        if sizes:
            values = self.tuner._sizes(sizes)
            call(lib.seqtune_autotuner_reset, self._handle, values, len(values))
        else:
            call(lib.seqtune_autotuner_reset_all, self._handle)
        self._frozen.forget()
        self._publish()

    def timings(self) -> list[dict[str, Any]]:
        """Rows that `train` reads: the median of each configuration's repeats at each size."""
        from runtime_plugin.autotuner.journal import read_journal

        return read_journal(self.to_bytes()).rows()

    def to_bytes(self) -> bytes:
        """All that was learned, for another autotuner's `merge`. It is also a store's file."""
        lib.seqtune_autotuner_save(self._handle, ffi.NULL)  # which also reads the store
        self._publish()
        return self._lines(0, self._line_count())

    def merge(self, data: bytes) -> int:
        """Learns from `to_bytes` of other autotuners, which may be joined. Returns how many lines
        were new. Those of another kernel, variant, version or machine are passed over."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SeqtuneError(f"merge takes the bytes that to_bytes gives, not {data!r:.80}")
        counts, buffer = ffi.new("seqtune_merge_counts *"), ffi.from_buffer(data)
        counts.size = ffi.sizeof(counts[0])
        call(lib.seqtune_autotuner_merge, self._handle, buffer, len(buffer), counts)
        self._publish()
        if counts.damaged:
            import warnings

            message = f"seqtune: {counts.damaged} damaged lines of the merged bytes are passed over"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return int(counts.learned)

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.tuner, self.trials, self._folders, self.version, self.recheck
        return _restored, (arguments, self.to_bytes())

    def __repr__(self) -> str:
        return f"<Autotuner of {self.tuner.model.name} on {self.tuner.machine.name}>"

    def _choose_slowly(self, /, **sizes: SupportsIndex) -> Decision:
        tuner = self.tuner
        values, struct, trial = tuner._sizes(sizes), new_struct(), ffi.new("int *")
        call(lib.seqtune_autotuner_choose, self._handle, values, len(values), struct, trial)
        self._publish()
        layout, packed = tuner.model._layout, ffi.buffer(values)[:]
        decision = _fast.wrap(address_of(struct), layout, tuner, packed, trial[0])
        if decision.trial and self._log.isEnabledFor(_DEBUG):
            from runtime_plugin.autotuner.journal import spell

            self._log.debug(
                "%s(%s): trying %s", tuner.model.name, spell(sizes), spell(decision.to_row())
            )
        return decision

    def _record_slowly(
        self, decision: Decision, seconds: SupportsFloat | None, /, **sizes: SupportsIndex
    ) -> None:
        if seconds is None:
            self._record(lib.seqtune_autotuner_record_failure, decision, sizes)
        else:
            self._record(lib.seqtune_autotuner_record, decision, sizes, as_seconds(seconds))

    def _record(
        self, function: Any, decision: Decision, sizes: dict[str, SupportsIndex], *seconds: float
    ) -> None:
        values, struct = self.tuner._sizes(sizes), self.tuner._unwrap(decision)
        call(function, self._handle, values, len(values), struct, *seconds)
        if not seconds:
            self._frozen.forget(tuple(values))
        self._publish()

    def _line_count(self) -> int:
        return int(lib.seqtune_autotuner_line_count(self._handle))

    def _lines(self, first: int, end: int) -> bytes:
        needed = ffi.new("size_t *")
        lib.seqtune_autotuner_write(self._handle, first, end, ffi.NULL, 0, needed, ffi.NULL)
        text = ffi.new("char[]", needed[0])
        call(lib.seqtune_autotuner_write, self._handle, first, end, text, len(text), needed)
        return bytes(ffi.string(text))

    def _publish(self) -> None:
        """Tells of the store's trouble, and of the new lines. Call it after each C call."""
        if not self._has_warned and (problem := lib.seqtune_autotuner_store_problem(self._handle)):
            import atexit
            import warnings
            import weakref

            self._has_warned = True
            atexit.register(_save, weakref.ref(self))
            warnings.warn(f"seqtune: {from_c(problem)}", RuntimeWarning, stacklevel=3)
        first, self._logged = self._logged, (end := self._line_count())
        if first < end and self._log.isEnabledFor(_INFO):
            from runtime_plugin.autotuner.journal import describe_lines

            for message in describe_lines(self._lines(0, 1), self._lines(first, end)):
                self._log.info("%s", message)


def default_trials() -> int:
    """SEQTUNE_TRIALS, or 8."""
    trials = ffi.new("size_t *")
    call(lib.seqtune_default_trials, trials)
    return int(trials[0])


def _paths(store: Folder | Sequence[Folder]) -> list[bytes]:
    folders = store if isinstance(store, list | tuple) else [store]
    paths = [
        os.fsencode(os.path.expanduser(folder)) if isinstance(folder, str | os.PathLike) else b""
        for folder in folders
    ]
    if not all(path and b"\0" not in path for path in paths):
        raise SeqtuneError(
            f"store is {store!r:.80}; it must be a folder's path, a list of them, or None"
        )
    return paths


def _save(reference: Callable[[], Autotuner | None]) -> None:
    """The last chance for what a full disk kept out. Python may end without freeing anything."""
    if autotuner := reference():
        lib.seqtune_autotuner_save(autotuner._handle, ffi.NULL)


def _restored(arguments: tuple[Any, ...], data: bytes) -> Autotuner:
    autotuner = Autotuner(*arguments)
    autotuner.merge(data)
    return autotuner

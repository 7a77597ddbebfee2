"""Tuning while the program runs. The logic is in C; this adds the store's file and the log."""

from __future__ import annotations

import _thread
import os
from _weakrefset import WeakSet  # `weakref` and `threading` would slow the package's import

from runtime_plugin import _fast
from runtime_plugin._native import ffi, lib
from runtime_plugin.autotuner.store import Store
from runtime_plugin.decision import Decision, address_of, new_struct
from runtime_plugin.errors import SeqtuneError, call, from_c
from runtime_plugin.freezing import FrozenAnswers
from runtime_plugin.search import as_seconds
from runtime_plugin.tuner import Tuner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, SupportsFloat, SupportsIndex

_DEBUG, _INFO = 10, 20  # logging's levels


class Autotuner(_fast.AutotunerBase):
    """Learns a tuner's best decisions from the program's own runs. Threads may share it.

    `trials` is the most configurations that one case tries. `store` is a folder that keeps the
    timings, and that processes may share. Timings of another `version` of the code are not used.
    """

    tuner: Tuner
    trials: int
    store: str | None
    version: str

    def __init__(
        self,
        tuner: Tuner,
        trials: int = 8,
        store: str | os.PathLike[str] | None = None,
        version: str | int | None = "",
    ) -> None:
        import logging

        if not isinstance(tuner, Tuner):
            raise SeqtuneError(f"expected a Tuner, which Model.bind gives, not {tuner!r:.80}")
        if isinstance(trials, bool) or not hasattr(trials, "__index__") or trials < 0:
            raise SeqtuneError(f"trials is {trials!r}; it must be a whole number, 0 or more")
        self.tuner, self.trials = tuner, int(trials)
        self.store = None if store is None else _folder(store)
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
        out = ffi.new("seqtune_autotuner **")
        call(lib.seqtune_autotuner_create, tuner._handle, min(self.trials, 2**31), options, out)
        self._handle = ffi.gc(out[0], lib.seqtune_autotuner_free)
        super().__init__(address_of(self._handle), tuner)
        self._frozen = FrozenAnswers()
        self._log = logging.getLogger("seqtune")
        self._lock = _thread.RLock()  # keeps the store in step with C, and a fork out of C's lock
        self._published = 1  # how many lines have been stored and logged
        self._file: Store | None = None
        if self.store is not None:
            name = from_c(lib.seqtune_autotuner_file_name(self._handle))
            self._file = Store(os.path.join(self.store, name), self._lines(0, 1))
        with _registry_lock:
            _registry.add(self)
        with self._lock:
            self._catch_up()

    def best(self, /, **sizes: SupportsIndex) -> Decision:
        """The best guess, never a trial; also for sizes that were not met."""
        values = self.tuner._sizes(sizes)
        return self._frozen.repeat(tuple(values), lambda: self._best(values))

    def _best(self, values: Any) -> Decision:
        struct = new_struct()
        with self._lock:
            self._catch_up()
            call(lib.seqtune_autotuner_best, self._handle, values, len(values), struct)
        return self.tuner._wrap(struct, values)

    def timings(self) -> list[dict[str, Any]]:
        """Rows that `train` reads: the median of each configuration's repeats at each size."""
        from runtime_plugin.autotuner.journal import read_journals

        (journal,) = read_journals(self.to_bytes(), "the autotuner")[0]
        return journal.rows()

    def to_bytes(self) -> bytes:
        """All that was learned, for another autotuner's `merge`. It is also a store's file."""
        with self._lock:
            self._catch_up()
            return self._lines(0, self._line_count())

    def merge(self, data: bytes) -> int:
        """Learns from `to_bytes` of other autotuners, which may be joined. Returns how many lines
        were new. Those of another kernel, variant, version or machine are passed over."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SeqtuneError(f"merge takes the bytes that to_bytes gives, not {data!r:.80}")
        with self._lock:
            self._catch_up()
            counts = self._merge(data)
            self._publish()
        if counts.damaged:
            import warnings

            message = f"seqtune: {counts.damaged} damaged lines of the merged bytes are passed over"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return int(counts.learned)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.tuner, self.trials, self.store, self.version, self.to_bytes())

    def __repr__(self) -> str:
        return f"<Autotuner of {self.tuner.model.name} on {self.tuner.machine.name}>"

    def _choose_slowly(self, /, **sizes: SupportsIndex) -> Decision:
        tuner = self.tuner
        values, struct, trial = tuner._sizes(sizes), new_struct(), ffi.new("int *")
        with self._lock:
            self._catch_up()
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
        values = self.tuner._sizes(sizes)
        run = (self._handle, values, len(values), self.tuner._unwrap(decision))
        with self._lock:
            self._catch_up()
            if seconds is None:
                self._frozen.forget(tuple(values))
                call(lib.seqtune_autotuner_record_failure, *run)
            else:
                call(lib.seqtune_autotuner_record, *run, as_seconds(seconds))
            self._publish()

    # The rest is called with the lock held.

    def _line_count(self) -> int:
        return int(lib.seqtune_autotuner_line_count(self._handle))

    def _lines(self, first: int, end: int) -> bytes:
        needed = ffi.new("size_t *")
        lib.seqtune_autotuner_write(self._handle, first, end, ffi.NULL, 0, needed, ffi.NULL)
        text = ffi.new("char[]", needed[0])
        call(lib.seqtune_autotuner_write, self._handle, first, end, text, len(text), needed)
        return bytes(ffi.string(text))

    def _merge(self, data: bytes | bytearray | memoryview) -> Any:
        counts, buffer = ffi.new("seqtune_merge_counts *"), ffi.from_buffer(data)
        counts.size = ffi.sizeof(counts[0])
        call(lib.seqtune_autotuner_merge, self._handle, buffer, len(buffer), counts)
        return counts

    def _merge_stored(self, data: bytes) -> int:
        damaged = self._merge(data).damaged
        self._published = self._line_count()
        return int(damaged)

    def _catch_up(self) -> None:
        if self._file:
            self._file.read(self._merge_stored)

    def _publish(self) -> None:
        first, end = self._published, self._line_count()
        self._published = end
        if first == end:
            return
        if self._file:
            self._file.append(self._merge_stored, lambda new: self._lines(0 if new else first, end))
        if self._log.isEnabledFor(_INFO):
            from runtime_plugin.autotuner.journal import describe_lines

            for message in describe_lines(self._lines(0, 1), self._lines(first, end)):
                self._log.info("%s", message)


def _folder(store: str | os.PathLike[str]) -> str:
    """Absolute, so that it stays the same folder after a change of directory."""
    if (
        not isinstance(store, str | os.PathLike)
        or not os.fspath(store)
        or b"\0" in os.fsencode(store)
    ):
        raise SeqtuneError(f"store is {store!r:.80}; it must be a folder's path, or None")
    return os.path.abspath(os.path.expanduser(store))


def _restored(tuner: Tuner, trials: int, store: str | None, version: str, data: bytes) -> Autotuner:
    autotuner = Autotuner(tuner, trials, store, version)
    autotuner.merge(data)
    return autotuner


# A fork waits until no other thread is inside an autotuner, so the child finds each one whole.
_registry: WeakSet[Autotuner] = WeakSet()
_registry_lock = _thread.RLock()
_held: list[Autotuner] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    _held.extend(_registry)
    for autotuner in _held:
        autotuner._lock.acquire()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry_lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)

"""Times of programs on systems, predicted by the C library from one ONNX file."""

from __future__ import annotations

import os
from collections import namedtuple

from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, call, did_you_mean, from_c
from runtime_plugin.files import write_atomically

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

_MOST_BYTES = 256 << 20  # the library refuses a longer file


class Prediction(namedtuple("Prediction", ["seconds", "low", "high", "measured"])):
    """A time with its 90% interval. `measured` says that it is the caller's own."""

    __slots__ = ()
    seconds: float
    low: float
    high: float
    measured: bool


class Predictor:
    """Made by `Predictor.load`, or by training. `systems` and `programs` hold the names."""

    def __init__(self, data: bytes) -> None:
        self._data = bytes(data)
        out = ffi.new("seqtune_predictor **")
        call(lib.seqtune_predictor_load_memory, self._data, len(self._data), out)
        self._handle = ffi.gc(out[0], lib.seqtune_predictor_free)
        self.systems = self._names(lib.SEQTUNE_SYSTEMS)
        self.programs = self._names(lib.SEQTUNE_PROGRAMS)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Predictor:
        try:
            with open(path, "rb") as file:
                return Predictor(file.read(_MOST_BYTES + 1))
        except OSError as error:
            raise SeqtuneError(f"{os.fspath(path)}: {error.strerror}", "unreadable") from error
        except SeqtuneError as error:
            raise SeqtuneError(f"{os.fspath(path)}: {error}", error.status) from None

    @staticmethod
    def from_bytes(data: bytes) -> Predictor:
        return Predictor(data)

    def to_bytes(self) -> bytes:
        return self._data

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self._data)

    def new_program(self, known: Mapping[str, float]) -> dict[str, Prediction]:
        """From a new program's seconds on some systems: a prediction for every system."""
        return self._predict(lib.seqtune_predictor_new_program, known, self.systems)

    def new_system(self, known: Mapping[str, float]) -> dict[str, Prediction]:
        """From some programs' seconds on a new system: a prediction for every program."""
        return self._predict(lib.seqtune_predictor_new_system, known, self.programs)

    def select(self, known: Mapping[str, float], among: Iterable[str] | None = None) -> list[str]:
        """The systems, or those in `among`, best first for a new program."""
        offered = [among] if isinstance(among, str) else list(() if among is None else among)
        texts = _texts(offered)  # alive until the call returns
        pointers = ffi.NULL if among is None else ffi.new("char *[]", [*texts, ffi.NULL])
        ranking, count = ffi.new("size_t[]", len(self.systems)), ffi.new("size_t *")
        rest = (pointers, len(texts), ranking, len(ranking), count)
        self._ask(lib.seqtune_predictor_select, known, self.systems, rest, offered)
        return [self.systems[index] for index in ffi.unpack(ranking, count[0])]

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._data,)

    def __repr__(self) -> str:
        return f"<Predictor of {len(self.programs)} programs on {len(self.systems)} systems>"

    def _names(self, axis: int) -> tuple[str, ...]:
        indices = range(lib.seqtune_predictor_count(self._handle, axis))
        return tuple(from_c(lib.seqtune_predictor_name(self._handle, axis, at)) for at in indices)

    def _predict(
        self, function: Callable[..., int], known: Mapping[str, float], names: tuple[str, ...]
    ) -> dict[str, Prediction]:
        out = ffi.new("seqtune_prediction[]", len(names))
        self._ask(function, known, names, (out, len(out), ffi.sizeof("seqtune_prediction")))
        return {
            name: Prediction(each.seconds, each.low, each.high, bool(each.measured))
            for name, each in zip(names, out, strict=True)
        }

    def _ask(
        self,
        function: Callable[..., int],
        known: Mapping[str, float],
        names: tuple[str, ...],
        rest: tuple[object, ...],
        also_named: Iterable[str] = (),
    ) -> None:
        if not hasattr(known, "items"):
            raise SeqtuneError(f"the known times are a {type(known).__name__}, not a mapping")
        given = dict(known.items())
        texts = _texts(given)
        seconds = [_seconds(name, value) for name, value in given.items()]
        try:
            call(function, self._handle, texts, seconds, len(texts), *rest)
        except SeqtuneError as error:
            if error.status != "unknown_name":
                raise
            listed = set(names)
            unknown = next(name for name in (*given, *also_named) if str(name) not in listed)
            raise SeqtuneError(f"{error}.{did_you_mean(unknown, names)}", error.status) from None


def _texts(names: Iterable[object]) -> list[Any]:
    # C would stop at a NUL, and might then find another name.
    spelled = (str(name).replace("\0", "\x1f") for name in names)
    return [ffi.new("char[]", name.encode(errors="backslashreplace")) for name in spelled]


def _seconds(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise SeqtuneError(f'the time for "{name}" is {value!r}, not a number') from None

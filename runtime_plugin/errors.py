"""The one exception, and the one place that turns a C status into it."""

from __future__ import annotations

from runtime_plugin._native import ffi, lib

TYPE_CHECKING = False  # `typing` takes longer to import than this whole package
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


class SeqtuneError(Exception):
    """Input that seqtune cannot use. `status` is a C status's name, such as "nothing_fits"."""

    def __init__(self, message: str, status: str = "bad_argument") -> None:
        super().__init__(message)
        self.status = status


def from_c(pointer: Any) -> str:
    return str(ffi.string(pointer), "utf-8", "replace")


def call(function: Callable[..., int], *arguments: object) -> None:
    """Call a C function whose last argument is the error, and raise if it fails."""
    error = ffi.new("seqtune_error *")
    error.size = _ERROR_SIZE
    status = function(*arguments, error)
    if status:
        raise SeqtuneError(from_c(error.message), from_c(lib.seqtune_status_name(status)))


def call_for_text(function: Callable[..., int], *arguments: object) -> str:
    """Call one of the library's text writers."""
    needed = ffi.new("size_t *")
    function(*arguments, ffi.NULL, 0, needed, ffi.NULL)
    text = ffi.new("char[]", needed[0] + 1)
    call(function, *arguments, text, len(text), needed)
    return from_c(text)


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence, with a space before it, that offers the closest known name; or nothing."""
    from difflib import get_close_matches

    by_lower_case = {str(each).lower(): each for each in known}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


_ERROR_SIZE = ffi.sizeof("seqtune_error")

"""A user's file as bytes and as text: unpacked, decoded, and within the limits."""

import gzip
import io
import os
import zlib

from offline_trainer.data.options import ReadOptions, UnsettledError
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError
from runtime_plugin.text_files import to_text

MAX_BYTES = 2**30  # of one file, unpacked
MAX_EXPANSION = 200  # real timings pack to between a 4th and a 40th
_ALWAYS_UNPACKED = 2**24  # below this many bytes, any expansion is harmless
_READ_BYTES = 2**22


def read_bytes(path: str) -> bytes:
    """The content, unpacked if it is gzipped, whatever the file is called."""
    content, is_cut = unpack(path)
    if is_cut:
        lines = content.count(b"\n")
        warn(f"{path}: the gzip data is cut short. Its {lines:,} whole lines are read.")
    return content


def unpack(path: str) -> tuple[bytes, bool]:
    """The content, and whether it is only the whole lines of gzip data that is cut short."""
    stored = io.BytesIO()
    try:
        with open(path, "rb") as file:
            check_size(path, os.fstat(file.fileno()).st_size)
            _copy(path, file, stored, MAX_BYTES)
    except OSError as error:
        raise SeqtuneError(f"{path}: {error.strerror}", "unreadable") from error
    content = stored.getvalue()
    if not content.startswith(b"\x1f\x8b"):
        return content, False
    unpacked = io.BytesIO()
    try:
        _copy(path, gzip.GzipFile(fileobj=io.BytesIO(content)), unpacked, len(content))
    except (OSError, EOFError, zlib.error) as error:
        whole = unpacked.getvalue().rfind(b"\n") + 1
        if not (isinstance(error, EOFError) and whole):
            raise SeqtuneError(f"{path}: the gzip data is cut or damaged: {error}") from error
        return unpacked.getvalue()[:whole], True
    return unpacked.getvalue(), False


def check_size(path: str, size: int, packed_size: int = MAX_BYTES) -> None:
    if size > MAX_BYTES:
        raise SeqtuneError(
            f"{path}: holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.", "past_limit"
        )
    if size > max(_ALWAYS_UNPACKED, packed_size * MAX_EXPANSION):
        raise SeqtuneError(
            f"{path}: unpacks to more than the limit of {MAX_EXPANSION} times its size.",
            "past_limit",
        )


def _copy(path: str, stream: io.BufferedIOBase, content: io.BytesIO, packed_size: int) -> None:
    while block := stream.read1(_READ_BYTES):  # `read` would lose what came before a cut
        check_size(path, content.tell() + len(block), packed_size)
        content.write(block)


def decode(path: str, content: bytes, options: ReadOptions | None = None) -> str:
    """A code page cannot be told from its bytes, so it must be named, where there are options."""
    encoding = options.encoding if options else None
    try:
        return to_text(content, path, encoding)
    except UnicodeError as error:
        at = getattr(error, "start", 0)
        line, name = content.count(b"\n", 0, at) + 1, getattr(error, "encoding", encoding)
        place = f"{path}, line {line}"
        if encoding or name != "utf-8":
            raise SeqtuneError(f"{place}: is not {encoding or name}, or is damaged") from error
        if b"\0" in content.rstrip(b"\0"):
            raise SeqtuneError(f"{path}: is not a text file") from error
        cause = f'{place}: is not UTF-8. Save it as UTF-8, which Excel calls "CSV UTF-8".'
        if options is None:
            raise SeqtuneError(cause) from error
        choice = "Or name its encoding. That of Windows in Western Europe and the Americas"
        raise UnsettledError(cause, {choice: {"encoding": "cp1252"}}, options) from error

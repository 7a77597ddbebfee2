"""Text and TOML files, as people save them."""

from __future__ import annotations

import os

from runtime_plugin.errors import SeqtuneError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any

MAX_TEXT_BYTES = 64 << 20
MAX_TOML_CHARACTERS = 4 << 20

# tomllib's time and memory grow with the square of the number of parts in a key.
_LONG_DOTTED_KEY = r"""(?:\.\s*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')\s*+){64}"""
_LFS_POINTER = "version https://git-lfs."


def read_text(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> str:
    """A file of at most `limit` bytes, with "\\n" ending its lines.

    A byte that is not Unicode does no harm in a comment, so it is left for the parser to refuse.
    """
    place = os.fspath(path)
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SeqtuneError(f"{place}: cannot be read: {cause}", "unreadable") from error
    if len(data) > limit:
        raise SeqtuneError(f"{place}: is larger than the limit of {limit} bytes", "past_limit")
    return to_text(data, place, errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def to_text(data: bytes, place: str, encoding: str | None = None, errors: str = "strict") -> str:
    """With no `encoding`: UTF-8, UTF-16 or UTF-32, told apart as `json.loads` does."""
    from json import detect_encoding

    text = data.decode(encoding or detect_encoding(data), errors)
    text = text.lstrip("\ufeff").rstrip("\0\x1a")  # padding, and DOS's end-of-file mark
    if text.startswith(_LFS_POINTER):
        raise SeqtuneError(
            f"{place}: is a Git LFS pointer, not the file. Fetch it with: git lfs pull"
        )
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise SeqtuneError(f"{place}: line {line} holds a NUL byte, so it is not a text file")
    return text


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    return parse_toml(read_text(path), os.fspath(path))


def parse_toml(text: str, place: str) -> dict[str, Any]:
    import re
    import tomllib

    if len(text) > MAX_TOML_CHARACTERS:
        message = f"{place}: is longer than the limit of {MAX_TOML_CHARACTERS} characters"
        raise SeqtuneError(message, "past_limit")
    if text.count(".") >= 64 and re.search(_LONG_DOTTED_KEY, text):
        raise SeqtuneError(f"{place}: is nested too deeply", "past_limit")
    try:
        try:
            document = tomllib.loads(text)
        except ValueError:  # text pasted from a web page has no-break spaces
            document = tomllib.loads(text.replace("\xa0", " "))
        if "\ufffd" in text and "\ufffd" in repr(document):
            raise SeqtuneError(f"{place}: a name or a value is not UTF-8. Save the file as UTF-8.")
        return document
    except RecursionError:
        raise SeqtuneError(f"{place}: is nested too deeply", "past_limit") from None
    except ValueError as error:
        raise SeqtuneError(f"{place}: is not TOML: {error}{_quote(text, error)}") from error


def _quote(text: str, error: ValueError) -> str:
    """The line that tomllib's message points at."""
    number = str(error).rpartition("(at line ")[2].partition(",")[0]
    return f": {text.split(chr(10))[int(number) - 1].strip()[:80]}" if number.isdigit() else ""


def match_keys(table: Mapping[Any, Any], known: Collection[str], place: str) -> dict[str, Any]:
    """`table` under the keys in `known`, whatever the case and spacing of its own."""
    matched: dict[str, Any] = {}
    spellings = {key.lower(): key for key in known}
    for written, value in table.items():
        key = "_".join(str(written).lower().replace("-", " ").split())
        key = written if written in known else spellings.get(key, key)
        if key not in known:
            hint = did_you_mean(key[:80], known) or f" The keys are {', '.join(known)}."
            raise SeqtuneError(f'{place}: unknown key "{str(written)[:80]}".{hint}')
        if key in matched:
            raise SeqtuneError(f"{place}: {key} is given twice")
        matched[key] = value
    return matched

"""Other tools' files. A format is a module with `NAME`, `recognises` and `read`.

Those two are given a JSON file's document, or a `Table`.
"""

import json
import re
from typing import Any

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables.files import decode
from offline_trainer.data.timings.formats import (
    benchmark_dotnet,
    clblast,
    google_benchmark,
    jmh,
    kernel_tuner,
    nvbench,
    perf_report,
    pytest_benchmark,
    rows,
    t4,
    triton,
    winners,
)
from offline_trainer.data.timings.sheet import Sheet
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError

FORMATS = (
    kernel_tuner,
    clblast,
    t4,
    triton,
    jmh,
    google_benchmark,
    nvbench,
    benchmark_dotnet,
    pytest_benchmark,
    perf_report,
    winners,
    rows,
)

_MARKS_AND_PADDING = b"\x00\xbb\xbf\xef\xfe\xff \t\r\n"
_HALF_A_CHARACTER = re.compile(  # which JSON allows, and UTF-8 does not
    r"\\u(?i:d[89ab]\w\w(?!\\ud[c-f])|(?<!\\ud[89ab]\w\w\\u)d[c-f]\w\w)"
)


def parse_json(path: str, content: bytes, options: ReadOptions) -> Sheet | None:
    """None if the content is not JSON."""
    start = content[:1024].translate(None, _MARKS_AND_PADDING)
    if not (
        re.match(rb"\{|\[[\[{\]]", start) or (start and path.lower().endswith((".json", ".jsonl")))
    ):
        return None
    text = decode(path, content, options)
    if broken := _HALF_A_CHARACTER.search(text):
        line = text.count("\n", 0, broken.start()) + 1
        raise SeqtuneError(f"{path}, line {line}: {broken[0]} is half of a character")
    if sheet := read_known(path, _load(path, text)):
        return sheet
    names = [each.NAME for each in FORMATS if each is not perf_report]
    raise SeqtuneError(
        f"{path}: is JSON of no known format. It is not {', '.join(names[:-1])} or {names[-1]}"
    )


def read_known(path: str, document: object) -> Sheet | None:
    known = next((each for each in FORMATS if each.recognises(document)), None)
    return known.read(path, document) if known else None


def _load(path: str, text: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
                return _load_lines(path, text)
            if closed := kernel_tuner.close(path, text):
                return closed
            raise
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut short" if is_cut else f"is not JSON: {error.msg}"
        raise SeqtuneError(f"{path}, line {error.lineno}, column {error.colno}: {cause}") from error
    except (RecursionError, ValueError) as error:
        raise SeqtuneError(
            f"{path}: nests too deeply, or has a number too long", "past_limit"
        ) from error


def _load_lines(path: str, text: str) -> list[Any]:
    """JSON Lines. A run that was killed may have left half of its last one."""
    lines, rows = re.split("\r\n?|\n", text), []
    for number, line in enumerate(lines, 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            if not rows or number < len(lines):
                raise SeqtuneError(f"{path}, line {number}: is not JSON: {error.msg}") from error
            warn(f"{path}, line {number}: is cut short, and is passed over")
    return rows

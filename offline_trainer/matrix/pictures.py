"""Writes a figure, with users' names as plain text."""

import io
import os
import warnings
from collections.abc import Callable

from matplotlib import rc_context
from matplotlib.figure import Figure

from offline_trainer.outputs import check_output
from runtime_plugin import SeqtuneError
from runtime_plugin.files import write_atomically

_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE = {"text.parse_math": False, "font.size": 9, "svg.hashsalt": "seqtune"}
LONGEST_LABEL = 40


def picture_kind(path: str) -> str:
    """Refuses a path that `write_picture` could not write."""
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in _UNDATED:
        raise SeqtuneError(f"{path}: give the picture a name that ends in .png, .svg or .pdf")
    check_output(path, "picture")
    return kind


def write_picture(path: str, draw: Callable[[], Figure]) -> None:
    kind, content = picture_kind(path), io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(content, format=kind, dpi=150, metadata=_UNDATED[kind])
    write_atomically(path, content.getvalue())


def shortened(name: str) -> str:
    name, half = " ".join(name.split()), LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"

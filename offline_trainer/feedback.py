"""Progress and warnings. Both go to standard error, and never into a result."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class SeqtuneWarning(UserWarning):
    """The work goes on, but not quite as asked. The command line prints it as one line."""


def warn(message: str) -> None:
    warnings.warn(message, SeqtuneWarning, stacklevel=2)


_bar_is_shown = False


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """`items`, with a bar if standard error is a terminal. Only the outermost loop has one."""
    global _bar_is_shown
    if _bar_is_shown or not sys.stderr.isatty():
        yield from items
        return
    from multiprocessing import current_process

    if current_process().name != "MainProcess":  # a worker shares its parent's terminal
        yield from items
        return
    from rich.console import Console
    from rich.progress import track

    _bar_is_shown = True
    try:
        yield from track(items, description, total, console=Console(stderr=True), transient=True)
    finally:
        _bar_is_shown = False

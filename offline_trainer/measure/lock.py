"""One timing at a time on a computer, whichever process or user asks."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from offline_trainer.feedback import warn

INSIDE = "_SEQTUNE_IS_TIMED"  # set for what seqtune times, which must not wait for its caller

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_say_once = cache(warn)


@contextmanager
def machine_to_ourselves() -> Iterator[None]:
    """Waits for its turn. Compile inside it too, or the compiler disturbs another's timing."""
    if INSIDE in os.environ:
        yield
        return
    path = os.path.join(tempfile.gettempdir(), f"seqtune-{os.uname().nodename}.lock")
    try:
        # Linux refuses O_CREAT on another user's file in a shared folder.
        descriptor = os.open(path, _FLAGS | (0 if os.path.exists(path) else os.O_CREAT), 0o644)
    except OSError as error:
        _say_once(f"{path}: {error.strerror}, so another seqtune may be timing at the same time")
        yield
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say_once("another seqtune is timing on this computer: taking turns with it")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)

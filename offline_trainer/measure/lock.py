"""One timing at a time on a computer, whichever process or user asks."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from offline_trainer.feedback import warn

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@contextmanager
def machine_to_ourselves() -> Iterator[None]:
    """Waits for its turn. Compile inside it too, or the compiler disturbs another's timing."""
    path = os.path.join(tempfile.gettempdir(), f"seqtune-{os.uname().nodename}.lock")
    try:
        # Linux refuses O_CREAT on another user's file in a shared folder.
        descriptor = os.open(path, _FLAGS | (0 if os.path.exists(path) else os.O_CREAT), 0o644)
    except OSError as error:
        warn(f"{path}: {error.strerror}, so another seqtune may be timing at the same time")
        yield
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)

"""Reads what a Triton kernel does from its IR. It never launches, writes to an argument, waits for
the GPU, or looks at a name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from runtime_plugin.adapters.triton.reader.calls import call_of
from runtime_plugin.adapters.triton.reader.frontend import program_of
from runtime_plugin.adapters.triton.reader.ir import Unreadable
from runtime_plugin.adapters.triton.reader.origins import ELSEWHERE, read_and_written

__all__ = ["Accesses", "Facts", "Unreadable", "WritesElsewhere", "accesses", "facts_of", "reading"]


class WritesElsewhere(Unreadable):
    """It writes through a pointer that it loads, or makes from an integer."""


class Facts(NamedTuple):
    """What a compile tells. None if it does not."""

    registers: int | None  # of one thread
    spills: int | None  # of one thread, in words of 4 bytes
    shared_bytes: int | None


def facts_of(compiled: Any) -> Facts:
    """Of Triton's `CompiledKernel`, which knows its registers once it is loaded."""
    shared = getattr(getattr(compiled, "metadata", None), "shared", None)
    return Facts(getattr(compiled, "n_regs", None), getattr(compiled, "n_spills", None), shared)


class Accesses(NamedTuple):
    """Names of arguments. An atomic's is read too if its result is used. A tuple stands for all its
    tensors."""

    read: frozenset[str]
    written: frozenset[str]


def accesses(kernel: Any, config: Any, arguments: Mapping[str, Any]) -> Accesses:
    """What the kernel may read and write, on any path. Raises `Unreadable` if that is not known."""
    with reading():
        call = call_of(kernel, config, arguments)
        read, written = read_and_written(program_of(call))
    if ELSEWHERE in written:
        raise WritesElsewhere("it writes through a pointer that is none of its arguments")
    if ELSEWHERE in read:
        read = {at for at, each in enumerate(call.given) if not isinstance(each.value, int | float)}
    return Accesses(*(frozenset(call.given[at].name for at in each) for each in (read, written)))


@contextmanager
def reading() -> Iterator[None]:
    """Reading uses Triton's inner workings, and any release may change them. So whatever goes
    wrong within this makes the kernel `Unreadable`."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error

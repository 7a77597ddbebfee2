"""Results that are returned before their work is done."""

import weakref
from collections.abc import Callable, Sequence
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from runtime_plugin.errors import SeqtuneError

MAX_PARTS = 1024  # of a list or tuple that are looked at
# Of coroutines, PyTorch's futures and collectives, multiprocessing's results, and Dask's.
_SIGNS = ("__await__", "add_done_callback", "is_completed", "successful", "__dask_graph__")


class Lazy:
    """The parts of a result that are futures, and one whose work cannot be waited for, if any."""

    def __init__(self, result: Any) -> None:
        parts = result[:MAX_PARTS] if type(result) in (list, tuple) else [result]
        self.futures: list[Any] = []
        self.arrays: list[Any] = []  # JAX's
        self.untimeable: type | None = None
        for kind in set(map(type, parts)) - {int, float, str, type(None)}:
            if hasattr(kind, "cancelled") and hasattr(kind, "add_done_callback"):
                self.futures += [each for each in parts if type(each) is kind]
            elif hasattr(kind, "block_until_ready"):
                self.arrays += [each for each in parts if type(each) is kind]
            elif kind in (GeneratorType, AsyncGeneratorType, map, filter) or any(
                hasattr(kind, sign) for sign in _SIGNS
            ):
                self.untimeable = kind


def when_done(futures: Sequence[Any], then: Callable[[bool], None]) -> None:
    """Waiting could hang, since the caller may be the one to finish them. `then` is told whether
    one failed, and is not called if one is cancelled."""
    running = [each for each in futures if not each.done()]
    if running:
        running[0].add_done_callback(lambda _: when_done(futures, then))
    elif not any(each.cancelled() for each in futures):
        then(any(each.exception() is not None for each in futures))


def wait_for(futures: Sequence[Any]) -> None:
    for each in futures:
        if hasattr(each, "__await__") and not each.done():
            raise SeqtuneError("settle cannot wait for asyncio: await the calls in a loop")
        each.result()


class Backlog:
    """The futures of the last call. While they run, another call's would queue behind them."""

    def __init__(self) -> None:
        self._futures: list[weakref.ref[Any]] = []

    def replace(self, futures: Sequence[Any]) -> None:
        self._futures = list(map(weakref.ref, futures))

    def running(self) -> list[Any]:
        return [each for ref in self._futures if (each := ref()) and not each.done()]

"""The GPUs that a function works on. A launch returns at once, so a trial has to wait for them."""

import sys
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from runtime_plugin.adapters.functions.lazy import MAX_PARTS


class Devices:
    """Only those whose arrays the function was seen to take or give: one that works on the host
    must not stall a GPU that the rest of the program keeps busy."""

    def __init__(self) -> None:
        self._waits: dict[Hashable, Callable[[], object]] = {}

    def add(self, values: Iterable[Any]) -> bool:
        """Whether any of these, or of their items, is on a device that is new."""
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        tensor, array = getattr(torch, "Tensor", ()), getattr(cupy, "ndarray", ())
        found: dict[Hashable, Callable[[], object]] = {}
        for value in values if tensor or array else ():
            for each in _items(value):
                if isinstance(each, tensor) and each.device.type not in ("cpu", "meta"):
                    found[each.device] = partial(_wait_for, torch, each.device)
                elif isinstance(each, array):
                    found[each.device.id] = each.device.synchronize
        is_new = not found.keys() <= self._waits.keys()
        self._waits = found | self._waits  # another thread may be going through the old ones
        return is_new

    def wait(self) -> None:
        for wait in self._waits.values():
            wait()


def _items(value: Any) -> Iterable[Any]:
    parts = [*value.values()] if type(value) is dict else value
    return parts[:MAX_PARTS] if type(parts) is list or issubclass(type(parts), tuple) else [value]


def _wait_for(torch: Any, device: Any) -> None:
    kind = getattr(torch, device.type)
    if device.type == "mps":  # there is one, and its call takes none
        kind.synchronize()
    else:
        kind.synchronize(device)

"""Copies of the memory that trials may write, so that it can be put back."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from runtime_plugin.adapters.triton.reader.calls import tensor_of

# A kernel may write beyond a view, so a tensor's whole storage is saved. A larger storage is a
# pool, such as a cache of keys, and only the view's span is. Triton's benchmarker takes as much.
MAX_WHOLE_STORAGE = 256 << 20  # bytes


class SavedTensors:
    """Memory is copied as bytes, through tensors of its own. So any data type and any overlap will
    do, and autograd does not see a write."""

    def __init__(self) -> None:
        self._copies: dict[tuple[Any, ...], tuple[Any, Any]] = {}  # the memory, and its copy

    def keep(self, tensors: Iterable[Any]) -> None:
        """To be called only while all memory is as the caller gave it."""
        for tensor in tensors:
            if (region := _region(tensor)) not in self._copies:
                _, _, start, end = region
                memory = _bytes_of(tensor)[start:end]
                self._copies[region] = memory, memory.clone()

    def spans(self, tensors: Iterable[Any]) -> list[tuple[Any, Any]]:
        """Of tensors that are kept: the memory that each views, and its part of the copy."""
        pairs = {}
        for tensor in tensors:
            region = _region(tensor)
            start, end = (each - region[2] for each in _span(tensor))
            memory, copy = self._copies[region]
            pairs[region, start, end] = memory[start:end], copy[start:end]
        return list(pairs.values())

    def restore(self) -> None:
        for memory, copy in self._copies.values():
            memory.copy_(copy)


def pointers_in(values: Iterable[Any]) -> Iterator[Any]:
    """All that Triton passes as an address, also within tuples and tensor descriptors."""
    for value in values:
        if isinstance(value, tuple):
            yield from pointers_in(value)
        elif hasattr(tensor := tensor_of(value), "data_ptr"):
            yield tensor


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def overlap(one: Any, other: Any) -> bool:
    """By address, since two storages may hold the same memory."""
    (start, end), (other_start, other_end) = (
        [each.untyped_storage().data_ptr() + at for at in _span(each)] for each in (one, other)
    )
    return bool(start < other_end and other_start < end)


def _region(tensor: Any) -> tuple[Any, int, int, int]:
    """The device, the storage's address, and the first and last bytes to save of it."""
    storage = tensor.untyped_storage()
    is_small = storage.nbytes() <= MAX_WHOLE_STORAGE
    start, end = (0, storage.nbytes()) if is_small else _span(tensor)
    return tensor.device, storage.data_ptr(), start, end


def _span(tensor: Any) -> tuple[int, int]:
    """In bytes from the start of its storage."""
    if tensor.is_nested:  # it has no strides
        return 0, tensor.untyped_storage().nbytes()
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    length = 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0
    first = tensor.storage_offset()
    return first * tensor.element_size(), (first + length) * tensor.element_size()


def _bytes_of(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())

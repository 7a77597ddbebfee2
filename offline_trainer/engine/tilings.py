"""A flat kernel's [tiling], as the C library reads it."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from offline_trainer.engine.tiling_costs import Tiles
from offline_trainer.engine.tree_cases import pointer
from offline_trainer.kernels import Kernel, Value
from runtime_plugin import Machine, SeqtuneError
from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import call
from runtime_plugin.kernel.definition import TILING_KEYS
from runtime_plugin.kernel.reader import native_kernel

Integers = NDArray[np.int64]


class Tiler:
    """Turns configurations into tiles, on one machine and for one variant. Labels are numbers."""

    def __init__(
        self, kernel: Kernel, machine: Machine, variant: Mapping[str, Value] | None = None
    ) -> None:
        assert kernel.tiling
        self.kernel, self.machine, self._tiling = kernel, machine, kernel.tiling
        self._subject = native_kernel(kernel), machine._handle, kernel.variant_numbers(variant)

    def tiles(
        self, sizes: ArrayLike, tunables: ArrayLike, strict: bool = True
    ) -> tuple[Tiles, NDArray[np.bool_]]:
        """For each row of tunables, its tiles and whether they launch. `sizes` has as many rows, or
        one. Raises, naming the key, if a value is out of range; unless not `strict`, when that
        row is zeroed and does not launch."""
        columns, launches = self.columns(sizes, tunables, strict)
        if "shared_bytes" not in self._tiling.keys:
            columns["shared_bytes"][:] = -1
        known = {field.name for field in fields(Tiles)}
        return Tiles(**{k: v for k, v in columns.items() if k in known}), launches

    def columns(
        self, sizes: ArrayLike, tunables: ArrayLike, strict: bool = True
    ) -> tuple[dict[str, Integers], NDArray[np.bool_]]:
        """As `tiles`, but by the names of the tiling's keys."""
        kernel, tree = self.kernel, self._tiling.kernel
        values = np.ascontiguousarray(tunables, np.int64).reshape(-1, len(kernel.tunables))
        rows = len(values)
        cases = np.ascontiguousarray(np.broadcast_to(sizes, (rows, len(kernel.sizes))), np.int64)
        tree_sizes = np.empty((rows, len(tree.sizes)), np.int64)
        blocks = np.empty((rows, len(self._tiling.blocks), len(tree.loops)), np.int64)
        keys, launches = np.empty((rows, len(TILING_KEYS) + 2), np.int64), np.empty(rows, np.bool_)
        faulty = ffi.new("size_t *") if strict else ffi.NULL
        flags = ffi.from_buffer("uint8_t[]", launches)
        given = pointer(cases), pointer(values), rows
        written = pointer(tree_sizes), pointer(blocks), pointer(keys), flags, faulty
        try:
            call(lib.sq_tilings_evaluate, *self._subject, *given, *written)
        except SeqtuneError as error:
            if error.status != "illegal":
                raise
            place = self.describe(cases[faulty[0]], values[faulty[0]])
            raise SeqtuneError(f"{kernel.name}: {error}, at {place}", "illegal") from None
        named = dict(zip((*TILING_KEYS, "element_bytes", "transposed"), keys.T, strict=True))
        return {"sizes": tree_sizes, "blocks": blocks, **named}, launches

    def objection(self, sizes: Integers, tunables: Integers) -> str | None:
        """Why one configuration is not legal, if it is not."""
        try:
            call(lib.sq_tiling_check, *self._subject, sizes.tolist(), tunables.tolist())
        except SeqtuneError as error:
            return str(error)
        return None

    def describe(self, sizes: Integers, tunables: Integers) -> str:
        kernel, labels = self.kernel, list(self.kernel.labels)
        pairs = zip((*kernel.sizes, *kernel.tunables), (*sizes, *tunables), strict=True)
        return " ".join(f"{k}={labels[v] if k in kernel.labelled else v}" for k, v in pairs)

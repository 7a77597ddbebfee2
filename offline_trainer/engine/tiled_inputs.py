"""A tiled model's inputs and exact terms, computed by the code that the library runs."""

import numpy as np
from numpy.typing import NDArray

from offline_trainer.engine.tree_cases import pointer
from runtime_plugin import Tuner
from runtime_plugin._native import lib

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

FEATURE_SET = "tiled-2"


class TiledInputs:
    """For one machine and variant. native/src/flat/tiled gives the meanings; NaN is unknown."""

    def __init__(self, tuner: Tuner) -> None:
        self._handle = tuner._handle
        self.widths = lib.sq_tiled_widths_of(self._handle)
        self.context = np.empty(self.widths.context, np.float32)
        lib.sq_tiled_context(self._handle, pointer(self.context))
        tunables = range(len(tuner.model.tunables))
        self.mentioned = np.array([lib.sq_tiled_mentions(self._handle, t) for t in tunables], bool)

    def cases(self, sizes: Integers) -> tuple[Floats, Floats]:
        """Each row's inputs, and its loops' extents."""
        inputs = np.empty((len(sizes), self.widths.cases), np.float32)
        extents = np.ones((len(sizes), lib.SEQTUNE_MAX_LOOPS), np.float32)
        given = pointer(np.ascontiguousarray(sizes)), len(sizes)
        lib.sq_tiled_cases(self._handle, *given, pointer(inputs), pointer(extents))
        return inputs, extents

    def configurations(self, sizes: Integers, tunables: Integers) -> tuple[Floats, Floats]:
        """Each row's inputs and its tile, at one row of sizes."""
        inputs = np.full((len(tunables), self.widths.configuration), np.nan, np.float32)
        tiles = np.ones((len(tunables), self.widths.tile), np.float32)
        given = (pointer(np.ascontiguousarray(each)) for each in (sizes, tunables))
        written = pointer(inputs), pointer(tiles)
        lib.sq_tiled_configurations(self._handle, *given, len(tunables), *written)
        return inputs, tiles

    def terms(self, extents: Floats, tiles: Floats, out: Floats) -> None:
        """Writes [terms, cases, configurations]."""
        given = pointer(extents), len(extents), pointer(tiles), len(tiles)
        lib.sq_tiled_terms(self._handle, *given, pointer(out))

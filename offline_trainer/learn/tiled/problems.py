"""The sizes that a tiled model trains on."""

import re

import numpy as np

from offline_trainer.engine.tiled_inputs import Integers, TiledInputs
from offline_trainer.kernels import Kernel
from offline_trainer.learn.sampling.sizes import random_sizes

# The largest trained size, and a large one at which tiles are described.
_ONLY_LOOP, _LOOPED, _UNLOOPED = (2**32, 2**22), (2**23, 2**12), (2**12, 8)


class Problems:
    def __init__(self, kernel: Kernel, inputs: TiledInputs) -> None:
        assert kernel.tiling
        self._tree, self._inputs = kernel.tiling.kernel, inputs
        extents = " ".join(kernel.tiling.sizes[loop.size] for loop in self._tree.loops)
        self._looped = np.isin(kernel.sizes, re.findall(r"\w+", extents))
        own = _ONLY_LOOP if len(self._tree.loops) == 1 else _LOOPED
        self.smallest = np.ones(len(kernel.sizes), np.int64)
        self.largest = np.where(self._looped, own[0], _UNLOOPED[0])
        self.reference = np.where(self._looped, own[1], _UNLOOPED[1])

    def draw(self, count: int, random: np.random.Generator) -> Integers:
        if not len(self._looped):
            return np.zeros((count, 0), np.int64)
        return random_sizes(self._tree, self._looped, self.largest, count, random, self._tree_sizes)

    def _tree_sizes(self, sizes: Integers) -> Integers:
        logs = self._inputs.cases(sizes)[0][:, 3 : 3 + len(self._tree.sizes)]
        return np.round(2 ** np.minimum(logs, 60)).astype(np.int64)

"""Random sizes: square, oblong and skinny; powers of two, round numbers and any others."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine

Integers = NDArray[np.int64]

# All in log2.
_BYTES, _RARE_BYTES = (11.0, 35.0), (2.0, 42.0)  # of the whole arrays
_SKEWS = (0, 0.7, 1.5, 3, 5)  # the spread of one case's sizes
_UNLOOPED = 5.0  # a size with no loop, such as a filter's, is mostly under this


def random_sizes(
    tree: Kernel,
    looped: NDArray[np.bool_],
    largest: Integers,
    count: int,
    generator: np.random.Generator,
    tree_sizes: Callable[[Integers], Integers] = lambda sizes: sizes,
) -> Integers:
    """Rows of sizes up to `largest`, which `tree_sizes` turns into those of the tree kernel. The
    `looped` ones grow together, until its arrays have a number of bytes that was drawn."""
    shape, each_row = (count, len(looped)), (count, 1)
    skew = generator.normal(size=shape) * generator.choice(_SKEWS, each_row)
    most = np.log2(largest)
    unlooped = np.where(generator.random(each_row) < 0.2, most, _UNLOOPED) * generator.random(shape)
    alike = unlooped[:, [looped.argmin()]]
    unlooped = np.where(generator.random(each_row) < 0.6, alike, unlooped)
    rare = generator.random(count) < 0.08
    wanted = np.where(
        rare, generator.uniform(*_RARE_BYTES, count), generator.uniform(*_BYTES, count)
    )

    roomy = Machine([{"kind": "memory", "children": 1}, {"kind": "thread"}])
    spaces = [MappingSpace(tree.without_rules(), roomy)] * count
    low, high = np.full(count, -16.0), np.full(count, 42.0)
    for _ in range(9):  # bisection
        middle = (low + high) / 2
        exact = 2 ** np.clip(np.where(looped, middle[:, None] + skew, unlooped), 0, most)
        held = TreeCases(spaces, tree_sizes(exact.astype(np.int64))).bytes()
        too_large = (held == 0) | (held > 2**wanted)
        low, high = np.where(too_large, low, middle), np.where(too_large, middle, high)
    sizes = np.where(looped, _rounded(exact, generator), exact.astype(np.int64))
    square = (skew == 0) & looped
    return np.minimum(np.where(square, sizes[:, [looped.argmax()]], sizes), largest)


def sizes_near(timed: Integers, count: int, generator: np.random.Generator) -> Integers:
    """Rows of `timed`. In half of them, some sizes have moved by a factor of up to about two."""
    sizes = timed[generator.integers(len(timed), size=count)]
    moved = _rounded(sizes * 2 ** generator.normal(0, 0.6, sizes.shape), generator)
    moves = (generator.random((count, 1)) < 0.5) & (generator.random(sizes.shape) < 0.6)
    return np.where(moves, moved, sizes)


def _rounded(exact: np.ndarray, generator: np.random.Generator) -> Integers:
    """A case's sizes are often all round in binary, or in decimal, or none is. Otherwise each is a
    power of two, a number of eighths of one, a multiple of 8 or anything, by itself."""
    manner = generator.random((len(exact), 1))
    style = np.where(manner < 0.35, 0.6, 1.3) * generator.random(exact.shape)
    power = 2 ** np.round(np.log2(np.maximum(exact, 1)))
    step = np.select([style < 0.35, style < 0.6, style < 0.9], [power, power / 8, 8], 1)
    decimal = 10 ** np.floor(np.log10(np.maximum(exact, 1)) - 0.3)
    step = np.clip(np.select([manner > 0.85, manner > 0.75], [1, decimal], step), 1, power)
    return np.clip(np.round(exact / step) * step, 1, 2.0**60).astype(np.int64)

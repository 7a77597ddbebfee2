"""Random cases of a tree kernel."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import Kernel
from offline_trainer.learn.sampling.machines import as_described, random_machine
from offline_trainer.learn.sampling.sizes import random_sizes
from offline_trainer.learn.tree.random_rules import random_limits
from runtime_plugin import SeqtuneError

_LARGEST, _LARGEST_UNLOOPED = 2**60, 2**7  # so that a filter may fill a cache
_WITH_RULES = 0.5  # of the training machines


def random_variant(kernel: Kernel, generator: np.random.Generator) -> dict[str, int | str]:
    return {
        name: values[generator.integers(len(values))] for name, values in kernel.variants.items()
    }


def training_spaces(
    kernel: Kernel, count: int, generator: np.random.Generator, with_rules: bool = True
) -> list[MappingSpace]:
    """Up to `count`: a machine on which the kernel's own rules cannot be met is left out."""
    spaces = []
    for _ in range(count):
        actual, variant = random_machine(generator), random_variant(kernel, generator)
        try:
            space = MappingSpace(kernel, as_described(actual, generator), variant, actual)
        except SeqtuneError as error:
            if error.status != "nothing_fits":
                raise
            continue
        has_rules = generator.random() < _WITH_RULES and with_rules
        spaces.append(with_random_rules(space, generator) if has_rules else space)
    return spaces


def with_random_rules(space: MappingSpace, generator: np.random.Generator) -> MappingSpace:
    """The space as it is, if none of a few draws can be met."""
    for _ in range(8):
        with suppress(SeqtuneError):
            limits = random_limits(space.kernel, space.machine, generator)
            return MappingSpace(
                space.kernel, space.machine, space.variant, space.actual, space.factors, limits
            )
    return space


def tree_sizes(kernel: Kernel, count: int, generator: np.random.Generator) -> NDArray[np.int64]:
    looped = np.isin(kernel.sizes, [loop.size for loop in kernel.loops])
    largest = np.where(looped, _LARGEST, _LARGEST_UNLOOPED - 1)
    return random_sizes(kernel, looped, largest, count, generator)


def random_cases(
    spaces: Sequence[MappingSpace], count: int, generator: np.random.Generator
) -> TreeCases:
    """Up to `count`, spread evenly over the spaces. Those where nothing fits are left out."""
    chosen = [spaces[index % len(spaces)] for index in range(count)]
    cases = TreeCases(chosen, tree_sizes(spaces[0].kernel, count, generator))
    fits = cases.bytes() > 0
    if not fits.any():
        raise SeqtuneError(f"no block of {spaces[0].kernel.name} fits any machine", "nothing_fits")
    return cases.take(fits)


def unseen_cases(kernel: Kernel, level_count: int, count: int) -> TreeCases:
    """The test cases: each on a machine of its own, from a stream that no training seed gives."""
    generator = np.random.default_rng([level_count, 2**32])
    machines = [random_machine(generator, level_count) for _ in range(count)]
    spaces = [MappingSpace(kernel, each, random_variant(kernel, generator)) for each in machines]
    return random_cases(spaces, count, generator)

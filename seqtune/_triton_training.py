"""`seqtune.triton.train`, which imports the trainer only when it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import seqtune

if TYPE_CHECKING:
    from collections.abc import Iterable

    from offline_trainer.data.timings import Machines
    from offline_trainer.learn.triton_kernels import Launch, Sizes
    from runtime_plugin import Model


def train(
    kernel: Any,
    configs: Iterable[Any],
    launch: Launch,
    sizes: Sizes,
    machines: Machines = None,
    seed: int = 0,
    *,
    effort: float = 1.0,
) -> Model:
    """An ordinary flat model of a Triton kernel, taught by its estimates. It needs no GPU.

    `launch` takes the sizes by name, and gives the grid and the dict of arguments, whose tensors
    may be on the meta device. Each of `sizes` is a tuple (least, greatest), or a list of values:
    give a list for one that the kernel takes as a constexpr. `machines` is by default the current
    GPU. `effort` scales the number of cases that are estimated.
    """
    _ = seqtune.train  # says how to install the trainer, if it is missing
    from offline_trainer.learn.triton_kernels import train_on_estimates

    return train_on_estimates(kernel, configs, launch, sizes, machines, seed, effort)

"""What a tiled kernel's decision stands for, and what holds it back."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from offline_trainer.engine.tiling_costs import tile_limits, tile_seconds
from offline_trainer.engine.tilings import Tiler
from offline_trainer.kernels import Kernel
from runtime_plugin import Decision, Tuner

_LIMITS = {
    "waves": "too few tiles, or a last round of them that leaves processors idle",
    "occupancy": "too little work at once on each processor to hide its waits",
    "memory": "moving the arrays takes longer than computing with them",
    "arithmetic": "the processors are kept busy computing",
}


def explain_tiling(
    kernel: Kernel, tuner: Tuner, decision: Decision, sizes: Mapping[str, int]
) -> Iterator[str]:
    assert kernel.tiling
    tree, tiler = kernel.tiling.kernel, Tiler(kernel, tuner.machine, tuner.variant)
    given = [sizes[name] for name in kernel.sizes]
    values = decision.tunables.items()
    row = [kernel.labels[str(each)] if name in kernel.labelled else each for name, each in values]
    tiles, keys = tiler.tiles(given, row)[0], tiler.columns(given, row)[0]
    extents = dict(zip(tree.sizes, tiles.sizes[0].tolist(), strict=True))
    blocks = [dict(zip(tree.loops, each, strict=True)) for each in tiles.blocks[0].tolist()]
    spread = {loop: size for loop, size in blocks[0].items() if not loop.reduction}
    count = math.prod(-(-extents[loop.size] // size) for loop, size in spread.items())
    shapes = ", then ".join(" x ".join(map(str, each.values())) for each in blocks)
    yield f"Tiles along {' x '.join(loop.size for loop in tree.loops)}: {shapes}."

    levels = tuner.machine.levels
    threads, splits = np.ravel(tiles.threads)[0], np.ravel(tiles.splits)[0]
    kinds = [level["kind"] for level in levels]
    if "multiprocessor" in kinds[1:]:
        units = levels[kinds.index("multiprocessor") - 1]["children"]
        yield (
            f"{count * int(splits):,} work-groups on {units} multiprocessors, each with "
            + (f"{threads} threads and " if threads else "")
            + f"{int(keys['shared_bytes'][0]):,} bytes of shared memory."
        )
    else:
        yield f"{count:,} outer tiles on {threads or tuner.machine.leaves} threads."
    limit = str(tile_limits(tree, tuner.machine, tiles)[0])
    yield f"It is limited by {limit}: {_LIMITS[limit]}."
    seconds = tile_seconds(tree, tuner.machine, tiles)[0]
    yield f"The estimator, with no timings, gives it {seconds * 1e3:.3g} ms (simulated)."

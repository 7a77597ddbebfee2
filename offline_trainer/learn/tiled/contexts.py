"""A context is a machine and a variant: what a model is bound to."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from offline_trainer.engine.constraints import ConstraintChecker
from offline_trainer.engine.tiled_inputs import Integers, TiledInputs
from offline_trainer.engine.tiling_costs import Factors, tile_seconds
from offline_trainer.engine.tilings import Tiler
from offline_trainer.kernels import Kernel, Value
from offline_trainer.learn.sampling.machines import as_described, is_gpu, random_node
from runtime_plugin import Machine, Model, SeqtuneError

_GPU_KEYS = {"matrix_units", "interleaved", "buffers", "shared_bytes"}
_MOST_DRAWS = 300  # of a machine that has every field which the kernel's expressions use
_GIVEN_SHARE = 0.3  # of the contexts, for the machines that the user names
_LIKELIER = 0.8  # the share of the likelier kind of machine, where the tiling does not settle it


class Context:
    """Configurations are rows of tunables, with labels as their numbers."""

    def __init__(
        self, kernel: Kernel, declared: Model, machine: Machine, variant: Mapping[str, Value]
    ) -> None:
        assert kernel.tiling
        self.machine, self.variant, self._tree = machine, dict(variant), kernel.tiling.kernel
        self.tuner = declared.bind(machine, variant)
        self.inputs = TiledInputs(self.tuner)
        self.element_bytes = self.inputs.context[2 * self.inputs.widths.traits]  # in log2
        self.tiler = Tiler(kernel, machine, variant)
        self._constraints = ConstraintChecker(kernel, machine, variant)

    def permits(
        self, sizes: Integers, tunables: Integers, strict: bool = False
    ) -> NDArray[np.bool_]:
        """For each row. If `strict`, a tile that is not positive is an error."""
        legal = self._constraints.holds(sizes, tunables)
        sizes = np.broadcast_to(sizes, (len(legal), sizes.shape[-1]))
        legal[legal] = self.tiler.columns(sizes[legal], tunables[legal], strict)[1]
        return legal

    def log_seconds(
        self, sizes: Integers, tunables: Integers, factors: Factors | None
    ) -> NDArray[np.float32]:
        """Simulated, for each row; infinite where it is not legal."""
        tiles, legal = self.tiler.tiles(sizes, tunables, strict=False)
        legal &= self._constraints.holds(sizes, tunables)
        logs = np.full(len(legal), np.inf, np.float32)
        if legal.any():
            chosen = tiles if legal.all() else tiles.take(legal)
            logs[legal] = np.log(tile_seconds(self._tree, self.machine, chosen, factors))
        return logs

    def simulator(
        self, sizes: Integers, tunables: Integers
    ) -> Callable[[Factors], NDArray[np.float64]]:
        """`log_seconds` of legal rows, for trying many factors."""
        tiles = self.tiler.tiles(sizes, tunables)[0]
        return lambda factors: np.log(tile_seconds(self._tree, self.machine, tiles, factors))

    def table(
        self, sizes: Integers, tunables: Integers, factors: Factors | None
    ) -> NDArray[np.float32]:
        """`log_seconds` as [sizes, configurations]."""
        pairs = np.repeat(sizes, len(tunables), axis=0), np.tile(tunables, (len(sizes), 1))
        return self.log_seconds(*pairs, factors).reshape(len(sizes), len(tunables))


class ContextSampler:
    """Draws the kinds of machine that the tiling is for, and now and then one of `given`."""

    def __init__(
        self,
        kernel: Kernel,
        given: Sequence[Machine],
        timed: Sequence[Machine],
        random: np.random.Generator,
    ) -> None:
        self.kernel, self._given, self._random = kernel, given, random
        self._declared = Model.declare(kernel)
        self.gpu_share = _stated_gpu_share(kernel, [*given, *timed])
        self._described = [*given, *timed]

    def on(self, machine: Machine, variant: Mapping[str, Value] | None = None) -> Context:
        if variant is None:
            choices = self.kernel.variants.items()
            variant = {name: each[self._random.integers(len(each))] for name, each in choices}
        return Context(self.kernel, self._declared, machine, variant)

    def of_kind(self, gpu: bool) -> Context:
        for draws_left in reversed(range(_MOST_DRAWS)):
            try:
                return self.on(as_described(random_node(self._random, gpu), self._random))
            except SeqtuneError as error:
                if error.status != "bad_machine" or not (draws_left or self._described):
                    raise
        return self.on(self._described[self._random.integers(len(self._described))])

    def typical_machine(self) -> Machine:
        """For timings whose machine has no description."""
        drawn = [self.of_kind((self.gpu_share or 0) >= 0.5).machine for _ in range(9)]
        return sorted(drawn, key=lambda each: each.levels[-2]["bytes"] or 0)[-1]

    def draw(self) -> Context:
        if self._given and self._random.random() < _GIVEN_SHARE:
            return self.on(self._given[int(self._random.integers(len(self._given)))])
        assert self.gpu_share is not None
        return self.of_kind(self._random.random() < self.gpu_share)

    def settle_kind(self, sizes: Integers, tunables: Integers) -> None:
        """Where only its threads can tell: a work-group has at least a warp's worth, mostly."""
        if self.gpu_share is None:
            threads = self.of_kind(gpu=False).tiler.columns(sizes, tunables, False)[0]["threads"]
            typical = np.median(threads)
            self.gpu_share = 1.0 if typical > 128 else _LIKELIER if typical >= 32 else 1 - _LIKELIER


def _stated_gpu_share(kernel: Kernel, given: Sequence[Machine]) -> float | None:
    assert kernel.tiling
    keys, blocks = kernel.tiling.keys, kernel.tiling.blocks
    if "runs_on" in keys:
        return float(keys["runs_on"] == "gpu")
    texts = " ".join(
        [*kernel.constraints, *keys.values(), *(t for b in blocks for t in b.values())]
    )
    kinds = set(re.findall(r"(\w+)\.\w", re.sub(r"'[^']*'|\"[^\"]*\"", "", texts)))
    if kinds & {"device", "multiprocessor"}:
        return 1.0
    if kinds & {"cache", "core"}:
        return 0.0
    if given:
        return float(np.mean([is_gpu(machine) for machine in given]))
    if any(keys.get(key, "0") not in ("0", "1" if key == "buffers" else "0") for key in _GPU_KEYS):
        return 1.0
    return 0.0 if "unrolled" in keys or "machine" in kinds else None

"""The cost model's time for the tiles that a kernel's code has, on a GPU or a CPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from offline_trainer.engine.tree_cases import pointer
from offline_trainer.engine.tree_space import CONSTANTS, MappingSpace, Sizes
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine
from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import call
from runtime_plugin.estimator import LIMITS, Counts, to_structs

Integers: TypeAlias = NDArray[np.int64]
Factors: TypeAlias = NDArray[np.float64]  # one for each of CONSTANTS
# With several rows of factors, it gives a row of times for each.
Timer: TypeAlias = Callable[[Factors | None], NDArray[np.float64]]

# What `factors` multiply.
CONSTANT_VALUES = np.array([lib.sq_constant_value(at) for at in range(len(CONSTANTS))])
# The first also serve the links above a GPU; `flops` alone counts within it.
CPU_CONSTANTS = CONSTANTS[: lib.sq_first_gpu_constant()]
GPU_CONSTANTS = ("flops", *CONSTANTS[lib.sq_first_gpu_constant() :])


@dataclass(frozen=True)
class Tiles:
    """N rows, each a problem and how the code tiles it. One integer stands for every row's."""

    sizes: Integers  # [N, the tree kernel's sizes]
    blocks: Integers  # [N, 1 to 4 tiles outermost first, loops]; a tile may exceed its parent
    threads: Integers | int = 0  # 0 if the code does not say
    buffers: Integers | int = 1
    matrix_units: Integers | int = 0
    interleaved: Integers | int = 0
    element_bytes: Integers | int = 4
    splits: Integers | int = 1  # ways of a split reduction
    unrolled: Integers | int = 0  # not 0 if, on a CPU, the last tile is in registers
    shared_bytes: Integers | int = -1  # -1 if the code does not say
    transposed: Integers | int = 0  # a bit for each array

    def __post_init__(self) -> None:
        for field in fields(self):
            values = getattr(self, field.name)
            if field.name not in ("sizes", "blocks"):
                values = np.broadcast_to(values, len(self))
            object.__setattr__(self, field.name, np.ascontiguousarray(values, np.int64))

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, chosen: NDArray[Any] | slice) -> "Tiles":
        return Tiles(*(getattr(self, field.name)[chosen] for field in fields(self)))


def constants_for(machine: Machine) -> tuple[str, ...]:
    """Those that a tiling's time on this machine can depend on."""
    on_gpu = any(level["kind"] == "multiprocessor" for level in machine.levels)
    return GPU_CONSTANTS if on_gpu else CPU_CONSTANTS


def tile_seconds(
    kernel: Kernel, machine: Machine, tiles: Tiles, factors: Factors | None = None
) -> NDArray[np.float64]:
    """The time of the kernel alone, with no transfers from a host. It is finite even for a row that
    cannot launch. Rows with the same sizes are quicker side by side."""
    return _estimator(kernel, machine, tiles)(factors)[0]


def tile_limits(
    kernel: Kernel, machine: Machine, tiles: Tiles, factors: Factors | None = None
) -> NDArray[np.str_]:
    """For each row, the one of LIMITS that holds it back most."""
    return np.array(LIMITS)[_estimator(kernel, machine, tiles)(factors)[1]]


def thread_registers(space: MappingSpace, sizes: Sizes, mapping: list[int]) -> tuple[float, bool]:
    """The registers of a GPU's thread under a legal tree mapping, and whether it spills."""
    registers, spills = ffi.new("float *"), ffi.new("bool *")
    ordered = [sizes[name] for name in space.kernel.sizes]
    lib.sq_mapping_registers(space.handle, ordered, mapping, registers, spills)
    return registers[0], spills[0]


def counts_seconds(
    counts: Sequence[Counts], machine: Machine, factors: Factors | None = None
) -> NDArray[np.float64]:
    """As `tile_seconds`, for launches on a GPU whose counts are valid."""
    return counts_timer(counts, machine)(factors)


def counts_timer(counts: Sequence[Counts], machine: Machine) -> Timer:
    """`counts_seconds`, for trying many factors."""
    if constants_for(machine) is not GPU_CONSTANTS:
        raise ValueError(f"{machine.name} has no multiprocessor")
    structs = to_structs(counts)

    def timer(factors: Factors | None) -> NDArray[np.float64]:
        scales, trials, seconds = _trials(factors, len(counts))
        given = structs[0], len(counts), machine._handle, pointer(scales), trials
        lib.sq_counts_cost(*given, pointer(seconds))
        return seconds

    return timer


def tile_timer(kernel: Kernel, machine: Machine, tiles: Tiles) -> Timer:
    """`tile_seconds`, for trying many factors."""
    estimates = _estimator(kernel, machine, tiles)
    return lambda factors: estimates(factors)[0]


def _trials(factors: Factors | None, rows: int) -> tuple[Factors, int, NDArray[np.float64]]:
    """The factors as C takes them, how many rows they have, and room for the times."""
    scales = np.ones(len(CONSTANTS)) if factors is None else np.ascontiguousarray(factors, float)
    if scales.shape[-1] != len(CONSTANTS) or not scales.size:
        raise ValueError(f"factors are rows of {len(CONSTANTS)}, one for each constant")
    return scales, scales.size // len(CONSTANTS), np.empty((*scales.shape[:-1], rows))


def _estimator(
    kernel: Kernel, machine: Machine, tiles: Tiles
) -> Callable[[Factors | None], tuple[NDArray[np.float64], NDArray[np.uint8]]]:
    rows, depth, loops = tiles.blocks.shape
    if tiles.sizes.shape != (rows, len(kernel.sizes)) or loops != len(kernel.loops):
        raise ValueError(f"the tiles do not have the sizes and loops of {kernel.name}")
    if not 1 <= depth <= lib.SQ_MAX_TILES:
        raise ValueError(f"a row has {depth} tiles; it may have 1 to {lib.SQ_MAX_TILES}")
    space = MappingSpace(kernel, machine)
    arrays = {field.name: pointer(getattr(tiles, field.name)) for field in fields(tiles)}

    def estimates(factors: Factors | None) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
        (scales, trials, seconds), limits = _trials(factors, rows), np.empty(rows, np.uint8)
        struct = ffi.new("sq_tiles *", {"count": rows, "depth": depth, **arrays})
        written = pointer(seconds), ffi.from_buffer("uint8_t[]", limits)
        call(lib.sq_tiles_cost, space.handle, struct, pointer(scales), trials, *written)
        return seconds, limits

    return estimates

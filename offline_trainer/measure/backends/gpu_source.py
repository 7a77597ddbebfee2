"""A mapping as the source of a GPU kernel: the numbers that templates/gpu.c needs.

memory: copies each block to the device, on two queues if `pipeline` is 2.

device: starts a work-group for each block of the output. The GPU deals them out, so `ways` only
sets their order. A work-group copies its inputs to shared memory, and with `pipeline` 2 fetches a
reduction's next block while it computes.

multiprocessor: `ways` are the work-group's threads; if the device allows fewer, each takes more
blocks. A thread keeps its sums in registers for the whole reduction. Adjacent threads take adjacent
columns, up to 16 bytes at a time. If `tiled` leaves this level out and its block does not fit, a
work-group takes one block for each of its threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd, prod

from offline_trainer.measure.backends.compiler import template
from offline_trainer.measure.backends.nest import defines
from offline_trainer.measure.backends.packing import ceil_div
from offline_trainer.measure.backends.problem import ALPHA, Problem, Step, Steps, clipped
from runtime_plugin import Machine, SeqtuneError

_KINDS = ["device", "multiprocessor", "thread"]
_WIDEST_ACCESS = 16  # bytes that one instruction of a thread loads or stores
_MOST_BLOCK = 256  # sums in a thread's block. No thread has more registers, so more is cut up.
_MOST_NAMED_SUMS = 512  # of all a thread's blocks. More are indexed, and so lie in local memory.
_MOST_UNROLLED = 2048  # multiply-adds in a loop's body: 32 KB of code, about an instruction cache


@dataclass(frozen=True)
class GpuKernel:
    problem: Problem
    root: Step  # the blocks that the host hands to the device
    has_host: bool  # whether the machine's tree includes the host's memory
    tile: tuple[int, ...]  # a work-group's block
    threads: int
    shared_bytes: int
    constants: str

    def source(self, dialect: str) -> str:
        """`dialect` is "cuda" or "opencl"."""
        return "\n".join([self.constants, template(f"gpu_{dialect}.h"), template("gpu.c")])

    def extents(self, block: Sequence[int]) -> tuple[int, int, int]:
        return _as_output(self.problem, block)

    def group_count(self, block: Sequence[int]) -> int:
        return prod(map(ceil_div, self.extents(block)[:2], self.extents(self.tile)))


@dataclass(frozen=True)
class _Input:
    """An input's tile in shared memory. Counts are elements."""

    rows: int
    columns: int
    pitch: int
    global_pitch: int
    chunk: int


def check_tree(machine: Machine) -> None:
    kinds = [level["kind"] for level in machine.levels]
    if kinds not in (_KINDS, ["memory", *_KINDS]):
        raise SeqtuneError(
            f"a GPU back end runs a tree of memory, {', '.join(_KINDS)}, with or without the "
            f"memory, and {machine.name} has {', '.join(kinds)}. Try --machine gpu1, or "
            "--backend cpu.",
            "bad_machine",
        )


def gpu_kernel(problem: Problem, machine: Machine, steps: Steps, most_threads: int) -> GpuKernel:
    """If the mapping has more than `most_threads`, each thread takes more blocks."""
    check_tree(machine)
    return plan_kernel(problem, steps, machine.levels[-2]["bytes"], most_threads)


def plan_kernel(
    problem: Problem, steps: Steps, capacity: int | None, most_threads: int
) -> GpuKernel:
    """`capacity` is the shared memory of the machine that the mapping was made for."""
    *outer, group, thread = steps
    loops = len(group.blocks)
    whole = Step(problem.sizes[:loops], (1,) * loops)
    (root,) = clipped(problem, tuple(outer) or (whole,))
    pipeline = min(group.pipeline, 2) if problem.has_reduction else 1
    ways = _halved(thread.ways, most_threads)
    room = capacity // (pipeline * problem.element_bytes) if capacity else None
    tile = _tile_within(problem, group.blocks, thread, room)
    inputs = _inputs(problem, root.blocks, tile, room)
    facts: dict[str, object] = {
        problem.kernel.upper(): 1,
        problem.dtype.upper(): 1,
        "ALPHA": ALPHA,
        "ELEMENT_BYTES": problem.element_bytes,
        "HAS_REDUCTION": int(problem.has_reduction),
        "READS_OUTPUT": int(problem.reads_output),
        "PIPELINE": pipeline,
        "THREADS": prod(ways),
        "BAND": _as_output(problem, group.ways)[0],
        "C_GLOBAL_PITCH": f"{_as_output(problem, root.blocks)[1]}L",
        **_thread_facts(problem, root.blocks, tile, replace(thread, ways=ways)),
        "B_OFFSET": 0,
    }
    used = 0
    # The wider chunks come first, so that the other input is aligned too.
    for name, each in sorted(zip("AB", inputs, strict=False), key=lambda pair: -pair[1].chunk):
        facts |= {f"{name}_{field.upper()}": value for field, value in vars(each).items()}
        facts[f"{name}_OFFSET"] = used
        used += pipeline * each.rows * each.pitch
    constants = _types(problem) + defines(**facts, SHARED_ELEMENTS=used)
    shared_bytes = used * problem.element_bytes
    return GpuKernel(problem, root, bool(outer), tile, prod(ways), shared_bytes, constants)


def _types(problem: Problem) -> str:
    real = "double" if problem.element_bytes == 8 else "float"
    element = "unsigned short" if problem.element_bytes == 2 else real
    return f"typedef {real} real;\ntypedef {element} element;\n"


def _as_output(problem: Problem, values: Sequence[int]) -> tuple[int, int, int]:
    """A value for each loop, as those of the output's rows and columns, and of the reduction."""
    *parallel, depth = values if problem.has_reduction else (*values, 1)
    rows, columns = (1, *parallel)[-2:]
    return rows, columns, depth


def _halved(values: Sequence[int], most: int) -> tuple[int, ...]:
    """Halves the largest, until their product is at most `most`."""
    result = list(values)
    while prod(result) > most:
        result[result.index(max(result))] = ceil_div(max(result), 2)
    return tuple(result)


def _tile_within(
    problem: Problem, tile: tuple[int, ...], thread: Step, room: int | None
) -> tuple[int, ...]:
    """Where `tiled` leaves out the multiprocessor, its block need not fit. A work-group then
    takes one block for each of its threads, or as much of that as fits."""

    def fits(tile: tuple[int, ...]) -> bool:
        return room is None or sum(map(prod, problem.block(tile).shapes[:-1])) <= room

    if not fits(tile):
        tile = tuple(map(min, tile, map(prod, zip(thread.blocks, thread.ways, strict=True))))
    while not fits(tile) and prod(tile) > 1:
        tile = _halved(tile, prod(tile) - 1)
    return tile


def _inputs(
    problem: Problem, root: tuple[int, ...], tile: tuple[int, ...], room: int | None
) -> list[_Input]:
    inputs = []
    shapes = (problem.block(blocks).shapes[:-1] for blocks in (root, tile))
    for axes, far, near in zip(problem.axes, *shapes, strict=False):
        rows, columns = (1, *near)[-2:]
        # A chunk divides every address that it is copied from or to.
        strides = [far[-1], columns, *(tile[at] for at in axes[-1] if at < len(tile))]
        chunk = gcd(_WIDEST_ACCESS // problem.element_bytes, *strides)
        inputs.append(_Input(rows, columns, columns, far[-1], chunk))
    # Adjacent threads read adjacent rows of a. With an odd number of chunks to a row, those lie in
    # different banks.
    a = inputs[0]
    padded = sum(each.rows * each.pitch for each in inputs) + a.rows * a.chunk
    if problem.has_reduction and a.columns // a.chunk % 2 == 0 and padded <= (room or padded):
        inputs[0] = replace(a, pitch=a.columns + a.chunk)
    return inputs


def _thread_facts(
    problem: Problem, root: tuple[int, ...], tile: tuple[int, ...], thread: Step
) -> dict[str, int]:
    tile_rows, tile_columns, tile_depth = _as_output(problem, tile)
    row_ways, column_ways, _ = _as_output(problem, thread.ways)
    *block, depth = _as_output(problem, list(map(min, thread.blocks, tile)))
    rows, columns = _halved(block, _MOST_BLOCK)
    row_turns = ceil_div(tile_rows, rows * row_ways)
    column_turns = ceil_div(tile_columns, columns * column_ways)
    turns, widest = row_turns * column_turns, _WIDEST_ACCESS // problem.element_bytes
    turn_unroll = turns if turns * rows * columns <= _MOST_NAMED_SUMS else 1
    if problem.kernel == "conv2d":
        u, v = problem.sizes[2:]
        inner = min(v, _MOST_UNROLLED // (rows * columns))
        outer = u if u * v * rows * columns <= _MOST_UNROLLED else 1
    else:  # whole accesses along the reduction
        most = _MOST_UNROLLED // (turn_unroll * rows * columns)
        inner = min(tile_depth, most, ceil_div(depth, widest) * widest)
        outer = 1
    column_run = gcd(widest, columns, tile_columns, _as_output(problem, root)[1])
    return {
        "TILE_ROWS": tile_rows,
        "TILE_COLUMNS": tile_columns,
        "TILE_DEPTH": tile_depth,
        "ROWS": rows,
        "COLUMNS": columns,
        "ROW_WAYS": row_ways,
        "COLUMN_WAYS": column_ways,
        "ROW_TURNS": row_turns,
        "COLUMN_TURNS": column_turns,
        # Adjacent rows of a convolution share inputs. sgemv's outputs stand for rows of a.
        "ROW_RUN": gcd(rows, tile_rows) if problem.kernel == "conv2d" else 1,
        "COLUMN_RUN": 1 if problem.kernel == "sgemv" else column_run,
        "TURN_UNROLL": turn_unroll,
        "INNER_UNROLL": inner,
        "OUTER_UNROLL": outer,
    }

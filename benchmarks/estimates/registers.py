"""The cost model's registers and spills, against what ptxas reports for the cuda back end."""

import numpy as np

from offline_trainer.cli.common import print_table
from offline_trainer.engine.tiling_costs import thread_registers
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import load_kernel
from offline_trainer.measure.backends.nvcc import resources
from offline_trainer.measure.backends.problem import Problem, Step
from runtime_plugin import Machine

GPU = Machine(
    [
        {"kind": "device", "children": 108},
        {"kind": "multiprocessor", "children": 1024, "lanes": 32},
        {"kind": "thread"},
    ]
)
CHOSEN_SPILL_BYTES = 32  # ptxas spills a few words by choice, to reach a round count of registers

# A kernel and its sizes; then for each mapping a thread's tile, and the threads along each loop.
SQUARES = [(2, 2, 16, 16), (4, 4, 16, 16), (4, 8, 16, 8), (8, 8, 16, 16), (4, 16, 16, 4)]
LARGE = [(8, 16, 16, 8), (16, 16, 8, 8), (4, 4, 32, 32), (8, 8, 32, 32), (8, 16, 32, 16)]
STENCILS = [(1, 1, 8, 32), (8, 1, 4, 32), (16, 1, 2, 64), (4, 4, 8, 32), (8, 8, 4, 16)]
CASES = [
    ("matmul", (4096,) * 3, [((m, n, 16), (i, j, 1)) for m, n, i, j in SQUARES + LARGE]),
    ("conv2d", (4096, 4096, 3, 3), [((m, n), (i, j)) for m, n, i, j in STENCILS]),
    ("conv2d", (4096, 4096, 15, 15), [((m, n), (i, j)) for m, n, i, j in STENCILS[:4]]),
    ("sgemv", (8192, 8192), [((1, 64), (64, 1)), ((1, 128), (32, 1)), ((4, 32), (64, 1))]),
    ("saxpy", (2**24,), [((4,), (256,)), ((16,), (128,)), ((64,), (64,))]),
]


def compare(name, sizes, tile, threads):
    kernel, group = load_kernel(name), np.multiply(tile, threads).tolist()
    pipeline, ones = 2 if kernel.loops[-1].reduction else 1, [1] * len(tile)
    steps = Step(tuple(group), tuple(ones), pipeline), Step(tile, threads)
    real = resources(Problem(name, sizes), steps, "sm_80")
    mapping = [*group, *ones, pipeline, *tile, *threads, 1]
    named = dict(zip(kernel.sizes, sizes, strict=True))
    registers, spills = thread_registers(MappingSpace(kernel, GPU), named, mapping)
    return round(registers), real.registers, spills, real.stack_bytes > CHOSEN_SPILL_BYTES


def report():
    cases = [(name, sizes, *each) for name, sizes, mappings in CASES for each in mappings]
    found = [compare(*case) for case in cases]
    header = ["Kernel", "Sizes", "Tile", "Threads", "Registers", "ptxas", "Spills", "ptxas"]
    print_table(header, [[*map(str, (*a, *b))] for a, b in zip(cases, found, strict=True)])
    ours, real, spills, real_spills = np.transpose(found)
    print(f"Median error in registers: {np.median(np.abs(ours / real - 1)):.0%}")
    print(f"Agreed on spills: {(spills == real_spills).sum()} of {len(found)}")

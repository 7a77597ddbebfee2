"""The `cpu` back end: C with OpenMP, loaded into the process that times it.

Each level is a loop nest with its tunables as constants. It visits its blocks in the order i, j, k,
and each of a loop's `ways` children takes a contiguous, even share. A block that rules make larger
than its parent is cut at the edge. The threads are the product of all `ways`, in one parallel
region, and one thread uses no OpenMP. `pipeline` changes nothing, since caches fill themselves.

The leaves use the compiler's vector extensions at the CPU's width, along the last axis, and mask a
row's last vector. matmul has register tiles of up to 24 vectors, and packs a block whose array is
large and reused. If its leaf block is at least 32 along k, leaves that follow each other along k
run as one, up to 512 deep, so that the sums stay in registers.
"""

import ctypes
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from offline_trainer.measure.backends import Runner
from offline_trainer.measure.backends.compiler import (
    c_compiler,
    compile_c,
    openmp_flags,
    target_flags,
)
from offline_trainer.measure.backends.nest import leaf_source, node_source
from offline_trainer.measure.backends.packing import plan_packing, with_joined_leaves
from offline_trainer.measure.backends.problem import Operands, Problem, Steps, child_count, clipped
from runtime_plugin import Machine

ENVIRONMENT = {"OMP_PROC_BIND": "spread"}


class _Task(ctypes.Structure):
    """`task` of templates/task.h."""

    _fields_ = (
        ("size", ctypes.c_long * 4),
        ("array", ctypes.c_void_p * 3),
        ("stride", ctypes.c_long * 3),
        ("scratch", ctypes.c_void_p),
        ("plan", ctypes.c_void_p),
    )


@dataclass(frozen=True)
class Library:
    path: Path
    scratch_bytes: int
    warms_itself = False

    def load(self, operands: Operands) -> Runner:
        run_repeatedly = ctypes.CDLL(str(self.path)).run_repeatedly
        run_repeatedly.argtypes = (ctypes.POINTER(_Task), ctypes.c_long)
        run_repeatedly.restype = None
        task = _Task(
            operands.problem.sizes,
            tuple(array.ctypes.data for array in operands.arrays),
            tuple(array.shape[-1] for array in operands.arrays),
        )

        def run(count: int) -> float:
            task.scratch = operands.scratch(self.scratch_bytes)
            start = time.perf_counter()
            run_repeatedly(task, count)
            return (time.perf_counter() - start) / count

        return run


def default_machine() -> Machine:
    c_compiler()
    return Machine.host()


def build(problem: Problem, machine: Machine, steps: Steps) -> Library:
    steps = with_joined_leaves(problem, clipped(problem, steps))
    # A mapping for a larger machine still runs: its children take turns on the CPUs that are here.
    threads = min(child_count(steps), cpu_count())
    packing = plan_packing(problem, steps, [level["bytes"] for level in machine.levels[1:]])
    source = node_source(problem, steps, threads, packing)
    flags = ["-shared", *node_flags(problem, threads)]
    return Library(compile_c(c_compiler(), source, flags, ".so"), threads * packing.scratch_bytes)


def node_flags(problem: Problem, threads: int) -> list[str]:
    """What compiles `node_source` and links it to the leaves. The nest gains nothing from -O2."""
    compiler = c_compiler()
    flags = ["-c", "-O2", "-fPIC", "-fvisibility=hidden", "-ffp-contract=fast"]
    leaves = compile_c(compiler, leaf_source(problem), [*flags, *target_flags(compiler)], ".o")
    return ["-O1", "-fPIC", "-pipe", str(leaves), *(openmp_flags(compiler) if threads > 1 else ())]


@cache
def cpu_count() -> int:
    return Machine.host().leaves

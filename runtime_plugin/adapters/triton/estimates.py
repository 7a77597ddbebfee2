"""The time of each Config of any Triton kernel, from its IR and with no compile."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from runtime_plugin import estimator
from runtime_plugin._native import lib
from runtime_plugin.adapters.triton.gpus import MachineSource, device_getter, machines_by_device
from runtime_plugin.adapters.triton.reader import Facts, Unreadable, reading
from runtime_plugin.adapters.triton.reader.calls import Call, call_of
from runtime_plugin.adapters.triton.reader.frontend import Refused, RuledOut, program_of
from runtime_plugin.adapters.triton.reader.layouts import Target
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.estimator import Counts
from runtime_plugin.machine import Machine

Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]

USUAL_LANES = 32


class Estimate(NamedTuple):
    """`limit` is the largest loss: "waves", "occupancy", "memory" or "arithmetic". If `seconds` is
    infinite, it says why there can be no launch: "threads", "shared_memory" or "compiler"."""

    config: Any
    seconds: float
    limit: str


def estimate(
    kernel: Any,
    configs: Iterable[Any],
    grid: Grid,
    arguments: Mapping[str, Any],
    machine: MachineSource | None = None,
) -> list[Estimate]:
    """The Configs, fastest first, for the launch `kernel[grid](**arguments)`.

    It needs no GPU, compiles and launches nothing, and takes tensors on the meta device. `machine`
    is by default the current GPU, or with none an A100's limits. A kernel that cannot be read
    raises a `SeqtuneError` whose status is "unreadable".
    """
    gpu = machines_by_device(machine, needs_gpu=True)[device_getter()()]
    return Estimates(kernel, configs, grid, arguments, gpu).ranked()


class Estimates:
    """Reads the kernel once, for machines of the same maker as `machine`."""

    def __init__(
        self,
        kernel: Any,
        configs: Iterable[Any],
        grid: Grid,
        arguments: Mapping[str, Any],
        machine: Machine,
    ) -> None:
        self.configs, self._machine = list(configs), machine
        _target(machine)  # a machine that is no GPU is the caller's fault, and not the kernel's
        # For each Config, its reading, warps and stages. None if Triton's front end refuses it.
        self._readings: list[tuple[Any, int, int] | None] = []
        known: dict[Any, Any] = {}
        refusals = []
        with reading():
            from runtime_plugin.adapters.triton.reader.counting import Reading  # imports NumPy

            for config in self.configs:
                call = call_of(kernel, config, arguments)
                try:
                    program = program_of(call, machine.architecture or "")
                except Refused as refusal:
                    refusals.append(refusal)
                    self._readings.append(None)
                    continue
                extents = _extents(grid, call)
                key = program, extents, *(v for _, v, _ in call.given if isinstance(v, int))
                if key not in known:
                    known[key] = Reading(program, call.given, extents)
                options = call.arguments  # a heuristic may set them too
                warps, stages = options.get("num_warps", 4), options.get("num_stages", 3)
                self._readings.append((known[key], warps, stages))
            self.counts = self.counts_on(machine)
        if not known and (odd := [each for each in refusals if not isinstance(each, RuledOut)]):
            raise Unreadable(str(odd[0]))

    def counts_on(self, machine: Machine) -> list[Counts | None]:
        """In the Configs' order. None for one that Triton's front end refuses."""
        target = _target(machine)
        return [each and each[0].counts(target, *each[1:]) for each in self._readings]

    def ranked(self, compiled: Mapping[int, Facts] | None = None) -> list[Estimate]:
        """Fastest first, and equals in the caller's order. `compiled` is by each Config's `id`."""
        found = []
        for config, counts in zip(self.configs, self.counts, strict=True):
            if counts is None:
                found.append(Estimate(config, math.inf, "compiler"))
                continue
            if facts := (compiled or {}).get(id(config)):
                counts = counts._replace(
                    compiled_registers=facts.registers or 0,
                    compiled_spill_bytes=4 * (facts.spills or 0),
                    compiled_shared_bytes=facts.shared_bytes or 0,
                )
            result = estimator.estimate(counts, self._machine)
            found.append(Estimate(config, result.seconds, result.limit))
        return sorted(found, key=operator.attrgetter("seconds"))


def _target(machine: Machine) -> Target:
    units: list[Any] = [each for each in machine.levels if each["kind"] == "multiprocessor"]
    if not units:
        raise SeqtuneError(f'the machine "{machine.name}" is no GPU: it has no multiprocessor')
    lanes = units[0].get("lanes", USUAL_LANES)
    if machine.architecture:
        return Target(lib.sq_architecture_find(machine.architecture.encode()), lanes)
    return Target(lib.sq_architecture_guess(lanes, units[0].get("bytes", 0)), lanes)


def _extents(grid: Grid, call: Call) -> tuple[int, int, int]:
    given = grid(call.arguments) if callable(grid) else grid
    if not isinstance(given, Sequence) or not 1 <= len(given) <= 3:
        raise Unreadable(f"the grid is {given!r}, and not a tuple of one to three integers")
    if any(getattr(each, "is_cuda", False) for each in given):
        raise Unreadable("its grid is in the GPU's memory")
    x, y, z = (*(max(operator.index(each), 0) for each in given), 1, 1)[:3]
    return x, y, z

"""Triton's current GPU, as a machine."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from runtime_plugin._native import lib
from runtime_plugin.machine import Machine

MachineSource = Machine | str | PathLike[str]

# Boards that have a part of their architecture's matrix rate, by a word in their names.
_MATRIX_SHARES = {"GTX": 0, "H20": 0.25, "GeForce": 0.5}


def current_machine() -> Machine:
    """Triton's current GPU, from its driver and its architecture. With no GPU, the host.

    The name, the memory and the L2 come from PyTorch, if the program has imported it.
    """
    driver = active_driver()
    if driver is None:
        return Machine.host()
    device = driver.get_current_device()
    about = driver.utils.get_device_properties(device)
    board = _torch_properties(device)
    words = re.findall(r"[A-Za-z0-9]+", getattr(board, "name", ""))
    count = about["multiprocessor_count"]
    target = current_architecture()
    architecture = f"sm_{target}" if isinstance(target, int) else target or ""
    row = lib.sq_architecture_find(architecture.encode())
    facts: dict[str, Any] = {
        "bytes": getattr(board, "total_memory", 0),
        "cache_bytes": getattr(board, "L2_cache_size", 0),
        "registers": about.get("max_num_regs", 0),
        "resident_threads": about.get("max_threads_per_sm", 0)
        or getattr(board, "max_threads_per_multi_processor", 0),
    }
    # Drivers differ in what their clocks count, and in their unit, so only the table's are read.
    if row > 0:
        known = lib.sq_architecture_at(row)
        count *= known.units_as_one
        # Clocks are in kHz, and a multiply-add is two operations.
        rate = 2 * count * about.get("sm_clock_rate", 0) * 1e3
        share = next((share for word, share in _MATRIX_SHARES.items() if word in words), 1)
        transfers = known.transfers * about.get("mem_clock_rate", 0) * 1e3
        threads = facts["resident_threads"] // known.units_as_one
        facts |= {
            "registers": known.registers,
            "resident_threads": threads or known.resident_threads,
            "flops": rate * known.multiply_adds,
            "matrix_flops": rate * known.matrix_multiply_adds * share,
            "bandwidth": transfers * about.get("mem_bus_width", 0) / 8,
        }
    return Machine.gpu(
        count,
        about["max_shared_mem"],
        lanes=about.get("warpSize", 32),
        name="_".join(words).lower() or "gpu",
        architecture=architecture if row >= 0 else None,
        **{field: value for field, value in facts.items() if value > 0},
    )


def current_architecture() -> int | str | None:
    """Such as 80 or "gfx942"."""
    name = getattr(current_target(), "arch", None)
    return name if isinstance(name, int | str) else None


def current_target() -> Any:
    """Triton's `GPUTarget`, or None with no GPU."""
    ask = getattr(active_driver(), "get_current_target", None)
    return ask() if ask else None


def device_getter() -> Callable[[], int]:
    """A function that gives the current GPU's number, or 0 with no GPU."""
    driver = active_driver()
    return int if driver is None else driver.get_current_device


def machines_by_device(
    given: MachineSource | Mapping[int, MachineSource] | None, needs_gpu: bool
) -> defaultdict[int, Machine]:
    """To be indexed by the current device only: its driver describes one that was not given."""
    if given is None or isinstance(given, Mapping):
        machines = {device: Machine.load(each) for device, each in (given or {}).items()}
        return defaultdict(_current_gpu if needs_gpu else current_machine, machines)
    shared = Machine.load(given)
    return defaultdict(lambda: shared)


def _current_gpu() -> Machine:
    """With none, as in the interpreter, any pick will do: it is made for an A100's limits."""
    return current_machine() if active_driver() else Machine.gpu(108, 166912, name="no_gpu")


def active_driver() -> Any:
    """Triton's, or None with no GPU."""
    from triton.runtime import driver

    try:
        # Up to Triton 3.4, `active` is a proxy that starts the driver at its first use.
        return driver.active if hasattr(driver.active, "get_current_device") else None
    except RuntimeError:  # no GPU, as under TRITON_INTERPRET=1
        return None


def _torch_properties(device: int) -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda.get_device_properties(device) if torch and torch.cuda.is_available() else None

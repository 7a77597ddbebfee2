"""The estimator: what a work-group does, in counts, and a machine give a launch's time.

native/include/seqtune_estimate.h says what each field means.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, call, from_c
from runtime_plugin.machine import Machine

NO_MATRIX_UNITS: int = lib.SEQTUNE_NO_MATRIX_UNITS
A_ALONG_M: int = lib.SEQTUNE_A_ALONG_M
B_ALONG_N: int = lib.SEQTUNE_B_ALONG_N
A_COMPUTED: int = lib.SEQTUNE_A_COMPUTED
A_KEPT: int = lib.SEQTUNE_A_KEPT

LIMITS = tuple(
    from_c(lib.seqtune_limit_name(at)) for at in range(lib.SEQTUNE_TOO_MUCH_SHARED_MEMORY + 1)
)
_COUNTS_SIZE, _PRODUCT_SIZE = ffi.sizeof("seqtune_counts"), ffi.sizeof("seqtune_product")
_ESTIMATE_SIZE = ffi.sizeof("seqtune_estimate")


class Product(NamedTuple):
    times: float
    m: float
    n: float
    k: float
    element_bytes: float
    flags: int = 0
    warps_down: float = 0


class Counts(NamedTuple):
    """In the order of the C struct."""

    groups: float = 0
    threads: float = 0
    stages: float = 0
    longest: float = 0
    busiest: float = 0
    memory_bytes: float = 0
    steps: float = 0
    arithmetic: float = 0
    index: float = 0  # type: ignore[assignment]
    special: float = 0
    shuffles: float = 0
    barriers: float = 0
    loads: float = 0
    stores: float = 0
    atomics: float = 0
    shared_loads: float = 0
    load_bytes: float = 0
    store_bytes: float = 0
    load_lines: float = 0
    store_lines: float = 0
    copied_bytes: float = 0
    staged_bytes: float = 0
    bank_cycles: float = 0
    waits: float = 0
    waited_loads: float = 0
    pipelined_waits: float = 0
    live_registers: float = 0
    optional_registers: float = 0
    step_loads: float = 0
    buffer_bytes: float = 0
    shared_bytes: float = 0
    compiled_registers: float = 0
    compiled_spill_bytes: float = 0
    compiled_shared_bytes: float = 0
    stalls: float = 0
    cache_bytes: float = 0
    products: Sequence[Product] = ()


class Estimate(NamedTuple):
    seconds: float  # infinite if it cannot launch
    limit: str  # one of LIMITS
    registers: float
    shared_bytes: float
    resident_groups: float


def estimate(counts: Counts, machine: Machine) -> Estimate:
    structs, _kept = to_structs([counts])
    out = ffi.new("seqtune_estimate *", [_ESTIMATE_SIZE])
    call(lib.seqtune_counts_estimate, structs, machine._handle, out)
    return Estimate(
        out.seconds, LIMITS[out.limit], out.registers, out.shared_bytes, out.resident_groups
    )


def to_structs(rows: Sequence[Counts]) -> tuple[Any, Any]:
    """An array of `seqtune_counts`, and what it points to, which must live as long."""
    try:
        products = [ffi.new("seqtune_product[]", list(row.products)) for row in rows]
        fields = [
            (_COUNTS_SIZE, *row[:-1], own, len(own), _PRODUCT_SIZE)
            for row, own in zip(rows, products, strict=True)
        ]
        return ffi.new("seqtune_counts[]", fields), products
    except (TypeError, OverflowError) as error:
        raise SeqtuneError(f"counts are numbers, and products are Products: {error}") from None

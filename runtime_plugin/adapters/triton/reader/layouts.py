"""How Triton's back end will spread tensors over a program's threads, and what follows from that.

A product alone in its block gets the squarest tiles. Where a block has several, all the warps lie
along one side, so that one's result can be the next one's operand. Warps for which that side is
too short repeat the others' work. These are the rules of Triton's pass for NVIDIA's matrix units.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from runtime_plugin import estimator
from runtime_plugin._native import lib
from runtime_plugin.adapters.triton.reader.ir import Op
from runtime_plugin.adapters.triton.reader.placement import WORD_BYTES, Placement
from runtime_plugin.estimator import Product

_WARP_ROWS, _WARP_COLUMNS = 16, 8  # the least of a product's result that a warp holds
_ROW_THREADS = 4  # of a warp, that share a row of that
# A float32 product by its precision: how many products it takes, and their operands' bytes.
_EMULATED = {"tf32x3": (3, 4), "bf16x3": (3, 2), "bf16x6": (6, 2)}


class Target(NamedTuple):
    """All of a GPU that the counts depend on."""

    row: int  # in the table of architectures
    lanes: int


class Layout:
    def __init__(self, placement: Placement, target: Target, warps: int, pipelined: bool) -> None:
        self._placement, self._types = placement, placement.program.types
        self._warps, self._lanes, self.threads = warps, target.lanes, warps * target.lanes
        products = {op: self._product(op) for op in placement.products}
        gpu = lib.sq_architecture_at(target.row)
        on_units = {
            op: each
            for op, each in products.items()
            if lib.sq_matrix_rate(
                gpu, each.element_bytes, each.flags & estimator.NO_MATRIX_UNITS > 0
            )
        }
        wide = {op for op, each in on_units.items() if lib.sq_is_wide(gpu, each.m, warps)}
        downs = {op: self._warps_down(op, on_units, wide) for op in on_units}
        # By shape. Most element-wise work lies between products, so the first of a shape decides.
        self._downs = {self._types[op.outs[0]].shape: n for op, n in reversed(downs.items()) if n}
        # Those whose left operand is another's result, and stays in the threads that computed it.
        direct = {
            op
            for op in on_units
            if downs[op] == warps
            and op.ins[0] in placement.from_products
            and not placement.is_transposed(op.ins[0])
        }
        self.products = {
            op: each._replace(
                flags=each.flags | self._held(op, op in direct, downs.get(op, 0)),
                warps_down=downs.get(op, 0),
            )
            for op, each in products.items()
        }
        # The roots of each product's operands that pass through shared memory.
        self.shared = {op: [*map(placement.root, op.ins[op in direct : 2])] for op in products}
        self.is_wide = bool(wide)
        self.ahead = placement.ahead if pipelined else set()
        self.waits = placement.waits(self.ahead)
        self.shared_bytes = placement.shared_bytes(self.shared, self.ahead)
        self.live_registers, self.most_registers = placement.registers(self.shared, self._words)

    def each(self, shape: tuple[int, ...]) -> int:
        """The elements that one thread holds of such a tensor."""
        if down := self._downs.get(shape):
            rows = max(math.prod(shape[:-1]) // down, _WARP_ROWS)
            return rows * max(shape[-1] * down // self._warps, _WARP_COLUMNS) // self._lanes
        return -(-math.prod(shape) // self.threads)

    def sharing(self, value: int, axis: int) -> tuple[int, int]:
        """How many threads hold a part of one line along that axis: in all, and in one warp."""
        shape, lanes = self._types[value].shape, self._lanes
        if value in self._placement.from_products:
            down = self._downs.get(shape, min(self._warps, max(shape[-2] // _WARP_ROWS, 1)))
            is_row = axis == len(shape) - 1
            in_warp = _ROW_THREADS if is_row else lanes // _ROW_THREADS
            found = in_warp * (self._warps // down if is_row else down), in_warp
        else:
            fastest, elements = self._placement.orders.get(shape, (len(shape) - 1, 1))
            abreast = max(shape[fastest] // min(elements, self.each(shape)), 1)
            if axis == fastest:
                found = min(abreast, self.threads), min(abreast, lanes)
            else:
                found = max(self.threads // abreast, 1), max(lanes // abreast, 1)
        return min(found[0], shape[axis]), min(found[1], shape[axis])

    def _words(self, value: int) -> float:
        kind = self._types[value]
        return max(self.each(kind.shape) * kind.bytes / WORD_BYTES, 1)

    def _warps_down(self, op: Op, on_units: dict[Op, Product], wide: set[Op]) -> int:
        """0 for a product that is alone, which the estimator lays out."""
        blocks, warps = self._placement.blocks, self._warps
        together = [each for each in on_units if blocks[each] is blocks[op]]
        if len(together) == 1:
            return 0
        if op in wide:
            feeds = op in self._placement.feeding
            return warps if feeds else min(warps, int(on_units[op].m) // _WARP_ROWS)
        last = on_units[next(each for each in reversed(together) if each not in wide)]
        return warps if last.m >= last.n else 1

    def _held(self, op: Op, is_direct: bool, down: int) -> int:
        """The flag for a left operand that is in registers. One from before the loop stays there,
        unless each warp would need all of it."""
        loops, load = self._placement.loops, self._placement.load_of(op.ins[0])
        is_kept = load and len(loops[load]) < len(loops[op]) and down in (0, self._warps)
        return estimator.A_COMPUTED if is_direct else estimator.A_KEPT if is_kept else 0

    def _product(self, op: Op) -> Product:
        """For one run of its block."""
        a, b = op.ins[:2]
        left, result = self._types[a], self._types[op.outs[0]]
        precision = op.attributes.get("inputPrecision", "ieee") if left.bytes == 4 else ""
        times, element_bytes = _EMULATED.get(precision, (1, left.bytes))
        flags = (
            estimator.NO_MATRIX_UNITS * (precision == "ieee")
            | estimator.A_ALONG_M * (self._is_along_rows(a) is False)
            | estimator.B_ALONG_N * (self._is_along_rows(b) is True)
        )
        m, n, k = math.prod(result.shape[:-1]), result.shape[-1], left.shape[-1]
        return Product(times, m, n, k, element_bytes, flags)

    def _is_along_rows(self, operand: int) -> bool | None:
        """Whether its memory is contiguous along its last axis. None if it was computed, or its
        memory is contiguous along none."""
        load = self._placement.load_of(operand)
        if not load or (axis := self._placement.vectors[load].axis) is None:
            return None
        is_last = axis == len(self._types[load.ins[0]].shape) - 1
        return is_last != self._placement.is_transposed(operand)

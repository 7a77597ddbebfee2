"""Where Triton's back end will keep each value, and which loads it will issue ahead.

A product's operands pass through shared memory, but for a left one that was just computed. All
other data is in registers. The rules follow Triton's passes for NVIDIA's GPUs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from runtime_plugin.adapters.triton.reader.ir import (
    ACCESSES,
    LOADS,
    LOOPS,
    PRODUCTS,
    REDUCTIONS,
    STORES,
    VIEWS,
    Block,
    Op,
    Program,
    walk,
)
from runtime_plugin.adapters.triton.reader.vectors import Vector

WORD_BYTES = 4  # of a register, and of the narrowest copy that can be issued ahead


class Placement:
    def __init__(self, program: Program, vectors: dict[Op, Vector]) -> None:
        self.program, self.vectors = program, vectors
        self.ops: list[Op] = []  # in order, less those that say how a reduction combines
        self.blocks: dict[Op, Block] = {}
        self.loops: dict[Op, tuple[Op, ...]] = {}  # around each, from the outermost
        self._starts: dict[Op, int] = {}
        self._ends: dict[Op, int] = {}
        self._births: dict[int, int] = {}
        for blocks in program.functions.values():
            self._number(blocks, ())
        self.products = [op for op in self.ops if op.name in PRODUCTS]
        self.feeders = {op: self._feeders(op) for op in self.products}
        self.chained = {
            each
            for op, feeders in self.feeders.items()
            for feeder in feeders
            if feeder.name in PRODUCTS
            for each in (op, feeder)
        }
        self.from_products = self._from_products()
        self.ahead = {op for op in self.ops if op.name in LOADS and self._can_go_ahead(op)}
        self.operands = {self.root(value) for op in self.products for value in op.ins[:2]}
        self.live_words, self.most_words = self._register_peaks()

    def root(self, value: int) -> int:
        """The value that this is a view of."""
        while (maker := self.program.makers.get(value)) and maker.name in VIEWS:
            value = maker.ins[0]
        return value

    def load_of(self, value: int) -> Op | None:
        maker = self.program.makers.get(self.root(value))
        return maker if maker and maker.name in LOADS else None

    def is_transposed(self, value: int) -> bool:
        """From its root."""
        maker = self.program.makers.get(value)
        if not maker or maker.name not in VIEWS:
            return False
        return self.is_transposed(maker.ins[0]) != (maker.name == "trans")

    def shared_operands(self, product: Op) -> list[int]:
        """The roots of those that it reads from shared memory."""
        a, b = product.ins[:2]
        return [*map(self.root, (a, b) if self.load_of(a) or self.is_transposed(a) else (b,))]

    def shared_bytes(self, ahead: set[Op]) -> int:
        """The most that is held at once, besides the buffers of the loads in `ahead`."""
        uses = (
            (value, op)
            for op in self.products
            for value in self.shared_operands(op)
            if self.program.makers.get(value) not in ahead
        )
        spans = [(self._births.get(v, 0), end + 1, v) for v, end in self._last_uses(uses).items()]
        return max(self._held_bytes(spans))

    def waits(self, ahead: set[Op]) -> Counter[Block]:
        """How often one run of each block waits for loads that are not in `ahead`. A compiler
        issues loads together until one needs another's result, or a barrier or a store is due."""
        waits: Counter[Block] = Counter()
        pending: defaultdict[Block, set[int]] = defaultdict(set)  # values that are on their way
        for op in self.ops:
            values = pending[self.blocks[op]]
            is_dependent = not values.isdisjoint(op.ins)
            if op.name in LOADS and op not in ahead:
                if is_dependent or not values:
                    waits[self.blocks[op]] += 1
                    values.clear()
                values.update(op.outs)
            elif op.regions or op.name in PRODUCTS | (ACCESSES - LOADS) or "barrier" in op.name:
                values.clear()
            elif is_dependent:
                values.update(op.outs)
        return waits

    def _number(self, blocks: Iterable[Block], loops: tuple[Op, ...]) -> None:
        for block in blocks:
            self._births |= dict.fromkeys(block.arguments, len(self.ops) - bool(self.ops))
            for op in block.ops:
                self._starts[op], self.blocks[op], self.loops[op] = len(self.ops), block, loops
                self.ops.append(op)
                for region in () if op.name in REDUCTIONS else op.regions:
                    self._number(region, (*loops, op) if op.name in LOOPS else loops)
                self._ends[op] = len(self.ops) - 1
                self._births |= dict.fromkeys(op.outs, self._ends[op])

    def _feeders(self, product: Op) -> set[Op]:
        """The operations of its own block that its two operands are computed by."""
        found, waiting = set(), product.ins[:2]
        while waiting:
            maker = self.program.makers.get(waiting.pop())
            if maker and maker not in found and self.blocks[maker] is self.blocks[product]:
                found.add(maker)
                waiting += maker.ins
        return found

    def _from_products(self) -> set[int]:
        """The values that are spread over the threads as a product's result is."""
        found, types, flows = set(), self.program.types, self.program.flows
        for op in self.ops:
            for value in (each for each in op.outs if len(types[each].shape) > 1):
                if op.name in PRODUCTS or not found.isdisjoint(flows.get(value, op.ins)):
                    found.add(value)
        return found

    def _can_go_ahead(self, load: Op) -> bool:
        """Triton pipelines an innermost `for`: the loads that feed its products, or all its loads
        if the loop itself gives `num_stages`."""
        loop = self.loops[load][-1] if self.loops[load] else None
        if not loop or loop.name != "for" or self.blocks[load] is not loop.regions[0][0]:
            return False
        kind = self.program.types[load.ins[0]]
        if not kind.shape or self.vectors[load].elements * kind.bytes < WORD_BYTES:
            return False
        if any(op.name in LOOPS for op in walk(loop.regions[0])):
            return False
        if "num_stages" in loop.attributes:
            return bool(loop.attributes["num_stages"][0] > 1)
        return any(load in feeders for feeders in self.feeders.values())

    def _register_peaks(self) -> tuple[float, float]:
        """The most words of data that all the threads hold: where they must, and anywhere. Between
        products, reductions, loops and stores, a compiler can finish one element before the next.
        No store goes ahead of an earlier load, since the two may overlap."""
        types, makers = self.program.types, self.program.makers
        shared = {(value, op) for op in self.products for value in self.shared_operands(op)}
        uses = [(self.root(v), op) for op in self.ops if op.name not in VIEWS for v in op.ins]
        uses = [
            (value, op)
            for value, op in uses
            if (value, op) not in shared
            and types[value].kind in ("float", "integer")
            and not (types[value].is_mask or value in self.program.addressing)
            and not (value in makers and makers[value].name == "constant")
        ]
        last = self._last_uses(uses)
        across = self._held_bytes((self._births[v] + 1, end, v) for v, end in last.items())
        needed = [0]
        for op in self.ops:
            held = across[self._starts[op]]
            if op.name in PRODUCTS | STORES:
                dying = (v for v in op.ins[:2] if last.get(v) == self._starts[op])
                needed.append(held + sum(map(self.bytes_of, (*op.outs, *dying))))
            elif op.name in REDUCTIONS:
                needed.append(held + sum(map(self.bytes_of, op.outs)))
            elif op.name in LOOPS:
                needed.append(held + sum(self.bytes_of(v) for v in op.outs if v in last))
        anywhere = self._held_bytes((self._births[v], end, v) for v, end in last.items())
        return max(needed) / WORD_BYTES, max(*needed, *anywhere) / WORD_BYTES

    def bytes_of(self, value: int) -> int:
        return self.program.types[value].size * self.program.types[value].bytes

    def _last_uses(self, uses: Iterable[tuple[int, Op]]) -> dict[int, int]:
        """A value from before a loop is needed until that loop ends."""
        last: dict[int, int] = {}
        for value, op in uses:
            born = self._births[value]
            loops = (self._ends[loop] for loop in self.loops[op] if self._starts[loop] > born)
            last[value] = max(last.get(value, 0), next(loops, self._starts[op]))
        return last

    def _held_bytes(self, spans: Iterable[tuple[int, int, int]]) -> list[int]:
        """At each operation. A span is its first place, the one past its last, and a value."""
        changes = [0] * (len(self.ops) + 2)
        for first, end, value in spans:
            if first < end:
                changes[first] += self.bytes_of(value)
                changes[end] -= self.bytes_of(value)
        return list(accumulate(changes))

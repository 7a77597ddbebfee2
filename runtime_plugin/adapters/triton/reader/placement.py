"""How long each value is held, in registers or in shared memory, and which loads Triton's back end
will issue ahead. The rules follow its passes for NVIDIA's GPUs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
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
Shared = Mapping[Op, list[int]]  # for each product, the values that it reads from shared memory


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
        self._operand_makers = self._makers((op, op.ins[:2]) for op in self.products)
        self.feeding = self._makers((op, op.ins) for op in self.products)
        self.from_products = self._from_products()
        self.ahead = {op for op in self.ops if op.name in LOADS and self._can_go_ahead(op)}
        self.operands = {self.root(value) for op in self.products for value in op.ins[:2]}
        # Tensors of one shape lie over the threads as the widest access of that shape does.
        self.orders = {
            program.types[op.ins[0]].shape: (axis, elements)
            for op, (axis, elements) in sorted(vectors.items(), key=lambda pair: pair[1].elements)
            if axis is not None
        }
        self._data_uses = [
            (value, op)
            for op in self.ops
            if op.name not in VIEWS
            for value in filter(self._is_data, map(self.root, op.ins))
        ]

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

    def bytes_of(self, value: int) -> int:
        return self.program.types[value].size * self.program.types[value].bytes

    def shared_bytes(self, shared: Shared, ahead: set[Op]) -> float:
        """The most that is held at once, besides the buffers of the loads in `ahead`. A left
        operand that is only converted from such a load is read from its buffer."""
        uses = (
            (value, op)
            for op, values in shared.items()
            for value in values
            if self.program.makers.get(value) not in ahead
            and (
                self.load_of(value) or value in self.from_products or value == self.root(op.ins[1])
            )
        )
        spans = ((self._births[v], end + 1, v) for v, end in self._last_uses(uses).items())
        return max(self._held(spans, self.bytes_of))

    def registers(self, shared: Shared, words: Callable[[int], float]) -> tuple[float, float]:
        """The most that a thread holds: where it must, and anywhere. Between products, reductions,
        loops and stores, a compiler can finish one element before the next. No store goes ahead of
        an earlier load, since the two may overlap."""
        last = self._last_uses(
            (value, op)
            for value, op in self._data_uses
            if value not in shared.get(op, ()) or not self.load_of(value)
        )
        across = self._held(((self._births[v] + 1, end, v) for v, end in last.items()), words)
        needed = [0.0]
        for at, op in enumerate(self.ops):
            if op.name in PRODUCTS | STORES:
                dying = [v for v in op.ins[:2] if last.get(v) == at and v not in shared.get(op, ())]
                needed.append(across[at] + sum(map(words, (*op.outs, *dying))))
            elif op.name in REDUCTIONS | LOOPS:
                needed.append(across[at] + sum(words(v) for v in op.outs if v in last))
        anywhere = self._held(((self._births[v], end, v) for v, end in last.items()), words)
        return max(needed), max(*needed, *anywhere)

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

    def _makers(self, inputs: Iterable[tuple[Op, list[int]]]) -> set[Op]:
        """The operations that these values are computed by, within the block of their user."""
        found: set[Op] = set()
        for user, values in inputs:
            waiting = list(values)
            while waiting:
                maker = self.program.makers.get(waiting.pop())
                if maker and maker not in found and self.blocks[maker] is self.blocks[user]:
                    found.add(maker)
                    waiting += maker.ins
        return found

    def _is_data(self, value: int) -> bool:
        """Addresses, masks and constants are computed again where they are needed."""
        kind, maker = self.program.types[value], self.program.makers.get(value)
        is_cheap = kind.is_mask or value in self.program.addressing or not kind.shape
        return kind.kind != "pointer" and not (is_cheap or (maker and maker.name == "constant"))

    def _from_products(self) -> set[int]:
        """The values that are spread over the threads as a product's result is."""
        found: set[int] = set()
        types, flows = self.program.types, self.program.flows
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
        return load in self._operand_makers

    def _last_uses(self, uses: Iterable[tuple[int, Op]]) -> dict[int, int]:
        """A value from before a loop is needed until that loop ends."""
        last: dict[int, int] = {}
        for value, op in uses:
            born = self._births[value]
            loops = (self._ends[loop] for loop in self.loops[op] if self._starts[loop] > born)
            last[value] = max(last.get(value, 0), next(loops, self._starts[op]))
        return last

    def _held(
        self, spans: Iterable[tuple[int, int, int]], size: Callable[[int], float]
    ) -> list[float]:
        """At each operation. A span is its first place, the one past its last, and a value."""
        changes = [0.0] * (len(self.ops) + 2)
        for first, end, value in spans:
            if first < end:
                changes[first] += size(value)
                changes[end] -= size(value)
        return list(accumulate(changes))

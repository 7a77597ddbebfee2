"""From a kernel's IR and the profile of a launch, to the estimator's counts."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

from runtime_plugin.adapters.triton.reader.calls import Given, tensor_of
from runtime_plugin.adapters.triton.reader.frontend import KEPT_PROGRAMS
from runtime_plugin.adapters.triton.reader.ir import (
    ACCESSES,
    ATOMICS,
    CASTS,
    LOADS,
    LOOPS,
    PRODUCTS,
    REDUCTIONS,
    VIEWS,
    Block,
    Op,
    Program,
)
from runtime_plugin.adapters.triton.reader.layouts import Layout, Target
from runtime_plugin.adapters.triton.reader.placement import Placement
from runtime_plugin.adapters.triton.reader.sampling import (
    LINE_BYTES,
    SECTOR_BYTES,
    Sampler,
    span_of,
)
from runtime_plugin.adapters.triton.reader.vectors import vectors
from runtime_plugin.estimator import Counts

# Instructions for one element, where they are not one of arithmetic: (arithmetic, special).
_INSTRUCTIONS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("exp2", "log2", "rsqrt", "sqrt", "sitofp", "fptosi", "uitofp"), (0, 1)),
    **dict.fromkeys(("exp", "log", "divf"), (1, 1)),
    **dict.fromkeys(("precise_sqrt", "precise_divf"), (6, 1)),
    **dict.fromkeys(("sin", "cos", "erf", "extern_elementwise"), (12, 1)),  # polynomials
    "truncf": (0.5, 0),  # converts a pair
    **dict.fromkeys(("negf", "absf", "bitcast", "join", "split"), (0, 0)),
}
_FREE = VIEWS | {"constant", "make_range", "poison", "for", "while", "if", "call"}
_DIVISIONS = frozenset({"divsi", "divui", "remsi", "remui"})
_DIVISION_INSTRUCTIONS = 20  # of integers, by one that is no constant: GPUs have no such unit
_SCAN_RUN = 8  # elements of a thread that lie side by side
_MOST = 1e18  # any count is cut to this, so that sums of them stay within a float32


class Reading:
    """What the mean program of one launch does, with any number of warps and stages."""

    def __init__(self, program: Program, given: Sequence[Given], grid: tuple[int, int, int]):
        self._static = static = _static(program, tuple(each.is_aligned for each in given))
        self._placement, self._types = static.placement, program.types
        self._profile = profile = static.sampler.profile(given, grid)
        self._groups = math.prod(grid)
        self._memory_bytes = sum(
            min(moved * self._groups, _bytes_in(given, place))
            for (place, _), moved in profile.array_bytes.items()
        )
        self._elementwise: defaultdict[tuple[str, tuple[int, ...]], float] = defaultdict(float)
        for block, times in profile.times.items():
            for key, count in static.elementwise.get(block, {}).items():
                self._elementwise[key] += count * times
        blocks = self._placement.blocks
        self._ran = [(op, times) for op in static.heavy if (times := profile.times[blocks[op]])]

    def counts(self, target: Target, warps: int, stages: int) -> Counts:
        placement, times_of = self._placement, self._profile.times
        stages = self._static.stages or stages
        layout = self._static.layout(target, warps, stages > 1)
        total: defaultdict[str, float] = defaultdict(float)
        for (field, shape), count in self._elementwise.items():
            total[field] += count * layout.each(shape)
        products: Counter[Any] = Counter()
        buffers: defaultdict[Block, float] = defaultdict(float)
        addresses: Counter[Block] = Counter()
        for op, times in self._ran:
            if op.name in LOOPS:
                total["steps"] += times_of[op.regions[-1][0]]
            elif op.name in REDUCTIONS:
                self._add_reduction(total, op, times, layout)
            elif op.name in PRODUCTS:
                products[layout.products[op]] += times
                self._add_computed_operands(total, layout.shared[op], times)
            elif op.name in ACCESSES:
                instructions = self._add_access(total, op, times, layout)
                if op.name == "load" and placement.loops[op]:
                    addresses[placement.blocks[op]] += instructions
                if op in layout.ahead:
                    # Only what wide products read from its buffer is held for one stage more.
                    is_brief = layout.is_wide and op.outs[0] not in placement.operands
                    held = placement.bytes_of(op.outs[0]) * (stages - is_brief) / stages
                    buffers[placement.blocks[op]] += held
            else:
                total["barriers"] += times
        total["waits"] = sum(count * times_of[block] for block, count in layout.waits.items())
        total["pipelined_waits"] = sum(times_of[block] for block in buffers)
        return Counts(
            groups=min(max(self._groups, 1), _MOST),
            threads=layout.threads,
            stages=stages if buffers else 1,
            longest=self._profile.longest,
            memory_bytes=min(self._memory_bytes, _MOST),
            live_registers=layout.live_registers,
            optional_registers=layout.most_registers - layout.live_registers,
            step_loads=max(addresses.values(), default=0),
            buffer_bytes=max(buffers.values(), default=0),
            shared_bytes=layout.shared_bytes,
            products=tuple(p._replace(times=min(p.times * n, _MOST)) for p, n in products.items()),
            **{field: min(count, _MOST) for field, count in total.items()},
        )

    def _add_access(self, total: dict[str, float], op: Op, times: float, layout: Layout) -> int:
        """Gives one thread's instructions for it."""
        placement, kind = self._placement, self._types[op.ins[0]]
        is_ahead = op in layout.ahead
        instructions = -(-kind.size // (layout.threads * placement.vectors[op].elements))
        if kind.kind == "descriptor":
            instructions = 1  # the copy engine does the rest
        way, size = "load" if op.name in LOADS else "store", kind.size * kind.bytes
        total["atomics" if op.name in ATOMICS else f"{way}s"] += times * instructions
        total[f"{way}_bytes"] += self._profile.sectors[op] * SECTOR_BYTES
        total[f"{way}_lines"] += self._profile.lines[op]
        if op.name in LOADS:
            is_operand = op.outs[0] in placement.operands
            total["copied_bytes"] += times * size * (is_operand or is_ahead)
            total["staged_bytes"] += times * size * (is_operand and not is_ahead)
            total["waited_loads"] += times * instructions * (not is_ahead)
            total["shared_loads"] += times * instructions * (is_ahead and not is_operand)
        elif placement.from_products.intersection(op.ins[1:2]):  # its threads first exchange it
            total["bank_cycles"] += times * 2 * size / LINE_BYTES
            total["barriers"] += times * 2
        return instructions

    def _add_computed_operands(
        self, total: dict[str, float], shared: list[int], times: float
    ) -> None:
        placement = self._placement
        for value in shared:
            maker = placement.program.makers.get(value)
            if not placement.load_of(value):
                written = self._profile.times[placement.blocks[maker]] if maker else times
                total["bank_cycles"] += min(written, times) * placement.bytes_of(value) / LINE_BYTES
                total["barriers"] += min(written, times)

    def _add_reduction(self, total: dict[str, float], op: Op, times: float, layout: Layout) -> None:
        """Each thread combines its own elements; then a warp's threads; then the warps."""
        kind, axis = self._types[op.ins[0]], op.attributes["axis"][0]
        each, (sharing, in_warp) = layout.each(kind.shape), layout.sharing(op.ins[0], axis)
        rows = -(-each * sharing // kind.shape[axis])  # that one thread has a part of
        rounds, combining = math.log2(sharing), len(op.regions[0][0].ops) - 1
        if op.name == "scan":  # it visits each element twice, and exchanges for each of its runs
            each, rows = 2 * each, max(rows, each // _SCAN_RUN)
        total["arithmetic"] += times * (
            combining * each + (combining + len(op.ins)) * rounds * rows
        )
        total["shuffles"] += times * rounds
        if sharing > in_warp:
            total["barriers"] += times * 2
            total["shared_loads"] += times * 2 * rows * len(op.ins)


class _Static:
    """All that does not depend on the launch's sizes."""

    def __init__(self, program: Program, aligned: tuple[bool, ...]) -> None:
        widths = vectors(program, aligned)
        self.sampler = Sampler(program, widths)
        self.placement = placement = Placement(program, widths)
        self.layout = cache(partial(Layout, placement))
        own = (placement.loops[op][-1].attributes.get("num_stages", [0]) for op in placement.ahead)
        self.stages = max(own, default=[0])[0]  # if a loop gives its own
        self.heavy: list[Op] = []  # the operations that are counted one by one
        self.elementwise: dict[Block, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
        for op in placement.ops:
            if op.name in ACCESSES | PRODUCTS | REDUCTIONS | LOOPS or "barrier" in op.name:
                self.heavy.append(op)
            elif op.outs and op.name not in _FREE:
                for field, count in _instructions(program, op).items():
                    shape = program.types[op.outs[0]].shape
                    self.elementwise[placement.blocks[op]][field, shape] += count


_static = lru_cache(KEPT_PROGRAMS)(_Static)


def _instructions(program: Program, op: Op) -> dict[str, float]:
    """For one element, by the field of the counts."""
    kind = program.types[op.outs[0]]
    makers = [program.makers.get(each) for each in op.ins]
    names = [maker.name if maker else "" for maker in makers]
    if op.name in _DIVISIONS and names[1] != "constant":
        return {"arithmetic": _DIVISION_INSTRUCTIONS}
    is_logic = kind.is_mask and op.name not in ("cmpi", "cmpf")  # a comparison takes it in
    if op.outs[0] in program.addressing or kind.kind == "pointer" or is_logic or op.name in CASTS:
        return {"index": 1}
    if op.name in ("addf", "subf") and "mulf" in names:
        return {}  # a multiply-add
    arithmetic, special = _INSTRUCTIONS.get(op.name, (1, 0))
    return {"arithmetic": arithmetic * max(kind.bytes / 4, 1), "special": special}


def _bytes_in(given: Sequence[Given], place: int) -> float:
    """That the argument holds. Infinite if it is no tensor."""
    tensor: Any = tensor_of(given[place].value) if 0 <= place < len(given) else None
    if not hasattr(tensor, "stride"):
        return math.inf
    return float(min(tensor.numel(), span_of(tensor)) * tensor.element_size())

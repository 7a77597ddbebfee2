"""Follows a few of a launch's programs, to see how often each block of the IR runs and what memory
it touches. Only the integers and pointers that decide that are computed.

A loop runs twice at most, for its first iteration and for one in the middle. So the time does not
depend on the sizes. One that carries an integer which does not grow evenly, as by doubling, is
followed through its first iterations instead.

Integers are read from tensors in the host's memory, and never from the GPU's. Those are guessed:

- Each is `GUESSED_LENGTH` more than the one before it in memory, from the first that this iteration
  loads. So a length, or the difference of two offsets, is `GUESSED_LENGTH`, and a gather is
  scattered.
- An atomic counter hands out its numbers to all programs in turn.
- A mask that depends on a guess hides nothing, and such a branch goes the longer way.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from runtime_plugin.adapters.triton.reader.calls import Given, is_descriptor, tensor_of
from runtime_plugin.adapters.triton.reader.ir import (
    ACCESSES,
    CASTS,
    LOADS,
    LOOPS,
    VIEWS,
    Block,
    Op,
    Program,
    Unreadable,
    successors,
    walk,
)
from runtime_plugin.adapters.triton.reader.vectors import Vector

GUESSED_LENGTH = 1024  # a usual sequence: long enough that loops outweigh what surrounds them
GUESSED_TRIPS = 8  # of a `while` whose end cannot be worked out
SECTOR_BYTES, LINE_BYTES = 32, 128
# Places along the grid's diagonal, and their weights: Lobatto's rule. It has both ends, where the
# longest program and the ragged one are, and is exact for work that grows evenly.
_SAMPLES = ((0, 1 / 12), (0.276, 5 / 12), (0.724, 5 / 12), (1, 1 / 12))
_ARRAY_BITS = 48  # the tensor that is argument i lies at the address (i + 1) << _ARRAY_BITS
_MOST_ELEMENTS = 1 << 25  # of all the tensors that are computed, at 8 bytes each
_MOST_OPS = 200_000  # that one program is followed through
_MOST_TRIPS = 1 << 40
_UNEVEN = frozenset({"muli", "shli", "shrsi", "shrui", "divsi", "divui", "while"})
_UNEVEN_TRIPS = {"for": 16, "while": 64}  # that are followed; 64 halvings end any integer

_INTEGER: dict[str, Callable[..., Any]] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "absi": np.abs,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "select": np.where,
    "minsi": np.minimum,
    "minui": np.minimum,
    "maxsi": np.maximum,
    "maxui": np.maximum,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": np.right_shift,
    "remsi": np.fmod,
    "remui": np.fmod,
    "divui": np.floor_divide,
    "divsi": lambda a, b: (a - np.fmod(a, b)) // b,
}
_COMPARISONS = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
_COMPARISONS |= {"gt": np.greater, "ge": np.greater_equal}


@dataclass
class Profile:
    """Of the mean program, from its start to its end."""

    times: Counter[Any] = field(default_factory=Counter)  # that each Block runs
    sectors: Counter[Any] = field(default_factory=Counter)  # that each access touches
    lines: Counter[Any] = field(default_factory=Counter)
    array_bytes: Counter[Any] = field(default_factory=Counter)  # by argument, and whether loaded
    longest: float = 1  # the longest program's work, over the mean


class Sampler:
    def __init__(self, program: Program, vectors: dict[Op, Vector]) -> None:
        self.program, self.vectors = program, vectors
        needed, types = program.addressing, program.types
        self.followed: dict[Block, list[Op]] = {}
        self.work: dict[Block, int] = {}
        functions = program.functions.values()
        for region in (*functions, *(each for op in program.ops for each in op.regions)):
            for block in region:
                self.work[block] = sum(types[each].size for op in block.ops for each in op.outs)
                self.followed[block] = [
                    op
                    for op in block.ops[:-1]
                    if op.name in ACCESSES | _CONTROL.keys() or not needed.isdisjoint(op.outs)
                ]
        loops = [op for op in program.ops if op.name in LOOPS]
        self.repeated = {each for op in loops for region in op.regions for each in walk(region)}
        self.uneven = {op for op in loops if self._is_uneven(op)}
        made = (program.makers.get(value) for value in needed)
        elements = sum(types[op.outs[0]].size for op in made if op and op.name not in VIEWS)
        if elements > _MOST_ELEMENTS:
            raise Unreadable(f"its addresses take {elements:,} integers, too many to compute")

    def _is_uneven(self, loop: Op) -> bool:
        program, body = self.program, loop.regions[-1][0]
        carried = loop.regions[0][0].arguments[loop.name == "for" :]
        return any(
            own in program.addressing
            and program.types[own].kind == "integer"
            and (maker := program.makers.get(value))
            and maker.name in _UNEVEN
            and maker in body.ops
            and own in program.sources([value])
            for own, value in zip(carried, body.ops[-1].ins, strict=True)
        )

    def profile(self, given: Sequence[Given], grid: tuple[int, int, int]) -> Profile:
        weights: Counter[Any] = Counter()
        for along, weight in _SAMPLES if math.prod(grid) else ():
            weights[tuple(round(along * (extent - 1)) for extent in grid)] += weight  # type: ignore[assignment]
        profile, works = Profile(), [0.0]
        with np.errstate(all="ignore"):
            for place, weight in weights.items():
                run = _Run(self, profile, given, grid, place)
                run.function(self.program.entry, weight)
                works.append(run.work / weight)
        mean = sum(self.work[block] * times for block, times in profile.times.items())
        profile.longest = max(works) / mean if mean else 1
        return profile


class _Run:
    """One program. A tensor's value keeps an extent of 1 along each axis where it is the same."""

    def __init__(
        self,
        sampler: Sampler,
        profile: Profile,
        given: Sequence[Given],
        grid: Sequence[int],
        place: Sequence[int],
    ) -> None:
        self.sampler, self.program, self.types = sampler, sampler.program, sampler.program.types
        self.profile, self.given, self.grid, self.place = profile, given, grid, place
        self.values: dict[int, Any] = {}
        self.guessed: set[int] = set()
        self.first_loaded: dict[int, Any] = {}  # an index, by argument
        self.work, self.ops = 0.0, 0
        self.turns = 0  # that it took at atomic counters
        self.is_stepping = False  # through an uneven loop
        for at, (value, (_, argument, _)) in enumerate(
            zip(self.program.arguments, given, strict=True)
        ):
            address = np.int64((at + 1) << _ARRAY_BITS)
            if is_descriptor(argument):
                self.values[value] = (address, *argument.shape, *argument.strides)
            elif self.types[value].kind == "pointer":
                self.values[value] = address
            elif self.types[value].kind == "integer":
                self.values[value] = np.int64(min(argument, 2**63 - 1))

    def function(self, blocks: list[Block], times: float) -> list[int]:
        """Gives the values that it returns."""
        end = self.block(blocks[0], times)
        while end.name != "return":
            ways = successors(end, blocks)
            taken = 0 if len(ways) == 1 else self.way(end.ins[0], [[block] for block, _ in ways])
            block, passed = ways[taken]
            self.hand_on(passed, block.arguments)
            end = self.block(block, times)
        return end.ins

    def block(self, block: Block, times: float) -> Op:
        ops, values, guessed = self.sampler.followed[block], self.values, self.guessed
        self.profile.times[block] += times  # type: ignore[assignment]
        self.work += times * self.sampler.work[block]
        self.ops += len(ops) + 1
        if self.ops > _MOST_OPS:
            raise Unreadable(f"one program takes more than {_MOST_OPS:,} operations to follow")
        for op in ops:
            if control := _CONTROL.get(op.name):
                control(self, op, times)
                continue
            ins = [values.get(each) for each in op.ins]
            result = self.access(op, times) if op.name in ACCESSES else self.compute(op, ins)
            for value in self.program.addressing.intersection(op.outs):
                kind = self.types[value]
                is_guess = result is None or not guessed.isdisjoint(op.ins)
                (guessed.add if is_guess else guessed.discard)(value)
                if result is None:
                    result = self.guess(op, value)
                elif is_guess and kind.is_mask and kind.shape and op.name in ("cmpi", "splat"):
                    result = np.True_
                values[value] = result
                result = None
        return block.ops[-1]

    def compute(self, op: Op, ins: list[Any]) -> Any:
        """None if it cannot be."""
        name, kind = op.name, self.types[op.outs[0]]
        if any(each is None for each in ins):
            return None
        if name in _INTEGER:
            return _INTEGER[name](*ins)
        if name in ("splat", "broadcast") or (name in VIEWS and not np.ndim(ins[0])):
            return ins[0]
        if name == "addptr":
            return ins[0] + ins[1] * kind.bytes
        if name == "constant":
            value = op.attributes.get("value")
            return None if value is None else (np.bool_ if kind.is_mask else np.int64)(value)
        if name == "expand_dims":
            return np.expand_dims(ins[0], op.attributes["axis"][0])
        if name == "cmpi":
            word = op.attributes["value"]
            operands = (each.astype(np.uint64) for each in ins) if word[0] == "u" else ins
            return _COMPARISONS[word[-2:]](*operands)
        if name in CASTS:
            return ins[0].astype(bool if kind.is_mask else np.int64, copy=False)
        if name == "make_range":
            return np.arange(kind.size) + op.attributes["start"][0]
        if name in ("get_program_id", "get_num_programs"):
            along = self.place if name == "get_program_id" else self.grid
            return np.int64(along["xyz".index(op.attributes["value"])])
        if name == "trans":
            return ins[0].transpose(op.attributes["order"])
        if name in VIEWS:
            return np.broadcast_to(ins[0], self.types[op.ins[0]].shape).reshape(kind.shape)
        return tuple(ins) if name == "make_tensor_descriptor" else None

    def guess(self, op: Op, value: int) -> Any:
        kind = self.types[value]
        if kind.is_mask or kind.kind == "descriptor":
            return np.True_ if kind.is_mask else None
        index = np.arange(kind.size).reshape(kind.shape)
        if op.name == "atomic_rmw" and not kind.shape:
            self.turns += 1
            turn = int(op in self.sampler.repeated)
            return turn * math.prod(self.grid) + np.ravel_multi_index(
                self.place, self.grid, order="F"
            )
        if op.name == "load" and (address := self.values.get(op.ins[0])) is not None:
            index = address // kind.bytes
            first = self.first_loaded.setdefault(_argument_at(address), index.flat[0])
            index = abs(index - first) % (1 << 20)
        return GUESSED_LENGTH * (index + 1)

    def access(self, op: Op, times: float) -> Any:
        """Counts it. Gives what it loads, if that is needed and can be had."""
        kind, (axis, elements) = self.types[op.ins[0]], self.sampler.vectors[op]
        addresses, mask = self.addresses(op)
        each = (*[slice(None)] * (axis or 0), slice(None, None, elements)) if elements > 1 else ()
        shape = np.broadcast_shapes(np.shape(addresses), np.shape(mask))
        firsts = np.broadcast_to(addresses, shape)[each if shape else ()]
        active = firsts[np.broadcast_to(mask, shape)[each if shape else ()]]
        sectors = np.sort(active // SECTOR_BYTES, axis=None)
        count, argument = _distinct(sectors) * times, _argument_at(addresses)
        self.profile.sectors[op] += count
        self.profile.lines[op] += _distinct(sectors // (LINE_BYTES // SECTOR_BYTES)) * times
        self.profile.array_bytes[argument, op.name in LOADS] += count * SECTOR_BYTES
        is_needed = op.name == "load" and op.outs[0] in self.program.addressing
        if not (is_needed and 0 <= argument < len(self.given)):
            return None
        table = _table(self.given[argument].value, kind.bytes)
        if table is None:
            return None
        index = (addresses - ((argument + 1) << _ARRAY_BITS)) // kind.bytes
        other = self.values.get(op.ins[2], 0) if len(op.ins) > 2 else 0
        return np.where(mask, table.take(index, mode="clip").astype(np.int64), other)

    def addresses(self, op: Op) -> tuple[Any, Any]:
        """And which of them are used."""
        place: list[Any] = [self.values.get(each) for each in op.place]
        kind, (where, *offsets) = self.types[op.ins[0]], place
        if where is None:
            return np.arange(kind.size).reshape(kind.shape) * kind.bytes, np.True_
        if kind.kind != "descriptor":
            if op.mask is None or (op.mask in self.guessed and not kind.shape):
                return where, np.True_
            return where, self.values[op.mask].astype(bool, copy=False)
        rank, (addresses, *sizes), mask = len(offsets), where, np.True_
        for at, offset in enumerate(offsets):
            index = offset if np.ndim(offset) else offset + np.arange(kind.shape[at])
            index = index.reshape(-1, *[1] * (rank - 1 - at))
            addresses = addresses + index * (sizes[rank + at] * kind.bytes)
            if self.guessed.isdisjoint(op.place):
                mask = mask & (index >= 0) & (index < sizes[at])
        return addresses, mask

    def way(self, test: int, ways: list[list[Block]]) -> int:
        if test not in self.guessed:
            return 0 if self.values[test] else 1
        lengths = [sum(1 for _ in walk(blocks)) for blocks in ways]
        returns = [len(way) == 1 and way[0].ops[0].name == "return" for way in ways]
        return int((not returns[1], lengths[1]) > (not returns[0], lengths[0]))

    def hand_on(self, sources: Sequence[int], targets: Sequence[int]) -> None:
        given = [(self.values.get(each), each in self.guessed) for each in sources]
        for target, (value, is_guess) in zip(targets, given, strict=True):
            self.values[target] = value
            (self.guessed.add if is_guess else self.guessed.discard)(target)

    def branch(self, op: Op, times: float) -> None:
        if region := op.regions[self.way(op.ins[0], op.regions)]:
            self.hand_on(self.block(region[0], times).ins, op.outs)

    def call(self, op: Op, times: float) -> None:
        callee = self.program.functions[op.attributes["value"]]
        self.hand_on(op.ins, callee[0].arguments)
        self.hand_on(self.function(callee, times), op.outs)

    def for_loop(self, op: Op, times: float) -> None:
        body, (low, high, step) = op.regions[0][0], (int(self.values[v]) for v in op.ins[:3])
        counter, carried = body.arguments[0], body.arguments[1:]
        trips = -((low - high) // step) if step else 0
        if trips <= 0 and not self.guessed.isdisjoint(op.ins[:3]):
            trips = -(-GUESSED_LENGTH // max(abs(step), 1))
        self.hand_on([op.ins[0], *op.ins[3:]], body.arguments)

        def iterate(index: int, weight: float) -> None:
            self.values[counter] = np.int64(low) + index * np.int64(step)
            self.first_loaded.clear()
            self.hand_on(self.block(body, times * weight).ins, carried)

        if op in self.sampler.uneven:
            count = min(trips, _UNEVEN_TRIPS[op.name])
            with self.stepping():
                for index in range(count):
                    iterate(index, min(trips, _MOST_TRIPS) / count)
        elif trips > 0:
            self.rest(min(trips, _MOST_TRIPS), iterate, self.first(iterate, carried))
        self.hand_on(carried, op.outs)

    def while_loop(self, op: Op, times: float) -> None:
        (test,), (body,) = op.regions
        condition, *passed = test.ops[-1].ins

        def goes_on(weight: float = 0) -> bool:
            self.block(test, times * weight)
            return bool(self.values[condition])

        def iterate(_: int, weight: float) -> None:
            self.first_loaded.clear()
            goes_on(weight)
            self.hand_on(passed, body.arguments)
            self.hand_on(self.block(body, times * weight).ins, test.arguments)

        self.hand_on(op.ins, test.arguments)
        turns = self.turns

        def is_guess() -> bool:
            """Whether ending at once would be an accident of the guesses."""
            return condition in self.guessed and not self.is_stepping and self.turns == turns

        if op in self.sampler.uneven and goes_on():
            with self.stepping():
                for _ in itertools.takewhile(lambda _: goes_on(), range(_UNEVEN_TRIPS[op.name])):
                    iterate(0, 1)
        elif goes_on() or is_guess():
            go_to = self.first(iterate, test.arguments)
            trips = _first_false(lambda index: go_to(index) or goes_on())
            is_doubtful = trips is None or (trips == 1 and is_guess())
            self.rest(GUESSED_TRIPS if is_doubtful else trips or 1, iterate, go_to)
        goes_on(1)
        self.hand_on(passed, op.outs)

    @contextlib.contextmanager
    def stepping(self) -> Iterator[None]:
        was, self.is_stepping = self.is_stepping, True
        yield
        self.is_stepping = was

    def first(
        self, iterate: Callable[[int, float], None], carried: Sequence[int]
    ) -> Callable[[int], None]:
        """Runs a loop's first iteration. Gives a function that sets what the loop carries to its
        value before any iteration, if each adds to it what the first did."""
        starts = {each: self.values.get(each) for each in self.program.addressing & {*carried}}
        iterate(0, 1)
        steps = {
            each: self.values[each] - start
            for each, start in starts.items()
            if self.types[each].kind != "descriptor" and not self.types[each].is_mask
        }

        def go_to(index: int) -> None:
            self.values.update({each: starts[each] + index * steps[each] for each in steps})

        return go_to

    def rest(
        self, trips: int, iterate: Callable[[int, float], None], go_to: Callable[[int], None]
    ) -> None:
        if trips > 1:
            go_to(trips // 2)
            iterate(trips // 2, trips - 1)
            go_to(trips)


_CONTROL: dict[str, Callable[[_Run, Op, float], None]] = {
    "if": _Run.branch,
    "call": _Run.call,
    "for": _Run.for_loop,
    "while": _Run.while_loop,
}


def _first_false(holds: Callable[[int], bool]) -> int | None:
    """From 1 up, if it stays false from there on. None if it never is."""
    high = 1
    while holds(high):
        if (high := 2 * high) > _MOST_TRIPS:
            return None
    low = high // 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return high


def _argument_at(addresses: Any) -> int:
    return ((int(addresses.flat[0]) + (1 << _ARRAY_BITS - 1)) >> _ARRAY_BITS) - 1


def _distinct(ordered: Any) -> Any:
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(ordered.size)


def _table(argument: Any, element_bytes: int) -> Any:
    """The memory of a tensor on the host, with no copy. None for any other."""
    tensor = tensor_of(argument)
    if getattr(tensor, "is_cpu", False) and tensor.element_size() == element_bytes:
        with contextlib.suppress(RuntimeError, TypeError):  # a fake tensor has no memory
            span = span_of(tensor)
            return tensor.as_strided((span,), (1,)).numpy() if span else None
    return None


def span_of(tensor: Any) -> int:
    """Elements, from its first to its last."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((extent - 1) * stride for extent, stride in steps) if tensor.numel() else 0

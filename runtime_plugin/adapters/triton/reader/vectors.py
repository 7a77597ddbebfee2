"""How many elements one instruction of each load and store moves.

That depends on what the compiler can prove, and not on the addresses: rows of 1,000 float16s are
aligned, but Triton knows of a size only whether 16 divides it. So this proves what Triton's own
analysis of axes does. Every figure here is a power of two.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from runtime_plugin.adapters.triton.reader.calls import ALIGNMENT
from runtime_plugin.adapters.triton.reader.ir import ACCESSES, CASTS, Op, Program, Type

VECTOR_BYTES = 16
_ANY = 1 << 30  # divides zero


class Axis(NamedTuple):
    """Of an integer or a pointer, along one axis. A pointer counts in elements."""

    contiguity: int = 1  # it rises by one, in runs of this length
    constancy: int = 1  # it stays the same, in runs of this length
    divisibility: int = 1  # divides the first of each rising run

    @property
    def factor(self) -> int:
        """Divides every element."""
        return self.divisibility if self.contiguity == 1 else 1


class Vector(NamedTuple):
    axis: int | None  # along which the addresses are contiguous, if any
    elements: int


Axes = tuple[Axis, ...]  # a scalar has one


def vectors(program: Program, aligned: Sequence[bool]) -> dict[Op, Vector]:
    """`aligned` has an entry for each of the program's arguments."""
    known = _analyse(program, aligned)
    return {op: _vector(program, op, known) for op in program.ops if op.name in ACCESSES}


def _vector(program: Program, op: Op, known: dict[int, Axes]) -> Vector:
    kind = program.types[op.ins[0]]
    most = VECTOR_BYTES // kind.bytes
    if kind.kind == "descriptor":
        return Vector(len(kind.shape) - 1, most)
    axes = known.get(op.ins[0], _unknown(kind))
    at = max(reversed(range(len(axes))), key=lambda each: axes[each].contiguity)
    if op.mask is not None:
        most = min(most, known.get(op.mask, _unknown(kind))[at].constancy)
    along = axes[at]
    return Vector(at if along.contiguity > 1 else None, min(most, *along[::2]))


def _analyse(program: Program, aligned: Sequence[bool]) -> dict[int, Axes]:
    """What a loop carries is first taken to be as it starts, and weakened until it holds."""
    types, needed = program.types, program.addressing
    known: dict[int, Axes] = {}
    for value, is_aligned in zip(program.arguments, aligned, strict=True):
        unit = types[value].bytes if types[value].kind == "pointer" else 1
        known[value] = (Axis(1, 1, ALIGNMENT // unit if is_aligned else 1),)
    flows = program.flows | {
        op.regions[0][0].arguments[0]: [op.ins[0], op.ins[2]]
        for op in program.ops
        if op.name == "for"
    }

    def axes_of(value: int) -> Axes:
        if value in flows:
            known[value] = _common(
                [known[each] for each in (value, *flows[value]) if each in known]
            )
            for source in flows[value]:
                if source in flows and source not in known:
                    known[value] = _common([known[value], axes_of(source)])
        return known.get(value) or _unknown(types[value])

    ops = [op for op in program.ops if op.outs and not needed.isdisjoint(op.outs)]
    before = None
    while known != before:
        before = dict(known)
        for op in ops:
            for value in op.outs:
                if value not in flows:
                    axes = _result(program, op, [axes_of(each) for each in op.ins])
                    axes = _hinted(op, types[value], axes or _unknown(types[value]))
                    known[value] = _common([known.get(value, axes), axes])
        for value in flows.keys() & needed:
            axes_of(value)
    return known


def _result(program: Program, op: Op, ins: list[Axes]) -> Axes | None:
    kind, name = program.types[op.outs[0]], op.name
    shape = kind.shape or (1,)
    if name == "make_range":
        return (Axis(kind.size, 1, _power_in(op.attributes["start"][0])),)
    if name in ("constant", "splat"):
        power = ins[0][0].divisibility if ins else _power_in(op.attributes.get("value", 1))
        return tuple(Axis(1, extent, power) for extent in shape)
    if name == "expand_dims":
        at, added = op.attributes["axis"][0], Axis(1, 1, min(each.factor for each in ins[0]))
        return (*ins[0][:at], added, *ins[0][at:])
    if name == "broadcast":
        pairs = zip(ins[0], program.types[op.ins[0]].shape, shape, strict=True)
        return tuple(axis if was > 1 else axis._replace(constancy=now) for axis, was, now in pairs)
    if name == "trans":
        return tuple(ins[0][at] for at in op.attributes["order"])
    if name in CASTS:
        return ins[0]
    if name == "select":
        test = ins[0] if program.types[op.ins[0]].shape else [Axis(1, _ANY)] * len(shape)
        return tuple(map(_chosen, test, _common(ins[1:])))
    if name == "load":
        return tuple(Axis(1, min(a.constancy for a in axes)) for axes in zip(*ins, strict=True))
    if name[:3] in ("min", "max"):
        return _common(ins)
    if len(ins) == 2 and all(program.types[each].shape == kind.shape for each in op.ins):
        maker = program.makers.get(op.ins[1])
        constant = maker.attributes.get("value") if maker and maker.name == "constant" else None
        return tuple(_binary(op, a, b, constant) for a, b in zip(*ins, strict=True))
    return None


def _binary(op: Op, a: Axis, b: Axis, constant: int | None) -> Axis:
    """`constant` is the value of `b`, if it is known."""
    name, constancy = op.name, min(a.constancy, b.constancy)
    if name in ("addi", "addptr", "subi"):
        contiguity = min(a.contiguity, b.constancy)
        if name != "subi":
            contiguity = max(contiguity, min(a.constancy, b.contiguity))
        cut = contiguity if max(a.contiguity, b.contiguity) > contiguity else _ANY
        return Axis(contiguity, constancy, min(a.divisibility, b.divisibility, cut))
    if name == "muli":
        return Axis(1, constancy, min(a.factor * b.factor, _ANY))
    if name == "shli":
        return Axis(1, constancy, min(a.factor << ((constant or 0) % 64), _ANY))
    if name == "cmpi" and op.attributes["value"][1:] in ("gt", "le"):
        a, b = b, a
    within = min(a.contiguity, a.divisibility, b.constancy, b.factor)  # no multiple of b is inside
    if name in ("remsi", "remui"):
        return Axis(within, constancy, min(a.divisibility if within > 1 else a.factor, b.factor))
    if name in ("divsi", "divui"):
        is_exact = constant and constant == _power_in(constant) <= a.factor
        return Axis(1, max(constancy, within), a.factor // b.factor if is_exact else 1)
    if name == "cmpi" and op.attributes["value"] not in ("eq", "ne"):
        return Axis(1, max(constancy, within))
    return Axis(1, constancy)


def _chosen(test: Axis, either: Axis) -> Axis:
    return _common([(either,), (Axis(test.constancy, test.constancy, _ANY),)])[0]


def _common(alternatives: Sequence[Axes]) -> Axes:
    """What holds of all."""
    found = []
    for axes in zip(*filter(None, alternatives), strict=True):
        contiguity, constancy, divisibility = map(min, zip(*axes, strict=True))
        if any(contiguity < each.contiguity for each in axes if each.divisibility < _ANY):
            divisibility = min(divisibility, contiguity)
        found.append(Axis(contiguity, constancy, divisibility))
    return tuple(found)


def _hinted(op: Op, kind: Type, axes: Axes) -> Axes:
    """By `tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy`."""
    for field in Axis._fields:
        if len(hints := op.attributes.get(field, ())) == len(axes):
            unit = kind.bytes if field == "divisibility" and kind.kind == "pointer" else 1
            powers = (max(_power_in(each) // unit, 1) for each in hints)
            axes = tuple(a._replace(**{field: p}) for a, p in zip(axes, powers, strict=True))
    return axes


def _unknown(kind: Type) -> Axes:
    return (Axis(),) * max(len(kind.shape), 1)


def _power_in(number: int) -> int:
    return min(number & -number, _ANY) or _ANY

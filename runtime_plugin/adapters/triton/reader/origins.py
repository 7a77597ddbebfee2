"""Which arguments a kernel's pointers come from, on every path that it might take."""

from __future__ import annotations

from functools import lru_cache

from runtime_plugin.adapters.triton.reader.frontend import KEPT_PROGRAMS
from runtime_plugin.adapters.triton.reader.ir import (
    ACCESSES,
    ATOMICS,
    LOADS,
    STORES,
    VIEWS,
    Op,
    Program,
    Type,
)

ELSEWHERE = -1  # the origin of a pointer that was loaded, or made from an integer
_ANY = -2  # that of a 64-bit integer from outside, which may be an address
_NOWHERE: frozenset[int] = frozenset()
# They handle a pointer, and do not follow it. Any other operation that takes one may write there.
_HARMLESS = VIEWS | {
    *("addptr", "bitcast", "select", "ptr_to_int", "int_to_ptr", "make_tensor_descriptor"),
    *("join", "split", "cat", "print", "assert"),
    *("for", "while", "if", "yield", "condition", "br", "cond_br", "call", "return"),
}
_FOREIGN = ("elementwise_inline_asm", "extern_elementwise")  # may take an integer for an address


@lru_cache(KEPT_PROGRAMS)
def origins(program: Program) -> list[frozenset[int]]:
    """For each value, the places among the program's arguments that it may point into."""
    types = program.types
    found = [_NOWHERE] * len(types)
    for place, value in enumerate(program.arguments):
        if types[value].kind in ("pointer", "descriptor"):
            found[value] = frozenset({place})
        elif _may_be_address(types[value]):
            found[value] = frozenset({_ANY})
    takes = dict(program.flows)
    for op in program.ops:
        for value in (each for each in op.outs if each not in takes):
            is_pointer = types[value].kind in ("pointer", "descriptor")
            if op.name in ACCESSES or op.name == "reinterpret_tensor_descriptor":
                if is_pointer or _may_be_address(types[value]):
                    found[value] = frozenset({ELSEWHERE if is_pointer else _ANY})
            elif types[value].kind != "float" and not types[value].is_mask:
                takes[value] = op.ins
    _spread(found, takes)
    for op in program.ops:
        if op.name in ("int_to_ptr", *_FOREIGN):
            for value in (each for each in op.outs if types[each].kind == "pointer"):
                if not found[value] or _ANY in found[value]:
                    found[value] |= {ELSEWHERE}
    _spread(found, takes)
    return found


def read_and_written(program: Program) -> tuple[set[int], set[int]]:
    """An atomic whose result is not used reads nothing that the kernel could act on."""
    found, used = origins(program), {value for op in program.ops for value in op.ins}
    read: set[int] = set()
    written: set[int] = set()
    for op in program.ops:
        places = _followed(program, op, found) - {_ANY}
        read |= _NOWHERE if op.name in STORES | ATOMICS and used.isdisjoint(op.outs) else places
        written |= _NOWHERE if op.name in LOADS else places
    return read, written


def _may_be_address(kind: Type) -> bool:
    return kind.kind == "integer" and kind.bytes == 8


def _followed(program: Program, op: Op, found: list[frozenset[int]]) -> frozenset[int]:
    if op.name in ACCESSES:
        is_opaque = "descriptor" in op.name and program.types[op.ins[0]].kind != "descriptor"
        return frozenset({ELSEWHERE}) if is_opaque or not found[op.ins[0]] else found[op.ins[0]]
    if op.name in _HARMLESS:
        return _NOWHERE
    taken = [v for v in op.ins if op.name in _FOREIGN or program.types[v].kind != "integer"]
    places = _NOWHERE.union(*(found[value] for value in taken))
    is_lost = op.name == "elementwise_inline_asm" and any(
        _ANY in found[value] and _may_be_address(program.types[value]) for value in taken
    )
    return places | {ELSEWHERE} if is_lost else places


def _spread(found: list[frozenset[int]], takes: dict[int, list[int]]) -> None:
    changed = True
    while changed:
        changed = False
        for value, sources in takes.items():
            for source in sources:
                if not found[source] <= found[value]:
                    found[value] |= found[source]
                    changed = True

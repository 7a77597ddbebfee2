"""A kernel's Triton IR as plain records, which outlive the compiler's objects and fit in JSON."""

from __future__ import annotations

import math
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from runtime_plugin.errors import SeqtuneError

# Operations that give their operand's elements another shape, and compute nothing.
VIEWS = frozenset({"splat", "broadcast", "expand_dims", "reshape", "trans", "unsplat"})
LOADS = frozenset({"load", "descriptor_load", "descriptor_gather"})
STORES = frozenset({"store", "descriptor_store", "descriptor_scatter"})
ATOMICS = frozenset({"atomic_rmw", "atomic_cas", "descriptor_reduce"})
ACCESSES = LOADS | STORES | ATOMICS  # the first operand of each says where
PRODUCTS = frozenset({"dot", "dot_scaled"})
LOOPS = frozenset({"for", "while"})
REDUCTIONS = frozenset({"reduce", "scan"})
CASTS = frozenset({"extsi", "extui", "trunci", "index_cast", "bitcast", "ptr_to_int", "int_to_ptr"})
_MASK_OPERAND = {"load": 1, "store": 2, "atomic_rmw": 2}

# Triton's bindings give few attributes, and others in each release. Its text has them all.
_STATEMENT = re.compile(r'( *)(?:%[^=]*= )?"?([a-z_]+\.[\w.]+)')
_NAMED_ATTRIBUTE = re.compile(r"[{ ](?:tt\.)?([a-zA-Z_]+) = (?:dense<|array<i32: )?\[?([\w, -]+)")
_KEPT_ATTRIBUTES = frozenset(
    {"axis", "start", "order", "inputPrecision", "num_stages"}
    | {"divisibility", "contiguity", "constancy"}
)
_BARE_ATTRIBUTE = {
    "constant": re.compile(r"constant (?:\{.*\} )?(?:dense<)?(-?\d+|true|false)(?=[> ]|$)"),
    "cmpi": re.compile(r"cmpi (\w+)"),
    "get_program_id": re.compile(r"get_program_id (\w)"),
    "get_num_programs": re.compile(r"get_num_programs (\w)"),
    "func": re.compile(r'@("[^"]*"|[^\s(]+)'),
    "call": re.compile(r'@("[^"]*"|[^\s(]+)'),
}


class Unreadable(SeqtuneError):
    """A kernel whose IR cannot be had, or cannot be followed. The message says why."""

    def __init__(self, message: str, status: str = "unreadable") -> None:
        super().__init__(message, status)


class Type(NamedTuple):
    """A pointer's `bytes`, and a descriptor's `shape` too, are those of what it points to."""

    kind: str  # "integer", "float", "pointer" or "descriptor"
    shape: tuple[int, ...]
    bytes: int
    is_mask: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False, slots=True)
class Op:
    """Values are numbers, which index `Program.types`."""

    name: str  # with no dialect
    ins: list[int]
    outs: list[int]
    attributes: dict[str, Any]  # "value" is the one that the text gives with no name
    regions: list[list[Block]]

    @property
    def place(self) -> list[int]:
        """Of an access: its pointers, or its descriptor and the block's offsets."""
        if not self.name.startswith("descriptor"):
            return self.ins[:1]
        if self.name in LOADS:
            return self.ins
        return self.ins[:3] if self.name == "descriptor_scatter" else [self.ins[0], *self.ins[2:]]

    @property
    def mask(self) -> int | None:
        place = _MASK_OPERAND.get(self.name, len(self.ins))
        return self.ins[place] if place < len(self.ins) else None


@dataclass(eq=False, slots=True)
class Block:
    arguments: list[int]
    ops: list[Op]  # the last one ends the block


class Program:
    """One kernel, for one choice of constexprs. `record` is what `record_of` gave."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.types = [Type(kind, tuple(shape), *rest) for kind, shape, *rest in record["types"]]
        functions = [_op(each) for each in record["functions"]]
        self.functions = {each.attributes["value"]: each.regions[0] for each in functions}
        self.entry = functions[0].regions[0]
        self.arguments = self.entry[0].arguments
        self.ops = [op for blocks in self.functions.values() for op in walk(blocks)]
        self.makers = {value: op for op in self.ops for value in op.outs}

    @cached_property
    def flows(self) -> dict[int, list[int]]:
        """For each value that control flow sets, such as a loop's: the values that it may take."""
        flows = defaultdict(list)
        for blocks in self.functions.values():
            for op in walk(blocks):
                for sources, targets in self._passed(op, blocks):
                    for source, target in zip(sources, targets, strict=True):
                        flows[target].append(source)
        return dict(flows)

    def sources(self, values: Iterable[int]) -> set[int]:
        """These values, and all that they are computed from, as far back as any float."""
        found, waiting = set(), list(values)
        while waiting:
            if (value := waiting.pop()) not in found and self.types[value].kind != "float":
                found.add(value)
                maker = self.makers.get(value)
                waiting += self.flows.get(value, maker.ins if maker else ())
        return found

    @cached_property
    def addressing(self) -> set[int]:
        """The values that decide where the program goes, and what memory it touches."""
        deciding: list[int] = []
        for op in self.ops:
            if op.name in ACCESSES:
                deciding += [*op.place, *(() if op.mask is None else [op.mask])]
            elif op.name in ("for", "if", "condition", "cond_br"):
                deciding += op.ins[: 3 if op.name == "for" else 1]
        return self.sources(deciding)

    def _passed(self, op: Op, function: list[Block]) -> Iterator[tuple[list[int], list[int]]]:
        blocks = [region[0] for region in op.regions if region]
        if op.name == "for":
            for sources in (op.ins[3:], blocks[0].ops[-1].ins):
                yield sources, blocks[0].arguments[1:]
                yield sources, op.outs
        elif op.name == "while":
            test, body = blocks
            yield from ((op.ins, test.arguments), (body.ops[-1].ins, test.arguments))
            yield from ((test.ops[-1].ins[1:], each) for each in (body.arguments, op.outs))
        elif op.name == "if":
            yield from ((block.ops[-1].ins, op.outs) for block in blocks)
        elif op.name == "call":
            callee = self.functions[op.attributes["value"]]
            yield op.ins, callee[0].arguments
            yield from ((end.ins, op.outs) for end in walk(callee) if end.name == "return")
        elif op.name in ("br", "cond_br"):
            yield from ((values, block.arguments) for block, values in successors(op, function))


def walk(blocks: Iterable[Block]) -> Iterator[Op]:
    """In the order of the text."""
    for block in blocks:
        for op in block.ops:
            yield op
            for region in op.regions:
                yield from walk(region)


def successors(branch: Op, function: list[Block]) -> list[tuple[Block, list[int]]]:
    """Each block that a branch may go to, with the values that it passes."""
    found, first = [], int(branch.name == "cond_br")
    for block in (function[place] for place in branch.attributes["successors"]):
        found.append((block, branch.ins[first : first + len(block.arguments)]))
        first += len(block.arguments)
    return found


def record_of(module: Any) -> dict[str, Any]:
    """Of Triton's module. The kernel is its first function."""
    numbers: dict[int, int] = {}
    types: list[Type] = []
    regions: defaultdict[int, dict[int, list[Any]]] = defaultdict(dict)
    functions, texts = [], _statements(str(module))

    def number(value: Any) -> int:
        if (found := numbers.setdefault(value.id(), len(types))) == len(types):
            types.append(_type(str(value.get_type())))
        return found

    def visit(op: Any) -> None:
        if (block := op.get_block()) is None:
            return
        full_name = op.get_name()
        name = full_name.partition(".")[2].removeprefix("experimental_")
        record = [
            name,
            [number(op.get_operand(at)) for at in range(op.get_num_operands())],
            [number(op.get_result(at)) for at in range(op.get_num_results())],
            {} if name == "yield" else _attributes(name, texts[full_name].popleft()),
            [[*regions[op.get_region(at).id()].values()] for at in range(op.get_num_regions())],
        ]
        blocks = regions[block.get_parent().id()]
        if block.id() not in blocks:
            arguments = [number(block.get_argument(at)) for at in range(block.get_num_arguments())]
            blocks[block.id()] = [arguments, []]
        blocks[block.id()][1].append(record)
        if name == "func":
            functions.append(record)

    module.walk(visit)
    return {"types": types, "functions": functions}


def _statements(text: str) -> dict[str, deque[str]]:
    """The text of each operation, less its regions, by name. Like Triton's walk, it has an
    operation after those inside it."""
    found: defaultdict[str, deque[str]] = defaultdict(deque)
    unfinished: list[list[str]] = []  # indentation, name, text
    for line in (*text.splitlines(), "end.end"):
        if statement := _STATEMENT.match(line):
            indentation, name = statement.groups()
        elif line.lstrip().startswith("}"):
            indentation, name = line[: line.index("}")] + " ", None
        else:
            continue
        while unfinished and unfinished[-1][0] >= indentation:
            _, finished, whole = unfinished.pop()
            found[finished].append(whole)
        line = line.partition(" loc(")[0]
        if name:
            unfinished.append([indentation, name, line])
        elif unfinished:
            unfinished[-1][2] += line
    return found


def _attributes(name: str, text: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in _NAMED_ATTRIBUTE.findall(text):
        if key in _KEPT_ATTRIBUTES:
            words = value.replace(",", " ").split()
            found[key] = words[0] if key == "inputPrecision" else [*map(int, words)]
    if name in _BARE_ATTRIBUTE and (bare := _BARE_ATTRIBUTE[name].search(text)):
        word = {"true": "1", "false": "0"}.get(bare[1], bare[1])
        found["value"] = int(word) if name == "constant" else word
    if name in ("br", "cond_br"):
        found["successors"] = [int(each) for each in re.findall(r"\^bb(\d+)", text)]
    return found


def _type(text: str) -> Type:
    letter, bits = re.findall(r"([fi])(\d+)", text)[-1]
    kind = "float" if letter == "f" else "integer"
    kind = "descriptor" if "tensordesc" in text else "pointer" if "ptr" in text else kind
    shape = tuple(int(each) for each in re.findall(r"(\d+)x", text))
    return Type(kind, shape, max(int(bits) // 8, 1), kind == "integer" and bits == "1")


def _op(record: list[Any]) -> Op:
    name, ins, outs, attributes, regions = record
    blocks = [[Block(given, [*map(_op, ops)]) for given, ops in region] for region in regions]
    return Op(name, ins, outs, attributes, blocks)

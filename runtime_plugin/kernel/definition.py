"""A kernel, and the text in which the C library reads it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.values import Value, as_value
from runtime_plugin.rules import NAMES, RULE_KEYS, checked_limits

TILING_KEYS = (
    "threads",
    "buffers",
    "matrix_units",
    "interleaved",
    "splits",
    "unrolled",
    "shared_bytes",
)  # in the order of native/src/space/kernel.h
_TRUTHS = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Loop:
    name: str
    size: str
    tunable: str
    reduction: bool = False


@dataclass(frozen=True)
class Array:
    name: str
    shape: tuple[str, ...]  # expressions over the sizes
    access: str  # "in", "out" or "inout"


@dataclass(frozen=True)
class Tiling:
    """What a flat kernel's tunables mean. Every value is an expression, but for `runs_on`."""

    kernel: "Kernel"  # a tree kernel
    sizes: dict[str, str]  # each of that kernel's
    blocks: tuple[dict[str, str], ...]  # outermost first, by that kernel's sizes
    keys: dict[str, str]  # those of TILING_KEYS that the file gives, and "runs_on"
    transposed: dict[str, str] = field(default_factory=dict)  # by that kernel's arrays

    def lines(self) -> list[tuple[object, ...]]:
        lines: list[tuple[object, ...]] = [("tiling", self.kernel.to_text().replace("\n", "\x1e"))]
        lines += [("tiling.size", *entry) for entry in self.sizes.items()]
        for depth, block in enumerate(self.blocks):
            lines += [("tiling.block", depth, *entry) for entry in block.items()]
        lines += [("tiling.transposed", *entry) for entry in self.transposed.items()]
        return lines + [("tiling.key", *entry) for entry in self.keys.items()]

    @staticmethod
    def from_lines(facts: Mapping[str, list[list[str]]]) -> "Tiling":
        blocks: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for depth, size, text in facts["tiling.block"]:
            blocks[depth][size] = text
        return Tiling(
            Kernel.from_text("\t".join(facts["tiling"][0]).replace("\x1e", "\n")),
            {fields[0]: fields[1] for fields in facts["tiling.size"]},
            tuple(blocks.values()),
            {fields[0]: fields[1] for fields in facts["tiling.key"]},
            {fields[0]: fields[1] for fields in facts["tiling.transposed"]},
        )


@dataclass(frozen=True)
class Kernel:
    """A tree kernel has loops, arrays and rules. A flat one has constraints, values, a default and
    a tiling."""

    name: str
    sizes: tuple[str, ...]
    tunables: tuple[str, ...]
    variants: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    constraints: tuple[str, ...] = ()
    values: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    default: dict[str, Value] = field(default_factory=dict)
    task: str = ""
    flops: str = ""
    element_bytes: str = "4"  # an expression over the variants
    loops: tuple[Loop, ...] = ()
    arrays: tuple[Array, ...] = ()
    tiling: Tiling | None = None
    rules: tuple[dict[str, Any], ...] = ()
    tiled: tuple[str, ...] | None = None  # None for every kind
    max_pipeline: int | None = None
    # By tunable and label. Only Python reads them: see literals.py.
    literals: dict[tuple[str, Value], str] = field(default_factory=dict, compare=False)

    @property
    def is_tree(self) -> bool:
        return bool(self.loops)

    @property
    def limits(self) -> dict[str, Any]:
        """Those of `rules`, `tiled` and `max_pipeline` that it has."""
        return checked_limits(self.rules, self.tiled, self.max_pipeline)

    def with_rules(self, **limits: Any) -> "Kernel":
        """Held to these `rules`, `tiled` and `max_pipeline` as well as to its own, as at `bind`."""
        own, given = self.limits, checked_limits(**limits)
        if given and not self.is_tree:
            raise SeqtuneError(
                f"rules, tiled and max_pipeline are for tree kernels, and {self.name} is flat"
            )
        both = own | given
        for key in own.keys() & given.keys():
            if key == "tiled":
                both[key] = tuple(kind for kind in own[key] if kind in given[key])
            else:
                both[key] = own[key] + given[key] if key == "rules" else min(own[key], given[key])
        return replace(self, **both)

    def without_rules(self) -> "Kernel":
        return replace(self, rules=(), tiled=None, max_pipeline=None)

    def columns(self, level_count: int) -> list[str]:
        """The timings columns that hold a decision, on a machine with this many levels."""
        if not self.is_tree:
            return list(self.tunables)
        names = [*self.tunables, *(f"ways.{loop.name}" for loop in self.loops), "pipeline"]
        return [f"L{level}.{name}" for level in range(level_count - 1, 0, -1) for name in names]

    @property
    def labelled(self) -> tuple[str, ...]:
        """The tunables and variants with any value that is a label. C numbers all their values."""
        return tuple(name for name, values in self._choices().items() if _has_label(values))

    @property
    def labels(self) -> dict[str, int]:
        """Each label's number in C. It comes from `variants`, `values` and `default` alone."""
        choices = self._choices()
        names = dict.fromkeys(str(value) for name in self.labelled for value in choices[name])
        return {label: number for number, label in enumerate(names)}

    def to_text(self) -> str:
        """The value of a model's "seqtune.kernel": a line per fact, with tabs between fields."""
        labelled, labels = self.labelled, self.labels

        def typed(name: str) -> str:
            return "labels" if name in labelled else "integers"

        def number(name: str, value: Value) -> Value:
            return labels[str(value)] if name in labelled else value

        lines: list[tuple[object, ...]] = [("name", self.name)]
        lines += [("label", label) for label in labels]
        lines += [("size", name) for name in self.sizes]
        lines += [("tunable", name, typed(name)) for name in self.tunables]
        for name, values in self.variants.items():
            lines.append(("variant", name, typed(name), *(number(name, v) for v in values)))
        for name, values in self.values.items():
            lines.append(("values", name, *(number(name, v) for v in values)))
        lines += [("literal", *place, text) for place, text in self.literals.items()]
        lines += [("constraint", text) for text in self.constraints]
        if self.default:
            lines.append(("default", *(number(n, self.default[n]) for n in self.tunables)))
        if self.is_tree:
            lines += [("task", self.task), ("flops", self.flops)]
        if self.is_tree or self.tiling:
            lines.append(("element_bytes", self.element_bytes))
        lines += self.tiling.lines() if self.tiling else []
        for loop in self.loops:
            role = "reduction" if loop.reduction else "parallel"
            lines.append(("loop", loop.name, loop.size, role))
        lines += [("array", array.name, array.access, *array.shape) for array in self.arrays]
        for rule in self.rules:
            numbers = (int(rule.get(key, 0)) for key in RULE_KEYS[len(NAMES) :])
            lines.append(("rule", *(rule.get(key, "") for key in NAMES), *numbers))
        lines += [("tiled", *self.tiled)] if self.tiled is not None else []
        lines += [("max_pipeline", self.max_pipeline)] if self.max_pipeline else []
        return "".join("\t".join(map(str, line)) + "\n" for line in lines)

    @staticmethod
    def from_text(text: str) -> "Kernel":
        """The inverse of `to_text`. Format 1 has no `values`, so any that are labels get all."""
        facts: defaultdict[str, list[list[str]]] = defaultdict(list)
        for line in text.removesuffix("\n").split("\n"):
            key, *fields = line.split("\t")
            facts[key].append(fields)

        def firsts(key: str) -> tuple[str, ...]:
            return tuple(fields[0] for fields in facts[key])

        labels = tuple(map(as_value, firsts("label")))
        types = {fields[0]: fields[1] for fields in facts["tunable"] + facts["variant"]}

        def value(name: str, number: str) -> Value:
            return labels[int(number)] if types[name] == "labels" else int(number)

        tunables = firsts("tunable")
        default = zip(tunables, *facts["default"], strict=True) if facts["default"] else ()
        loops = zip(facts["loop"], tunables, strict=False)
        return Kernel(
            name=firsts("name")[0],
            sizes=firsts("size"),
            tunables=tunables,
            variants={f[0]: tuple(value(f[0], n) for n in f[2:]) for f in facts["variant"]},
            constraints=firsts("constraint"),
            values={f[0]: tuple(value(f[0], n) for n in f[1:]) for f in facts["values"]}
            or {name: labels for name in tunables if types[name] == "labels"},
            default={name: value(name, number) for name, number in default},
            literals={(f[0], as_value(f[1])): f[2] for f in facts["literal"] if len(f) == 3},
            task="".join(firsts("task")),
            flops="".join(firsts("flops")),
            element_bytes="".join(firsts("element_bytes")) or "4",
            loops=tuple(Loop(f[0], f[1], tunable, f[2] == "reduction") for f, tunable in loops),
            arrays=tuple(Array(f[0], tuple(f[2:]), f[1]) for f in facts["array"]),
            tiling=Tiling.from_lines(facts) if facts["tiling"] else None,
            **checked_limits(
                map(_rule_of, facts["rule"]),
                facts["tiled"][0] if facts["tiled"] else None,
                next(map(int, firsts("max_pipeline")), None),
            ),
        )

    def bound_variant(self, variant: Mapping[str, Value] | None = None) -> dict[str, Value]:
        """A value for every variant: the given one, or else its first."""
        chosen = {name: values[0] for name, values in self.variants.items()}
        for name, given in (variant or {}).items():
            if name not in chosen:
                raise SeqtuneError(f'{self.name} has no variant "{name}"', "unknown_name")
            chosen[name] = as_value(str(given))
            if chosen[name] not in self.variants[name]:
                chosen[name] = _TRUTHS.get(str(given).lower(), chosen[name])
            if chosen[name] not in self.variants[name]:
                known = ", ".join(map(str, self.variants[name]))
                message = f'variant {name} has no value "{given}"; it has {known}'
                raise SeqtuneError(message, "unknown_name")
        return chosen

    def variant_numbers(self, variant: Mapping[str, Value] | None = None) -> list[int]:
        """`bound_variant`'s values as C holds them."""
        labelled, labels = self.labelled, self.labels
        chosen = self.bound_variant(variant).items()
        return [labels[str(value)] if name in labelled else int(value) for name, value in chosen]

    def _choices(self) -> dict[str, tuple[Value, ...]]:
        choices = {**self.variants, **self.values}
        for name, value in self.default.items():
            choices[name] = (*choices.get(name, ()), value)
        return choices


def _rule_of(fields: list[str]) -> dict[str, Value]:
    pairs = zip(RULE_KEYS, map(as_value, fields), strict=False)
    return {key: value for key, value in pairs if value}


def _has_label(values: tuple[Value, ...]) -> bool:
    return any(isinstance(value, str) for value in values)

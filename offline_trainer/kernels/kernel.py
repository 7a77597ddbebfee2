"""A kernel, and the text in which the C library reads it."""

from dataclasses import dataclass, field

Value = int | str  # of a tunable or a variant: an integer, or a label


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
class Kernel:
    """A tree kernel has loops and arrays. A flat one has constraints, values and a default."""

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

    @property
    def is_tree(self) -> bool:
        return bool(self.loops)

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
        lines += [("constraint", text) for text in self.constraints]
        if self.default:
            lines.append(("default", *(number(n, self.default[n]) for n in self.tunables)))
        if self.is_tree:
            lines += [("task", self.task), ("flops", self.flops)]
            lines.append(("element_bytes", self.element_bytes))
        for loop in self.loops:
            role = "reduction" if loop.reduction else "parallel"
            lines.append(("loop", loop.name, loop.size, role))
        lines += [("array", array.name, array.access, *array.shape) for array in self.arrays]
        return "".join("\t".join(map(str, line)) + "\n" for line in lines)

    def _choices(self) -> dict[str, tuple[Value, ...]]:
        choices = {**self.variants, **self.values}
        for name, value in self.default.items():
            choices[name] = (*choices.get(name, ()), value)
        return choices


def _has_label(values: tuple[Value, ...]) -> bool:
    return any(isinstance(value, str) for value in values)

"""Decisions: values that key a cache, and travel as JSON or as a row of timings."""

from __future__ import annotations

from runtime_plugin import _fast
from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, from_c

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from runtime_plugin._fast import Layout

BASES = ("learned", "extrapolated", "fallback", "estimated")
_LEVEL_FIELDS = ("level", "tunables", "ways", "pipeline", "footprint_bytes")


class Level(_fast.LevelBase):
    """What one inner level of a machine does. Its dictionaries are the caller's to change."""

    __slots__ = ()

    @property
    def held_in(self) -> str | None:
        """The kind of the memory that holds one of these blocks: that of the level below. None if
        the decision was read from JSON, a row or a pickle, which name no machine."""
        decision, index = self._origin
        tuner = decision._origin[1]
        return None if tuner is None else from_c(lib.seqtune_tuner_held_in(tuner._handle, index))

    def _to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _LEVEL_FIELDS}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Level) and self._to_dict() == other._to_dict()

    def __hash__(self) -> int:
        return hash((self.level, frozenset(self.tunables.items()), frozenset(self.ways.items())))

    def __reduce__(self) -> tuple[Any, ...]:
        return _level_of, self._origin

    def __repr__(self) -> str:
        fields = self._to_dict() | ({"held_in": self.held_in} if self.held_in else {})
        return f"Level({', '.join(f'{k}={v!r}' for k, v in fields.items())})"


class Decision(_fast.DecisionBase):
    """A tuner's answer. Decisions are equal if they compile to the same code, whatever their
    basis, and whatever sizes they were made for."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """What `seqtune map --format json` prints, less each level's `held_in`."""
        if not self.levels:
            return {"basis": self.basis, "tunables": self.tunables}
        return {"basis": self.basis, "levels": [level._to_dict() for level in self.levels]}

    def to_json(self) -> str:
        import json

        return json.dumps(self.to_dict())

    @staticmethod
    def from_json(source: str | bytes | Mapping[str, Any]) -> Decision:
        """From `to_json`'s text, or `to_dict`'s dictionary."""
        import json

        try:
            fields = json.loads(source) if isinstance(source, str | bytes) else source
            return _from_fields(fields)
        except KeyError as error:
            raise SeqtuneError(f"not a decision: {error} is missing") from None
        except (
            SeqtuneError,
            ValueError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise SeqtuneError(f"not a decision: {error}") from None

    def to_row(self) -> dict[str, Any]:
        """The decision's columns in a timings table, such as "L2.mBlock" and "L2.ways.i"."""
        if not self.levels:
            return self.tunables
        row = {}
        for level in self.levels:
            ways = {f"ways.{loop}": count for loop, count in level.ways.items()}
            values = {**level.tunables, **ways, "pipeline": level.pipeline}
            row.update({f"L{level.level}.{name}": value for name, value in values.items()})
        return row

    @staticmethod
    def from_row(row: Mapping[str, Any]) -> Decision:
        """From `to_row`'s columns and no others. A row holds no basis and no footprints."""
        if not any("." in column for column in row):
            return Decision.from_json({"tunables": row})
        levels: dict[str, dict[str, Any]] = {}
        for column, value in row.items():
            prefix, _, name = column.partition(".")
            level = levels.setdefault(prefix[1:], {"tunables": {}, "ways": {}})
            if name == "pipeline":
                level[name] = value
            else:
                group = "ways" if name.startswith("ways.") else "tunables"
                level[group][name.removeprefix("ways.")] = value
        numbers = [str(number) for number in range(len(levels), 0, -1)]
        if set(numbers) != set(levels):
            raise SeqtuneError(f"not a decision: its columns must begin L1. to L{len(levels)}.")
        return Decision.from_json({"levels": [levels[number] for number in numbers]})

    def to_sequoia(self, entrypoint: str = "main") -> str:
        """The Sequoia mapping file, for the machine and the sizes that this was decided for."""
        _, tuner, sizes = self._origin
        if tuner is None:
            raise SeqtuneError(
                "this decision knows no machine or sizes: call tuner.to_sequoia(decision, **sizes)"
            )
        values = memoryview(sizes).cast("q")
        named = dict(zip(tuner.model.sizes, values, strict=True))
        return tuner.to_sequoia(self, entrypoint=entrypoint, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return Decision.from_json, (self.to_dict(),)

    def __copy__(self) -> Decision:
        return self  # a rebuilt one would lose the machine and the sizes

    def __deepcopy__(self, memo: object) -> Decision:
        return self

    def __repr__(self) -> str:
        answer = f"levels={self.levels!r}" if self.levels else f"tunables={self.tunables!r}"
        return f"Decision(basis={self.basis!r}, {answer})"


def _level_of(decision: Decision, index: int) -> Level:
    return decision.levels[index]


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def new_struct() -> Any:
    """A seqtune_decision, as SEQTUNE_DECISION_INIT makes it."""
    struct = ffi.new("seqtune_decision *")
    struct.size = ffi.sizeof(struct[0])
    return struct


def to_struct(decision: Decision, layout: Layout) -> Any:
    """The C form of a decision, with its values in the order of a kernel's names."""
    if not isinstance(decision, Decision):
        raise SeqtuneError(f"expected a Decision, not {type(decision).__name__}")
    struct = new_struct()
    decision._store(address_of(struct))
    own = decision._origin[0]
    if own == layout:
        return struct
    if (set(own[0]), set(own[1])) != (set(layout[0]), set(layout[1])):
        raise SeqtuneError(
            f"the decision is another kernel's: it sets {', '.join(own[0] + own[1])}, "
            f"not {', '.join(layout[0] + layout[1])}",
            "illegal",
        )
    _fill(struct, decision.to_dict(), layout)
    return struct


def numbers_of(tunables: Mapping[str, Any], layout: Layout) -> list[int]:
    """A flat configuration as C holds it."""
    numbers = []
    for name, labels in zip(layout[0], layout[2], strict=True):
        value = tunables[name]
        if labels and value not in labels:
            raise SeqtuneError(f"{name} is {value!r}, which the model does not know", "illegal")
        if not labels and not (hasattr(value, "__index__") and -(2**63) <= value < 2**63):
            raise SeqtuneError(f"{name} is {value!r}, not a 64-bit integer", "illegal")
        numbers.append(labels.index(value) if labels else value.__index__())
    return numbers


def _fill(struct: Any, fields: Mapping[str, Any], layout: Layout) -> None:
    if "levels" not in fields:
        struct.tunables = numbers_of(fields["tunables"], layout)
        return
    for step, level in zip(struct.steps, fields["levels"], strict=False):
        step.tunables = [level["tunables"][name].__index__() for name in layout[0]]
        step.ways = [level["ways"][name].__index__() for name in layout[1]]
        step.pipeline = level.get("pipeline", 1)
        step.footprint_bytes = level.get("footprint_bytes", 0)


def _layout_of(fields: Mapping[str, Any]) -> Layout:
    if "levels" not in fields:
        tunables = fields["tunables"]
        if not 0 < len(tunables) <= lib.SEQTUNE_MAX_TUNABLES:
            raise ValueError(f"it needs 1 to {lib.SEQTUNE_MAX_TUNABLES} tunables")
        labels = tuple((value,) if isinstance(value, str) else None for value in tunables.values())
        return tuple(map(str, tunables)), (), labels
    levels = fields["levels"]
    if not 0 < len(levels) < lib.SEQTUNE_MAX_LEVELS:
        raise ValueError(f"it needs 1 to {lib.SEQTUNE_MAX_LEVELS - 1} levels")
    names, loops = tuple(map(str, levels[0]["tunables"])), tuple(map(str, levels[0]["ways"]))
    if not 0 < len(names) == len(loops) <= lib.SEQTUNE_MAX_LOOPS:
        raise ValueError(f"it needs 1 to {lib.SEQTUNE_MAX_LOOPS} loops, each with a tunable")
    for number, level in enumerate(reversed(levels), 1):
        if level.get("level", number) != number:
            raise ValueError("its levels must run from the root down to 1")
    return names, loops, (None,) * len(names)


def _from_fields(fields: Mapping[str, Any]) -> Decision:
    if not hasattr(fields, "keys"):
        raise ValueError(f'expected an object with "tunables" or "levels", found {fields!r:.80}')
    layout = _layout_of(fields)
    basis = fields.get("basis", "fallback")
    if basis not in BASES:
        raise ValueError(f"its basis is {basis!r}, not one of {', '.join(BASES)}")
    struct = new_struct()
    struct.basis = BASES.index(basis)
    struct.tunable_count = len(layout[0])
    struct.step_count = len(fields.get("levels", ()))
    _fill(struct, fields, layout)
    return _fast.wrap(address_of(struct), layout, None, b"")


_fast.set_up(
    address_of(ffi.addressof(lib, "seqtune_tuner_decide")),
    address_of(ffi.addressof(lib, "sq_autotuner_recall")),
    address_of(ffi.addressof(lib, "sq_autotuner_peek")),
    Decision,
    Level,
    BASES,
)

"""The library's machine, to and from levels as dicts."""

from __future__ import annotations

from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, call, did_you_mean, from_c
from runtime_plugin.text_files import match_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

KINDS = tuple(from_c(lib.seqtune_kind_name(kind)) for kind in range(lib.SEQTUNE_THREAD + 1))
CAPACITIES = ("bytes", "cache_bytes", "alignment")
SPEEDS = ("bandwidth", "latency", "flops", "matrix_flops")
FIELDS = (
    *("kind", "bytes", "children", "bandwidth", "latency", "flops", "lanes", "cache_bytes"),
    *("alignment", "registers", "resident_threads", "matrix_flops"),
)
STRIDE = ffi.sizeof("seqtune_level")

UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
_POWERS = {"": 0, "b": 0, "byte": 0, "bytes": 0} | {
    prefix + suffix: power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix in ("", "b", "i", "ib")
}
_FORMS = dict.fromkeys(CAPACITIES, 'a number, or a size such as "32 KiB"') | {
    "bandwidth": "a number of bytes per second, such as 448e9",
    "latency": "a number of seconds, such as 5e-6",
    "flops": "a number of operations per second, such as 1.5e12",
    "matrix_flops": "a number of operations per second, such as 312e12",
}


def bad_machine(message: str) -> SeqtuneError:
    return SeqtuneError(message, "bad_machine")


def new_handle(constructor: Callable[..., int], *arguments: object) -> Any:
    out = ffi.new("seqtune_machine **")
    call(constructor, *arguments, out)
    return ffi.gc(out[0], lib.seqtune_machine_free)


def parse_sequoia(text: str) -> Any:
    data = text.encode()
    return new_handle(lib.seqtune_machine_parse_sequoia, data, len(data))


def to_handle(
    levels: Iterable[Mapping[str, Any]], name: str, architecture: str | None = None
) -> Any:
    if isinstance(levels, str | bytes | dict) or not hasattr(levels, "__iter__"):
        raise bad_machine("levels are a list of dicts, root first; Machine.load reads a file")
    levels = list(levels)
    structs = ffi.new("seqtune_level[]", len(levels))
    for index, level in enumerate(levels):
        _fill(structs[index], level, f"level {len(levels) - 1 - index}")
    if not isinstance(name, str) or any(map(_is_unprintable, name)):
        raise bad_machine(f"the name {name!r:.80} is not printable text")
    handle = new_handle(lib.seqtune_machine_create, name.encode(), structs, len(structs), STRIDE)
    if architecture is None:
        return handle
    # ascii() spells out what the library would not see or could not quote, such as a NUL.
    text = ascii(str(architecture).strip().lower())[1:-1]
    return new_handle(lib.seqtune_machine_with_architecture, handle, text.encode())


def from_handle(handle: Any) -> list[dict[str, Any]]:
    structs = ffi.new("seqtune_level[]", lib.SEQTUNE_MAX_LEVELS)
    count = lib.seqtune_machine_levels(handle, structs, len(structs), STRIDE)
    return [
        {"kind": KINDS[struct.kind]}
        | {field: value if (value := getattr(struct, field)) > 0 else None for field in FIELDS[1:]}
        for struct in structs[0:count]
    ]


def rounded_bytes(count: int) -> str:
    """For people: "1.25 MiB"."""
    power = min(max(count.bit_length() - 1, 0) // 10, len(UNITS) - 1)
    return f"{count / 1024**power:.4g} {UNITS[power]}"


def _is_unprintable(character: str) -> bool:
    """A control character, or half of a surrogate pair."""
    return character < " " or "\x7f" <= character <= "\x9f" or "\ud800" <= character <= "\udfff"


def _fill(struct: Any, level: Mapping[str, Any], place: str) -> None:
    if not hasattr(level, "items"):
        raise bad_machine(f"{place}: a level is a table of fields, not {level!r:.80}")
    try:
        fields = match_keys(level, FIELDS, place)
    except SeqtuneError as error:
        raise bad_machine(str(error)) from None
    struct.kind = _kind(fields.get("kind"), place)
    place = f"{place} ({KINDS[struct.kind]})"
    for field in FIELDS[1:]:
        value = fields.get(field)
        number = lib.SEQTUNE_UNKNOWN if value is None else _number(field, value, place)
        setattr(struct, field, number)


def _kind(written: object, place: str) -> int:
    kind = str(written).strip().lower()
    if kind in KINDS:
        return KINDS.index(kind)
    kinds = f" The kinds are {', '.join(KINDS)}."
    if written is None:
        raise bad_machine(f"{place}: kind is missing.{kinds}")
    hint = did_you_mean(kind[:80], KINDS) or kinds
    raise bad_machine(f'{place}: unknown kind "{written!s:.80}".{hint}')


def _number(field: str, written: Any, place: str) -> float:
    def refusal(advice: str) -> SeqtuneError:
        return bad_machine(f"{place}: {field} is {written!r:.80}; {advice}")

    try:
        value = _parse(written, with_unit=field in CAPACITIES)
    except (KeyError, TypeError, ValueError):
        raise refusal(f"write {_FORMS.get(field, 'a number')}") from None
    if abs(value) >= (1e300 if field in SPEEDS else 2**63):
        raise SeqtuneError(f"{place}: {field} is too large", "past_limit")
    if not value > 0:
        hint = "" if field == "children" else ", or left out if it is unknown"
        raise refusal(f"it must be positive{hint}")
    if field in SPEEDS:
        return float(value)
    if value != int(value):
        raise refusal("it must be a whole number")
    return int(value)


def _parse(written: Any, with_unit: bool) -> float:
    if isinstance(written, bool | bytes):
        raise TypeError
    if not isinstance(written, str):
        return written.__index__() if hasattr(written, "__index__") else float(written)
    text = written.strip().lower()
    digits = text.rstrip("abcdefghijklmnopqrstuvwxyz") if with_unit else text
    power = _POWERS[text[len(digits) :]]
    number = int(digits) if digits.strip().isdecimal() else float(digits)
    return number * 1024**power

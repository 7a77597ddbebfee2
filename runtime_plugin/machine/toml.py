"""A machine's TOML form."""

from __future__ import annotations

from runtime_plugin.machine.levels import CAPACITIES, UNITS, bad_machine, to_handle
from runtime_plugin.text_files import match_keys, parse_toml

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_toml(text: str, path: str, stem: str) -> object:
    table = match_keys(parse_toml(text, path), ("name", "architecture", "level", "levels"), path)
    if ("level" in table) == ("levels" in table):
        raise bad_machine("needs one [[level]] table for each level, root first")
    levels = table.get("level", table.get("levels"))
    if not isinstance(levels, list):
        raise bad_machine("write [[level]], with two pairs of brackets, above each level")
    name = table.get("name", stem)
    name = name.strip() if isinstance(name, str) else name
    return to_handle(levels, name, table.get("architecture"))


def write_toml(levels: list[dict[str, Any]], name: str, architecture: str | None) -> str:
    from tomli_w import dumps

    tables = [{key: _shown(key, value) for key, value in each.items() if value} for each in levels]
    head = {"name": name} | ({"architecture": architecture} if architecture else {})
    return "\n[[level]]\n".join([dumps(head), *map(dumps, tables)])


def _shown(field: str, value: Any) -> object:
    """A capacity is exact, in the largest unit that divides it: "48 KiB"."""
    if field not in CAPACITIES or value % 1024:
        return value
    power = min(((value & -value).bit_length() - 1) // 10, len(UNITS) - 1)
    return f"{value >> 10 * power} {UNITS[power]}"

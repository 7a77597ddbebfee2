"""Kernel files."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, call, did_you_mean
from runtime_plugin.kernel.definition import TILING_KEYS, Array, Kernel, Loop, Tiling
from runtime_plugin.kernel.elements import read_element_bytes
from runtime_plugin.kernel.fields import Fields, one_line, typed
from runtime_plugin.kernel.literals import literals_for
from runtime_plugin.kernel.values import Value, as_value
from runtime_plugin.rules import LIMITS, checked_limits
from runtime_plugin.text_files import read_toml

_SHARED_KEYS = ("name", "sizes", "variants", "element_bytes")
_FLAT_KEYS = (*_SHARED_KEYS, "tunables", "constraints", "values", "default", "tiling")
_TREE_KEYS = (*_SHARED_KEYS, "task", "flops", "loops", "arrays", *LIMITS)
_COLUMNS = ("machine", "seconds", "time_ms", "status")

Builtins = Mapping[str, Callable[[], Kernel]]  # the kernels that a tiling may name


def read_kernel(path: str | os.PathLike[str], builtins: Builtins) -> Kernel:
    document = read_toml(path)
    try:
        return parse_kernel(document, builtins, os.path.dirname(path))
    except SeqtuneError as error:
        raise SeqtuneError(f"{path}: {error}") from None


def parse_kernel(document: dict[str, Any], builtins: Builtins, folder: str = "") -> Kernel:
    """From a kernel file's keys. A tiling's tree kernel is built in, or a file in `folder`."""
    if _is_tree(document):
        kernel = _tree_kernel(document)
    else:
        table = Fields(document, _FLAT_KEYS, "a flat kernel")
        kernel = _flat_kernel(table)
        if "tiling" in table.entries:
            kernel = _with_tiling(kernel, table, builtins, folder)
    _check_columns(kernel)
    native_kernel(kernel)
    return kernel


def native_kernel(kernel: Kernel) -> Any:
    """The kernel in C. Raises if the library cannot use a name or an expression."""
    out = ffi.new("sq_kernel **")
    call(lib.sq_kernel_create, kernel.to_text().encode(), out)
    return ffi.gc(out[0], lib.sq_kernel_destroy)


def _is_tree(document: dict[str, Any]) -> bool:
    return any(str(key).strip().lower() in ("loops", "arrays") for key in document)


def _value(given: object, name: str) -> Value:
    if isinstance(given, int) or (isinstance(given, float) and given.is_integer()):
        return int(given)
    if not isinstance(given, str | float):
        raise SeqtuneError(f"a value of {name} must be an integer or a label, not {given!r:.60}")
    return as_value(one_line(given))


def _values(given: object, name: str) -> dict[Value, object]:
    """The file's own entries, by their integers and labels."""
    entries = typed(given, list, f"the values of {name}")
    if not entries:
        raise SeqtuneError(f"{name} needs at least one value")
    has_fraction = any(isinstance(entry, float) and not entry.is_integer() for entry in entries)
    values: dict[Value, object] = {}
    for entry in entries:
        is_label = has_fraction and isinstance(entry, float)  # so 2.0 stays
        values.setdefault(_value(str(entry) if is_label else entry, name), entry)
    return values


def _variants(table: Fields) -> dict[str, tuple[Value, ...]]:
    return {one_line(k): tuple(_values(v, k)) for k, v in table.get("variants", dict, {}).items()}


def _flat_kernel(table: Fields) -> Kernel:
    tunables = table.texts("tunables")
    values = Fields(table.get("values", dict, {}), tunables, "[values]")
    default = Fields(table.get("default", dict, {}), tunables, "[default]")
    entries = {name: _values(values.get(name), name) for name in values.entries}
    listed = {name: tuple(each) for name, each in entries.items()}
    return Kernel(
        name=table.text("name"),
        sizes=table.texts("sizes", []),
        tunables=tunables,
        variants=_variants(table),
        constraints=table.texts("constraints", []),
        values=listed,
        literals=literals_for(entries),
        default={
            name: _default(default.get(name), name, listed.get(name, ()))
            for name in tunables
            if default.entries
        },
    )


def _default(given: object, name: str, listed: tuple[Value, ...]) -> Value:
    value = str(given) if str(given) in listed else _value(given, name)
    if isinstance(value, str) and listed and value not in listed:
        raise SeqtuneError(
            f'[default] sets {name} to "{value}", a label that [values] lacks.'
            + did_you_mean(value, listed)
        )
    return value


def _with_tiling(kernel: Kernel, flat: Fields, builtins: Builtins, folder: str) -> Kernel:
    keys = ("kernel", "sizes", "blocks", "transposed", "runs_on", *TILING_KEYS)
    table = Fields(flat.get("tiling"), keys, "[tiling]")
    tree = _tiled_kernel(table.get("kernel"), builtins, folder)
    sizes = {name: name for name in tree.sizes if name in kernel.sizes}
    sizes |= _expressions(table.get("sizes", dict, {}), "tiling.sizes")
    given = table.get("blocks")
    tiles = [given] if isinstance(given, dict) else typed(given, list, "tiling.blocks")
    blocks = tuple(_expressions(tile, "each of tiling.blocks") for tile in tiles)
    if not all(blocks):
        raise SeqtuneError(f"tile {blocks.index({}) + 1} of tiling.blocks is empty")
    others = _expressions({k: v for k, v in table.entries.items() if k in keys[4:]}, "tiling")
    if others.get("runs_on", "gpu") not in ("gpu", "cpu"):
        raise SeqtuneError(f'tiling.runs_on is "{others["runs_on"]}"; it must be gpu or cpu')
    element_bytes = read_element_bytes(flat.entries.get("element_bytes"), kernel.variants)
    transposed = {
        array.name: f"{array.name}_layout == 'col'"
        for array in tree.arrays
        if "col" in kernel.variants.get(f"{array.name}_layout", ())
    }
    transposed |= _expressions(table.get("transposed", dict, {}), "tiling.transposed")
    tiling = Tiling(tree, sizes, blocks, others, transposed)
    return replace(kernel, element_bytes=element_bytes, tiling=tiling)


def _tiled_kernel(given: object, builtins: Builtins, folder: str) -> Kernel:
    """Only its loops, arrays and flops: the flat kernel says the rest."""
    name = "" if isinstance(given, dict) else typed(given, str, "tiling.kernel")
    path = os.path.join(folder, name)
    if name in builtins:
        tree = builtins[name]()
    elif isinstance(given, dict) or os.path.isfile(path):
        document = given if isinstance(given, dict) else read_toml(path)
        try:
            if not _is_tree(document):
                raise SeqtuneError("it has no loops, so it is not a tree kernel")
            tree = _tree_kernel(document)
            native_kernel(tree)
        except SeqtuneError as error:
            raise SeqtuneError(f"tiling.kernel: {name}{': ' * bool(name)}{error}") from None
    else:
        raise SeqtuneError(
            f'tiling.kernel: "{name}" is neither a built-in tree kernel nor a file beside this one.'
            + did_you_mean(name, builtins)
        )
    kept = ("name", "sizes", "tunables", "variants", "task", "flops", "loops", "arrays")
    return Kernel(**{key: getattr(tree, key) for key in kept})


def _expressions(given: object, place: str) -> dict[str, str]:
    """A number or a truth value needs no quotes."""
    entries = typed(given, dict, place).items()
    return {
        one_line(key): one_line(
            int(text) if isinstance(text, int) else typed(text, str, f'"{key}" of {place}')
        )
        for key, text in entries
    }


def _tree_kernel(document: dict[str, Any]) -> Kernel:
    table = Fields(document, _TREE_KEYS, "a tree kernel")
    loops = tuple(_loop(given, at) for at, given in enumerate(table.get("loops", list), 1))
    variants = _variants(table)
    if set(variants.get("tiled", ())) & {"cache", "core", "device", "multiprocessor", "thread"}:
        raise SeqtuneError("tiled is inside [variants]: move it above the first table")
    return Kernel(
        name=table.text("name"),
        sizes=table.texts("sizes"),
        tunables=tuple(loop.tunable for loop in loops),
        variants=variants,
        task=table.text("task", table.text("name")),
        flops=one_line(table.get("flops", str | int)),
        element_bytes=read_element_bytes(table.entries.get("element_bytes"), variants),
        loops=loops,
        arrays=tuple(_array(given, at) for at, given in enumerate(table.get("arrays", list), 1)),
        **checked_limits(*map(table.entries.get, LIMITS)),
    )


def _loop(given: object, number: int) -> Loop:
    table = Fields(given, ("name", "size", "tunable", "reduction"), f"loop {number}")
    reduction = table.get("reduction", bool, False)
    return Loop(table.text("name"), table.text("size"), table.text("tunable"), reduction)


def _array(given: object, number: int) -> Array:
    table = Fields(given, ("name", "shape", "access"), f"array {number}")
    access = table.text("access").lower()
    if access not in ("in", "out", "inout"):
        raise SeqtuneError(f'array {number} has access "{access}"; it must be in, out or inout')
    return Array(table.text("name"), table.texts("shape") or ("1",), access)


def _check_columns(kernel: Kernel) -> None:
    taken = (*_COLUMNS, "pipeline") if kernel.is_tree else _COLUMNS
    for name in (*kernel.sizes, *kernel.tunables, *kernel.variants):
        if name.lower() in taken:
            raise SeqtuneError(f'"{name}" is a column of every timings table: choose another name')

"""A kernel as a file."""

from typing import Any

import tomli_w

from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.elements import read_element_bytes
from runtime_plugin.kernel.literals import value_of
from runtime_plugin.kernel.values import Value, as_value


def kernel_toml(kernel: Kernel) -> str:
    """The text of a file that `read_kernel` reads as this kernel."""
    return tomli_w.dumps(_fields(kernel), indent=2)


def _fields(kernel: Kernel) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": kernel.name, "sizes": kernel.sizes}
    if kernel.is_tree:
        fields |= {"task": kernel.task, "flops": kernel.flops}
        fields |= {"element_bytes": _element_bytes(kernel)}
        fields |= {"loops": [*map(vars, kernel.loops)], "arrays": [*map(vars, kernel.arrays)]}
        fields |= kernel.limits
    else:
        fields |= {"tunables": kernel.tunables, "constraints": kernel.constraints}
    if tiling := kernel.tiling:
        fields["element_bytes"] = _element_bytes(kernel)
        tiles = {"sizes": tiling.sizes, "blocks": tiling.blocks}
        tiles |= {"transposed": tiling.transposed} if tiling.transposed else {}
        fields["tiling"] = {"kernel": _fields(tiling.kernel), **tiling.keys, **tiles}
    values = {name: _entries(kernel, name) for name in kernel.values}
    tables = {"variants": kernel.variants, "values": values, "default": kernel.default}
    return fields | {name: table for name, table in tables.items() if table}


def _element_bytes(kernel: Kernel) -> Value:
    """A number that a variant of data types would outrank stays an expression."""
    text, value = kernel.element_bytes, as_value(kernel.element_bytes)
    return value if read_element_bytes(value, kernel.variants) == text else text


def _entries(kernel: Kernel, tunable: str) -> list[Any]:
    """A tunable's values in their own types, where TOML has those and they read back the same."""
    labels = kernel.values[tunable]
    values = [value_of(label, kernel.literals.get((tunable, label))) for label in labels]
    has_fraction = any(isinstance(each, float) and not each.is_integer() for each in values)

    def reads_back(value: Any, label: object) -> bool:
        if isinstance(value, float) and has_fraction:
            return str(value) == label
        return value == label or (isinstance(value, str) and as_value(value) == label)

    return [
        value if reads_back(value, label) else label
        for value, label in zip(values, labels, strict=True)
    ]

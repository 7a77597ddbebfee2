"""The kernel and the labels of code that has no kernel file."""

import hashlib
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.reader import parse_kernel
from runtime_plugin.kernel.values import Value, as_value
from runtime_plugin.model import Model


def declare(
    name: str,
    sizes: Iterable[str],
    values: Mapping[str, Iterable[Value]],
    variant: Mapping[str, Value],
    default: Mapping[str, Value],
) -> Model:
    """A model with no training, for one value of each variant."""
    return Model.declare(declared_kernel(name, sizes, values, variant, default))


def declared_kernel(
    name: str,
    sizes: Iterable[str],
    values: Mapping[str, Iterable[Value]],
    variant: Mapping[str, Value],
    default: Mapping[str, Value],
) -> Kernel:
    return parse_kernel(
        {
            "name": kernel_name(name),
            "sizes": list(sizes),
            "tunables": list(values),
            "values": {tunable: list(each) for tunable, each in values.items()},
            "variants": {key: [value] for key, value in variant.items()},
            "default": dict(default),
        },
        builtins={},
    )


def kernel_name(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def values_in(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The columns of configurations that all have the same names."""
    return {name: [row[name] for row in rows] for name in rows[0]}


def label_of(value: Any) -> Value:
    """How a Python value stands in timings. It is the same in every run of the program."""
    if hasattr(type(value), "__index__"):
        with suppress(TypeError):  # an array has that method too
            if abs(whole := operator.index(value)) < 2**63:
                return int(whole)
    return _one_line(str(getattr(value, "__name__", value)))


@lru_cache(256)
def _one_line(shown: str) -> Value:
    text = re.sub(r" at 0x[0-9a-f]+", "", shown)
    line = " ".join(text.split())
    return as_value(line if line and line.isprintable() else ascii(text))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]

"""The sizes, the layouts and the data type of a matmul, from the tensors of its call."""

import math
import os
import re
from collections.abc import Collection, Mapping
from itertools import permutations
from typing import Any

from runtime_plugin.adapters.triton.configs import DTYPE
from runtime_plugin.adapters.triton.gpus import current_architecture

FIRST_WITH_TF32 = 80  # compute capability
USUAL_BLOCK_ROWS = 128  # the most, among the Configs of Triton's tutorial and of Inductor
_FULL_PRECISION = re.compile(r"""precision\s*=\s*["']ieee|allow_tf32\s*=\s*False""")


def tensors_of(arguments: Mapping[str, Any]) -> list[Any]:
    """A tensor descriptor counts as its tensor."""
    held = (each.base if hasattr(each, "block_shape") else each for each in arguments.values())
    return [each for each in held if hasattr(each, "dtype")]


def matmul_sizes(arguments: Mapping[str, Any]) -> dict[str, int]:
    """From the first two matrices, which are m by k, and k by n or n by k. Otherwise empty.

    The first one's batch counts as more rows, unless the second has a batch too and a block of
    rows would then span several products.
    """
    if not (operands := _operands(arguments)):
        return {}
    (*batch, m, k), (*second_batch, rows, columns) = (each.shape for each in operands)
    if math.prod(second_batch) == 1 or m >= USUAL_BLOCK_ROWS:
        m *= math.prod(batch)
    return {"m": m, "n": columns if rows == k else rows, "k": k}


def operand_layouts(arguments: Mapping[str, Any], n: int, k: int) -> dict[str, str]:
    """The variants: whether a, as m by k, and b, as k by n, lie by "row" or by "col". Of the first
    three matrices, they are the first two that have those sizes."""
    operands = next(
        (
            (a, b)
            for a, b in permutations(_matrices(arguments)[:3], 2)
            if a.shape[-1] == k and tuple(b.shape[-2:]) in ((k, n), (n, k))
        ),
        (),
    )
    if not (operands and all(hasattr(each, "stride") for each in operands)):
        return {}
    a, b = operands
    a_by_row, b_by_row = (each.stride()[-1] == 1 or each.stride()[-2] != 1 for each in operands)
    b_by_row ^= b.shape[-2] != a.shape[-1]  # it is given as n by k
    return {"a_layout": "row" if a_by_row else "col", "b_layout": "row" if b_by_row else "col"}


def _matrices(arguments: Mapping[str, Any]) -> list[Any]:
    return [each for each in tensors_of(arguments) if len(getattr(each, "shape", ())) >= 2]


def _operands(arguments: Mapping[str, Any]) -> list[Any]:
    """The first two matrices, if they can be multiplied."""
    found = _matrices(arguments)[:2]
    return found if len(found) == 2 and found[0].shape[-1] in found[1].shape[-2:] else []


def operand_dtype(
    arguments: Mapping[str, Any], known: Collection[object], source: str
) -> dict[str, str]:
    """The variant. Of a, b and c in any order, the operands' type is the commonest or the first."""
    names = [str(each.dtype).rpartition(".")[2] for each in tensors_of(arguments)[:3]]
    if not names:
        return {}
    name = max(names, key=names.count)
    if name == "float32" and "tf32" in known and _uses_tf32(arguments, source):
        name = "tf32"
    elif name not in known and name.startswith(("float8", "uint8")):
        name = "float8" if name.startswith("float8") else "int8"
    return {DTYPE: name}


def _uses_tf32(arguments: Mapping[str, Any], source: str) -> bool:
    """That is `tl.dot`'s default on NVIDIA's GPUs, unless the call or the kernel turns it off."""
    for name, value in arguments.items():
        if "tf32" in name.lower() and isinstance(value, int):
            return bool(value)
        if "precision" in name.lower() and isinstance(value, str):
            return value.startswith("tf32")
    if _FULL_PRECISION.search(source) or os.environ.get("TRITON_F32_DEFAULT") == "ieee":
        return False
    architecture = current_architecture()
    return (
        not isinstance(architecture, str) and (architecture or FIRST_WITH_TF32) >= FIRST_WITH_TF32
    )

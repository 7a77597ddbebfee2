"""A kernel's call with one Config, split as Triton's launcher splits it: into what is compiled in,
and what the compiled code is given."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from runtime_plugin.adapters.triton.reader.ir import Unreadable
from runtime_plugin.errors import SeqtuneError

ALIGNMENT = 16  # Triton compiles apart for integers and addresses that are multiples of this


class Given(NamedTuple):
    """One argument of the IR. A tuple or a tensor descriptor gives several, of one name."""

    name: str
    value: Any
    is_aligned: bool


class Call(NamedTuple):
    function: Any  # a JITFunction
    arguments: dict[str, Any]  # with the Config's, the heuristics' and the defaults
    signature: dict[str, Any]
    constants: dict[tuple[int, ...], Any]  # by place among the arguments, and within tuples
    given: list[Given]


def call_of(kernel: Any, config: Any, arguments: Mapping[str, Any]) -> Call:
    """`kernel` may be under `triton.autotune`, `triton.heuristics` and the like."""
    import triton
    from triton.runtime.autotuner import Heuristics

    if not isinstance(triton.language.zeros, triton.JITFunction):
        raise Unreadable("under TRITON_INTERPRET=1, Triton makes no IR")
    complete = {**arguments, **config.all_kwargs()}
    if config.pre_hook and any(map(is_descriptor, complete.values())):
        complete = _after_hook(config.pre_hook, complete)
    while not isinstance(kernel, triton.JITFunction):
        if not hasattr(kernel, "fn"):
            raise Unreadable(f"a {type(kernel).__name__} is no function of triton.jit")
        if isinstance(kernel, Heuristics):
            for name, heuristic in kernel.values.items():
                complete[name] = heuristic(complete)
        kernel = kernel.fn
    call = Call(kernel, complete, {}, {}, [])
    for parameter in kernel.params:
        name = parameter.name
        if name not in complete:
            if not parameter.has_default:
                raise SeqtuneError(f'neither the arguments nor the Config give "{name}"')
            complete[name] = parameter.default
        call.signature[name] = _specialise(call, parameter, (parameter.num,), complete[name])
    return call


def is_descriptor(value: Any) -> bool:
    return hasattr(value, "block_shape")


def tensor_of(value: Any) -> Any:
    """The tensor under a tensor descriptor, or under `triton.reinterpret`."""
    return value.base if is_descriptor(value) or type(value).__name__ == "TensorWrapper" else value


def _specialise(call: Call, parameter: Any, path: tuple[int, ...], value: Any) -> Any:
    """The type of an argument, or of a part of one. Adds it to the call's constants or givens."""
    from triton.runtime.jit import mangle_type

    if isinstance(value, tuple) and not parameter.is_constexpr:
        parts = [_specialise(call, parameter, (*path, at), each) for at, each in enumerate(value)]
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    is_one = type(value) is int and value == 1 and not parameter.do_not_specialize
    if parameter.is_constexpr or value is None or (is_one and not parameter.annotation_type):
        kind = "constexpr"
    else:
        kind = parameter.annotation_type or mangle_type(value)
    if kind == "constexpr":
        call.constants[path] = value
        return kind
    is_exempt = parameter.do_not_specialize or parameter.do_not_specialize_on_alignment
    call.given.append(Given(parameter.name, value, not is_exempt and _is_aligned(value)))
    if is_descriptor(value):
        call.given.extend(Given(parameter.name, n, False) for n in (*value.shape, *value.strides))
    return kind


def _is_aligned(value: Any) -> bool:
    """Allocators align a tensor's storage, and a fake tensor has no address to ask for."""
    tensor = tensor_of(value)
    if hasattr(tensor, "storage_offset"):
        return bool(tensor.storage_offset() * tensor.element_size() % ALIGNMENT == 0)
    return not isinstance(value, int) or value % ALIGNMENT == 0


def _after_hook(hook: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """A Config's hook sets the descriptors' blocks. It may also write to tensors, so it is given
    tensors with no data."""

    def blank(value: Any) -> Any:
        if is_descriptor(value):
            value = copy.copy(value)
            value.base, value.block_shape = blank(value.base), list(value.block_shape)
        elif isinstance(value, tuple):
            return tuple(map(blank, value))
        elif hasattr(tensor := tensor_of(value), "stride"):
            return sys.modules["torch"].empty_like(tensor, device="meta")
        return value

    blanks = {name: blank(value) for name, value in arguments.items()}
    hook(blanks)
    return arguments | {name: each for name, each in blanks.items() if is_descriptor(each)}

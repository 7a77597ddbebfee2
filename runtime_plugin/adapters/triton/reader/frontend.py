"""Runs Triton's front end, and no back end. What it gives is kept in Triton's cache folder."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import json
import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from runtime_plugin.adapters.triton.gpus import current_target
from runtime_plugin.adapters.triton.reader.calls import Call
from runtime_plugin.adapters.triton.reader.ir import Program, Unreadable, record_of

RECORD_VERSION = 1  # of `record_of`'s layout and of `_PASSES`; part of the cache's key
KEPT_PROGRAMS = 512  # in memory, at about 100 kB each
_FILE_NAME = "seqtune.ir.json"
_HOPPER = 90  # its front end takes every data type of the earlier ones
# Of `make_ttir`, those that the release has. Tensor descriptors and loops stay as they are.
_PASSES = (
    *("inliner", "rewrite_tensor_pointer", "canonicalizer", "combine", "reorder_broadcast"),
    *("cse", "licm", "symbol_dce"),
)


class Refused(Unreadable):
    """Triton's front end refuses this Config, so no compile would succeed."""


class RuledOut(Refused):
    """By the kernel's own `tl.static_assert`."""


@dataclass(frozen=True)
class _Request:
    key: str
    call: Any = field(compare=False)  # a Call with no tensors, which the cache would keep alive
    target: Any = field(compare=False)


def program_of(call: Call, architecture: str = "") -> Program:
    """Configs that differ only in warps and stages share one. It is for the current GPU, unless
    `architecture` is another maker's or there is none."""
    import triton

    if getattr(call.function, "is_gluon", bool)():
        raise Unreadable("it is written in Gluon, and not in Triton's language")
    target = _target(architecture)
    constants = [(path, _constant_key(value)) for path, value in call.constants.items()]
    parts = (RECORD_VERSION, triton.__version__, target, os.environ.get("TRITON_F32_DEFAULT"))
    key = repr((*parts, call.function.cache_key, call.signature, constants))
    found = _program(_Request(key, call._replace(arguments={}, given=[]), target))
    if isinstance(found, dict):
        raise (RuledOut if found["is_assertion"] else Refused)(found["error"])
    if len(found.arguments) != len(call.given):
        raise Unreadable(f"its IR has {len(found.arguments)} arguments, and not {len(call.given)}")
    return found


def _constant_key(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_constant_key, value)]
    return getattr(getattr(value, "value", value), "cache_key", value)


def _target(architecture: str) -> Any:
    from triton.backends.compiler import GPUTarget

    current, is_amd = current_target(), architecture.startswith("gfx")
    if current and not (architecture and is_amd != (current.backend == "hip")):
        return current
    if is_amd:
        return GPUTarget("hip", architecture, 64 if architecture.startswith("gfx9") else 32)
    return GPUTarget("cuda", _HOPPER, 32)


@lru_cache(KEPT_PROGRAMS)
def _program(request: _Request) -> Program | dict[str, Any]:
    """Or the record of a refusal. A cache that is damaged or read-only costs only time."""
    from triton.runtime.cache import get_cache_manager

    def opened(record: dict[str, Any]) -> Program | dict[str, Any]:
        return record if "error" in record else Program(record)

    key = hashlib.sha256(request.key.encode()).hexdigest()
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if path := get_cache_manager(key).get_file(_FILE_NAME):
            return opened(json.loads(Path(path).read_bytes()))
    record = _traced(request.call, request.target)
    with contextlib.suppress(OSError):
        get_cache_manager(key).put(json.dumps(record), _FILE_NAME, binary=False)
    return opened(record)


def _traced(call: Call, target: Any) -> dict[str, Any]:
    from triton._C.libtriton import ir, passes
    from triton.compiler import make_backend
    from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure

    backend, context = make_backend(target), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    offered = {"target": target, "context": context, "module_map": backend.get_module_map()}
    offered["options"] = backend.parse_options({"sanitize_overflow": False})
    offered["codegen_fns"] = _called(backend.get_codegen_implementation, offered)
    try:
        module = _called(_source(call).make_ir, offered)
    except CompilationError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = getattr(cause, "error_message", None) or repr(cause)
        is_assertion = isinstance(cause, CompileTimeAssertionFailure)
        return {"error": f"Triton refuses it: {reason}", "is_assertion": is_assertion}
    manager = ir.pass_manager(context)
    for name in _PASSES:
        if add := getattr(passes.common, f"add_{name}", getattr(passes.ttir, f"add_{name}", None)):
            add(manager)
    try:
        manager.run(module, "seqtune")
    except TypeError:  # earlier releases take no label
        manager.run(module)
    return record_of(module)


def _source(call: Call) -> Any:
    from triton.compiler import ASTSource

    if "constexprs" in inspect.signature(ASTSource).parameters:
        return ASTSource(call.function, call.signature, call.constants)
    constants = {call.function.arg_names[at]: value for (at,), value in call.constants.items()}
    signature = {name: kind for name, kind in call.signature.items() if name not in constants}
    return ASTSource(call.function, signature, constants)  # as Triton 3.2 has it


def _called(function: Any, offered: dict[str, Any]) -> Any:
    """Releases differ in which of these a function takes."""
    return function(*(offered[name] for name in inspect.signature(function).parameters))

"""Pruning under `torch.compile`, whose tracer reads a pruner's Python and cannot follow it into C.

So the call's arguments become constants, and the pick is made outside the trace. The tracer gives
a pruner neither the kernel nor the grid, so those are taken from its own frames.
"""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any


def is_tracing() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def prune_traced(
    pruner: Any, configs: Sequence[Any], arguments: Mapping[str, Any], exact: bool
) -> list[Any]:
    """A dynamic size stands for its first value. With `exact`, another value compiles again."""
    import torch
    from torch.fx.experimental import symbolic_shapes

    fixed: Any = symbolic_shapes.guard_scalar
    if not exact and hasattr(symbolic_shapes, "optimization_hint"):
        fixed = symbolic_shapes.optimization_hint
    facts: list[tuple[Any, ...]] = []
    for name, value in arguments.items():
        if isinstance(value, torch.Tensor):
            shape, strides = ([fixed(n) for n in each] for each in (value.shape, value.stride()))
            facts.append((name, value.dtype, tuple(shape), tuple(strides)))
        elif value is None or isinstance(value, (bool, str)):
            facts.append((name, value))
        elif isinstance(value, (int, torch.SymInt)):
            facts.append((name, fixed(value)))
    return [configs[place] for place in _kept_places(pruner, tuple(facts), *configs)]


def _kept_places(pruner: Any, facts: Sequence[Sequence[Any]], *configs: Any) -> tuple[int, ...]:
    import torch

    launch = _traced_launch()
    kernel = launch["variable"].kernel if launch else None
    arguments = _other_constants(launch) if launch else {}
    for name, first, *layout in facts:
        is_tensor = bool(layout)
        arguments[name] = (
            torch.empty_strided(*layout, dtype=first, device="meta") if is_tensor else first
        )
    if launch:
        arguments["grid"] = _grid(launch)
    places = {id(config): place for place, config in enumerate(configs)}
    kept = pruner._prune(getattr(kernel, "fn", None), configs, {}, arguments)
    return tuple(places[id(config)] for config in kept)


def _traced_launch() -> dict[str, Any] | None:
    """The locals of the tracer's function that handles a Triton launch, with `given` for the
    launch's arguments by name. None if this PyTorch has no such function."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "call_triton_kernel":
        frame = frame.f_back
    found = dict(frame.f_locals) if frame else {}
    if not found.keys() >= {"self", "variable", "named_args", "kwargs", "tx"}:
        return None
    return found | {"given": found["named_args"] | found["kwargs"]}


def _other_constants(launch: dict[str, Any]) -> dict[str, Any]:
    """Such as floats and data types. What is no constant, such as a traced float, counts as 0.0."""
    return {
        name: each.as_python_constant() if each.is_python_constant() else 0.0
        for name, each in launch["given"].items()
    }


def _grid(launch: dict[str, Any]) -> Callable[[Mapping[str, Any]], list[int]]:
    """The tracer evaluates it, as it does for each Config that is kept."""
    tracer, traced = launch["self"], launch["variable"].grid

    def grid(arguments: Mapping[str, Any]) -> list[int]:
        found, tunables = traced, {name: v for name, v in arguments.items() if name != "grid"}
        if tracer.is_callable(traced):
            found = tracer.call_grid(traced, tunables | launch["given"], launch["tx"])
        return [
            each if isinstance(each, int) else int(each.node.meta["example_value"].node.hint)
            for each in tracer.check_grid(found)
        ]

    return grid


# What torch.compiler.assume_constant_result sets, without importing PyTorch.
vars(_kept_places)["_dynamo_marked_constant"] = True

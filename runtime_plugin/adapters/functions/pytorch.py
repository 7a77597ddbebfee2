"""Where a PyTorch program relies on repeats. Nothing here imports PyTorch."""

import sys
from collections.abc import Callable, Collection, Mapping
from types import FrameType
from typing import Any

_CHECKPOINT = "torch.utils.checkpoint"


def needs_repeats() -> bool:
    """In deterministic mode, and while a graph is recorded or traced."""
    torch = sys.modules.get("torch")
    try:
        return torch is not None and bool(
            deterministic_mode() or is_exporting() or torch.jit.is_tracing() or _is_capturing(torch)
        )
    except (AttributeError, RuntimeError):  # it is still being imported, or has no CUDA
        return False


def _is_capturing(torch: Any) -> bool:
    """Asking would start the driver, after which the program could no longer fork."""
    is_unstarted = torch.backends.cuda.is_built() and not torch.cuda.is_initialized()
    return not is_unstarted and bool(torch.cuda.is_current_stream_capturing())


def deterministic_mode() -> Callable[[], bool] | None:
    """If it is on, a function that says whether it still is."""
    is_on = getattr(sys.modules.get("torch"), "are_deterministic_algorithms_enabled", None)
    return is_on if is_on and is_on() else None


def is_tracing() -> bool:
    """Whether `torch.compile` is reading this code."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def tracing_test() -> Callable[[], bool]:
    """`is_tracing`, or PyTorch's own if it is there already, which is quicker."""
    return getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", is_tracing)


def is_exporting() -> bool:
    """`torch.export` runs the program's own Python, with sizes that are symbols."""
    is_compiling = getattr(sys.modules.get("torch.compiler"), "is_compiling", None)
    return bool(is_compiling and is_compiling())


def may_checkpoint() -> bool:
    return _CHECKPOINT in sys.modules


def checkpoints() -> list[object]:
    """For each checkpoint that this call is under, an object that lives while it may recompute.

    PyTorch has no call that says so, for either kind. But its functions are on the stack, both in
    the forward pass and in the recomputation.
    """
    found: list[object] = []
    own = getattr(sys.modules.get(_CHECKPOINT), "__dict__", None)
    frame: FrameType | None = sys._getframe() if own else None
    while frame:
        if frame.f_globals is own:
            found.append(_state_in(frame))
        frame = frame.f_back
    return [each for each in found if each is not None] or [_state_in] * bool(found)


def _state_in(frame: FrameType) -> object:
    """If no frame has one, as after a change in PyTorch, the answer is held for good."""
    names = frame.f_locals
    suspended = getattr(names.get("gen"), "gi_frame", None)
    if suspended:
        return suspended.f_locals.get("new_frame")
    return names.get("ctx") or names.get("frame")


def is_control_flow(error: BaseException) -> bool:
    """A recomputation is ended by an exception, once it has all that it needs."""
    return type(error).__module__ == _CHECKPOINT


def constants(values: Mapping[str, Any], exact: Collection[str]) -> tuple[tuple[str, Any], ...]:
    """Under `torch.compile`. A dynamic size stands for its first value. If its name is in `exact`,
    another value compiles again."""
    return tuple([(name, _constant(value, name in exact)) for name, value in values.items()])


def _constant(value: Any, exact: bool) -> Any:
    import torch
    from torch.fx.experimental import symbolic_shapes

    if isinstance(value, (tuple, list)):
        return type(value)([_constant(each, exact) for each in value])
    if not isinstance(value, (int, float, torch.SymInt, torch.SymFloat, torch.SymBool)):
        return value
    may_vary = not exact and hasattr(symbolic_shapes, "optimization_hint")
    if may_vary and isinstance(value, (int, torch.SymInt)) and not isinstance(value, bool):
        return symbolic_shapes.optimization_hint(value)
    return symbolic_shapes.guard_scalar(value)


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `torch.compiler.assume_constant_result`: the tracer calls it, and keeps the result."""
    vars(function)["_dynamo_marked_constant"] = True
    return function

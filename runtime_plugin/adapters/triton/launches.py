"""What a Triton kernel says about itself, and whether a Config can launch."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# What Triton's own autotuner passes over. By name, since not every release has all three.
_LAUNCH_FAILURES = ("OutOfResources", "CompileTimeAssertionFailure", "PTXASError")


def is_launch_failure(error: BaseException) -> bool:
    """Whether the Config is at fault, and nothing has run."""
    return any(kind.__name__ in _LAUNCH_FAILURES for kind in type(error).__mro__)


def load(kernel: Any, config: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Compiles and loads it, and raises, as a launch would. None if it is interpreted."""
    from triton.runtime.errors import OutOfResources

    options = {"grid": None, **kwargs, **config.all_kwargs(), "warmup": True}
    if config.pre_hook:  # it may set what the kernel is compiled for, such as a block's shape
        config.pre_hook(dict(zip(kernel.arg_names, args, strict=False)) | options)
    compiled = kernel.run(*args, **options)
    if compiled is not None:
        compiled._init_handles()
        # Triton checks the threads only when it first loads the kernel.
        threads = config.num_warps * getattr(compiled.metadata, "warp_size", 32)
        if threads > getattr(compiled, "n_max_threads", threads):
            raise OutOfResources(threads, compiled.n_max_threads, "threads")
    return compiled


def can_launch(
    kernel: Any, config: Any, named_args: Mapping[str, Any], kwargs: Mapping[str, Any]
) -> bool | None:
    """None if a compile tells nothing, as when interpreted. Any other error is left for the launch
    to raise."""
    try:
        return (
            None
            if kernel is None or load(kernel, config, [*named_args.values()], kwargs) is None
            else True
        )
    except Exception as error:
        return False if is_launch_failure(error) else None


def jit_function(kernel: Any) -> Any:
    """What `triton.jit` made, under `triton.heuristics` and the like."""
    while hasattr(kernel, "fn") and not inspect.isfunction(kernel.fn):
        kernel = kernel.fn
    return kernel


def constexpr_names(kernel: Any) -> list[str]:
    """None is known of an interpreted kernel."""
    return [each.name for each in getattr(jit_function(kernel), "params", ()) if each.is_constexpr]


def python_function(kernel: Any) -> Callable[..., Any] | None:
    """The function under `triton.jit`, `triton.heuristics` and the like."""
    while kernel is not None and not inspect.isfunction(kernel):
        kernel = getattr(kernel, "fn", None)
    return kernel


def default_arguments(kernel: Any) -> dict[str, Any]:
    function = python_function(kernel)
    parameters = inspect.signature(function).parameters.values() if function else ()
    given = (each for each in parameters if each.default is not each.empty)
    return {each.name: getattr(each.default, "value", each.default) for each in given}


def source_text(kernel: Any) -> str:
    """Empty if Python cannot find it."""
    function = python_function(kernel)
    try:
        return inspect.getsource(function) if function else ""
    except OSError:
        return ""

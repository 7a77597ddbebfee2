"""`autotune`. It imports the rest when it is used, so that importing the package stays fast."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from os import PathLike
    from typing import Any

    from runtime_plugin.machine import Machine
    from runtime_plugin.model import Model

    Path = str | PathLike[str]


def autotune(
    tunables: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | Path | None = None,
    sizes: Callable[..., Mapping[str, Any]] | Sequence[str] = (),
    model: Model | Path | None = None,
    trials: int | None = None,
    store: Path | Sequence[Path] | None = None,
    *,
    constraints: Sequence[str] = (),
    agree: Callable[[float], float] | None = None,
    recheck: float = 0.02,
    version: str | None = None,
    machine: Machine | Path | None = None,
    synchronize: Callable[[], object] | None = None,
    timer: Callable[[], float] | None = None,
    skip: type[Exception] | tuple[type[Exception], ...] = (),
) -> Callable[[Callable[..., Any]], Any]:
    """Gives a function its tunables as keywords, and learns the fastest from the program's calls.

        @autotune({"tile": [16, 32, 64]}, sizes=lambda a: {"n": len(a)}, constraints=["tile <= n"])
        def blur(a, *, tile): ...

    `tunables` is a dict of values, a list of configurations or a kernel file; by default, the
    model's. No other configuration ever runs, nor one that breaks `constraints`. `sizes` is a
    function of the call's arguments, or the names of some of them. What it gives that is no number,
    such as a data type, is a variant. `trials`, `store` and `recheck` are the Autotuner's.

    A trial is timed by `timer`, a clock in seconds, with `synchronize` called before each reading.
    `agree` takes those seconds, and returns the ones that all ranks record. An exception in `skip`
    means that the configuration cannot run and did nothing, so the call goes on with another.

    The result also has `best`, `settle` and `reset`, which take a call's arguments, and `timings`.
    """
    from copy import copy

    from runtime_plugin.adapters.functions.arguments import Arguments
    from runtime_plugin.adapters.functions.methods import Method, is_in_a_class
    from runtime_plugin.adapters.functions.options import Options
    from runtime_plugin.adapters.functions.space import Space
    from runtime_plugin.adapters.functions.tuned import Tuned

    given = Space(tunables, model, constraints, timer)
    options = Options(trials, store, agree, recheck, version, machine, synchronize, timer, skip)

    def decorate(function: Callable[..., Any]) -> Any:
        space = copy(given)  # it takes on the function's defaults
        space.check_against(function)
        arguments = Arguments(function, sizes, space.names)
        tuned = Tuned(function, arguments, space, options)
        if not callable(sizes):
            tuned.variants.check_constraints([sizes] if isinstance(sizes, str) else sizes)
        return Method(tuned.wrapper()) if is_in_a_class(function) else tuned.wrapper()

    return decorate

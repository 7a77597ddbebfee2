"""One call of `run` of one of Triton's autotuners."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from runtime_plugin.adapters.triton.launches import constexpr_names
from runtime_plugin.machine import Machine

Key = tuple[Any, ...]


class AutotunedCall:
    def __init__(
        self,
        autotuner: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        machine: Machine,
        suffix: Key,
    ) -> None:
        """`key` is Triton's own, and then the `suffix`."""
        self.autotuner, self.args, self.kwargs, self.machine = autotuner, args, kwargs, machine
        self.named = dict(zip(autotuner.arg_names, args, strict=False))
        given = {k: v for k, v in (self.named | kwargs).items() if k in autotuner.arg_names}
        dtypes = (str(each.dtype) for each in given.values() if hasattr(each, "dtype"))
        self.key = (*(given[name] for name in autotuner.keys if name in given), *dtypes, *suffix)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """By name, with the launch's options. A kernel's `*args` are one tuple."""
        every = self.named | self.kwargs
        parameters = inspect.signature(self.autotuner.base_fn).parameters.values()
        for place, each in enumerate(parameters):
            if each.kind is each.VAR_POSITIONAL:
                every[each.name] = tuple(self.args[place:])
        return {name: every[name] for name in every if name not in ("grid", "warmup")}

    @cached_property
    def code(self) -> Key:
        """Calls that agree on this share compiled code, but for their arguments' alignment."""
        constants = map(self.arguments.get, constexpr_names(self.autotuner.fn))
        dtypes = (each.dtype for each in self.arguments.values() if hasattr(each, "dtype"))
        return (self.machine, *map(repr, constants), *map(str, dtypes))

    def launch(self, config: Any) -> Any:
        return launch(self.autotuner, config, self.args, self.kwargs)

    @contextmanager
    def lent(self, **attributes: Any) -> Iterator[None]:
        """Triton's methods read the call from the autotuner. Within this it has that, and these."""
        attributes["nargs"] = dict(self.named)
        earlier = {name: getattr(self.autotuner, name, None) for name in attributes}
        vars(self.autotuner).update(attributes)
        try:
            yield
        finally:
            vars(self.autotuner).update(earlier)


def launch(autotuner: Any, config: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    autotuner.best_config = config
    if config.pre_hook is not None:
        named = dict(zip(autotuner.arg_names, args, strict=False))
        config.pre_hook({**named, **kwargs, **config.all_kwargs()})
    return autotuner.fn.run(*args, **kwargs, **config.all_kwargs())

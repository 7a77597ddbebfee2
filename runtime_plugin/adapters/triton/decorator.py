"""A drop-in for `triton.autotune`."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from runtime_plugin.adapters.triton.orders import MODEL_TRIALS
from runtime_plugin.adapters.triton.pruner import Pruner
from runtime_plugin.adapters.triton.settings import Machines, Settings, Store
from runtime_plugin.adapters.triton.timing import benchmark
from runtime_plugin.adapters.triton.translation import Names, Translation
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.model import Model


def autotune(
    configs: Sequence[Any],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., Any] | None = None,
    post_hook: Callable[..., Any] | None = None,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    trials: int | None = None,
    store: Store = None,
    version: str | None = None,
    machine: Machines = None,
    names: Names | None = None,
    variant: Mapping[str, int | str] | None = None,
    **options: Any,
) -> Callable[[Any], Any]:
    """As `triton.autotune`, but a key's first call compiles and times only the Configs that are
    estimated to be best, and their runs leave no trace in its arguments.

    `trials` fixes how many. `store` is a folder that keeps the timings. `model`, `machine`,
    `names` and `variant` are as for `Pruner`. `options` are Triton's own.
    """
    from runtime_plugin.adapters.triton.tuned_kernel import TunedKernel

    if model is None and (names or variant):
        raise SeqtuneError("names and variant describe a model, and there is no model")
    translation = None if model is None else Translation(model, names, variant)
    settings = Settings(trials, store, version, machine, translation)
    rules = dict(prune_configs_by or {})
    if translation:
        best = MODEL_TRIALS if settings.trials is None else max(settings.trials, 1)
        pruner = Pruner(translation.model, best, machine, names=names, variant=variant)
        rules["early_config_prune"] = _Chain(rules.get("early_config_prune"), pruner)
    options["do_bench"] = options.get("do_bench") or benchmark

    def decorate(kernel: Any) -> Any:
        return TunedKernel(
            *(settings, kernel, kernel.arg_names, configs, key, reset_to_zero, restore_value),
            *(pre_hook, post_hook, rules),
            **options,
        )

    return decorate


class _Chain:
    """`torch.compile` and `warmup` never call `run`. They get the model's best through this."""

    def __init__(self, own: Callable[..., Any] | None, pruner: Pruner) -> None:
        self.callers_own, self._pruner = own, pruner

    def __call__(self, configs: Sequence[Any], named_args: Any, /, **kwargs: Any) -> list[Any]:
        if self.callers_own is not None:
            configs = self.callers_own(configs, named_args, **kwargs)
        return self._pruner(configs, named_args, **kwargs)

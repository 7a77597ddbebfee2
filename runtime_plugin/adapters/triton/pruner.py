"""Estimates, or a model, as the `early_config_prune` of `triton.autotune`."""

from __future__ import annotations

import logging
import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from runtime_plugin.adapters.triton.caller import calling_autotuner, keep_picks_by_device
from runtime_plugin.adapters.triton.configs import describe
from runtime_plugin.adapters.triton.estimates import Estimates
from runtime_plugin.adapters.triton.gpus import MachineSource, device_getter, machines_by_device
from runtime_plugin.adapters.triton.launches import can_launch, python_function
from runtime_plugin.adapters.triton.reader import Unreadable
from runtime_plugin.adapters.triton.tracing import is_tracing, prune_traced
from runtime_plugin.adapters.triton.translation import NO_PICK, Names, Translation
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.model import Model

NAMED_IN_A_WARNING = 5  # Configs
_log = logging.getLogger("seqtune")


class Pruner:
    """Keeps the best `k` of the caller's Configs. With one, Triton benchmarks nothing.

        prune_configs_by={"early_config_prune": Pruner(k=4)}

    With no `model`, it ranks any kernel by its estimates. `machine` describes every GPU, or is a
    mapping from device numbers. A GPU that it leaves out is described by its driver. `names` maps
    the model's names to the kernel's, or to functions of the dict of arguments. `variant` fixes
    variants that would otherwise be read from the call.
    """

    def __init__(
        self,
        model: Model | str | os.PathLike[str] | None = None,
        k: int = 1,
        machine: MachineSource | Mapping[int, MachineSource] | None = None,
        *,
        names: Names | None = None,
        variant: Mapping[str, int | str] | None = None,
    ) -> None:
        if model is None and (names or variant):
            raise SeqtuneError("names and variant describe a model, and there is no model")
        self._translation = known = None if model is None else Translation(model, names, variant)
        if not isinstance(k, int) or k < 1:
            raise SeqtuneError(f"k is {k!r}; it must be a whole number, at least 1")
        self._k = k
        self._machines = machines_by_device(machine, known is None or known.needs_gpu())
        self._exact = known is not None and known.constrains_sizes()
        self._warned_of: set[str] = set()

    def __call__(
        self, configs: Sequence[Any], named_args: Mapping[str, Any], /, **kwargs: Any
    ) -> list[Any]:
        if is_tracing():
            return prune_traced(self, configs, {**named_args, **kwargs}, self._exact)
        caller = calling_autotuner()
        if caller is not None:
            keep_picks_by_device(caller)
        return self._prune(getattr(caller, "fn", None), configs, named_args, kwargs)

    def _prune(
        self,
        kernel: Any,
        configs: Sequence[Any],
        named_args: Mapping[str, Any],
        kwargs: Mapping[str, Any],
    ) -> list[Any]:
        """`kernel` is None if Triton's is not known."""
        arguments, machine = {**named_args, **kwargs}, self._machines[device_getter()()]

        def launches(config: Any) -> bool | None:
            return can_launch(kernel, config, named_args, kwargs)

        if self._translation is None:
            try:
                ranked = Estimates(kernel, configs, kwargs.get("grid", ()), arguments, machine)
            except Unreadable as error:
                name = getattr(python_function(kernel), "__name__", "the kernel")
                _log.warning("%s cannot be read, so Triton tries every Config: %s", name, error)
                return list(configs)
            return self._keep([each.config for each in ranked.ranked()], launches)[0] or [*configs]
        try:
            ranking = self._translation.rank(configs, arguments, machine, kernel)
        except SeqtuneError as error:
            if error.status not in NO_PICK:
                raise
            _warn(self._translation.model, f"has no pick, so Triton tries all: {error}")
            return list(configs)
        kept, proven = self._keep([*ranking.configs, *ranking.unknown], launches)
        if not (proven or ranking.learned or self._translation.knows_shared_memory()):
            # Nothing says that a pick fits this GPU, so Triton gets one to fall back on.
            smallest = min(ranking.configs, key=_bulk)
            if smallest not in kept:
                kept.append(smallest)
        self._name_unknown(self._translation.model, (c for c in ranking.unknown if c not in kept))
        return kept or list(configs)

    def _keep(
        self, ranked: list[Any], launches: Callable[[Any], bool | None]
    ) -> tuple[list[Any], bool]:
        """The first `k` that are not known to fail, and whether one is known to launch."""
        kept, proven = [], False
        for config in ranked:
            verdict = launches(config)
            proven |= verdict is True
            if verdict is not False:
                kept.append(config)
            if len(kept) == self._k:
                break
        return kept, proven

    def _name_unknown(self, model: Model, configs: Iterable[Any]) -> None:
        new = [text for text in map(describe, configs) if text not in self._warned_of]
        self._warned_of.update(new)
        if new:
            more = len(new) - NAMED_IN_A_WARNING
            listed = "; ".join(new[:NAMED_IN_A_WARNING]) + (f"; and {more} more" * (more > 0))
            _warn(model, f"does not know these Configs, so they are not timed: {listed}")


def _warn(model: Model, message: str) -> None:
    warnings.warn(f"seqtune's model of {model.name} {message}", RuntimeWarning, stacklevel=4)


def _bulk(config: Any) -> int:
    """Grows with the shared memory that a Config is likely to need."""
    values = (*config.kwargs.values(), config.num_stages)
    return math.prod(value for value in values if isinstance(value, int) and value > 0)

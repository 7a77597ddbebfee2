"""Gives each key of one of Triton's autotuners its Config, in that key's first call."""

import math
import os
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from triton.runtime.autotuner import Autotuner as TritonAutotuner

from runtime_plugin.adapters.triton import summary
from runtime_plugin.adapters.triton.autotuned_call import AutotunedCall, Key
from runtime_plugin.adapters.triton.estimates import Estimates
from runtime_plugin.adapters.triton.gpus import machines_by_device
from runtime_plugin.adapters.triton.launches import (
    default_arguments,
    is_launch_failure,
)
from runtime_plugin.adapters.triton.listeners import announce
from runtime_plugin.adapters.triton.orders import ByEstimate, ByModel, Order, Unranked
from runtime_plugin.adapters.triton.reader import Unreadable, reading
from runtime_plugin.adapters.triton.settings import Settings
from runtime_plugin.adapters.triton.timing import why_not_now
from runtime_plugin.adapters.triton.trials import CannotTime, Trials
from runtime_plugin.adapters.triton.winners import Case, Winners
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.machine import Machine

# One kernel is tuned at a time: its autotuner holds the call, and two would slow each other.
_lock = threading.RLock()
os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


class _Pick(NamedTuple):
    config: Any
    reason: str = ""  # for the summary; empty if nothing was decided
    offered: Sequence[Any] = ()  # what Triton would have compiled
    compiled: Sequence[Any] = ()
    is_final: bool = True  # otherwise it serves only until trials may run


class Tuning:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.winners = Winners(settings.store, settings.version)
        needs_gpu = bool(settings.translation and settings.translation.needs_gpu())
        self._machines = machines_by_device(settings.machine, needs_gpu)
        self._kinds: dict[Machine, Key] = {}  # what each kind of GPU adds to Triton's key
        self._timed: dict[Key, Any] = {}  # the winners of this process's trials
        self._guesses: dict[Key, Any] = {}
        # Configs, by the part of a key that code is compiled for.
        self._offered: defaultdict[Key, set[Any]] = defaultdict(set)
        self._compiled: defaultdict[Key, set[Any]] = defaultdict(set)
        self._has_warned = False

    @staticmethod
    def of(autotuner: Any) -> "Tuning":
        """The drop-in has its own. Any other gets one from the settings of `install`."""
        own = vars(autotuner)
        if "_seqtune" not in own:
            own.setdefault("_seqtune", Tuning(autotuner._seqtune_settings))
        return own["_seqtune"]

    def call(
        self, autotuner: Any, device: int, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> AutotunedCall:
        """Its key is Triton's own, on the first kind of GPU that the kernel meets."""
        try:
            machine = self._machines[device]
        except Exception as error:  # a back end whose driver tells less than NVIDIA's and AMD's
            self._warn(autotuner, f"cannot describe its device: {type(error).__name__}: {error}")
            machine = self._machines[device] = Machine.host()
        kind = self._kinds.setdefault(machine, (f"device {device}",) if self._kinds else ())
        return AutotunedCall(autotuner, args, kwargs, machine, kind)

    def launch(self, call: AutotunedCall) -> tuple[Any, Any]:
        """The Config that launched, and its result. If none does, the last error is raised."""
        failed: list[Any] = []
        with _lock:
            picks = self._picks(call, failed)
            pick = next(picks)
            while True:
                try:
                    result = call.launch(pick.config)
                    break
                except Exception as error:
                    failed.append(pick.config)
                    if not (is_launch_failure(error) and (other := next(picks, None))):
                        raise
                    pick = other
            self._keep(call, pick)
        return pick.config, result

    def _picks(self, call: AutotunedCall, failed: list[Any]) -> Iterator[_Pick]:
        """The best first. Each is asked for only if those before it are in `failed`."""
        autotuner = call.autotuner
        not_now = "it is only compiled" if call.kwargs.get("warmup") else why_not_now()
        if call.key in autotuner.cache:
            yield _Pick(autotuner.cache[call.key])
        elif not_now and call.key in self._guesses:
            yield _Pick(self._guesses[call.key], is_final=False)
        else:
            self._heed_removals(autotuner.cache)
        configs = self._pruned(call)
        by_model = self._by_model(call, configs) if len(configs) > 1 else None
        configs = by_model.configs if by_model else configs
        if len(configs) == 1:
            yield _Pick(configs[0])
            return
        case = self._case(call, configs)
        if case and not failed and (winner := case.winner(configs)):
            announce(call, winner, {}, None)
            yield _Pick(winner, "timed before, at these sizes or close ones", [winner], [winner])
        order = by_model or self._by_estimate(call, configs)
        untimed = not_now or ("trials=0" if self._settings.trials == 0 else "")
        if not untimed:
            try:
                # A failure outside the key says nothing of the key's other calls.
                yield self._time(call, order, configs, None if failed else case)
                return
            except CannotTime as error:
                untimed = str(error)
        for config in (each for each in order.configs if each not in failed):
            yield _Pick(config, f"not timed: {untimed}", configs, [*failed, config], not not_now)

    def _keep(self, call: AutotunedCall, pick: _Pick) -> None:
        (call.autotuner.cache if pick.is_final else self._guesses)[call.key] = pick.config
        if call.key in self._timed:
            self._timed[call.key] = pick.config
        if pick.reason:
            offered = {*pick.offered} - self._offered[call.code]
            compiled = {*pick.compiled} - self._compiled[call.code]
            self._offered[call.code] |= offered
            self._compiled[call.code] |= compiled
            name = call.autotuner.base_fn.__name__
            summary.note(name, call.key, pick.config, len(compiled), len(offered), pick.reason)

    def _heed_removals(self, cache: Any) -> None:
        """One who clears `cache`, or changes an entry, wants no winner recalled in its place."""
        if any(cache.get(key) is not config for key, config in self._timed.items()):
            self._timed.clear()
            self.winners.forget()

    def _pruned(self, call: AutotunedCall) -> list[Any]:
        prune = call.autotuner.early_config_prune
        own = getattr(prune, "callers_own", prune)
        with call.lent(early_config_prune=own):
            configs = list(call.autotuner.prune_configs(call.kwargs))
        if not configs:
            raise SeqtuneError(f"pruning left {call.autotuner.base_fn.__name__} no Config")
        return configs

    def _by_model(self, call: AutotunedCall, configs: list[Any]) -> ByModel | None:
        if translation := self._settings.translation:
            arguments = call.named | call.kwargs
            try:
                return ByModel(
                    translation.rank(configs, arguments, call.machine, call.autotuner.fn)
                )
            except SeqtuneError as error:
                self._warn(call.autotuner, f"is tuned with no model: {error}")
        return None

    def _by_estimate(self, call: AutotunedCall, configs: list[Any]) -> Order:
        kernel, grid = call.autotuner.fn, call.kwargs.get("grid", ())
        try:
            with reading():
                estimates = Estimates(kernel, configs, grid, call.arguments, call.machine)
                return ByEstimate(estimates.ranked, self._compiled[call.code])
        except Unreadable as error:
            return Unranked(configs, str(error).partition("\n")[0])

    def _case(self, call: AutotunedCall, configs: list[Any]) -> Case | None:
        """None if Triton's disk cache is to keep the timings, or nothing can."""
        autotuner = call.autotuner
        tritons = getattr(TritonAutotuner, "check_disk_cache", None)
        if getattr(type(autotuner), "check_disk_cache", None) is not tritons:
            return None
        complete = {**call.arguments, **default_arguments(autotuner.fn), **call.arguments}
        try:
            return self.winners.case(autotuner, configs, complete, call.machine)
        except SeqtuneError as error:
            if self._settings.store:
                self._warn(autotuner, f"cannot keep its timings in the store: {error}")
            return None

    def _time(
        self, call: AutotunedCall, order: Order, configs: list[Any], case: Case | None
    ) -> _Pick:
        autotuner, picks = call.autotuner, []

        def benchmark() -> None:
            begun = time.time()
            trials = Trials(call, self._settings.may_repeat)
            reason = order.try_some(trials, self._settings.trials)
            timed = [each for each in configs if id(each) in trials.milliseconds]
            winner = min(timed, key=trials.seconds)
            trials.finish(winner)
            autotuner.bench_time = time.time() - begun
            autotuner.configs_timings = {each: trials.milliseconds[id(each)] for each in timed}
            if trials.seconds(winner) < math.inf:
                autotuner.cache[call.key] = self._timed[call.key] = winner
                if case:
                    case.record({id(each): trials.seconds(each) for each in timed})
            compiled = [each for each in configs if id(each) in trials.compiled]
            picks.append(_Pick(winner, reason, configs, compiled))

        if (
            case is None
            and call.key not in autotuner.cache
            and getattr(autotuner, "cache_results", False)
        ):
            autotuner.check_disk_cache(call.key, configs, benchmark)
        else:
            benchmark()
        seconds = autotuner.bench_time if picks else None
        pick = picks[0] if picks else _Pick(autotuner.cache[call.key])
        announce(call, pick.config, autotuner.configs_timings, seconds)
        return pick

    def _warn(self, autotuner: Any, message: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"seqtune: {autotuner.base_fn.__name__} {message}", RuntimeWarning, 2)

"""What is known of a call's Configs before any is timed, and so which of them are tried."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

from runtime_plugin.adapters.triton.configs import rows_of
from runtime_plugin.adapters.triton.policy import LAUNCH_OPTIONS, run_trials, unseen_tunables
from runtime_plugin.adapters.triton.reader import Facts, Unreadable, facts_of
from runtime_plugin.adapters.triton.translation import Ranking
from runtime_plugin.adapters.triton.trials import Trials

MODEL_TRIALS = 8  # of a model's best, unless `trials` is given


class Order(Protocol):
    configs: list[Any]  # the best guess first

    def try_some(self, trials: Trials, count: int | None) -> str:
        """Tries `count`, if that is given, and more only until one runs. Returns its reason."""


class ByEstimate:
    """`estimate` takes what compiles have told, and gives an `Estimate` for each Config.
    `compiled` has those that an earlier call compiled."""

    def __init__(
        self, estimate: Callable[[dict[int, Facts]], Sequence[Any]], compiled: Collection[Any]
    ) -> None:
        self._estimate, self._first = estimate, estimate({})
        self.configs = [each.config for each in self._first]
        rows = rows_of(self.configs)
        varied = {name for name in rows[0] if len({row[name] for row in rows}) > 1}
        unseen = unseen_tunables(rows, [each.seconds for each in self._first])
        if unseen and unseen == varied - {*LAUNCH_OPTIONS}:
            raise Unreadable(f"no estimate depends on {' or '.join(sorted(unseen))}")
        self._compiled = {at for at, config in enumerate(self.configs) if config in compiled}

    def try_some(self, trials: Trials, count: int | None) -> str:
        configs, facts = self.configs, {}

        def compile(at: int) -> list[float] | None:
            if not trials.compile(config := configs[at]):
                return None
            if (kernel := trials.compiled[id(config)]) is not None:
                facts[id(config)] = facts_of(kernel)
            revised = {id(each.config): each.seconds for each in self._estimate(facts)}
            return [revised[id(each)] for each in configs]

        estimates = [each.seconds for each in self._first]
        run_trials(
            rows_of(configs),
            estimates,
            compile,
            lambda at: trials.time(configs[at]),
            count,
            self._compiled,
        )
        if count is not None:
            return f"trials={count}"
        is_all = len(trials.compiled) == len(configs)
        return "none was clearly slower" if is_all else "the rest were estimated slower"


class ByModel:
    """The model's best are tried first. Configs that it cannot tell from their winner, and those
    that it does not know, then compete with that."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking
        self.configs = [*ranking.configs, *ranking.unknown]

    def try_some(self, trials: Trials, count: int | None) -> str:
        count = count or MODEL_TRIALS
        groups = {id(group[0]): group for group in self._ranking.groups.values()}
        leaders = [each for each in self._ranking.configs if id(each) in groups]
        _try_in_order(trials, leaders, count)
        rivals = [*groups[id(min(leaders, key=trials.seconds))][1:], *self._ranking.unknown]
        _try_in_order(trials, rivals[: count - 1], None)
        if not _has_run(trials, self.configs):
            _try_in_order(trials, self.configs, 1)
        return "the model ranked the others lower"


class Unranked:
    """All are tried, as Triton would. A smaller `count` spreads out and then closes in."""

    def __init__(self, configs: Sequence[Any], reason: str) -> None:
        self.configs, self._reason = list(configs), reason

    def try_some(self, trials: Trials, count: int | None) -> str:
        configs = self.configs
        if count is None or count >= len(configs):
            _try_in_order(trials, configs, None)
        else:
            run_trials(
                rows_of(configs),
                [1.0] * len(configs),
                lambda _: None,
                lambda at: trials.time(configs[at]),
                count,
            )
        return f"not read: {self._reason}"


def _try_in_order(trials: Trials, configs: Sequence[Any], count: int | None) -> None:
    for tried, config in enumerate(configs):
        if count is not None and tried >= count and _has_run(trials, configs):
            return
        if id(config) not in trials.milliseconds:
            trials.time(config)


def _has_run(trials: Trials, configs: Sequence[Any]) -> bool:
    return any(trials.seconds(each) < math.inf for each in configs)

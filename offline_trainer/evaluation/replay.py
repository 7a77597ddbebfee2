"""A tuner's picks and its search, with recorded times in place of the machine."""

from collections.abc import Callable, Mapping
from functools import cache

from offline_trainer.evaluation.baselines import Baselines
from offline_trainer.evaluation.record import Case, Record
from offline_trainer.evaluation.result import SEARCH_TIMINGS, TOP, CaseResult
from runtime_plugin import Decision, SeqtuneError, Tuner


def replay_search(
    tuner: Tuner, sizes: Mapping[str, int], time: Callable[[Decision], float | None], count: int
) -> list[float | None]:
    """The seconds of each of a search's first `count` trials, with None for a failure."""
    search, times = tuner.search(**sizes), list[float | None]()
    while len(times) < count and (trial := search.ask()) is not None:
        times.append(time(trial))
        search.tell(trial, times[-1])
    return times


class Replayer:
    def __init__(self, record: Record, baselines: Baselines) -> None:
        self._record, self._baselines = record, baselines
        self._number = cache(lambda decision: record.number(decision.to_row()))
        self._decision = cache(lambda number: Decision.from_row(record.configurations[number]))

    def score(self, tuner: Tuner, case: Case) -> CaseResult:
        def time(decision: Decision) -> float | None:
            return case.time(self._number(decision))[0]

        def is_legal(configuration: int) -> bool:
            return tuner.check(self._decision(configuration), **case.sizes)

        try:
            picks = tuner.top(TOP, **case.sizes)
        except SeqtuneError as error:
            if error.status != "nothing_fits":
                raise
            picks = []
        numbers = [self._number(pick) for pick in picks] or [-1]
        trials = replay_search(tuner, case.sizes, time, SEARCH_TIMINGS) if picks else []
        found = [case.slowest_seconds]
        for seconds in trials + [None] * (SEARCH_TIMINGS - len(trials)):
            found.append(min(found[-1], seconds or found[-1]))
        return CaseResult(
            machine=case.machine,
            variant=case.variant,
            sizes=case.sizes,
            best=self._record.configurations[case.winner],
            best_seconds=case.best_seconds,
            pick=picks[0].to_row() if picks else {},
            basis=picks[0].basis if picks else "nothing_fits",
            pick_status=case.time(numbers[0])[1],
            top_1=case.share(numbers[0]),
            best_of_8=max(map(case.share, numbers)),
            search=tuple(case.best_seconds / seconds for seconds in found[1:]),
            baselines=self._baselines.shares(case, is_legal),
        )

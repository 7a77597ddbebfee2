"""The Autotuner and its peers, each on one recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from streams import NOISE, Recording, Stream

from runtime_plugin import Autotuner, Tuner


@dataclass
class Outcome:
    met: float  # the share of the optimum
    unmet: float  # NaN if the method has no answer without timing
    slowdown: float  # of the whole stream
    timings: float  # for each shape


def _noisy(recorded: Recording, pick: int, random: np.random.Generator) -> float:
    return float(recorded.seconds[0, pick] * random.lognormal(0, NOISE))


# ---- One size. Each gives the configuration that it ends on. ----


def autotuner_pick(recorded: Recording, tuner: Tuner, trials: int, seed: int) -> int:
    auto, random = Autotuner(tuner, trials, store=[]), np.random.default_rng(seed)
    while (decision := auto.choose(**recorded.shapes[0])).trial:
        seconds = _noisy(recorded, recorded.number(decision), random)
        auto.record(decision, seconds, **recorded.shapes[0])
    return recorded.number(decision)


def search_picks(recorded: Recording, tuner: Tuner, trials: int, seed: int) -> list[int]:
    """What it tried, in order, as for Optuna."""
    search, random, picks = tuner.search(**recorded.shapes[0]), np.random.default_rng(seed), []
    while len(picks) < trials and (decision := search.ask()):
        picks.append(recorded.number(decision))
        search.tell(decision, _noisy(recorded, picks[-1], random))
    return picks


def random_end(recorded: Recording, trials: int) -> float:
    """The seconds of the fastest of as many random picks: the geometric mean over all draws."""
    seconds = np.sort(recorded.seconds[0])
    left = len(seconds) - np.arange(len(seconds))
    all_slower = np.cumprod([1, *np.maximum(1 - trials / left, 0)])
    return float(np.exp(-np.diff(all_slower) @ np.log(seconds)))


class Study:
    """Optuna's default sampler over each tunable's values, in their order. What it suggests may be
    illegal or tried already, and is then moved to the nearest other, so it wastes no timing."""

    def __init__(self, recorded: Recording, shape: int, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        columns = np.array(list(recorded.numbers)).T
        self._places = np.array([np.unique(each, return_inverse=True)[1] for each in columns])
        self._last = self._places.max(axis=1)
        self._closed = np.isnan(recorded.seconds[shape])

    def ask(self) -> int:
        self._trial = self._study.ask()
        wanted = [self._trial.suggest_int(str(at), 0, last) for at, last in enumerate(self._last)]
        gaps = np.abs(self._places.T - wanted) @ (1 / np.maximum(self._last, 1))
        pick = int(np.where(self._closed, np.inf, gaps).argmin())
        self._closed[pick] = True
        return pick

    def tell(self, seconds: float) -> None:
        self._study.tell(self._trial, seconds)


def optuna_picks(recorded: Recording, trials: int, seed: int) -> list[int]:
    study, random, picks = Study(recorded, 0, seed), np.random.default_rng(seed), []
    for _ in range(trials):
        picks.append(study.ask())
        study.tell(_noisy(recorded, picks[-1], random))
    return picks


# ---- A stream of calls ----


def autotuned(
    recorded: Recording, calls: Stream, tuner: Tuner, trials: int, most_timings: float = np.inf
) -> Outcome:
    """A shape that has had `most_timings` runs its best guess, untimed."""
    auto, picks = Autotuner(tuner, trials, store=[]), []
    timings = np.zeros(len(recorded.shapes))
    for shape, noise in zip(calls.calls, calls.noise, strict=True):
        sizes, may_time = recorded.shapes[shape], timings[shape] < most_timings
        decision = auto.choose(**sizes) if may_time else auto.best(**sizes)
        picks.append(recorded.number(decision))
        if decision.trial:
            timings[shape] += 1
            seconds = recorded.seconds[shape, picks[-1]] * noise
            auto.record(decision, None if np.isnan(seconds) else seconds, **sizes)

    def share(shapes: NDArray[np.int64]) -> float:
        bests = [recorded.number(auto.best(**recorded.shapes[shape])) for shape in shapes]
        return recorded.share(shapes, bests)

    slowdown = recorded.slowdown(calls.calls, picks)
    return Outcome(share(calls.met), share(calls.unmet), slowdown, timings[calls.met].mean())


def untuned(recorded: Recording, calls: Stream, tuner: Tuner) -> Outcome:
    picks = np.array([recorded.number(tuner.decide(**shape)) for shape in recorded.shapes])
    met, unmet = (recorded.share(shapes, picks[shapes]) for shapes in (calls.met, calls.unmet))
    return Outcome(met, unmet, recorded.slowdown(calls.calls, picks[calls.calls]), 0)


def with_optuna(recorded: Recording, timings: int, calls: Stream, seed: int) -> Outcome:
    """A study for each shape, whose trials are that shape's first calls."""
    picks, bests = np.zeros_like(calls.calls), []
    for shape in calls.met:
        own, study, seen = np.flatnonzero(calls.calls == shape), Study(recorded, shape, seed), []
        for call in own[:timings]:
            picks[call] = study.ask()
            seen.append(recorded.seconds[shape, picks[call]] * calls.noise[call])
            study.tell(seen[-1])
        bests.append(picks[own[np.nanargmin(seen)]])
        picks[own[timings:]] = bests[-1]
        seed += 1000
    slowdown = recorded.slowdown(calls.calls, picks)
    return Outcome(recorded.share(calls.met, bests), np.nan, slowdown, timings)

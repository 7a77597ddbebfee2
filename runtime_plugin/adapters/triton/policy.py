"""Which Config to try next, and when to stop. It needs no Triton, so timings can be replayed on it.

A Config's log time is taken to be its log estimate, plus an error. The errors are a Gaussian
process over the tunables, so each timing corrects the estimates of the Configs that are like it,
and timings that contradict the estimates widen the doubt about all the others.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

Row = Sequence[int | str]  # a Config's tunables


class Constants(NamedTuple):
    """Errors are standard deviations of the natural logarithm of a time."""

    error_by_tunable: float = 0.1  # that one tunable's value causes, whatever the others are
    error_by_config: float = 0.1  # that the values cause together
    error_of_slope: float = 0.5  # of a small difference between estimates, as a share of it
    noise: float = 0.02  # of one timing
    likeness: float = 0.5  # the correlation of errors at values that differ by a factor of two
    trust: float = 4.0  # how many timings the errors above count for, against what is seen
    worth_compiling: float = 0.02  # the least expected gain for which a Config is compiled
    worth_timing: float = 0.001  # and for which one that is compiled is timed


CONSTANTS = Constants()
_UNKNOWN_OFFSET = 100.0  # a variance; only the ratios between estimates are trusted
_NORMAL = NormalDist()


def run_trials(
    rows: Sequence[Row],
    estimates: Sequence[float],
    compile: Callable[[int], Sequence[float] | None],
    time: Callable[[int], float],
    count: int | None = None,
    compiled: Collection[int] = (),
    constants: Constants = CONSTANTS,
) -> dict[int, float]:
    """The seconds of each Config that was timed, by its place. Infinite ones cannot launch.

    `compile` gives all the estimates again, with what the compile has told, or None if that Config
    cannot launch. `compiled` cost no compile. With a `count`, so many are tried, whatever they are
    worth. Trials always go on until something runs.
    """
    tried: set[int] = set()
    timed: dict[int, float] = {}

    def cost(at: int) -> float:
        is_cheap = at in tried or at in compiled
        return constants.worth_timing if is_cheap else constants.worth_compiling

    while left := [at for at in range(len(rows)) if at not in timed]:
        ran = {at: math.log(seconds) for at, seconds in timed.items() if seconds < math.inf}
        if ran and count is not None and len(tried) >= count:
            break
        beliefs = _beliefs(rows, estimates, ran, left, constants) if ran else {}
        worth = {at: _expected_gain(min(ran.values()), *beliefs[at]) / cost(at) for at in beliefs}
        if ran and count is None and max(worth.values(), default=0) <= 1:
            break
        place = min(left, key=lambda at: (-worth.get(at, 0), estimates[at]))
        if place not in tried and (revised := compile(place)) is not None:
            estimates = revised
            if ran and count is None:  # it may no longer be worth timing
                tried.add(place)
                continue
        tried.add(place)
        timed[place] = time(place)
    return timed


def _expected_gain(best: float, mean: float, deviation: float) -> float:
    lead = (best - mean) / deviation
    return deviation * (lead * _NORMAL.cdf(lead) + _NORMAL.pdf(lead))


def _beliefs(
    rows: Sequence[Row],
    estimates: Sequence[float],
    ran: Mapping[int, float],
    left: Sequence[int],
    constants: Constants,
) -> dict[int, tuple[float, float]]:
    """The mean and the deviation of the log time of each Config that is left and may launch."""
    places = [*ran, *(at for at in left if estimates[at] < math.inf)]
    finite = [each for each in estimates if each < math.inf] or [1.0]
    prior = {at: math.log(min(estimates[at], max(finite)) / min(finite)) for at in places}
    columns = [column for column in zip(*rows, strict=True) if len(set(column)) > 1]

    def covariance(one: int, other: int) -> float:
        alike = [constants.likeness ** _distance(each[one], each[other]) for each in columns]
        return (
            _UNKNOWN_OFFSET
            + constants.error_by_tunable**2 * sum(alike)
            + constants.error_by_config**2 * math.prod(alike)
            + constants.error_of_slope**2 * math.tanh(prior[one]) * math.tanh(prior[other])
            + constants.noise**2 * (one == other)
        )

    # One timing at a time, which builds the covariance's Cholesky factor by columns.
    means, variances = dict(prior), {at: covariance(at, at) for at in places}
    factors: list[dict[int, float]] = []
    surprise, offset = 0.0, min(ran.values())
    for known, log_time in ran.items():
        deviation = math.sqrt(variances.pop(known))
        error = (log_time - offset - means[known]) / deviation
        factor = {
            at: (covariance(at, known) - sum(each[at] * each[known] for each in factors))
            / deviation
            for at in variances
        }
        for at, weight in factor.items():
            means[at] += weight * error
            variances[at] -= weight**2
        factors.append(factor)
        surprise += error**2
    doubt = (constants.trust + surprise) / (constants.trust + len(ran) - 1)
    return {at: (offset + means[at], math.sqrt(doubt * each)) for at, each in variances.items()}


def _distance(one: int | str, other: int | str) -> float:
    """In factors of two. Values that are not sizes are one apart."""
    if isinstance(one, int) and isinstance(other, int) and one > 0 and other > 0:
        return abs(math.log2(one / other))
    return float(one != other)

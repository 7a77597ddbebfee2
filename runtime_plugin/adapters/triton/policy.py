"""Which Config to try next, and when to stop. It needs no Triton, so timings can be replayed on it.

A Config's log time is taken to be its log estimate, plus an error. The errors are a Gaussian
process over the tunables, so each timing corrects the estimates of the Configs that are like it,
and timings that contradict the estimates widen the doubt about all the others.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from statistics import NormalDist, fmean
from typing import NamedTuple

Row = Mapping[str, int | str]  # a Config's tunables


class Constants(NamedTuple):
    """Errors are standard deviations of the natural logarithm of a time. These values are from
    benchmarks/programs/policy_constants.py."""

    error_by_tunable: float = 0.11  # that one tunable's value causes, whatever the others are
    error_by_config: float = 0.057  # that the values cause together
    error_by_spread: float = 2.0  # how those two grow where the estimates differ widely
    error_of_slope: float = 0.29  # of a small difference between estimates, as a share of it
    saturation: float = 0.7  # differences between log estimates count for less beyond this
    likeness: float = 0.5  # the correlation of errors at values that differ by a factor of two
    trust: float = 4.1  # how many timings the errors above count for, against what is seen


CONSTANTS = Constants()
# The least expected gain for which a Config is compiled, and for which a compiled one is timed. The
# fitted errors scale with the first. A timing takes 0.1 s, and a compile ten or twenty times that.
WORTH_COMPILING, WORTH_TIMING = 0.03, 0.002
NOISE = 0.02  # of one timing; a guess
UNSEEN_ERROR = 0.3  # that a tunable causes which changes no estimate; a guess
LAUNCH_OPTIONS = ("num_warps", "num_stages")  # where these change no estimate, they change nothing
_UNKNOWN_OFFSET = 100.0  # a variance; only the ratios between estimates are trusted
_NORMAL = NormalDist()


def run_trials(
    rows: Sequence[Row],
    estimates: Sequence[float],
    compile: Callable[[int], Sequence[float] | None],
    time: Callable[[int], float],
    count: int | None = None,
    compiled: Collection[int] = (),
) -> dict[int, float]:
    """The seconds of each Config that was timed, by its place. Infinite ones cannot launch.

    `compile` gives all the estimates again, with what the compile has told, or None if that Config
    cannot launch. `compiled` cost no compile. With a `count`, so many are tried, whatever they are
    worth. Trials always go on until something runs.
    """
    covariance = _covariance(rows, estimates)
    tried: set[int] = set()
    timed: dict[int, float] = {}
    while left := [at for at in range(len(rows)) if at not in timed]:
        ran = {at: math.log(seconds) for at, seconds in timed.items() if seconds < math.inf}
        if ran and count is not None and len(tried) >= count:
            break
        worth = {
            at: _expected_gain(min(ran.values()), *belief)
            / (WORTH_TIMING if at in tried or at in compiled else WORTH_COMPILING)
            for at, belief in _beliefs(covariance, estimates, ran, left).items()
        }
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


def unseen_tunables(rows: Sequence[Row], estimates: Sequence[float]) -> set[str]:
    """Those in which alone some Configs differ, and none of them in its estimate."""
    unseen = set()
    for name in rows[0].keys() - LAUNCH_OPTIONS:
        groups: defaultdict[tuple[int | str, ...], dict[int | str, float]] = defaultdict(dict)
        for row, seconds in zip(rows, estimates, strict=True):
            if seconds < math.inf:
                groups[tuple(row[other] for other in row if other != name)][row[name]] = seconds
        if {len({*each.values()}) for each in groups.values() if len(each) > 1} == {1}:
            unseen.add(name)
    return unseen


def _expected_gain(best: float, mean: float, deviation: float) -> float:
    lead = (best - mean) / deviation
    return deviation * (lead * _NORMAL.cdf(lead) + _NORMAL.pdf(lead))


def _priors(estimates: Sequence[float]) -> list[float]:
    """Log times, over the least. One that should not launch counts as the slowest that should."""
    finite = [each for each in estimates if each < math.inf] or [1.0]
    least, most, scale = min(finite), max(finite), CONSTANTS.saturation
    return [scale * math.log1p(math.log(min(each, most) / least) / scale) for each in estimates]


def _covariance(rows: Sequence[Row], estimates: Sequence[float]) -> Callable[[int, int], float]:
    """Of the errors of the Configs at two places."""
    constants, unseen = CONSTANTS, unseen_tunables(rows, estimates)
    lags = [math.tanh(each) for each in _priors(estimates)]
    scale = 1 + constants.error_by_spread * fmean(lags)
    errors = {
        name: UNSEEN_ERROR if name in unseen else scale * constants.error_by_tunable
        for name in rows[0]
        if len({row[name] for row in rows}) > 1
    }

    @cache
    def covariance(one: int, other: int) -> float:
        alike = [constants.likeness ** _distance(rows[one][at], rows[other][at]) for at in errors]
        return (
            _UNKNOWN_OFFSET
            + sum(error**2 * each for error, each in zip(errors.values(), alike, strict=True))
            + (scale * constants.error_by_config) ** 2 * math.prod(alike)
            + constants.error_of_slope**2 * lags[one] * lags[other]
            + NOISE**2 * (one == other)
        )

    return covariance


def _beliefs(
    covariance: Callable[[int, int], float],
    estimates: Sequence[float],
    ran: Mapping[int, float],
    left: Sequence[int],
) -> dict[int, tuple[float, float]]:
    """The mean and the deviation of the log time of each Config that is left and may launch."""
    if not ran:
        return {}
    places = [*ran, *(at for at in left if estimates[at] < math.inf)]
    means, variances = _priors(estimates), {at: covariance(at, at) for at in places}
    factors: list[dict[int, float]] = []  # the columns of the covariance's Cholesky factor
    surprise, offset = 0.0, min(ran.values())
    for known, log_time in ran.items():
        deviation = math.sqrt(variances.pop(known))
        error = (log_time - offset - means[known]) / deviation
        factor = {}
        for at in variances:
            explained = sum(each[at] * each[known] for each in factors)
            factor[at] = (covariance(at, known) - explained) / deviation
            means[at] += factor[at] * error
            variances[at] -= factor[at] ** 2
        factors.append(factor)
        surprise += error**2
    doubt = (CONSTANTS.trust + surprise) / (CONSTANTS.trust + len(ran) - 1)
    return {at: (offset + means[at], math.sqrt(doubt * each)) for at, each in variances.items()}


def _distance(one: int | str, other: int | str) -> float:
    """In factors of two. Values that are not sizes are one apart."""
    if isinstance(one, int) and isinstance(other, int) and one > 0 and other > 0:
        return abs(math.log2(one / other))
    return float(one != other)

"""What timing each system is worth: by how much it is expected to lower the best log cost.

Throughout, `measured` has a program's log time on each system or NaN. A score's log is negated.
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from offline_trainer.matrix.default.column import FLOOR
from offline_trainer.matrix.default.factors import without_holes
from offline_trainer.matrix.matrix import Matrix
from offline_trainer.matrix.objective import Objective

DEVIATIONS_IN_MARGIN = ndtri(0.95)  # of a 90% interval

# Chosen by replaying searches on random parts of five public matrices.
_NEAR = 0.2  # slowdowns below this, in log units, count as they are, and larger ones by their log
_RESEMBLANCE = 0.6  # how much of one known program's departure from the average a guess takes
_COMMON_VARIANCE = 0.5  # of departures like the known programs', over theirs
_SMOOTH_VARIANCE = 0.3  # of departures that similar systems share, over the typical variance
_OWN_VARIANCE, _UNSEEN_VARIANCE = 0.02, 0.5  # a system's alone: a + b / the number of programs
_DEGREES_OF_FREEDOM = 4  # how firmly the size of the departures is known before any timing

_GAPS = np.geomspace(_NEAR, _NEAR + 3, 10) - _NEAR  # how far the best timing may be from the best
_MOST_GUESSES = 48  # the likeliest ones; the rest weigh too little to be worth their time


def gains_from_intervals(
    measured: np.ndarray, logs: np.ndarray, margins: np.ndarray, objective: Objective
) -> np.ndarray:
    """For a program whose other times are predicted, as `logs` ± `margins`."""
    measured, deadline = np.where(objective.offered, measured, np.nan), objective.log_deadline
    needed = _time_to_beat(measured, logs + margins, objective.log_prices, deadline)
    deviations = np.fmax(margins / DEVIATIONS_IN_MARGIN, 1e-9)
    z = (np.minimum(needed, deadline) - logs) / deviations
    return (needed - logs) * ndtr(z) + deviations * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)


def _time_to_beat(
    measured: np.ndarray, fallback: np.ndarray, prices: np.ndarray, deadline: float
) -> np.ndarray:
    """The log time at which each system would cost as much as the best that is measured."""
    costs = (measured + prices)[measured <= deadline]
    if len(costs):
        return costs.min() - prices
    best = np.nanmax(prices) + deadline if deadline < math.inf else np.nanmin(fallback + prices)
    return best - prices


class KnownPrograms:
    """What a matrix says about a new program with few timings, or none.

    It models each system's slowdown from the program's best on offer. Slowdowns are warped by a
    log, since a system can be far slower than usual but never faster than the best. The warped
    slowdowns are the average program's, moved towards one known program's, plus a Gaussian process
    over the systems. Each known program and each of `_GAPS` give one guess, which is weighed by how
    well it explains the timings. The cost is linear in the number of systems.
    """

    def __init__(self, matrix: Matrix, objective: Objective) -> None:
        live = ~np.isnan(matrix.values).all(axis=0)
        known, failed = matrix.sign * matrix.logs[:, live], matrix.failed[:, live]
        self._logs = np.where(failed, np.nanmax(known, axis=0), without_holes(known))
        self._objective, count = objective, self._logs.shape[1]
        warped = np.log(np.maximum(self._logs - self._logs[objective.offered].min(0), 0) + _NEAR)
        average = warped.mean(axis=1, keepdims=True)
        self._guesses = average + _RESEMBLANCE * (warped - average)
        self._factors = (warped - average) * math.sqrt(_COMMON_VARIANCE / (count - 1))
        typical = np.median(warped.var(axis=1, ddof=1)) + FLOOR**2
        self._smooth = _SMOOTH_VARIANCE * typical
        self._own = (_OWN_VARIANCE + _UNSEEN_VARIANCE / count) * typical
        self._places = warped / math.sqrt(2 * warped.var(axis=0).sum() + FLOOR**2)
        self._chances = 1 - failed.sum(axis=1) / (count + 1)

    def gains(self, measured: np.ndarray, failed: np.ndarray) -> np.ndarray:
        chances = self._chances.copy()
        for system in np.flatnonzero(failed).tolist():  # what resembles a failure may fail too
            chances *= 1 - self._likeness(system)
        measured = np.where(self._objective.offered, measured, np.nan)
        if np.isnan(measured).all():  # with nothing to improve on, the likely best comes first
            costs = self._logs.mean(axis=1) + self._objective.log_prices
            return chances * np.exp(np.nanmin(costs) - costs)
        shifts, means, deviations, weights = self._forecast(measured)
        # Until a run meets the deadline, a step towards it counts too. It may be out of reach.
        deadline = max(self._objective.log_deadline, np.nanmin(measured) - _NEAR)
        needed = _time_to_beat(measured, measured, self._objective.log_prices, deadline)
        needed = needed[:, None] - shifts
        limits = np.minimum(needed, deadline - shifts)
        z = (np.log(np.maximum(limits, 1e-300)) - means) / deviations
        gains = needed * ndtr(z) - np.exp(means + deviations**2 / 2) * ndtr(z - deviations)
        return chances * np.maximum(gains @ weights, 0)

    def _forecast(self, measured: np.ndarray) -> tuple[np.ndarray, ...]:
        """Under each guess, a system's log time is `shift + exp(normal(mean, deviation))`."""
        timed = np.flatnonzero(~np.isnan(measured))
        covariances = np.column_stack([self._covariances(system) for system in timed.tolist()])
        inverse = np.linalg.inv(covariances[timed])
        gap, program = np.indices((len(_GAPS), self._logs.shape[1])).reshape(2, -1)
        shifts = measured[timed].min() - _GAPS[gap] - _NEAR
        warped = np.log(measured[timed, None] - shifts)
        errors = warped - self._guesses[timed][:, program]
        freedom = _DEGREES_OF_FREEDOM + len(timed)
        scales = (_DEGREES_OF_FREEDOM + (errors * (inverse @ errors)).sum(axis=0)) / freedom
        # Student's t; then the warp's slope at each timing, and the width of the gap's step.
        evidence = -freedom / 2 * np.log(scales) - warped.sum(axis=0) + warped.min(axis=0)
        kept = np.argsort(-evidence, kind="stable")[:_MOST_GUESSES]
        slopes = covariances @ inverse
        means = self._guesses[:, program[kept]] + slopes @ errors[:, kept]
        variances = (self._factors**2).sum(axis=1) + self._smooth + self._own
        variances = np.maximum(variances - (slopes * covariances).sum(axis=1), 1e-12)
        deviations = np.minimum(np.sqrt(np.outer(variances, scales[kept])), 10)  # or exp overflows
        return shifts[kept], means, deviations, softmax(evidence[kept])

    def _likeness(self, system: int) -> np.ndarray:
        return np.exp(-np.linalg.norm(self._places - self._places[system], axis=1))

    def _covariances(self, system: int) -> np.ndarray:
        covariances = self._factors @ self._factors[system] + self._smooth * self._likeness(system)
        covariances[system] += self._own
        return covariances

"""Fits the GPU constants to sweeps of real timings."""

from collections.abc import Mapping, Sequence

import numpy as np
from sweeps import Sweep

from offline_trainer.engine.tree_space import CONSTANTS

SHARPNESS = 4  # a row weighs its share of the optimum to this power
# For each round: a row predicted this much slower, in log time, is picked e times less often.
DOUBTS = (0.1, 0.05, 0.03, 0.015, 0.01)
STEPS = 2  # in each round
PICK_WEIGHT = 0.5  # of the loss from those picks, against the squared errors
ROWS = 1500  # that a set of weight 1 contributes to a round, roughly
NOISE = 0.05  # of a log time; a larger error pulls no harder
LEVEL_WEIGHT = 0.5  # of a case's mean error, against the differences between its rows
FAR = 2  # a case whose mean error is larger timed something else too, such as repeats
PRIOR = 0.035  # the error that moving a constant from its guess by a factor of e is worth
NUDGE = 0.02  # of a constant's log, for slopes; wide, since the estimator is in float32
DAMPINGS = np.array([1e-4, 1e-3, 1e-2, 0.1, 1])  # each step tries these at once, and keeps the best


class Sample:
    """The rows that are fast, or that the estimator takes for fast, and their weights. Its methods
    take a row of factors for each trial."""

    def __init__(self, sweeps: Sequence[Sweep], parts: Sequence[float], factors: np.ndarray):
        drawn = [_draw(sweep, part, factors) for sweep, part in zip(sweeps, parts, strict=True)]
        self.sweeps = [sweep for sweep, _ in drawn]
        self.weights = np.concatenate([weights for _, weights in drawn])
        self.logs = np.log(np.concatenate([sweep.seconds for sweep in self.sweeps]))
        self.losses = self.logs - np.log(np.concatenate([sweep.best for sweep in self.sweeps]))
        self.failed = np.concatenate([sweep.failed for sweep in self.sweeps])
        begins = np.concatenate([np.diff(sweep.case, prepend=-1) != 0 for sweep in self.sweeps])
        self.starts, self.case = np.flatnonzero(begins), np.cumsum(begins) - 1
        self.totals = self.sums(self.weights)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)

    def errors(self, factors: np.ndarray, doubt: float) -> np.ndarray:
        """What the fit makes small: errors within cases, each case's mean, and what picks lose."""
        predicted = np.log(np.hstack([sweep.predicted(factors) for sweep in self.sweeps]))
        errors = predicted - self.logs
        levels = self.sums(errors * self.weights) / self.totals
        errors -= levels[:, self.case]
        errors[:, self.failed] = np.minimum(errors[:, self.failed], 0)
        least = np.minimum.reduceat(predicted, self.starts, axis=1)
        odds = np.exp(np.maximum((least[:, self.case] - predicted) / doubt, -40))
        lost = PICK_WEIGHT * self.totals * self.sums(odds * self.losses) / self.sums(odds)
        within, between = _softened(errors, self.weights), LEVEL_WEIGHT * levels.clip(-FAR, FAR)
        return np.hstack([within, _softened(between, self.totals), np.sqrt(lost + 1e-9)])


def _softened(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return errors * np.sqrt(weights / np.sqrt(1 + (errors / NOISE) ** 2))


def _draw(sweep: Sweep, part: float, factors: np.ndarray) -> tuple[Sweep, np.ndarray]:
    random, rows = np.random.default_rng(0), ROWS * part
    cases = random.permutation(np.unique(sweep.case))[: max(int(rows) // 8, 16)]
    if len(cases) < len(np.unique(sweep.case)):
        sweep = sweep.take(np.isin(sweep.case, cases))
    predicted = sweep.predicted(factors)
    least = np.full(sweep.case.max() + 1, np.inf)
    np.minimum.at(least, sweep.case, predicted)
    weights = np.zeros(len(predicted))
    for shares in (sweep.best / sweep.seconds, least[sweep.case] / predicted):
        sharp = shares**SHARPNESS
        weights += sharp / np.bincount(sweep.case, sharp)[sweep.case] / (2 * len(cases))
    chance = np.where(shares > 0.9, 1, np.minimum(weights * rows, 1))
    kept = random.random(len(chance)) < chance
    return sweep.take(kept), part * weights[kept] / chance[kept]


def fit(
    sweeps: Sequence[Sweep],
    guesses: np.ndarray,
    constants: Sequence[str],
    set_weights: Mapping[str, float],
) -> np.ndarray:
    """A factor for each of CONSTANTS. Those in `constants` are fitted, from `guesses` on, by damped
    Gauss-Newton steps on their logs."""
    places = [CONSTANTS.index(name) for name in constants]
    names = [sweep.name for sweep in sweeps]
    parts = [set_weights[name] / names.count(name) for name in names]
    start, eye = np.log(guesses[places]), np.eye(len(places))

    def factors_at(logs: np.ndarray) -> np.ndarray:
        factors = np.tile(guesses, (len(logs), 1))
        factors[:, places] = np.exp(logs)
        return factors

    def errors_at(logs: np.ndarray, sample: Sample, doubt: float) -> np.ndarray:
        return np.hstack([sample.errors(factors_at(logs), doubt), PRIOR * (logs - start)])

    logs = start
    for doubt in DOUBTS:
        sample = Sample(sweeps, parts, factors_at(logs[None])[0])
        for _ in range(STEPS):
            errors = errors_at(np.vstack([logs, logs + NUDGE * eye]), sample, doubt)
            slopes = (errors[1:] - errors[0]) / NUDGE
            curvatures = slopes @ slopes.T + DAMPINGS[:, None, None] * eye
            steps = np.linalg.solve(curvatures, (slopes @ errors[0])[None, :, None])[..., 0]
            tried = np.vstack([logs, logs - steps, logs - 2 * steps[:2]])
            logs = tried[np.argmin((errors_at(tried, sample, doubt) ** 2).sum(axis=1))]
    return factors_at(logs[None])[0]

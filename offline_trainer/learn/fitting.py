"""Fits factors on the estimator's constants to timings, of a tiling or of tree mappings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from offline_trainer.engine.tiling_costs import Factors
from offline_trainer.engine.tree_space import CONSTANTS

_STEP = 0.03  # for slopes; wide, since the estimator works in float32
_MOST_PULL = 0.3  # a constant moves no further than this error, in log time, is worth


@dataclass(frozen=True)
class Fit:
    """How far timings are trusted. Errors are in log time."""

    noise: float  # a larger error pulls hardly harder
    prior: float  # the error that moving a constant by a factor of e is worth
    level_weight: float  # of a case's mean error, against the differences within it
    rounds: int


def centred(values: np.ndarray, cases: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each value less the weighted mean of its case."""
    return values - (np.bincount(cases, values * weights) / np.bincount(cases, weights))[cases]


def fit_factors(
    errors_at: Callable[[Factors], NDArray[np.float64]],
    cases: np.ndarray,
    weights: np.ndarray,
    fit: Fit,
    start: Factors | None = None,
) -> Factors:
    """By robust least squares, held near `start`. `errors_at` gives each timing's error, and
    `cases` numbers the timings that compete with one another."""
    first = np.ones(len(CONSTANTS)) if start is None else start
    # Most constants are for other kinds of machine, or of kernel.
    plain, doubled = errors_at(first), first * (1 + np.eye(len(first)))
    free = np.flatnonzero([(errors_at(each) != plain).any() for each in doubled])

    def factors_at(logs: np.ndarray) -> Factors:
        factors = first.copy()
        factors[free] *= np.exp(logs)
        return factors

    def misfits(logs: np.ndarray) -> np.ndarray:
        errors = errors_at(factors_at(logs))
        within = centred(errors, cases, weights)
        errors = (within + fit.level_weight * (errors - within)) * np.sqrt(weights)
        return np.append(errors / (1 + (errors / fit.noise) ** 2) ** 0.25, fit.prior * logs)

    def slopes(logs: np.ndarray) -> np.ndarray:
        here, steps = misfits(logs), _STEP * np.eye(len(free))
        return np.column_stack([misfits(logs + step) - here for step in steps]) / _STEP

    bounds = -_MOST_PULL / fit.prior, _MOST_PULL / fit.prior
    found = least_squares(
        misfits, np.zeros(len(free)), slopes, bounds, ftol=1e-3, max_nfev=fit.rounds
    )
    return factors_at(found.x)

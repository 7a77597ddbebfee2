"""Weights for the members, and widths for the intervals. Both come from left-out known cells."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from offline_trainer.matrix.default.column import FLOOR

COVERAGE = 0.9
_UNCHECKED_MARGIN = np.log(10)  # for a matrix too small to leave any cell out
_OWN_QUANTILE_CELLS = 200


@dataclass(frozen=True)
class Trial:
    """The members' answers for some cells of one column."""

    answers: np.ndarray  # [cells, members]
    doubts: np.ndarray  # [cells, signs]: the logarithms of whatever foretells a large error
    truth: np.ndarray  # NaN for the holes
    own: np.ndarray  # the cells that the members learned from, each answered without itself
    discounts: np.ndarray  # [members]: the error on a hole, as a share of that on a known cell

    @property
    def checked(self) -> np.ndarray:
        return ~np.isnan(self.truth)

    def scaled_errors(self, cells: np.ndarray) -> np.ndarray:
        """Relative to the best member's, so that an erratic column does not outvote the rest."""
        errors = (self.answers - self.truth[:, None])[cells] * self.discounts
        return errors / (np.abs(errors).mean(axis=0).min() + FLOOR) if len(errors) else errors


def blend(trials: list[Trial]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each trial's predictions and margins. Trials with few checked cells lean on the others."""
    members = trials[0].answers.shape[1]
    even = np.full(members, 1 / members)
    if not any(trial.checked.any() for trial in trials):
        return [(t.answers @ even, np.full(len(t.truth), _UNCHECKED_MARGIN)) for t in trials]
    shared = _fit_weights(np.vstack([t.scaled_errors(t.checked) for t in trials]), even, 2.0)
    prior = 0.95 * shared + 0.05 * even
    predictions = [t.answers @ _fit_weights(t.scaled_errors(t.own), prior, 4.0) for t in trials]
    return list(zip(predictions, _margins(trials, predictions), strict=True))


def conformal_quantile(scores: np.ndarray) -> float:
    """The score that a new cell stays under with probability COVERAGE."""
    rank = COVERAGE * (len(scores) + 1)
    if rank > len(scores):  # too few cells to reach that far: extend the tail
        return float(scores.max() / (1 - COVERAGE) / (len(scores) + 1))
    return float(np.quantile(scores, COVERAGE, method="weibull"))


def _fit_weights(errors: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """Positive weights that add up to 1, for the least absolute error, drawn toward `prior`."""

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights = log_softmax(logits)
        weights, surprise = np.exp(log_weights), log_weights - np.log(prior)
        blended = errors @ weights
        size = np.sqrt(blended**2 + 0.01)
        slope = (blended / size) @ errors + pull * surprise
        return size.sum() + pull * weights @ surprise, weights * (slope - weights @ slope)

    found = minimize(loss, np.log(prior), jac=True, method="L-BFGS-B", tol=1e-5)
    return np.exp(log_softmax(found.x))


def _margins(trials: list[Trial], predictions: list[np.ndarray]) -> list[np.ndarray]:
    """Half-widths: a model of each cell's difficulty, times a conformal quantile."""
    pairs = list(zip(trials, predictions, strict=True))
    misses = [np.abs(prediction - trial.truth) + FLOOR / 4 for trial, prediction in pairs]
    typical = float(np.nanmean(np.log(np.concatenate(misses))))
    signs = [
        np.column_stack([_column_error(miss, t.own, typical), _discord(t, prediction), t.doubts])
        for (t, prediction), miss in zip(pairs, misses, strict=True)
    ]
    slopes = _fit_difficulty(np.vstack(signs), np.log(np.concatenate(misses)))
    difficulties = [np.exp(each @ slopes) for each in signs]
    scores = [
        (miss / difficulty)[trial.checked]
        for trial, miss, difficulty in zip(trials, misses, difficulties, strict=True)
    ]
    pooled = conformal_quantile(np.concatenate(scores))
    margins = []
    for trial, difficulty, own in zip(trials, difficulties, scores, strict=True):
        quantile = conformal_quantile(own) if len(own) >= _OWN_QUANTILE_CELLS else pooled
        flattery = 1 + 2 / (trial.own.sum() + 6)  # the weights were fitted to these same cells
        margins.append(difficulty * quantile * flattery)
    return margins


def _column_error(misses: np.ndarray, own: np.ndarray, typical: float) -> np.ndarray:
    """For each cell, the mean log error of the column's other known cells."""
    logs = np.where(own, np.log(misses), 0)
    return (logs.sum() - logs + 3 * typical) / (own.sum() - own + 3)


def _discord(trial: Trial, prediction: np.ndarray) -> np.ndarray:
    gaps = np.abs(trial.answers - prediction[:, None])
    return np.log(np.column_stack([gaps.mean(axis=1), np.median(gaps, axis=1)]) + FLOOR)


def _fit_difficulty(signs: np.ndarray, log_misses: np.ndarray) -> np.ndarray:
    """Ridge regression, drawn toward half the column's error and half the members' discord."""
    checked = ~np.isnan(log_misses)
    signs = signs[checked] - signs[checked].mean(axis=0)
    prior = np.zeros(signs.shape[1])
    prior[:2] = 0.5
    gram = signs.T @ signs + 20 * np.eye(len(prior))
    return prior + np.linalg.solve(gram, signs.T @ (log_misses[checked] - signs @ prior))

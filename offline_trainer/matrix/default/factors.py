"""Variational factor analysis of a matrix with holes. It gives every hole a first value."""

from dataclasses import dataclass

import numpy as np

MOST_FACTORS = 12
_MOST_ROWS = 4000  # the loadings gain nothing from more
_ROUNDS = 15
_ADDITIVE_ROUNDS = 20
_LEAST_CELLS = 200  # of each column, in a sample of the rows
_FIRST_NOISE = 0.05  # as a share of the variance that an additive fit leaves
_LEAST_VARIANCE = 1e-6  # no time is trusted to better than 0.1%


@dataclass(frozen=True)
class Factors:
    """A row is `mean + loadings @ z + e`, where z is standard normal and e has variance `noise`."""

    mean: np.ndarray
    loadings: np.ndarray  # [columns, factors]
    uncertainty: np.ndarray  # [columns, factors, factors]: the covariance of each column's loadings
    noise: np.ndarray

    def infer(self, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of each row's z, from the row's known cells."""
        known = ~np.isnan(logs)
        rank = self.loadings.shape[1]
        keys = np.ascontiguousarray(np.packbits(known, axis=1))
        _, first, pattern = np.unique(
            keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        moments = _outer(self.loadings) + self.uncertainty
        precision = np.tensordot(known[first] / self.noise, moments, 1) + np.eye(rank)
        covariance = np.linalg.inv(precision)[pattern]
        pull = np.where(known, logs - self.mean, 0) / self.noise @ self.loadings
        return np.einsum("nab,nb->na", covariance, pull), covariance

    def fill(self, logs: np.ndarray) -> np.ndarray:
        rows = np.isnan(logs).any(axis=1)
        filled = logs.copy()
        if rows.any():
            guess = self.mean + self.infer(logs[rows])[0] @ self.loadings.T
            filled[rows] = np.where(np.isnan(logs[rows]), guess, logs[rows])
        return filled


def fit_factors(logs: np.ndarray) -> Factors:
    """Every column of `logs` needs a known cell."""
    logs = _sample_rows(logs)
    factors = _first_guess(logs)
    for _ in range(_ROUNDS):
        factors = _improve(factors, logs)
    return factors


def without_holes(logs: np.ndarray) -> np.ndarray:
    """A low-rank estimate in each hole. A column with no known cell takes the mean of all."""
    known = ~np.isnan(logs)
    if known.all():
        return logs
    dense = np.full(logs.shape, np.nanmean(logs))
    live = known.any(axis=0)
    dense[:, live] = fit_factors(logs[:, live]).fill(logs[:, live])
    return dense


def additive_fit(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Effects of rows and of columns, whose sums fit the known cells. An empty row's is 0."""
    known = ~np.isnan(logs)
    values = np.where(known, logs, 0)
    rows = np.zeros(len(logs))
    for _ in range(_ADDITIVE_ROUNDS):
        columns = (values.sum(axis=0) - rows @ known) / known.sum(axis=0)
        rows = (values.sum(axis=1) - known @ columns) / np.maximum(known.sum(axis=1), 1)
    return rows, columns


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]


def _sample_rows(logs: np.ndarray) -> np.ndarray:
    """Rows drawn at random, but enough of them for the rarest column."""
    if len(logs) <= _MOST_ROWS:
        return logs
    shuffled = logs[np.random.default_rng(0).permutation(len(logs))]
    known = ~np.isnan(shuffled)
    keep = (known & (known.cumsum(axis=0) <= _LEAST_CELLS)).any(axis=1)
    keep[:_MOST_ROWS] = True
    return shuffled[keep]


def _first_guess(logs: np.ndarray) -> Factors:
    rows, mean = additive_fit(logs)
    centred = np.where(np.isnan(logs), rows[:, None], logs - mean)
    rank = max(1, min(MOST_FACTORS, min(logs.shape) - 1))
    _, strengths, directions = np.linalg.svd(centred, full_matrices=False)
    loadings = directions[:rank].T * strengths[:rank] / np.sqrt(len(logs))
    noise = np.full(len(mean), _FIRST_NOISE * np.var(centred - rows[:, None]) + _LEAST_VARIANCE)
    return Factors(mean, loadings, np.zeros((len(mean), rank, rank)), noise)


def _improve(old: Factors, logs: np.ndarray) -> Factors:
    known = ~np.isnan(logs)
    counts = known.sum(axis=0)
    z, covariance = old.infer(logs)
    z -= z.mean(axis=0)

    # Whitening z, and turning it to the loadings' own axes, saves hundreds of rounds.
    root = np.linalg.cholesky(z.T @ z / len(z) + covariance.mean(axis=0))
    turn = root @ np.linalg.svd(old.loadings @ root, full_matrices=False)[2].T
    back = np.linalg.inv(turn)
    z, covariance = z @ back.T, back @ covariance @ back.T
    loadings, uncertainty = old.loadings @ turn, turn.T @ old.uncertainty @ turn

    # A column with few known cells is drawn toward the typical column.
    typical = loadings.mean(axis=0)
    spread = (
        loadings.var(axis=0) + np.einsum("jaa->a", uncertainty) / len(uncertainty) + _LEAST_VARIANCE
    )
    column_mean = np.nanmean(logs, axis=0)
    centred = np.where(known, logs - column_mean, 0)
    z_mean = known.T @ z / counts[:, None]
    gram = np.tensordot(known.T, _outer(z) + covariance, 1) - counts[:, None, None] * _outer(z_mean)
    cross = centred.T @ z
    uncertainty = np.linalg.inv(gram / old.noise[:, None, None] + np.diag(1 / spread))
    loadings = np.einsum("jab,jb->ja", uncertainty, cross / old.noise[:, None] + typical / spread)

    squares = (
        (centred**2).sum(axis=0)
        - 2 * (loadings * cross).sum(axis=1)
        + np.einsum("jab,jab->j", gram, _outer(loadings) + uncertainty)
    )
    pooled = squares.sum() / counts.sum()
    noise = np.maximum((squares + 2 * pooled) / (counts + 1), _LEAST_VARIANCE)
    return Factors(column_mean - (loadings * z_mean).sum(axis=1), loadings, uncertainty, noise)

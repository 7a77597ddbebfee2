"""Members that fit a whole column at once: Gaussian processes, linear and not."""

import numpy as np
from scipy.spatial.distance import cdist

from offline_trainer.matrix.default.column import FLOOR, Column

_MOST_ROWS = 200  # of a kernel matrix; longer columns are the forest's strength
_NOISES = np.logspace(-4.5, 1.5, 13)  # as shares of a kernel's mean variance


def linear(column: Column) -> np.ndarray:
    """Ridge regression toward "this program slows down as the others do", resistant to outliers."""
    known = column.known
    level, features = _level_and_features(column.others)
    features = np.column_stack([np.full(len(level), 1e3), features])
    target = (column.target - level)[known]
    centre = np.median(target)
    weights = np.ones(len(known))
    for _ in range(3):
        root = np.sqrt(weights)
        basis, strengths, axes = np.linalg.svd(features[known] * root[:, None], full_matrices=False)
        scaled = (target - centre) * root
        noises = _NOISES[:, None] * (features[:, 1:].var(axis=0).sum() + FLOOR**2)
        kept = strengths**2 / (strengths**2 + noises)  # [noises, axes]
        along = basis.T @ scaled
        residuals = scaled - (kept * along) @ basis.T
        energy = residuals @ scaled
        belief = _belief(energy, -np.log1p(-kept + 1e-15).sum(axis=1), len(known))
        errors = belief @ (residuals / np.maximum(1 - kept @ basis.T**2, 1e-9)) / root
        scale = 2 * np.median(np.abs(errors)) + FLOOR
        weights = scale / np.maximum(np.abs(errors), scale)
    slopes = (belief @ (strengths / (strengths**2 + noises)) * along) @ axes
    predicted = features @ slopes + centre
    predicted[known] = target - errors
    return (predicted + level)[column.asked]


def curved(column: Column) -> np.ndarray:
    """A linear kernel plus a Matérn one, averaged over their settings by marginal likelihood."""
    known = column.known
    known = known[np.linspace(0, len(known) - 1, min(len(known), _MOST_ROWS)).astype(int)]
    level, features = _level_and_features(column.others)
    target = (column.target - level)[known]
    centre = target.mean()
    rows = features[np.concatenate([known, column.asked])]
    flat = rows @ features[known].T / (features.var(axis=0).sum() + FLOOR**2)
    distances = cdist(rows, features[known])
    distances /= distances[: len(known)].mean() + FLOOR
    place = np.full(len(level), -1)
    place[known] = np.arange(len(known))
    own = place[column.asked]

    answers, energies, volumes = [], [], []
    for reach, share in ((2.0, 0.0), (0.7, 0.2), (2.0, 3.0)):
        kernel = (1 + distances / reach) * np.exp(-distances / reach) + share * flat + 100
        strengths, basis = np.linalg.eigh(kernel[: len(known)])
        variances = np.maximum(strengths, 0) + _NOISES[:, None]
        pulls = (target - centre) @ basis / variances @ basis.T  # [noises, known]
        left_out = target - pulls / (1 / variances @ basis.T**2)
        answers.append(np.where(own < 0, pulls @ kernel[len(known) :].T + centre, left_out[:, own]))
        energies.append(pulls @ (target - centre))
        volumes.append(np.log(variances).sum(axis=1))
    belief = _belief(np.concatenate(energies), np.concatenate(volumes), len(known))
    return belief @ np.concatenate(answers) + level[column.asked]


def _level_and_features(others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    level = others.mean(axis=1)
    return level, np.column_stack([others - level[:, None], level])


def _belief(energy: np.ndarray, log_volume: np.ndarray, count: int) -> np.ndarray:
    """The posterior over settings, with the overall scale and the mean integrated out."""
    evidence = -0.5 * ((count - 1) * np.log(np.maximum(energy, 1e-30)) + log_volume)
    belief = np.exp(evidence - evidence.max())
    return belief / belief.sum()

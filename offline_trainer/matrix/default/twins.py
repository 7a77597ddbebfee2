"""Members for long columns, where most systems have near twins: a forest, and local kriging."""

import numpy as np
from scipy.spatial import KDTree
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from offline_trainer.matrix.default.column import FLOOR, Column, batches, weighted_middle

_FOLDS = 5
_NEIGHBOURS = 32


def twins(
    column: Column, trees: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The forest's answers, kriging's answers, and the spread of the trees' answers.

    Each tree names a twin, whose time is carried over along a trend fitted to differences between
    neighbours. A fold's trend and trees see none of its rows, and a hole hears every fold.
    """
    others, known, asked = column.others, column.known, column.asked
    fold = np.full(len(others), -1)
    fold[known] = random.permutation(len(known)) % _FOLDS
    first, second = _near_pairs(others, known, random)
    steps, rises = others[first] - others[second], column.target[first] - column.target[second]
    covariance = _step_covariance(steps)

    slopes, votes = [], []
    for held_out in range(_FOLDS):
        pairs = (fold[first] != held_out) & (fold[second] != held_out)
        slopes.append(fit_trend(steps[pairs], rises[pairs]))
        trend = others @ slopes[-1]
        features = _tree_features(others, trend, covariance, random)
        rows = known[fold[known] != held_out]
        residual = column.target - trend
        named = _name_twins(features, residual, rows, asked, trees // _FOLDS, random)
        votes.append(residual[named] + trend[asked, None])

    hears = np.where(fold[asked, None] < 0, 1, fold[asked, None] == np.arange(_FOLDS))
    weights, values = np.repeat(hears, trees // _FOLDS, axis=1), np.hstack(votes)
    middle = weighted_middle(values, weights)
    spread = np.average(np.abs(values - middle[:, None]), axis=1, weights=weights)

    points = others @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    nearest = column.nearest_known(points, _NEIGHBOURS)
    own_slopes = hears @ np.array(slopes) / hears.sum(axis=1, keepdims=True)
    kriged = np.empty(len(asked))
    for part in batches(len(asked)):
        rows, near = asked[part, None], nearest[part]
        carried = np.einsum("nkp,np->nk", others[rows] - others[near], own_slopes[part])
        offers = column.target[near] + carried
        dissent = (offers - middle[part, None]) / (spread[part, None] + FLOOR)
        kriged[part] = _krige(points[near] - points[rows], offers, 0.02 + 0.05 * dissent**2)
    return middle, kriged, spread


def _near_pairs(
    others: np.ndarray, known: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    some = random.permutation(known)[:1000]
    count = min(5, len(known) - 1)
    nearest = KDTree(others[known]).query(others[some], count + 1, eps=0.5)[1][:, 1:]
    return np.repeat(some, count), known[nearest.ravel()]


def _step_covariance(steps: np.ndarray) -> np.ndarray:
    """How neighbours differ, with long steps damped."""
    damped = steps / np.sqrt(np.linalg.norm(steps, axis=1, keepdims=True) + 5 * FLOOR)
    covariance = damped.T @ damped / len(steps)
    width = len(covariance)
    return covariance + (np.trace(covariance) / len(steps) * width + FLOOR**2) * np.eye(width)


def fit_trend(steps: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Least absolute deviations, drawn toward equal slopes that add up to 1."""
    width = steps.shape[1]
    prior = slopes = np.full(width, 1 / width)
    ridge = 30 * (np.abs(steps).mean() + FLOOR) * np.eye(width) if len(steps) else np.eye(width)
    for _ in range(10):
        weighted = steps.T / np.maximum(np.abs(rises - steps @ slopes), FLOOR)
        slopes = prior + np.linalg.solve(
            weighted @ steps + ridge, weighted @ (rises - steps @ prior)
        )
    return slopes


def _tree_features(
    others: np.ndarray, trend: np.ndarray, covariance: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Times, what is unusual in each, and ratios of times: trees split on one number at a time."""
    left, right = random.integers(others.shape[1], size=(2, 3 * others.shape[1]))
    unusual = others @ np.linalg.inv(covariance)
    parts = [others, unusual, others - trend[:, None], others[:, left] - others[:, right]]
    return np.ascontiguousarray(np.hstack(parts), dtype=np.float32)


def _name_twins(
    features: np.ndarray,
    target: np.ndarray,
    rows: np.ndarray,
    asked: np.ndarray,
    trees: int,
    random: np.random.Generator,
) -> np.ndarray:
    """[asked, trees]: the one of `rows` that shares a leaf with each asked row."""
    seen, unseen = features[rows], features[asked]
    # In a long column, splitting on ranks keeps a few huge residuals from shaping every tree.
    ranks = np.argsort(np.argsort(target[rows])).astype(float)
    state = np.random.RandomState(random.integers(2**32))
    named = np.empty((len(asked), trees), dtype=int)
    with config_context(skip_parameter_validation=True):
        for index in range(trees):
            tree = ExtraTreeRegressor(max_features=min(10, seen.shape[1]), random_state=state)
            by_rank = index % 4 and len(rows) > 500
            tree.fit(seen, ranks if by_rank else target[rows], check_input=False)
            tenant = np.zeros(tree.tree_.node_count, dtype=int)
            tenant[tree.tree_.apply(seen)] = rows
            named[:, index] = tenant[tree.tree_.apply(unseen)]
    return named


def _krige(offsets: np.ndarray, offers: np.ndarray, nuggets: np.ndarray) -> np.ndarray:
    """Ordinary kriging at the origin, under the variogram `distance ** 1.5`."""
    rows, count = offers.shape
    products = offsets @ offsets.transpose(0, 2, 1)
    lengths = np.einsum("nkk->nk", products)
    squares = np.maximum(lengths[:, None] + lengths[:, :, None] - 2 * products, 0)
    to_origin = lengths**0.75
    scale = to_origin.mean(axis=1, keepdims=True) + 1e-12
    system = np.ones((rows, count + 1, count + 1))
    system[:, :-1, :-1] = nuggets[:, None] * np.eye(count) - squares**0.75 / scale[:, None]
    system[:, -1, -1] = 0
    sides = np.column_stack([-to_origin / scale, np.ones(rows)])
    return (np.linalg.solve(system, sides[..., None])[:, :-1, 0] * offers).sum(axis=1)

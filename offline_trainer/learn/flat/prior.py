"""What a search starts from: trained cases, and how much each tunable matters.

The prior itself is native/src/flat/prior.c's. This chooses its settings.
"""

import numpy as np
from scipy.optimize import nnls

from offline_trainer.engine.flat import MOST_NEIGHBOURS, SIGNATURE, encode_slowdowns
from offline_trainer.learn.export import pack_floats
from offline_trainer.learn.flat.cases import Flags, Floats, Integers
from offline_trainer.learn.flat.packing import as_text

_BYTES = 80_000  # of cases in the file, since every load reads them
_POOL_LIMITS = (96, 640)
_NEIGHBOUR_LIMITS = (16, MOST_NEIGHBOURS)
_FITTED_CASES = 16
# Of the cases' covariance, of similar tunables, and of noise. These are round numbers: fitting them
# to each kernel made searches no better on any public set.
_WEIGHTS = (1.0, 1.0, 0.05)


def pool_size(case_count: int) -> int:
    """How many of a model's first candidates a search reasons about."""
    return int(np.clip(_BYTES // case_count - SIGNATURE, *_POOL_LIMITS))


def pack_prior(
    slowdowns: Floats, predicted: Floats, positions: Integers, ordered: Flags, seed: int
) -> dict[str, str]:
    """`slowdowns` is [cases, pool] and `predicted` is [cases, heads]. `positions` is [pool,
    tunables], with the index of each value; `ordered` tells which tunables are not labels."""
    pool = slowdowns.shape[1]
    rows = np.random.default_rng(seed).permutation(len(slowdowns))[: _BYTES // (SIGNATURE + pool)]
    signatures = encode_slowdowns(predicted[rows, :SIGNATURE])[0].astype(int)
    codes, costs = encode_slowdowns(slowdowns[rows])
    count = min(int(np.clip(len(rows) // 4, *_NEIGHBOUR_LIMITS)), len(rows))
    trials = [
        (costs[at], costs[_nearest_others(signatures, at, count)])
        for at in range(min(_FITTED_CASES, len(rows)) if len(rows) > 1 else 0)
    ]
    # The mean counts too: a tunable that matters at all may matter in another way next time.
    residuals = [own - others.mean(axis=0) for own, others in trials] + 2 * [costs.mean(axis=0)]
    axes = _fit_axes(np.array(residuals), positions, ordered)
    return {
        "seqtune.flat.search": pack_floats([pool, count, *_WEIGHTS, *axes.ravel()]),
        "seqtune.flat.cases": as_text(np.hstack([signatures, codes])),
    }


def _nearest_others(signatures: Integers, own: int, count: int) -> Integers:
    order = np.argsort(np.square(signatures - signatures[own]).sum(axis=1), kind="stable")
    return order[order != own][:count]


def _fit_axes(residuals: Floats, positions: Integers, ordered: Flags) -> Floats:
    """For each tunable, the distance that any change makes, and that each step adds: from how much
    the residuals differ between configurations that differ in little else."""
    spans = np.maximum(np.ptp(positions, axis=0), 1)
    per_step = np.where(ordered & (spans > 1), 1 / spans, 0)
    changes = (positions[:200, None] != positions).sum(axis=2)
    if not changes.any():
        return np.zeros((len(spans), 2))
    one, other = np.nonzero((changes > 0) & (changes <= max(2, changes[changes > 0].min())))
    steps = np.abs(positions[one] - positions[other])
    gaps = np.square(residuals[:, one] - residuals[:, other])
    unlike = (gaps / (2 * residuals.var(axis=1, keepdims=True) + 1e-6)).mean(axis=0)
    nearness = 1 / np.where(ordered, steps, steps > 0).sum(axis=1)
    terms = np.hstack([steps > 0, per_step * steps]) * nearness[:, None]
    jumps, slopes = np.split(nnls(terms, unlike * nearness)[0], 2)
    # No tunable is ruled out: it may matter on the next machine.
    jumps = np.where(per_step, 0.01, 0.03) - np.log1p(-np.minimum(jumps, 0.8))
    return np.column_stack([jumps, per_step * (0.1 + np.minimum(slopes, 4))])

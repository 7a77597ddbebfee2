"""The graph that ships: fitted to the timings, and to a teacher's answers between them."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression

from offline_trainer.engine.flat import FACT_COUNT, UNKNOWN_FACT
from offline_trainer.feedback import progress
from offline_trainer.learn.export import as_regressor
from offline_trainer.learn.flat.caps import CAPPED_SHARE
from offline_trainer.learn.flat.cases import Flags, Floats, Integers
from offline_trainer.learn.flat.inputs import (
    UNSEEN,
    Input,
    Points,
    compute,
    context_inputs,
    fact_inputs,
    size_inputs,
    variant_inputs,
    varying_sizes,
)
from offline_trainer.learn.flat.selection import MOST_AVERAGED, TRUST, Choice, average_over_machines
from offline_trainer.learn.flat.slowdowns import to_slowdown
from offline_trainer.learn.flat.teachers import Teachers, mean_score
from offline_trainer.learn.network import Network

HIDDEN = (64, 64)  # the latency budget: with the most heads, about 8,000 multiply-adds a decision
_BATCH, _RATE, _DECAY = 512, 0.02, 0.03  # the best of ten settings at copying the teachers
# It halves the units that are not zero. That costs 0.001 of the share on timings, but 0.007 on
# winners with no times, so those do not count.
_SPARSITY = 5e-5
_HUBER = 0.3  # a larger error in a score pulls no harder
_SOFTNESS = 0.15  # of the pick, in scores
_MOST_CONTEXTS = 256  # that get an input each; beyond, their facts must tell them apart
_MOST_ASKED = 50_000  # points that the teacher is asked about, to average over machines
_SHARES = (0.25, 0.6, 0.15)  # of training: timings, made-up sizes, made-up machines


def distil(
    points: Points, scores: Floats, capped: Flags, choice: Choice, timed_share: float, seed: int
) -> tuple[list[Input], BaseEstimator]:
    """A machine that was timed gets its own answers. Any other gets what `choice` found safest.

    `capped` has the heads that each cap on a tunable permits.
    `timed_share` is that of the cases which have times.
    """
    own = context_inputs(points)
    crowded = len(own) > _MOST_CONTEXTS
    trust = max(TRUST[choice.machines], 0.5 * crowded)
    inputs = size_inputs(points) + choice.extra + variant_inputs(points)
    inputs += (fact_inputs(points) if trust else []) + ([] if crowded else own)
    if not trust and not varying_sizes(points):
        return inputs, _lookup_table(inputs, points, scores)

    random = np.random.default_rng(seed)
    teachers = Teachers(points, scores, choice.extra, seed)
    count = int(np.clip(12 * len(points), 2000, 24000))
    between = _made_up_sizes(points, count, random)
    taught = (between, teachers.predict(between)) if varying_sizes(points) else (points, scores)
    lessons = [(points, scores), taught]
    if own:
        count = min(count // (4 if trust else 8), _MOST_ASKED // min(len(own), MOST_AVERAGED))
        unseen = _made_up_machines(_made_up_sizes(points, count, random), random)
        average = average_over_machines(teachers, points, scores, unseen)
        if trust:
            average += trust * (teachers.predict(unseen) - average)
        lessons.append((unseen, average))
    shares = np.multiply(_SHARES, (1, 1, 1 + 3 * trust))
    parts = zip(shares, lessons, strict=False)
    chances = np.concatenate([np.full(len(each), share / len(each)) for share, (each, _) in parts])
    features = np.vstack([compute(inputs, each) for each, _ in lessons])
    targets = np.vstack([target for _, target in lessons])
    steps = int(np.clip(4 * len(points), 500, 3000))
    chances, sparsity = chances / chances.sum(), _SPARSITY * timed_share
    return inputs, _fit_network(features, targets, chances, capped, steps, sparsity, random)


def _fit_network(
    features: Floats,
    scores: Floats,
    chances: Floats,
    capped: Flags,
    steps: int,
    sparsity: float,
    random: np.random.Generator,
) -> BaseEstimator:
    """The loss is Huber's on the scores, plus the expected slowdown of a soft pick. `chances` gives
    each row's share of the batches. In part of each batch, the pick is made under a cap."""
    scores = scores.astype(np.float32)
    slowdowns = to_slowdown(scores)
    network = Network.fresh(features, scores, HIDDEN, np.ones(features.shape[1], bool), random)
    batches = random.choice(len(scores), (steps, _BATCH), p=chances)
    bans = np.where(capped[capped.any(axis=1)], 0, np.inf).astype(np.float32)
    banned = int(CAPPED_SHARE * _BATCH) if len(bans) else 0
    for step, rows in enumerate(progress(batches, "Training a network", steps)):
        outputs = network.forward(features[rows])
        offers = outputs.copy()
        offers[:banned] += random.choice(bans, banned)
        pick = np.exp(np.maximum((offers.min(axis=1, keepdims=True) - offers) / _SOFTNESS, -20))
        pick /= pick.sum(axis=1, keepdims=True)
        regret = slowdowns[rows] - (pick * slowdowns[rows]).sum(axis=1, keepdims=True)
        error = np.clip(outputs - scores[rows], -_HUBER, _HUBER) - pick * regret / _SOFTNESS
        rate = _RATE * min((step + 1) / 50, 1) * (1 - step / steps)
        network.descend(error / _BATCH, rate, _DECAY, (sparsity, sparsity))
    return as_regressor(network.raw_layers())


def _lookup_table(inputs: list[Input], points: Points, scores: Floats) -> LinearRegression:
    """With one set of sizes, a linear graph holds each context's scores exactly."""
    known = points[np.unique(points.trained, return_index=True)[1]]
    averages = np.array([mean_score(scores[points.trained == at]) for at in known.trained])
    variants = known.contexts[:, FACT_COUNT:]
    means = [mean_score(averages[(variants == each).all(axis=1)]) for each in variants]
    contexts = np.vstack([known.contexts, np.full_like(known.contexts[:1], -1)])
    unseen = Points(points.sizes[[0] * len(contexts)], contexts, np.full(len(contexts), UNSEEN))
    features = compute(inputs, known + unseen).astype(np.float64)
    return LinearRegression().fit(features, np.vstack([averages, means, mean_score(averages)]))


def _made_up_sizes(points: Points, count: int, random: np.random.Generator) -> Points:
    """Near the timed ones, as round as some timed size, and in any trained context."""
    sizes = points.sizes[random.integers(len(points), size=count)]
    distinct = len(np.unique(points.sizes, axis=0)) if sizes.size else 1
    varying = varying_sizes(points)
    for at in varying:
        column = points.sizes[:, at]
        spacing = np.ptp(np.log2(column)) / distinct ** (1 / len(varying))
        moved = sizes[:, at] * np.exp2(random.normal(size=count) * spacing * 0.5)
        moved = np.clip(moved, column.min(), min(column.max(), 2**62)).astype(np.int64)
        sizes[:, at] = _as_round_as(moved, random.choice(column, count))
    bound = points[random.integers(len(points), size=count)]
    return Points(sizes, bound.contexts, bound.trained)


def _as_round_as(sizes: Integers, examples: Integers) -> Integers:
    """Each size, moved a little so that 2 divides it as often as it does its example."""
    unit = np.minimum(examples & -examples, 256)
    rounded = np.where(unit < 256, sizes // unit | 1, sizes // unit) * unit
    return np.where(sizes >= 4 * unit, rounded, sizes)


def _made_up_machines(points: Points, random: np.random.Generator) -> Points:
    """On machines between the trained ones, and now and then in a variant that was never timed."""
    contexts = points.contexts.copy()
    facts, others = contexts[:, :FACT_COUNT], random.permutation(contexts)[:, :FACT_COUNT]
    along = random.random((len(points), 1)) + random.normal(0, 0.3, facts.shape)
    both_known = (facts != UNKNOWN_FACT) & (others != UNKNOWN_FACT)
    facts += np.where(both_known, along * (others - facts), 0)
    contexts[random.random(len(points)) < 0.1, FACT_COUNT:] = -1
    return Points(points.sizes, contexts, np.full(len(points), UNSEEN))

"""Trains the network whose vectors score cases with configurations: see flat/tiled/pairs.h."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offline_trainer.engine.tiled_inputs import Floats, TiledInputs
from offline_trainer.feedback import progress
from offline_trainer.learn.network import Network

_TOGETHER = 4  # lessons in one step
_RATE, _DECAY, _SPARSITY = 6e-3, 1e-3, (3e-6, 3e-6)
# In log time: the slowdown at which a configuration's error counts a quarter, the error past which
# it counts linearly, the spread of the soft pick, and the largest slowdown that is told apart.
_NEAR, _HUBER, _SOFTNESS, _WORST = 0.25, 0.05, 0.04, 3.0


@dataclass
class Lesson:
    """Some cases and some configurations of one context. All lessons have as many of each."""

    source: TiledInputs
    context: Floats
    cases: Floats
    extents: Floats
    configurations: Floats
    tiles: Floats
    log_seconds: Floats  # [cases, configurations]; infinite where it is not legal


def input_ranges(lessons: Sequence[Lesson]) -> Floats:
    """For each input: its least and greatest value, the value at which it rests, and its scale."""
    parts = []
    for name in ("cases", "context", "configurations"):
        rows = np.ma.masked_invalid(np.vstack([getattr(each, name) for each in lessons[:600]]))
        low, high = rows.min(axis=0), rows.max(axis=0)
        is_mark = (low >= 0) & (high <= 1) & ((rows == 0) | (rows == 1)).all(axis=0)
        resting = np.ma.where(is_mark, 0, rows.mean(axis=0))
        scale = np.ma.where(is_mark, 1, 1 / np.maximum(rows.std(axis=0), 0.5)) * (low < high)
        parts.append(
            np.ma.column_stack([np.ma.where(is_mark, 0, low), high, resting, scale]).filled(0)
        )
    ranges = np.vstack(parts).astype(np.float32)
    ranges[0] = 0, 1, 0, 1  # it is 1 for every case, and so tells a case from a configuration
    return ranges


def train_ranker(
    lessons: Sequence[Lesson], ranges: Floats, width: int, steps: int, random: np.random.Generator
) -> Network:
    low, high, resting, scale = ranges.T
    widths = lessons[0].source.widths
    first, second = widths.cases, widths.cases + len(lessons[0].context)
    for lesson in lessons:
        for name, part in (("cases", np.s_[:first]), ("context", np.s_[first:second]),
                           ("configurations", np.s_[second:])):  # fmt: skip
            values = getattr(lesson, name)
            values[:] = np.where(
                np.isnan(values), resting[part], values.clip(low[part], high[part])
            )
    labels = np.zeros((1, widths.vector), np.float32)
    network = Network.fresh(resting[None], labels, (width, width), scale > 0, random)
    network.scale = scale.copy()
    cases, configurations = lessons[0].log_seconds.shape
    rows = np.tile(resting, (_TOGETHER, cases + configurations, 1))
    terms = np.empty((_TOGETHER, widths.terms, cases, configurations), np.float32)
    order = np.concatenate(
        [random.permutation(len(lessons)) for _ in range(steps * _TOGETHER // len(lessons) + 1)]
    )
    for step in progress(range(steps), "Training"):
        batch = [lessons[at] for at in order[step * _TOGETHER :][:_TOGETHER]]
        for lesson, own, own_terms in zip(batch, rows, terms, strict=True):
            own[:cases, :first], own[cases:, second:] = lesson.cases, lesson.configurations
            own[:, first:second] = lesson.context
            lesson.source.terms(lesson.extents, lesson.tiles, own_terms)
        vectors = network.forward(rows.reshape(-1, len(ranges))).reshape(
            _TOGETHER, -1, widths.vector
        )
        gradient = _vector_gradient(vectors, terms, np.array([each.log_seconds for each in batch]))
        done = step / steps
        rate = _RATE * min(done * 30 + 0.02, 1, 1.25 * (1 - done))
        network.descend(gradient.reshape(-1, widths.vector), rate, _DECAY, _SPARSITY)
    return network


def _vector_gradient(vectors: Floats, terms: Floats, log_seconds: Floats) -> Floats:
    """`vectors` is [lessons, cases + configurations, entries]."""
    rank, cases = vectors.shape[2] - terms.shape[1], terms.shape[2]
    left, right = vectors[:, :cases], vectors[:, cases:]
    by_case = terms.transpose(0, 2, 1, 3)
    scores = left[..., :rank] @ right[..., :rank].transpose(0, 2, 1)
    scores += (left[:, :, None, rank:] @ by_case)[:, :, 0]
    scores += np.einsum("ltsc,ltc->lsc", terms, right[..., rank:].transpose(0, 2, 1).copy())
    slopes = _score_gradient(scores, log_seconds)
    gradient = np.empty_like(vectors)
    gradient[:, :cases, :rank] = slopes @ right[..., :rank]
    gradient[:, cases:, :rank] = slopes.transpose(0, 2, 1) @ left[..., :rank]
    gradient[:, :cases, rank:] = (by_case @ slopes[..., None])[..., 0]
    gradient[:, cases:, rank:] = np.einsum("ltsc,lsc->ltc", terms, slopes).transpose(0, 2, 1)
    return gradient


def _score_gradient(scores: Floats, log_seconds: Floats) -> Floats:
    """Of two losses, neither of which minds a constant added to a case's scores: the error of
    those that are fast or are predicted to be, and what a soft pick by the scores loses."""

    def total(values: Floats) -> Floats:
        return values.sum(axis=2, keepdims=True) + np.float32(1e-9)

    legal = np.isfinite(log_seconds)
    best = np.minimum(log_seconds.min(axis=2, keepdims=True), 1e3)
    slowdowns = np.minimum(log_seconds - best, _WORST)
    true_weights = legal / np.square(1 + slowdowns / _NEAR)
    true_share = true_weights / total(true_weights)
    predicted = scores - total(true_share * (scores - slowdowns))
    weights = legal / np.square(1 + np.minimum(slowdowns, np.maximum(predicted, 0)) / _NEAR)
    errors = weights / total(true_weights) * np.clip((predicted - slowdowns) / _HUBER, -1, 1)
    errors -= true_share * total(errors)

    masked = np.where(legal, predicted, np.float32(1e3))
    picks = (
        np.exp(np.maximum((masked.min(axis=2, keepdims=True) - masked) / _SOFTNESS, -20)) * legal
    )
    picks /= total(picks)
    losses = np.minimum(slowdowns, 0.5)
    regret = picks * (total(picks * losses) - losses) / _SOFTNESS
    return (errors + regret) / np.float32(scores.shape[0] * scores.shape[1])

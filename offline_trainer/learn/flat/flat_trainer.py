"""From timings to a flat kernel's model."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from offline_trainer.data.timings import Timings
from offline_trainer.learn.export import as_model, check_engines, export_graph, pack_floats
from offline_trainer.learn.flat import inputs as features
from offline_trainer.learn.flat.cases import Cases, Integers, read_cases, usable_timings
from offline_trainer.learn.flat.coverage import pack_coverage
from offline_trainer.learn.flat.distillation import distil
from offline_trainer.learn.flat.inputs import Input, compute
from offline_trainer.learn.flat.limits import undescribed_machine, warn_of_limits
from offline_trainer.learn.flat.packing import pack_candidates, pack_inputs, value_indices
from offline_trainer.learn.flat.portfolio import choose_heads, column_order, safe_scores, stand_ins
from offline_trainer.learn.flat.prior import pack_prior, pool_size
from offline_trainer.learn.flat.selection import choose
from offline_trainer.learn.flat.slowdowns import Slowdowns, tabulate, to_score, to_slowdown
from offline_trainer.learn.learners import learner_name, make_learner, wants_raw_features
from runtime_plugin import Model, SeqtuneError

FEATURE_SET = "flat-1"
_GIVEN_LEARNER_HEADS = 32  # some learners cost a whole fit, and a whole evaluation, for each head


@dataclass(frozen=True)
class _Fit:
    heads: Integers  # columns of the table
    inputs: list[Input]
    estimator: BaseEstimator
    provenance: dict[str, Any]


def train_flat(
    timings: Timings, learner: str | BaseEstimator | None = None, seed: int = 0
) -> Model:
    """With no learner, cross-validation chooses one."""
    timings = usable_timings(timings)
    cases = read_cases(timings)
    warn_of_limits(timings, cases)
    with threadpool_limits(1):  # sums then have one order, whatever the number of cores
        table = tabulate(cases, seed)
        if learner is None:
            fit = _fit_chosen(table, 1 - float(cases.winners_only.mean()), seed)
        else:
            fit = _fit_given(table, learner, seed)
        proto = export_graph(fit.estimator, len(fit.inputs))
        check_engines(fit.estimator, proto, compute(fit.inputs, table.points))
        metadata = _metadata(cases, table, fit, seed)
    if name := undescribed_machine(timings):
        metadata["seqtune.flat.machine"] = name
    provenance = {
        **fit.provenance,
        "seed": seed,
        "machines": list(timings.machines),
        "size_ranges": {
            name: [int(column.min()), int(column.max())]
            for name, column in zip(cases.kernel.sizes, cases.sizes.T, strict=True)
        },
        "timings": len(timings.table),
        "cases": len(cases),
        "winners_only": int(cases.winners_only.sum()),
        "candidates": len(cases.candidates),
        "heads": len(fit.heads),
    }
    return as_model(proto, metadata, provenance, timings.code_version)


def _metadata(cases: Cases, table: Slowdowns, fit: _Fit, seed: int) -> dict[str, str]:
    kernel, heads, searched = cases.kernel, fit.heads, pool_size(len(table.points))
    columns = column_order(table, heads, searched)
    candidates = cases.candidates[np.append(table.pool[columns], table.rest)]
    columns_searched = columns[:searched]
    scores = fit.estimator.predict(compute(fit.inputs, table.points).astype(np.float64))
    prior = pack_prior(
        table.values[:, columns_searched],
        to_slowdown(scores.reshape(len(table.points), -1)),
        value_indices(candidates)[: len(columns_searched)],
        cases.ordered,
        seed,
    )
    return {
        "seqtune.kernel": kernel.to_text(),
        "seqtune.features": FEATURE_SET,
        "seqtune.flat.heads": pack_floats(safe_scores(table, heads)),
        "seqtune.flat.stand_ins": pack_floats(stand_ins(table, heads, columns[len(heads) :])),
        **pack_candidates(candidates),
        **pack_inputs(fit.inputs, cases),
        **pack_coverage(cases.sizes),
        **prior,
    }


def _fit_chosen(table: Slowdowns, timed_share: float, seed: int) -> _Fit:
    heads = choose_heads(table)
    choice = choose(table, heads, seed)
    scores, capped = to_score(table.values[:, heads]), table.capped[:, heads]
    inputs, estimator = distil(table.points, scores, capped, choice, timed_share, seed)
    provenance = {
        "learner": "auto",
        "unseen_machines": choice.machines,
        "validation": {"machines": choice.machine_shares},
    }
    return _Fit(heads, inputs, estimator, provenance)


def _fit_given(table: Slowdowns, learner: str | BaseEstimator, seed: int) -> _Fit:
    points, heads = table.points, choose_heads(table, _GIVEN_LEARNER_HEADS)
    if wants_raw_features(learner):
        of_sizes, of_machine = features.size_inputs(points, "size"), "raw"
    else:
        of_sizes, of_machine = features.size_inputs(points) + features.shape_inputs(points), "fact"
    inputs = of_sizes + features.variant_inputs(points) + features.fact_inputs(points, of_machine)
    name = learner_name(learner)
    estimator = make_learner(learner, seed)
    scores = to_score(table.values[:, heads]).astype(np.float64)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator.fit(compute(inputs, points).astype(np.float64), scores)
            estimator.predict(compute(inputs, points[:1]).astype(np.float64))
    except ValueError as error:
        raise SeqtuneError(f"{name} cannot be fitted to {len(points)} cases: {error}") from error
    return _Fit(heads, inputs, estimator, {"learner": name})

"""Tree kernels. Their mappings are too many to time, so a pick's own time is seldom on record."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, compress
from typing import Any

import numpy as np

from offline_trainer.data.timings import Timings
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.evaluation.folds import default_hold_out, make_folds
from offline_trainer.evaluation.record import Case, Record
from offline_trainer.evaluation.replay import replay_search
from offline_trainer.evaluation.result import (
    SEARCH_TIMINGS,
    TOP,
    CaseResult,
    Evaluation,
    geometric_mean,
)
from offline_trainer.evaluation.simulated import REFERENCE_EFFORT, decided, searched
from offline_trainer.feedback import progress
from offline_trainer.kernels import Kernel, Value
from offline_trainer.learn.flat.cases import Flags, some_timings
from offline_trainer.learn.tree.calibration import usable_timings
from offline_trainer.learn.tree.evidence import Evidence
from offline_trainer.learn.tree.labels import fastest, optimised
from offline_trainer.learn.tree.random_cases import unseen_cases
from offline_trainer.learn.tree.tree_trainer import bundled_model, train_tree
from offline_trainer.parallel import run_jobs
from runtime_plugin import Decision, Tuner

_CASES_PER_DEPTH = 100
_FOLD_EFFORT = 0.3


def evaluate_on_cost_model(kernel: Kernel, learner: Any, name: str, seed: int) -> Evaluation:
    """Simulated, on random machines. A built-in kernel's default is its bundled model."""
    model = bundled_model(kernel) if learner is None else None
    model = model or train_tree(Evidence(kernel), learner, seed)
    results = []
    for depth in progress(range(2, 7), "Evaluating"):
        cases = unseen_cases(kernel, depth, _CASES_PER_DEPTH)
        picks = [decided(model, cases), searched(model, cases, SEARCH_TIMINGS)]
        best = optimised(cases, fastest(cases, picks), seed, REFERENCE_EFFORT)
        randoms = cases.cost(cases.random(seed))
        for index, space in enumerate(cases.spaces):
            sizes, tuner = cases.sizes_of(index), space.bind(model)
            time, optimum = partial(space.cost, sizes), space.decision(sizes, best[index])
            least = min(map(time, [optimum, *tuner.top(TOP, **sizes)]))
            winner = (optimum.to_row(), least)
            random = least / float(randoms[index])
            results.append(_score(f"{depth} levels", tuner, space, sizes, time, winner, random))
    return Evaluation(kernel.name, "machines", name, seed, 1, tuple(results), "simulated")


def evaluate_on_timings(
    timings: Timings, hold_out: str | None, learner: Any, name: str, seed: int
) -> Evaluation:
    """Each pick counts as the timed mapping that is most like it."""
    timings = usable_timings(timings)
    record = Record(timings)
    hold_out = hold_out or default_hold_out(record.cases)
    folds = make_folds(record.cases, hold_out, seed)
    work = partial(_run_fold, timings, record, learner, seed)
    cases = tuple(case for fold in run_jobs(work, folds, "Evaluating") for case in fold)
    return Evaluation(timings.kernel.name, hold_out, name, seed, len(folds), cases, "nearest")


def _run_fold(
    timings: Timings, record: Record, learner: Any, seed: int, held: Flags
) -> list[CaseResult]:
    seen = Evidence(timings.kernel, some_timings(timings, ~held[record.row_case]))
    model, results = train_tree(seen, learner, seed, _FOLD_EFFORT), []
    for case in compress(record.cases, held):
        machine = timings.machines[case.machine]
        assert machine  # read_timings refuses a tree kernel's undescribed machine
        space = MappingSpace(timings.kernel, machine, case.variant)
        winner = (record.configurations[case.winner], case.best_seconds)
        random = geometric_mean(list(case.best_seconds / case.seconds))
        tuner, time = model.bind(machine, case.variant), _nearest_time(record, case, space)
        results.append(_score(case.machine, tuner, space, case.sizes, time, winner, random))
    return results


def _nearest_time(record: Record, case: Case, space: MappingSpace) -> Callable[[Decision], float]:
    """Distance is in octaves. Ways count most, and a level's blocks twice its parent's."""
    columns, loops = space.kernel.columns(space.steps + 1), len(space.kernel.loops)
    rows = [record.configurations[number] for number in case.configurations]
    timed = np.log2([[row[column] for column in columns] for row in rows])
    weights = [[0.5**above] * loops + [4] * loops + [0.2] for above in range(space.steps)][::-1]

    def time(decision: Decision) -> float:
        distances = np.abs(timed - np.log2(space.mapping(decision))) @ np.ravel(weights)
        return float(case.seconds[distances.argmin()])

    return time


def _score(
    machine: str,
    tuner: Tuner,
    space: MappingSpace,
    sizes: dict[str, int],
    time: Callable[[Decision], float],
    winner: tuple[dict[str, Value], float],
    random: float,
) -> CaseResult:
    best, least = winner
    picks = tuner.top(TOP, **sizes)
    found = [*accumulate(filter(None, replay_search(tuner, sizes, time, SEARCH_TIMINGS)), min)]
    found += found[-1:] * (SEARCH_TIMINGS - len(found))
    return CaseResult(
        machine=machine,
        variant=space.variant,
        sizes=sizes,
        best=best,
        best_seconds=least,
        pick=picks[0].to_row(),
        basis=picks[0].basis,
        pick_status="ok",
        top_1=least / time(picks[0]),
        best_of_8=least / min(map(time, picks)),
        search=tuple(least / seconds for seconds in found),
        baselines={"hand_rule": least / time(space.hand_rule(sizes)), "random": random},
    )

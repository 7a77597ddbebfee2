"""`search`: finds a new program's best system by timing a few."""

import math
import os
from collections.abc import Callable, Iterable
from numbers import Integral, Real

import numpy as np
import pandas as pd

from offline_trainer.data.tables import Data
from offline_trainer.data.tables.writing import append_csv, check_appendable
from offline_trainer.feedback import warn
from offline_trainer.matrix.by_system import BySystem, read_known
from offline_trainer.matrix.gains import KnownPrograms
from offline_trainer.matrix.matrix import Matrix, counted
from offline_trainer.matrix.objective import Objective, read_objective
from offline_trainer.matrix.selection import load, new_program, rank
from offline_trainer.outputs import check_output
from runtime_plugin import Predictor, SeqtuneError

TimeFunction = Callable[[str], float | None]


def search_systems(
    times: Data | Predictor,
    time_fn: TimeFunction,
    budget: int = 5,
    among: Iterable[str] | None = None,
    prices: BySystem | None = None,
    deadline: float | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    rows: str | None = None,
    higher_is_better: bool = False,
    ignore: str | Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Times a new program on at most `budget` systems, and ranks them all as `select_systems` does.

    `time_fn(system)` gives seconds, or None for a failure. Each timing is added to the CSV file
    `output` as it is made, and those that are there already count towards the budget.
    """
    matrix, _ = load(times, rows, higher_is_better, ignore)
    objective = read_objective(matrix, among, prices, deadline)
    return search(matrix, objective, time_fn, budget, output, seed)


def search(
    matrix: Matrix,
    objective: Objective,
    time_fn: TimeFunction,
    budget: int,
    output: str | os.PathLike[str] | None,
    seed: int,
) -> pd.DataFrame:
    if not isinstance(budget, Integral) or budget < 0:
        raise SeqtuneError(f"the budget is {budget!r}; it must be a number of timings, such as 5")
    measured, failed = time_systems(matrix, objective, time_fn, budget, output)
    ranking = rank(matrix, new_program(matrix, None, measured, failed, seed), objective)
    timed = ranking[ranking.measured]
    if timed.empty and failed.any():
        warn(f"{counted(failed.sum(), 'run')} failed and none succeeded, so the ranking is a guess")
    elif objective.deadline and not timed.meets_deadline.any():
        warn(f"no system that was timed meets the deadline of {objective.deadline:g} s")
    return ranking


def time_systems(
    matrix: Matrix,
    objective: Objective,
    time_fn: TimeFunction,
    budget: int,
    output: str | os.PathLike[str] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The program's time on each system or NaN, and where it failed."""
    measured, failed = _saved(output, matrix)
    programs = KnownPrograms(matrix, objective)
    for _ in range(budget - int((failed | ~np.isnan(measured)).sum())):
        untimed = np.flatnonzero(objective.offered & ~failed & np.isnan(measured))
        if not len(untimed):
            break
        row = untimed[programs.gains(matrix.sign * np.log(measured), failed)[untimed].argmax()]
        system = matrix.systems[row]
        measured[row] = _checked(time_fn(system), system)
        failed[row] = math.isnan(measured[row])
        if output is not None:
            cell = "failed" if failed[row] else float(measured[row])
            append_csv(output, [{"system": system, "seconds": cell}])
    return measured, failed


def _saved(output: str | os.PathLike[str] | None, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Failures with no success beside them tell of a broken command, so they are tried again."""
    if output is not None and os.path.isfile(output) and os.path.getsize(output):
        measured, failed = read_known(output, matrix)
        check_appendable(output, ["system", "seconds"])
        if not np.isnan(measured).all():
            return measured, failed
    elif output is not None:
        check_output(output, "search")
    return read_known({}, matrix)


def _checked(seconds: object, system: str) -> float:
    """NaN for a failure."""
    if seconds is None or (isinstance(seconds, Real) and not float(seconds) < math.inf):
        return math.nan
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or float(seconds) <= 0:
        raise SeqtuneError(
            f'time_fn gave {seconds!r:.60} for the system "{system}". Give seconds above 0, or '
            "None for a failure."
        )
    return float(seconds)

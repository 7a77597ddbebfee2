"""`select`: ranks systems for a program, and suggests which to time next."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offline_trainer.data.tables import Data
from offline_trainer.matrix.by_system import BySystem, read_known
from offline_trainer.matrix.completion import fill
from offline_trainer.matrix.default.factors import without_holes
from offline_trainer.matrix.gains import DEVIATIONS_IN_MARGIN, KnownPrograms, gains_from_intervals
from offline_trainer.matrix.matrix import Matrix, find_names
from offline_trainer.matrix.matrix_reader import read_matrix
from offline_trainer.matrix.objective import Objective, read_objective
from offline_trainer.matrix.predictor_file import is_predictor, read_stored
from runtime_plugin import Predictor, SeqtuneError

_SUGGESTIONS = 3
_LEAST_GAIN = 1e-4  # in log units; a timing that promises less is not worth suggesting
_FEW_TIMINGS = 32  # with more, the intervals rest on enough of the program's own errors to advise


@dataclass(frozen=True)
class ProgramTimes:
    """One program on every system."""

    measured: np.ndarray  # NaN where there is no time
    failed: np.ndarray
    logs: np.ndarray  # as predicted, and 90% sure to within the margins
    margins: np.ndarray
    is_new: bool = False


def select_systems(
    data: Data | Predictor,
    program: str | None = None,
    known: BySystem | None = None,
    among: Iterable[str] | None = None,
    *,
    prices: BySystem | None = None,
    deadline: float | None = None,
    rows: str | None = None,
    higher_is_better: bool = False,
    ignore: str | Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Systems, best first, for one of the matrix's programs or for a new one with `known` times.

    `data` is a matrix or a predictor. The columns are seconds, low, high, measured, and time_next:
    1, 2 and 3 for the systems most worth timing, and 0 for the rest. `prices`, by the hour, add
    the cost of a run, and a `deadline` in seconds adds meets_deadline.
    """
    matrix, predictor = load(data, rows, higher_is_better, ignore)
    objective = read_objective(matrix, among, prices, deadline)
    return rank(matrix, ask(matrix, predictor, program, known, seed), objective)


def load(
    data: Data | Predictor, rows: str | None, higher_is_better: bool, ignore: str | Iterable[str]
) -> tuple[Matrix, Predictor | None]:
    """A predictor's matrix has only the cells that were measured."""
    if isinstance(data, Predictor):
        source, predictor = "the predictor", data
    elif is_predictor(data):
        source, predictor = str(data), Predictor.load(str(data))
    else:
        return read_matrix(data, rows, higher_is_better, ignore).matrix, None
    stored = read_stored(predictor)
    values = np.where(stored.margins == 0, np.exp(stored.logs), np.nan)
    names = predictor.systems, predictor.programs
    failed = np.isnan(stored.margins)
    return Matrix(source, *names, values, failed, stored.higher_is_better), predictor


def ask(
    matrix: Matrix,
    predictor: Predictor | None,
    program: str | None,
    known: BySystem | None,
    seed: int,
) -> ProgramTimes:
    if program is None:
        return new_program(
            matrix, predictor, *read_known({} if known is None else known, matrix), seed
        )
    if known is not None:
        raise SeqtuneError(
            "give either --program, for a program of the matrix, or --known, for a new one"
        )
    (column,) = find_names(matrix.source, "program", [program], matrix.programs)
    if not predictor:
        completed = _completed(matrix, column, seed)
        return ProgramTimes(matrix.values[:, column], matrix.failed[:, column], *completed)
    stored = read_stored(predictor)
    measured = np.array([float(f"{value:.6g}") for value in matrix.values[:, column]])
    logs, margins = stored.logs[:, column], stored.margins[:, column]
    return ProgramTimes(measured, matrix.failed[:, column], logs, margins)


def new_program(
    matrix: Matrix, predictor: Predictor | None, measured: np.ndarray, failed: np.ndarray, seed: int
) -> ProgramTimes:
    timed = np.flatnonzero(~np.isnan(measured)).tolist()
    failed = failed | (np.isnan(matrix.values).all(axis=1) & np.isnan(measured))
    if not timed:  # it is taken for one more of the matrix's programs
        known = without_holes(matrix.logs)
        logs, margins = known.mean(axis=1), DEVIATIONS_IN_MARGIN * known.std(axis=1, ddof=1)
    elif predictor:
        answers = predictor.new_program({matrix.systems[row]: measured[row] for row in timed})
        logs, highs = np.log([(each.seconds, each.high) for each in answers.values()]).T
        margins = highs - logs
    else:
        extended = replace(
            matrix,
            programs=[*matrix.programs, "the new program"],
            values=np.column_stack([matrix.values, measured]),
            failed=np.column_stack([matrix.failed, failed]),
        )
        logs, margins = _completed(extended, len(matrix.programs), seed)
    return ProgramTimes(measured, failed, logs, margins, is_new=True)


def _completed(matrix: Matrix, column: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    result = fill(matrix, seed, np.arange(len(matrix.programs)) == column)
    return result.logs[:, column], result.margins[:, column]


def _time_next(matrix: Matrix, times: ProgramTimes, objective: Objective) -> np.ndarray:
    """Numbers the systems that are most worth timing."""
    measured, untimed = matrix.sign * np.log(times.measured), np.isnan(times.measured)
    if times.is_new and (~untimed).sum() <= _FEW_TIMINGS:
        gains = KnownPrograms(matrix, objective).gains(measured, times.failed)
    else:
        gains = gains_from_intervals(measured, matrix.sign * times.logs, times.margins, objective)
    gains = np.where(objective.offered & untimed & ~times.failed, gains, 0)
    first = np.argsort(-gains, kind="stable")[: min(_SUGGESTIONS, (gains > _LEAST_GAIN).sum())]
    numbers = np.zeros(len(gains), int)
    numbers[first] = np.arange(1, len(first) + 1)
    return numbers


def rank(matrix: Matrix, times: ProgramTimes, objective: Objective) -> pd.DataFrame:
    allowed = objective.offered & ~times.failed
    if not allowed.any():
        raise SeqtuneError(f"{matrix.source}: the program failed on every system on offer")
    measured = ~np.isnan(times.measured)
    values = np.where(measured, times.measured, np.exp(times.logs))
    factors = np.exp(np.where(measured, 0, times.margins))
    columns = {
        "seconds": values,
        "low": values / factors,
        "high": values * factors,
        "measured": measured,
        "time_next": _time_next(matrix, times, objective),
    }
    costs, lateness = matrix.sign * values, np.zeros(len(values), int)
    if objective.prices is not None:
        costs = columns["cost"] = values * objective.prices / 3600
    if objective.deadline:
        columns["meets_deadline"] = values * factors <= objective.deadline
        if objective.prices is not None:  # surely in time, then perhaps, then late by how much
            lateness += ~columns["meets_deadline"]
            lateness += values > objective.deadline
            costs = np.where(values > objective.deadline, values, costs)
    order = np.lexsort((costs, lateness))
    ranking = pd.DataFrame(columns, pd.Index(matrix.systems, name="system"))
    ranking.attrs = {"deadline": objective.deadline, "higher_is_better": matrix.higher_is_better}
    return ranking.iloc[order[allowed[order]]]

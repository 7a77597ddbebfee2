"""`select`: ranks systems for a program, and suggests which to time next."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from offline_trainer.data.tables import Column, Data, Table, fold, read_table
from offline_trainer.data.tables.files import decode, read_bytes
from offline_trainer.data.timings.measures import PER_SECOND
from offline_trainer.matrix.completion import fill
from offline_trainer.matrix.matrix import Matrix, find_names
from offline_trainer.matrix.matrix_reader import is_time, read_matrix, read_values, with_first_row
from offline_trainer.matrix.predictor_file import is_predictor, read_stored
from runtime_plugin import Predictor, SeqtuneError

Known = Mapping[str, float | str | None] | pd.Series | Data

_SUGGESTIONS = 3
_LEAST_GAIN = 1e-4  # in log units; a timing that promises less is not worth suggesting


@dataclass(frozen=True)
class ProgramTimes:
    """One program on every system. A measured system's margin is 0, and a failed one's is NaN."""

    source: str
    systems: Sequence[str]
    values: np.ndarray
    margins: np.ndarray
    higher_is_better: bool


def select_systems(
    data: Data | Predictor,
    program: str | None = None,
    known: Known | None = None,
    among: Iterable[str] | None = None,
    *,
    rows: str | None = None,
    higher_is_better: bool = False,
    ignore: str | Iterable[str] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Systems, best first, for one of the matrix's programs or for a new one with `known` times.

    `data` is a matrix or a predictor. The columns are seconds, low, high, measured, and time_next:
    1, 2 and 3 for the systems most worth timing, and 0 for the rest.
    """
    check_question(program, known)
    if isinstance(data, Predictor) or is_predictor(data):
        return rank(ask_predictor(data, program, known), among)
    matrix = read_matrix(data, rows, higher_is_better, ignore).matrix
    return rank(ask_matrix(matrix, program, known, seed), among)


def check_question(program: str | None, known: Known | None) -> None:
    if (program is None) == (known is None):
        raise SeqtuneError(
            "give either --program, for a program of the matrix, or --known, for a new one"
        )


def ask_matrix(matrix: Matrix, program: str | None, known: Known | None, seed: int) -> ProgramTimes:
    if known is None:
        (column,) = find_names(matrix.source, "program", [program], matrix.programs)
    else:
        column = len(matrix.programs)
        values, failed = _known_column(known, matrix.source, matrix.systems)
        failed |= np.isnan(matrix.values).all(axis=1) & np.isnan(values)
        matrix = replace(
            matrix,
            programs=[*matrix.programs, "the new program"],
            values=np.column_stack([matrix.values, values]),
            failed=np.column_stack([matrix.failed, failed]),
        )
    result = fill(matrix, seed, np.arange(len(matrix.programs)) == column)
    measured = matrix.values[:, column]
    values = np.where(np.isnan(measured), np.exp(result.logs[:, column]), measured)
    margins = result.margins[:, column]
    return ProgramTimes(matrix.source, matrix.systems, values, margins, matrix.higher_is_better)


def ask_predictor(data: Data | Predictor, program: str | None, known: Known | None) -> ProgramTimes:
    if isinstance(data, Predictor):
        source, predictor = "the predictor", data
    else:
        source, predictor = str(data), Predictor.load(str(data))
    stored = read_stored(predictor)
    if known is None:
        (column,) = find_names(source, "program", [program], predictor.programs)
        values = np.array([float(f"{value:.6g}") for value in np.exp(stored.logs[:, column])])
        margins = stored.margins[:, column]
    else:
        times, failed = _known_column(known, source, predictor.systems)
        given = {predictor.systems[row]: times[row] for row in np.flatnonzero(~np.isnan(times))}
        answers = predictor.new_program(given).values()
        values, highs = np.array([(each.seconds, each.high) for each in answers]).T
        margins = np.where(failed, np.nan, np.log(highs / values))
    return ProgramTimes(source, predictor.systems, values, margins, stored.higher_is_better)


def rank(times: ProgramTimes, among: Iterable[str] | None) -> pd.DataFrame:
    allowed = ~np.isnan(times.margins)
    if among is not None:
        names = [among] if isinstance(among, str) else among
        listed = find_names(times.source, "system", names, times.systems)
        allowed &= np.isin(np.arange(len(allowed)), listed)
    if not allowed.any():
        raise SeqtuneError(f"{times.source}: the program failed on every system on offer")
    costs = np.log(times.values) * (-1 if times.higher_is_better else 1)
    order = np.flatnonzero(allowed)[np.argsort(costs[allowed], kind="stable")]
    values, margins = times.values[order], times.margins[order]
    return pd.DataFrame(
        {
            "seconds": values,
            "low": values * np.exp(-margins),
            "high": values * np.exp(margins),
            "measured": margins == 0,
            "time_next": _time_next(costs[order], margins),
        },
        pd.Index([times.systems[row] for row in order], name="system"),
    )


def _time_next(costs: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Numbers the systems with the highest expected gain over the best that is measured."""
    open_ = margins > 0
    best = costs[~open_].min() if not open_.all() else (costs + margins).min()
    deviation = margins[open_] / ndtri(0.95)
    z = (best - costs[open_]) / deviation
    gains = np.zeros(len(costs))
    gains[open_] = deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
    first = np.argsort(-gains, kind="stable")[: min(_SUGGESTIONS, (gains > _LEAST_GAIN).sum())]
    numbers = np.zeros(len(costs), int)
    numbers[first] = np.arange(1, len(first) + 1)
    return numbers


def _known_column(
    known: Known, source: str, systems: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The new program's time on each system or NaN, and where it failed."""
    table = _known_table(known)
    if len(table.columns) != 2:
        raise SeqtuneError(f"{table.source}: needs two columns, a system and its time")
    names, times = table.columns
    if set(times.values) <= set(systems) and not set(names.values) <= set(systems):
        names, times = times, names
    rows = np.array(find_names(source, "system", names.texts(), systems))
    numbers, failures = read_values(table, times)
    if np.isnan(numbers).all():
        raise SeqtuneError(f"{table.source}: has no time. Measure the program on one system.")
    numbers /= PER_SECOND.get(fold(times.name).rpartition("_")[2], 1.0)
    values = pd.Series(numbers).groupby(rows).median().reindex(range(len(systems))).to_numpy()
    return values, np.isin(np.arange(len(systems)), rows[failures]) & np.isnan(values)


def _known_table(known: Known) -> Table:
    source = "the known times"
    if isinstance(known, str | os.PathLike):
        source = os.fspath(known)
        content = read_bytes(source)
        if not content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            table = read_table(source)
            has_header = len(table.columns) != 2 or not is_time(table.header[1])
            return table if has_header else with_first_row(table, ["system", "seconds"])
        try:
            known = json.loads(decode(source, content))
        except (ValueError, RecursionError) as error:
            raise SeqtuneError(f"{source}: is not JSON: {error}") from error
    if isinstance(known, pd.DataFrame):
        return read_table(known)
    if not isinstance(known, Mapping | pd.Series) or not len(known):
        raise SeqtuneError(f"{source}: give one or more systems, each with its time")
    names, times = zip(*known.items(), strict=True)
    columns = [Column.of("system", list(names)), Column.of("seconds", list(times))]
    labels = np.array([f'"{name}"' for name in names])
    return Table(source, columns, labels, row_word="system")

"""Each row's time and status, from the columns that the options name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offline_trainer.data.options import ReadOptions, UnsettledError, listed
from offline_trainer.data.tables import Column, Table
from offline_trainer.data.tables.table import list_columns
from offline_trainer.data.timings.measures import Measure, measure_of, read_unit, split_units
from offline_trainer.data.timings.statuses import OK, UNFINISHED, WINNER, read_statuses, verdict
from offline_trainer.feedback import warn
from runtime_plugin import SeqtuneError

Outcomes = tuple[NDArray[np.float64], NDArray[np.object_]]


def read_times(table: Table) -> Outcomes:
    """`read_outcomes`, for a table with the columns that `collect` writes."""
    if not table.find("seconds"):
        raise SeqtuneError(f'{table.source}: has no column "seconds". {list_columns(table)}')
    options, checks = ReadOptions(time="seconds"), list(filter(None, [table.find("status")]))
    table = replace(table, witnesses=("seconds",))
    return read_outcomes(table, measure_of(table, options), checks, options)


def read_outcomes(
    table: Table, measure: Measure | None, checks: Sequence[Column], options: ReadOptions
) -> Outcomes:
    """Seconds, NaN unless the status is OK; and the status, empty where nothing was timed.

    `checks` are the status columns. With no measure, a row that they let pass is a WINNER.
    """
    if measure is None:
        seconds = np.full(len(table), np.nan)
        status = read_statuses(table, checks, np.ones(len(table)), options)
        status[(status == "") | (status == OK)] = WINNER
    else:
        column = table.column(measure.column)
        numbers, scales = read_numbers(table, measure)
        has_time = (numbers > 0) & (numbers < np.inf)
        status = read_statuses(table, checks, np.where(has_time, numbers, np.nan), options)
        status[(status == OK) | (has_time & (status == WINNER))] = ""
        status[np.isnan(scales)] = UNFINISHED
        _mark_failures(table, column, numbers, status, measure, options)
        status[has_time & (status == "")] = OK
        numbers = np.where(status == OK, numbers, np.nan)
        seconds = (1 / numbers if measure.is_rate else numbers) / scales
    status[status == UNFINISHED] = ""
    return seconds, status


def read_numbers(table: Table, measure: Measure) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """As written; and how many of each row's unit of time make a second.

    That is NaN for a row of another quantity, such as memory.
    """
    column = table.column(measure.column)
    bare, units = split_units(table, column)
    numbers, scales = table.numbers(bare), np.full(len(table), measure.per_second or 1.0)
    if not (measure.units and units):
        return numbers, scales
    has_time = (numbers > 0) & (numbers < np.inf)
    found = {text: read_unit(text) for text in units.only(has_time).values}
    own = {text: u for text, u in found.items() if u and bool(u.counted) == measure.is_rate}
    is_stated = units.map(bool, bool) & has_time
    if found and not own:
        other = "time" if measure.is_rate else "rate"
        raise UnsettledError(
            f'{table.source}: "{column.name}" is in {", ".join(filter(None, found))[:80]}, '
            f"so it is no {'rate' if measure.is_rate else 'time'}.",
            {f"To read it as a {other}": {other: column.name}},
        )
    if len({unit.counted for unit in own.values()}) > 1:
        raise UnsettledError(
            f'{table.source}: "{column.name}" mixes rates in {", ".join(own)[:80]}.',
            {f"To read those in {text}": {"where": [f"{units.name}={text}"]} for text in own}
            if units.name != column.name
            else {},
        )
    if not measure.per_second:
        table.refuse(has_time & ~is_stated, column, "has no unit, as other rows have")
    stated = units.map(lambda text: own[text].per_second if text in own else np.nan, float)
    if units.name == column.name:  # a cell's own unit is of no other quantity
        is_odd = stated != measure.per_second if measure.per_second else np.isnan(stated)
        table.refuse(is_stated & is_odd, column, "is not a time in a unit of its column")
    is_other = units.map(lambda text: bool(text) and not read_unit(text), bool)
    return numbers, np.where(is_stated | is_other, stated, scales)


def _mark_failures(
    table: Table,
    column: Column,
    numbers: NDArray[np.float64],
    status: NDArray[np.object_],
    measure: Measure,
    options: ReadOptions,
) -> None:
    """A cell such as "failed", "inf" or -1 goes into `status`."""
    if marks := {cell.lower() for cell in listed(options.failed)}:
        marked = column.map(lambda cell: cell.lower() in marks, bool)
        marked |= np.isin(numbers, table.numbers(Column.of(column.name, list(marks))))
        status[marked & (status == "")] = "failed"
    odd = (status == "") & ~((numbers > 0) & (numbers < np.inf))
    if odd.any():
        said = np.full(len(table), "", object)
        said[odd] = column.only(odd).map(lambda cell: verdict(cell) or "")
        said[(said == OK) | (said == WINNER)] = ""
        if (unsure := odd & (numbers == -1)).any():
            warn(f"{table.place(int(unsure.argmax()), column)}: -1 is taken to mark a failure")
        said[(numbers == np.inf) | (numbers == -1) | (measure.is_rate & (numbers == 0))] = "failed"
        kind = "rate" if measure.is_rate else "time"
        cause = f"is not a {kind}. If it marks a failure, name it with --failed."
        table.refuse(odd & (said == "") & ~column.blank(), column, cause)
        status[odd] = said[odd]

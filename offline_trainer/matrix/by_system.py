"""Reads one number for each system: a new program's times, or prices."""

import json
import os
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from offline_trainer.data.tables import Column, Data, Table, fold, read_table
from offline_trainer.data.tables.files import decode, read_bytes
from offline_trainer.data.timings.measures import PER_SECOND
from offline_trainer.matrix.matrix import Matrix, find_names
from offline_trainer.matrix.matrix_reader import is_time, read_values, with_first_row
from runtime_plugin import SeqtuneError

BySystem = Mapping[str, float | str | None] | pd.Series | Data


def read_known(known: BySystem, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The new program's time on each system or NaN, and where it failed."""
    count = len(matrix.systems)
    if isinstance(known, Mapping | pd.Series | pd.DataFrame) and not len(known):
        return np.full(count, np.nan), np.zeros(count, bool)
    table, names, times = _columns(known, "the known times", "seconds", matrix.systems)
    rows = np.array(find_names(matrix.source, "system", names.texts(), matrix.systems))
    numbers, failures = read_values(table, times)
    numbers /= PER_SECOND.get(fold(times.name).rpartition("_")[2], 1.0)
    values = pd.Series(numbers).groupby(rows).median().reindex(range(count)).to_numpy(copy=True)
    return values, np.isin(np.arange(count), rows[failures]) & np.isnan(values)


def read_prices(prices: BySystem, systems: Sequence[str]) -> tuple[str, np.ndarray]:
    """Their source, and each system's price or NaN. The list may price other systems too."""
    table, names, column = _columns(prices, "the prices", "price", systems)
    numbers = table.numbers(column)
    is_price = np.isfinite(numbers) & (numbers > 0)
    table.refuse(~is_price & ~column.blank(), column, "is not a price: write a number above 0")
    listed = pd.Series(numbers, names.texts())
    first = listed.groupby(level=0).first()
    differs = is_price & (numbers != first[listed.index].to_numpy())
    table.refuse(differs, names, "has another price in an earlier row. Keep one.")
    return table.source, first.reindex(list(systems)).to_numpy()


def _columns(
    given: BySystem, source: str, what: str, systems: Sequence[str]
) -> tuple[Table, Column, Column]:
    table = _table(given, source, what)
    if len(table.columns) != 2:
        raise SeqtuneError(f"{table.source}: needs two columns: system and {what}")
    names, numbers = sorted(table.columns, key=lambda each: -len({*each.values} & {*systems}))
    return table, names, numbers


def _table(given: BySystem, source: str, what: str) -> Table:
    if isinstance(given, str | os.PathLike):
        source = os.fspath(given)
        content = read_bytes(source)
        if not content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            table = read_table(source)
            has_header = len(table.columns) != 2 or not is_time(table.header[1])
            return table if has_header else with_first_row(table, ["system", what])
        try:
            given = json.loads(decode(source, content))
        except (ValueError, RecursionError) as error:
            raise SeqtuneError(f"{source}: is not JSON: {error}") from error
    if isinstance(given, pd.DataFrame):
        return read_table(given)
    if not isinstance(given, Mapping | pd.Series) or not len(given):
        raise SeqtuneError(f"{source}: give one or more systems, each with its {what}")
    names, numbers = zip(*given.items(), strict=True)
    columns = [Column.of("system", list(names)), Column.of(what, list(numbers))]
    labels = np.array([f'"{name}"' for name in names])
    return Table(source, columns, labels, row_word="system")

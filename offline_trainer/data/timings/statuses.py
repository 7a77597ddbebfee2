"""What the cells of a status column say: that a row succeeded, failed or is unfinished."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from offline_trainer.data.options import ReadOptions, UnsettledError, listed
from offline_trainer.data.tables import Column, Table, fold
from offline_trainer.data.tables.table import is_blank
from offline_trainer.data.timings import names
from offline_trainer.feedback import warn

OK = "ok"
WINNER = "winner"  # the best of its case, with no time
UNFINISHED = "unfinished"

FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "✓", "✔", "✅"], True)
FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "✗", "✘", "❌"], False)
FRACTION = re.compile(r"\d*[.,]\d*[1-9]|\d\S*[eE]-\d")
_NO_FAILURE = re.compile(r"(no|0|without)_?(error|failure|mismatch)(s|es)?")
# Rounding differs between configurations by far less, even in 16 bits.
_WRONG_ERROR, _WRONG_FACTOR = 0.1, 1000
_NOISY_FACTOR = 100  # an error bar, as a share of its own time, varies by less


def verdict(cell: str) -> str | None:
    """OK, WINNER, UNFINISHED, or a failure in the cell's own words. None if it says none."""
    word = "" if cell[:1].isdigit() else _NO_FAILURE.sub("ok", fold(cell))
    if names.failure(word):
        return word
    if names.unfinished(word):
        return UNFINISHED
    return WINNER if word == WINNER else OK if names.success(word) else None


def read_statuses(
    table: Table, columns: Sequence[Column], times: NDArray[np.float64], options: ReadOptions
) -> NDArray[np.object_]:
    """A `verdict`, or "" where no column says anything. `times` is NaN where a row has none."""
    status = np.full(len(table), "", object)
    # "started" beside correct=False is unfinished, so words speak before flags.
    for column in sorted(columns, key=lambda each: not names.status(each.name)):
        if is_error_size(column) or names.remark(column.name):
            said = np.where(suspects(table, column, times), "failed", "")
            if (bad := said != "").any():
                row, more = int(bad.argmax()), f", as do {bad.sum() - 1} more" * bool(bad.sum() > 1)
                warn(
                    f'{table.place(row, column)}: "{column.text(row)[:40]}" marks the row as failed'
                    f'{more}. If that is wrong, pass --ignore "{column.name}"'
                )
        else:
            said = column.map(_meanings(table, column, ~np.isnan(times), options).__getitem__)
        is_open = (status == "") | ((status == OK) & (said != ""))
        status[is_open] = said[is_open]
    return status


def is_error_size(column: Column) -> bool:
    if not names.error(column.name) or any(map(verdict, column.values)):
        return False
    return names.amount(column.name) or any(map(FRACTION.match, column.values))


def suspects(table: Table, column: Column, times: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The timed rows whose remark opens with a failure, or whose error is gross."""
    ran = ~np.isnan(times)
    if not is_error_size(column):
        return ran & column.map(lambda cell: names.failure(" ".join(cell.split()[:2])), bool)
    errors = np.abs(table.numbers(column))
    errors[column.map(lambda cell: cell.lower() == "nan", bool)] = np.inf
    if not (known := ran & np.isfinite(errors)).any():
        return known
    usual, share = np.quantile([errors[known], (errors / times)[known]], 0.5, 1, method="lower")
    is_gross = errors > max(_WRONG_ERROR, _WRONG_FACTOR * usual)
    return is_gross & (errors / times > _NOISY_FACTOR * share)


def _meanings(
    table: Table, column: Column, has_time: NDArray[np.bool_], options: ReadOptions
) -> dict[str, str]:
    stated = dict.fromkeys(map(str.lower, listed(options.ok)), OK)
    stated |= dict.fromkeys(map(str.lower, listed(options.failed)), "failed")
    found = {c: stated.get(c.lower()) or _meaning(c, column.name) for c in set(column.values)}
    timed = has_time & column.map(lambda cell: found[cell] is None, bool)
    if unknown := list(dict.fromkeys(column.only(timed).values)):
        has_success = OK in found.values() or (has_time & column.blank()).any()
        place = table.place(int(timed.argmax()), column)
        if options.ok or options.failed:  # then the rest are of the other kind
            found |= dict.fromkeys(unknown, None if options.ok else OK)
        elif has_success:
            warn(
                f'{place}: the status "{unknown[0][:40]}" is not "ok", so it counts as a failure. '
                "If it is none, name every word that means success with --ok."
            )
        elif len(unknown) == 1:
            found[unknown[0]] = OK  # the only word of the rows that have a time
        else:
            choices = {f'If "{c[:40]}" means success': {"ok": [c]} for c in unknown[:4]}
            question = f'{place}: "{unknown[0][:40]}" may mean success or failure.'
            raise UnsettledError(question, choices)
    return {cell: fold(cell) or "failed" if to is None else to for cell, to in found.items()}


def _meaning(cell: str, name: str) -> str | None:
    """None for a word that is not known."""
    flag, said = FLAGS.get(cell.lower().rstrip("\ufe0f")), verdict(cell)
    if is_blank(cell) or names.unchecked(cell) or (said == UNFINISHED and names.check(name)):
        return ""
    if names.fault(name):
        is_fine = flag is False or said == OK
        return "" if is_fine else UNFINISHED if names.unfinished(name) else said or "failed"
    if said or flag is None or (cell[0].isdigit() and not names.check(name)):
        return said  # 0 is success as an exit code, and failure as a flag
    return (OK if flag else "failed") if names.check(name) or names.status(name) else None

"""What makes a system the best: which are on offer, their prices, and a deadline."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from offline_trainer.matrix.by_system import BySystem, read_prices
from offline_trainer.matrix.matrix import Matrix, find_names
from runtime_plugin import SeqtuneError


@dataclass(frozen=True)
class Objective:
    offered: np.ndarray  # [systems]
    prices: np.ndarray | None  # [systems], by the hour
    deadline: float | None  # seconds

    @property
    def log_prices(self) -> np.ndarray:
        """NaN for a system that is not on offer."""
        return np.where(self.offered, 0.0 if self.prices is None else np.log(self.prices), np.nan)

    @property
    def log_deadline(self) -> float:
        """Without prices the fastest system is the best, whatever the deadline."""
        return np.log(self.deadline) if self.deadline and self.prices is not None else math.inf


def read_objective(
    matrix: Matrix, among: Iterable[str] | None, prices: BySystem | None, deadline: float | None
) -> Objective:
    offered = np.ones(len(matrix.systems), bool)
    if among is not None:
        names = [among] if isinstance(among, str) else among
        listed = find_names(matrix.source, "system", names, matrix.systems)
        if not listed:
            raise SeqtuneError("among is empty. Name one or more systems.")
        offered = np.isin(np.arange(len(offered)), listed)
    if matrix.higher_is_better and (prices is not None or deadline is not None):
        raise SeqtuneError(f"{matrix.source}: holds scores, but prices and a deadline need times")
    if deadline is not None and not deadline > 0:
        raise SeqtuneError(f"the deadline is {deadline}; it must be above 0 seconds")
    hourly = None if prices is None else _prices(prices, matrix.systems, offered)
    return Objective(offered, hourly, deadline if deadline != math.inf else None)


def _prices(prices: BySystem, systems: Sequence[str], offered: np.ndarray) -> np.ndarray:
    source, hourly = read_prices(prices, systems)
    if len(missing := np.flatnonzero(offered & np.isnan(hourly))):
        more = f", nor for {len(missing) - 1} more" if len(missing) > 1 else ""
        raise SeqtuneError(
            f'{source}: has no price for the system "{systems[missing[0]]}"{more}. '
            "Add it, or name the systems on offer with --among."
        )
    return hourly

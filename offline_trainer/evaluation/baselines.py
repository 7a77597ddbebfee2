"""What one would do with the same timings and no model."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np

from offline_trainer.evaluation.record import Case, Record
from offline_trainer.evaluation.result import geometric_mean
from offline_trainer.kernels import Kernel

_MOST_TRIED = 2000  # configurations of a list that are checked for a legal one


class _Group:
    """Training cases that a held-out case may borrow from."""

    def __init__(self, cases: Sequence[Case], configuration_count: int) -> None:
        self._cases = cases
        self._logs = np.log([list(case.sizes.values()) for case in cases])
        saved = np.zeros(configuration_count)
        for case in cases:
            saved[case.configurations] += np.nan_to_num(np.log(case.slowest_seconds / case.seconds))
        self.by_average: list[int] = np.argsort(-saved, kind="stable").tolist()

    def nearest_winner(self, case: Case) -> int:
        gaps = self._logs - np.log(list(case.sizes.values()))
        return self._cases[np.square(gaps).sum(axis=1).argmin()].winner


class Baselines:
    def __init__(self, kernel: Kernel, record: Record, seen: Sequence[Case], hold_out: str) -> None:
        self._kernel, self._record, self._seen, self._hold_out = kernel, record, seen, hold_out
        self._machines = list(dict.fromkeys(case.machine for case in seen))
        self._groups: dict[tuple, _Group] = {}

    def shares(self, case: Case, is_legal: Callable[[int], bool]) -> dict[str, float]:
        """A list's illegal entries are passed over, as the library would."""

        def best_of(count: int, listed: Iterable[int]) -> float:
            picks = islice(filter(is_legal, islice(listed, _MOST_TRIED)), count)
            return max(map(case.share, picks), default=case.share(-1))

        kernel, shares = self._kernel, {}
        if kernel.default:
            shares["default"] = case.share(self._record.number(kernel.default))
        if len(kernel.tunables) == 1 and not kernel.is_tree and not kernel.labelled:
            shares["largest_value"] = best_of(1, case.configurations[::-1].tolist())
        if self._hold_out == "sizes":
            group = self._group(case.machine, case)
            shares["best_fixed"] = best_of(1, group.by_average)
            shares["nearest_winner"] = case.share(group.nearest_winner(case))
        else:
            winners = [self._group(name, case).nearest_winner(case) for name in self._machines]
            shares["other_winner"] = geometric_mean([case.share(each) for each in winners])
            shares["best_on_average"] = best_of(1, self._group(None, case).by_average)
            shares["average_best_of_16"] = best_of(16, self._group(None, case).by_average)
        return shares

    def _group(self, machine: str | None, case: Case) -> _Group:
        """The cases of that machine, and of this case's variant, as far as there are any."""
        key = (machine, *case.variant.values())
        if key not in self._groups:
            cases = [each for each in self._seen if each.machine == machine] or self._seen
            cases = [each for each in cases if each.variant == case.variant] or cases
            self._groups[key] = _Group(cases, len(self._record.configurations))
        return self._groups[key]

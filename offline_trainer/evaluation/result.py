"""What `evaluate` returns. A share is a case's best time over the time of a pick."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from offline_trainer.kernels import Value

TOP = 8  # picks in "best of 8"
SEARCH_TIMINGS = 16

BASELINE_TITLES = {
    "default": "default",
    "largest_value": "largest value",
    "best_fixed": "best fixed",
    "nearest_winner": "nearest size's winner",
    "other_winner": "another machine's winner",
    "best_on_average": "best on average",
    "average_best_of_16": "its best of 16",
    "hand_rule": "hand rule",
    "random": "random mapping",
}

# Where a pick's time comes from.
METHODS = {
    "recorded": "A pick that failed or was never timed counts as the case's slowest time.",
    "nearest": "A pick counts as the timed mapping that is most like it.",
    "simulated": "Times are simulated, by the cost model that also taught the model.",
}


@dataclass(frozen=True)
class CaseResult:
    """One held-out machine, variant and sizes."""

    machine: str
    variant: dict[str, Value]
    sizes: dict[str, int]
    best: dict[str, Value]  # the fastest configuration timed, as columns of the timings
    best_seconds: float
    pick: dict[str, Value]  # decide's answer; empty if the model knew nothing legal
    basis: str  # of the pick, or "nothing_fits"
    pick_status: str  # "ok", "failed" or "untimed"; the last two count as the slowest time
    top_1: float
    best_of_8: float
    search: tuple[float, ...]  # the share after 1, 2, ... 16 timings
    baselines: dict[str, float]  # shares, by the baseline's name


@dataclass(frozen=True)
class Summary:
    """Geometric means of shares, but for the percentile, which is of top-1."""

    cases: int
    top_1: float
    best_of_8: float
    percentile_5: float
    search_8: float
    search_16: float
    search: tuple[float, ...]
    baselines: dict[str, float]

    @staticmethod
    def of(cases: Sequence[CaseResult]) -> "Summary":
        top_1 = [case.top_1 for case in cases]
        search = tuple(map(geometric_mean, zip(*(case.search for case in cases), strict=True)))
        return Summary(
            cases=len(cases),
            top_1=geometric_mean(top_1),
            best_of_8=geometric_mean([case.best_of_8 for case in cases]),
            percentile_5=float(np.percentile(top_1, 5)),
            search_8=search[7],
            search_16=search[15],
            search=search,
            baselines={
                name: geometric_mean([case.baselines[name] for case in cases])
                for name in cases[0].baselines
            },
        )


@dataclass(frozen=True, repr=False)
class Evaluation:
    kernel: str
    hold_out: str  # "sizes" or "machines"
    learner: str
    seed: int
    folds: int
    cases: tuple[CaseResult, ...]
    method: str = "recorded"  # one of METHODS

    @property
    def overall(self) -> Summary:
        return Summary.of(self.cases)

    @property
    def machines(self) -> dict[str, Summary]:
        by_name: dict[str, list[CaseResult]] = {}
        for case in self.cases:
            by_name.setdefault(case.machine, []).append(case)
        return {name: Summary.of(by_name[name]) for name in sorted(by_name)}

    def to_dict(self) -> dict[str, Any]:
        """What `seqtune evaluate --format json` prints: all but the cases themselves."""
        names = ("kernel", "hold_out", "learner", "seed", "folds", "method")
        return {
            **{name: getattr(self, name) for name in names},
            "overall": asdict(self.overall),
            "machines": {name: asdict(summary) for name, summary in self.machines.items()},
        }

    def __repr__(self) -> str:
        unseen = f"{len(self.cases)} cases with unseen {self.hold_out}"
        return f"<Evaluation of {self.kernel}: top-1 {self.overall.top_1:.3f} on {unseen}>"


def geometric_mean(shares: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(shares))))

"""Chooses the constants of the drop-in's policy, on real timings. It compiles nothing.

    SEQTUNE_DATA=... python benchmarks/programs/policy_constants.py

It prints the constants that all sets give, and each set's score under those that the others give.
"""

import math
from functools import cache
from statistics import fmean
from unittest import mock

import cases

from runtime_plugin import estimator
from runtime_plugin.adapters.triton import policy
from runtime_plugin.adapters.triton.configs import rows_of

PRICE = 0.005  # of a compile, as a share of the kernel's speed
MOST_CASES = 60  # of a set
START = policy.Constants(0.08, 0.08, 2.0, 0.4, 0.7, 0.5, 8.0)
STEP, PASSES = 1.4, 2


@cache
def problems(name):
    found = [
        (
            rows_of(case.configs),
            [estimator.estimate(each, machine).seconds if each else math.inf for each in counts],
            seconds.tolist(),
        )
        for case, (machine, counts, seconds) in zip(
            cases.launches(name), cases.counted(name), strict=True
        )
        if cases.is_scored(case)
    ]
    return found[:: max(len(found) // MOST_CASES, 1)]


def replay(rows, estimates, seconds):
    """The share of the optimum, and the compiles."""
    timed = policy.run_trials(rows, estimates, lambda at: None, seconds.__getitem__)
    return min(seconds) / min(timed.values()), len(timed)


@cache
def outcomes(name, constants):
    with mock.patch.object(policy, "CONSTANTS", constants):
        return [replay(*each) for each in problems(name)]


def fitted(names):
    def loss(constants):
        every = (each for name in names for each in outcomes(name, constants))
        return fmean(PRICE * compiles - math.log(share) for share, compiles in every)

    best = START
    for field in policy.Constants._fields * PASSES:
        values = (float(f"{getattr(best, field) * each:.2g}") for each in (STEP, 1 / STEP))
        best = min([best, *(best._replace(**{field: each}) for each in values)], key=loss)
    return best


def constants_without(name):
    return fitted([each for each in cases.SETS if each != name])


def main():
    print(fitted(cases.SETS))
    print("| Set | Cases | Share, held out | Compiles | As shipped | Compiles |")
    print("|---" * 6 + "|")
    for name in cases.SETS:
        cells = []
        for constants in (constants_without(name), policy.CONSTANTS):
            shares, compiles = zip(*outcomes(name, constants), strict=True)
            cells += [f"{cases.mean_share(shares):.3f}", f"{fmean(compiles):.1f}"]
        print(f"| {name} | {len(shares)} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

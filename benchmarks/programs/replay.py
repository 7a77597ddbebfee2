"""The estimates and the drop-in, replayed on real timings of Triton kernels.

    SEQTUNE_DATA=... python benchmarks/programs/replay.py [SET ...] [--cases 50] [--shipped]

Each set is scored with the estimator's and the policy's constants fitted without it. The first pick
needs no compile. The drop-in runs with its default settings on a stand-in GPU: Triton really
compiles for the case's architecture, and a launch takes the recorded time, or fails if it did. Each
case starts with nothing loaded, so it counts every compile that it needs. With Triton's cache
empty, all this takes about eight minutes.
"""

import argparse
import math
import random
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import cases
import triton
from policy_constants import constants_without

import seqtune.triton
from offline_trainer.engine.tiling_costs import counts_seconds
from runtime_plugin import estimator
from runtime_plugin.adapters.triton import policy

sys.path += [
    str(Path(__file__).resolve().parents[2] / each) for each in ("tests", "benchmarks/estimates")
]
from constants import factors_without
from triton_adapter.stand_in_gpu import StandInGpu


def held_out(name):
    """Within this, the estimator has the constants that were fitted without that set."""
    factors, estimate = factors_without(name), estimator.estimate

    def refitted(counts, machine):
        found = estimate(counts, machine)
        if math.isinf(found.seconds):
            return found
        return found._replace(seconds=float(counts_seconds([counts], machine, factors).item()))

    return mock.patch.object(estimator, "estimate", refitted)


def first_picks(name):
    """Each case's share of the optimum."""
    return [
        cases.share(seconds, [estimator.estimate(each, machine).seconds for each in counts])
        for case, (machine, counts, seconds) in zip(
            cases.launches(name), cases.counted(name), strict=True
        )
        if cases.is_scored(case)
    ]


def through_the_drop_in(case):
    """Its choice's share of the optimum, and its compiles."""

    def recorded(launch):
        for config, seconds in zip(case.configs, case.seconds, strict=True):
            given = config.kwargs | {"num_warps": config.num_warps, "num_stages": config.num_stages}
            if given.items() <= launch.items() and math.isfinite(seconds):
                return seconds
        raise triton.OutOfResources(1, 0, "it failed when it was timed")

    machine = cases.machine_at(case.machine)
    device = {"max_shared_mem": machine.levels[-2]["bytes"]}
    kernel = seqtune.triton.autotune(case.configs, [], machine=machine)(triton.jit(case.kernel.fn))
    with (
        StandInGpu(recorded, int(machine.architecture.removeprefix("sm_")), [device]) as gpu,
        mock.patch.object(triton.compiler, "compile", wraps=triton.compiler.compile) as compiles,
    ):
        kernel[case.grid](**case.arguments)
    return case.seconds.min() / recorded(gpu.launches[-1]), compiles.call_count


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sets", nargs="*", metavar="SET", default=cases.SETS)
    parser.add_argument("--cases", type=int, default=50, help="the most of a set, for the drop-in")
    parser.add_argument("--shipped", action="store_true", help="use the constants as built")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
    print("| Set | Cases | First pick | Cases | The drop-in's choice | Compiles | Of Configs |")
    print("|---" * 7 + "|")
    for name in options.sets:
        scored = list(filter(cases.is_scored, cases.launches(name)))
        sample = random.Random(0).sample(scored, min(options.cases, len(scored)))
        with ExitStack() as patches:
            if not options.shipped:
                constants = constants_without(name)
                patches.enter_context(held_out(name))
                patches.enter_context(mock.patch.object(policy, "CONSTANTS", constants))
            first = cases.mean_share(first_picks(name))
            shares, compiles = zip(*map(through_the_drop_in, sample), strict=True)
        configs = sum(len(case.configs) for case in sample)
        print(
            f"| {name} | {len(scored)} | {first:.3f} | {len(sample)} "
            f"| {cases.mean_share(shares):.3f} | {sum(compiles) / len(sample):.1f} "
            f"| {configs / len(sample):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

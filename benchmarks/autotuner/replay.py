"""How close the Autotuner and its peers come to the optimum, on recorded timings with 5% noise.

    python benchmarks/autotuner/replay.py [--seeds N] [--no-peers] [spaces] [parts] [streams]

It needs SEQTUNE_DATA, and for the peers Optuna.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import methods
import numpy as np
from methods import Outcome
from numpy.typing import NDArray
from streams import Recording, Stream, machines_of, recording, stream

from runtime_plugin import Model

TRIALS = (8, 32, 100)
LEFT_OUT = 0.25  # of a tunable's values, in a part of a space
# The settings were chosen on parts of these GPUs' spaces, so they are left out.
USED_FOR_SETTINGS = {
    "gemm_gpu": {"K20", "GTX_1080Ti", "RTX_2070_SUPER", "RTX_3090"},
    "conv2d_gpu": {"K20", "GTX_1080Ti", "RTX_2070_SUPER", "RTX_3090"},
    "conv2d_gpu_mixed": {"A4000", "W7800"},
}
STREAM_TRIALS = 4
STREAMS_FOR_A_SEED = 10  # one stream's share varies by 0.008, which is more than most changes gain
# On aiter_moe_stage1, a shape gets the 21 timings that 4 trials once took. Two thirds are trials.
AITER_TIMINGS, AITER_TRIALS = 21, 14


def held_out(name: str) -> Iterator[Recording]:
    return (recording(name, gpu) for gpu in machines_of(name) if gpu not in USED_FOR_SETTINGS[name])


def space_shares(recorded: Recording, seed: int, peers: bool) -> dict[str, list[float]]:
    """For each method, the share at each number of trials. The Autotuner has to tell its winner
    from noisy timings. The others are credited with the truly fastest that they tried."""
    tuner, seconds, most = recorded.declared(), recorded.seconds[0], max(TRIALS)
    tuners = {"Autotuner": tuner, "From the least": recorded.declared(has_default=True)}
    ends = {
        title: [seconds[methods.autotuner_pick(recorded, each, trials, seed)] for trials in TRIALS]
        for title, each in tuners.items()
    }
    orders = {"Search": methods.search_picks(recorded, tuner, most, seed)}
    if peers:
        orders["Optuna"] = methods.optuna_picks(recorded, most, seed)
    for title, order in orders.items():
        ends[title] = [seconds[order[:trials]].min() for trials in TRIALS]
    ends["Random"] = [methods.random_end(recorded, trials) for trials in TRIALS]
    return {title: (seconds.min() / np.array(times)).tolist() for title, times in ends.items()}


def mean_shares(
    recordings: Iterable[Recording], seeds: int, peers: bool, left_out: float
) -> dict[str, NDArray[np.float64]]:
    runs = [
        space_shares(recorded.relisted(seed, left_out), seed, peers)
        for recorded in recordings
        for seed in range(seeds)
    ]
    return {title: np.exp(np.log([run[title] for run in runs]).mean(axis=0)) for title in runs[0]}


def report_spaces(seeds: int, peers: bool, left_out: float = 0) -> None:
    part = f", without {left_out:.0%} of the values" if left_out else ""
    print(f"\nOne size and no model{part}: the share with {', '.join(map(str, TRIALS))} trials\n")
    for at, name in enumerate(USED_FOR_SETTINGS):
        means = mean_shares(held_out(name), seeds, peers, left_out)
        if not at:
            print(f"| Set | {' | '.join(means)} |\n|---|{'---|' * len(means)}")
        cells = (", ".join(f"{share:.2f}" for share in shares) for shares in means.values())
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


Method = Callable[[Stream, int], Outcome]


def mean_outcome(
    recorded: Recording, method: Method, seeds: int, shuffled: bool = False
) -> Outcome:
    shapes = np.arange(len(recorded.shapes))
    runs = [vars(method(stream(shapes, seed, shuffled), seed)).values() for seed in range(seeds)]
    return Outcome(*np.mean([*map(list, runs)], axis=0))


def inductor() -> Recording:
    return recording("inductor_mm", "A100_unspecified", dtype="float16")


def autotuner(recorded: Recording, trials: int, model: str = "", timings: float = np.inf) -> Method:
    tuner = recorded.declared()
    if model:
        tuner = Model.load(model).bind(
            recorded.machine, {"dtype": "float16"}, recorded.configurations
        )
    if not trials:
        return lambda calls, _: methods.untuned(recorded, calls, tuner)
    return lambda calls, _: methods.autotuned(recorded, calls, tuner, trials, timings)


def stream_rows(seeds: int, peers: bool) -> Iterator[tuple[str, str, Outcome]]:
    mm, aiter = inductor(), recording("aiter_moe_stage1", "AMD_256CU")
    blind, modelled = autotuner(mm, STREAM_TRIALS), autotuner(mm, STREAM_TRIALS, "triton_matmul")
    yield "`inductor_mm`", "4 trials, no model", mean_outcome(mm, blind, seeds)
    yield "", "The same, calls shuffled", mean_outcome(mm, blind, seeds, shuffled=True)
    yield "", "4 trials, `triton_matmul`", mean_outcome(mm, modelled, seeds)
    yield "", "`triton_matmul` alone", mean_outcome(mm, autotuner(mm, 0, "triton_matmul"), seeds)
    capped = autotuner(aiter, AITER_TRIALS, timings=AITER_TIMINGS)
    yield "`aiter_moe_stage1`", "14 trials, cut at 21 timings", mean_outcome(aiter, capped, seeds)
    yield "", "8 trials", mean_outcome(aiter, autotuner(aiter, 8), seeds)
    if peers:
        optuna = partial(methods.with_optuna, aiter, AITER_TIMINGS)
        yield "", "Optuna", mean_outcome(aiter, optuna, seeds)


def report_streams(seeds: int, peers: bool) -> None:
    seeds *= STREAMS_FOR_A_SEED
    print(
        "\n| Set | Method | Met | Never met | Stream's time | Timings a shape |\n"
        + "|---" * 6
        + "|"
    )
    for name, title, mean in stream_rows(seeds, peers):
        unmet = "" if np.isnan(mean.unmet) else f"{mean.unmet:.3f}"
        figures = f"{mean.met:.3f} | {unmet} | {mean.slowdown:.3f} | {mean.timings:.0f}"
        print(f"| {name} | {title} | {figures} |", flush=True)


if __name__ == "__main__":
    reports = {
        "spaces": report_spaces,
        "parts": partial(report_spaces, left_out=LEFT_OUT),
        "streams": report_streams,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(reports))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for table in arguments.tables:
        reports[table](arguments.seeds, not arguments.no_peers)

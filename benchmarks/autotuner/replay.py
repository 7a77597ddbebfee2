"""How close the Autotuner and its peers come to the optimum, on recorded timings with 5% noise.

    python benchmarks/autotuner/replay.py [--seeds N] [--no-peers] [spaces] [streams]

It needs SEQTUNE_DATA, and for the peers Optuna.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import methods
import numpy as np
from methods import Outcome
from streams import Recording, Stream, machines_of, recording, stream

from runtime_plugin import Model

TRIALS = (8, 32, 100)
# The settings were chosen on these GPUs, which are therefore left out.
USED_FOR_SETTINGS = {
    "gemm_gpu": {"K20", "GTX_1080Ti", "RTX_2070_SUPER", "RTX_3090"},
    "conv2d_gpu": {"K20", "GTX_1080Ti", "RTX_2070_SUPER", "RTX_3090"},
    "conv2d_gpu_mixed": {"A4000", "W7800"},
}
STREAM_TRIALS = 4
# On aiter_moe_stage1, a shape gets the 21 timings that 4 trials once took. Two thirds are trials.
AITER_TIMINGS, AITER_TRIALS = 21, 14


def held_out(name: str) -> Iterator[Recording]:
    return (recording(name, gpu) for gpu in machines_of(name) if gpu not in USED_FOR_SETTINGS[name])


def space_shares(recorded: Recording, seeds: int, peers: bool) -> dict[str, list[list[float]]]:
    """For each method and seed, the share at each number of trials. The Autotuner has to tell its
    winner from noisy timings. The others are credited with the truly fastest that they tried."""
    tuner, seconds, most = recorded.declared(), recorded.seconds[0], max(TRIALS)
    orders = {
        "Search": partial(methods.search_picks, recorded, tuner, most),
        "Random": partial(methods.random_picks, recorded, most),
    }
    if peers:
        orders["Optuna"] = partial(methods.optuna_picks, recorded, most)
    ends = {
        "Autotuner": [
            [seconds[methods.autotuner_pick(recorded, tuner, trials, seed)] for trials in TRIALS]
            for seed in range(seeds)
        ]
    }
    for title, order in orders.items():
        tried = (seconds[order(seed)] for seed in range(seeds))
        ends[title] = [[times[:trials].min() for trials in TRIALS] for times in tried]
    return {title: (seconds.min() / np.array(times)).tolist() for title, times in ends.items()}


def report_spaces(seeds: int, peers: bool) -> None:
    print(f"\nOne size and no model: the share with {', '.join(map(str, TRIALS))} trials\n")
    for at, name in enumerate(USED_FOR_SETTINGS):
        gpus = [space_shares(recorded, seeds, peers) for recorded in held_out(name)]
        if not at:
            print(f"| Set | GPUs | {' | '.join(gpus[0])} |\n|---|---|{'---|' * len(gpus[0])}")
        means = (
            np.exp(np.log([gpu[title] for gpu in gpus]).mean(axis=(0, 1))) for title in gpus[0]
        )
        cells = (", ".join(f"{share:.2f}" for share in shares) for shares in means)
        print(f"| `{name}` | {len(gpus)} | {' | '.join(cells)} |", flush=True)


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
    reports = {"spaces": report_spaces, "streams": report_streams}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(reports))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    for table in arguments.tables:
        reports[table](arguments.seeds, not arguments.no_peers)

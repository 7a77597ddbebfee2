"""Measured: declared tilings for Halide and Numba, with no training. python benchmarks/compilers

Each example of examples/tilings gets its pick at six sizes, beside the best of a sweep of
60 random configurations. Each run has a sweep of its own. Three runs take about three minutes, and
need an idle machine. Other sizes served to fit the estimator's constants.
"""

import argparse
import importlib
import itertools
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from turns import by_turns, fastest_few, seconds_of_others

from offline_trainer.engine.constraints import ConstraintChecker
from offline_trainer.evaluation.result import geometric_mean
from offline_trainer.kernels import load_kernel
from seqtune import Machine, Model

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "tilings"
SIZES = {  # Numba is last, because its idle threads spin
    "halide_matmul": [
        (96, 96, 96), (256, 256, 256), (512, 512, 512),
        (1024, 1024, 1024), (1000, 333, 777), (64, 4096, 1024),
    ],
    "halide_stencil": [
        (128, 128), (512, 512), (1080, 1920), (2160, 3840), (64, 16384), (4096, 256),
    ],
    "numba_distances": [
        (64, 64, 32), (256, 256, 128), (1024, 1024, 64),
        (500, 2000, 300), (32, 10000, 256), (300, 300, 1536),
    ],
    "numba_transpose": [
        (256, 256), (1024, 1024), (2048, 2048), (512, 8192), (1000, 1000), (1080, 1920),
    ],
}  # fmt: skip
SWEEP, FINALISTS = 60, 6
QUIET = 0.1  # of a core. With more, a thread that waits for a descheduled one loses milliseconds.


def sweep_of(kernel, machine, shape, seed):
    """Random configurations among those that are legal here."""
    every = np.array(list(itertools.product(*(kernel.values[name] for name in kernel.tunables))))
    legal = every[ConstraintChecker(kernel, machine, None).holds(np.array(shape), every)]
    drawn = np.random.default_rng([seed, *shape]).permutation(legal)[:SWEEP]
    return [dict(zip(kernel.tunables, row, strict=True)) for row in drawn.tolist()]


def measure(kernel, tuner, shape, seed, with_peer):
    example = importlib.import_module(kernel.name)
    sizes = dict(zip(kernel.sizes, shape, strict=True))
    pick, arrays = tuner.decide(**sizes).tunables, example.arrays(*shape)
    swept = sweep_of(kernel, tuner.machine, shape, seed)
    runs = [partial(example.run, *arrays, **tunables) for tunables in swept]
    finalists, seconds = fastest_few(runs, FINALISTS)

    # The series that chooses the best is not the one that gives its time.
    best = finalists[np.median(by_turns([runs[at] for at in finalists]), axis=0).argmin()]
    contenders = [partial(example.run, *arrays, **pick), runs[best]]
    if with_peer and kernel.name == "halide_matmul":
        from adams2019 import autoscheduled_matmul

        for constant in (True, False):  # the faster one counts
            peer = autoscheduled_matmul(*shape, tuner.machine.leaves, constant)
            contenders.append(partial(peer, *arrays))
    for contender in contenders:
        arrays[-1].fill(np.nan)
        contender()
        np.testing.assert_allclose(arrays[-1], example.expected(*arrays[:-1]), rtol=1e-3)
    times = by_turns(contenders)
    ratios = np.median(times / times[:, :1], axis=0)
    return {
        "sizes": " x ".join(map(str, shape)),
        "pick": " ".join(map(str, pick.values())),
        "best of the sweep": " ".join(map(str, swept[best].values())),
        "pick, ms": np.median(times[:, 0]) * 1e3,
        "share": min(ratios[1], 1),
        "not capped at 1": ratios[1],
        "sweep's median": seconds.min() / np.median(seconds),
        **({"speed over Adams2019": ratios[2:].min()} if len(ratios) > 2 else {}),
    }


def main():
    parser = argparse.ArgumentParser("benchmarks/compilers", description=__doc__)
    parser.add_argument("--examples", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer", action="store_true", help="also time Halide's Adams2019")
    options = parser.parse_args()
    sys.path.insert(0, str(EXAMPLES))
    machine, summary = Machine.host(), {}
    for name, run in itertools.product(options.examples, range(1, options.runs + 1)):
        kernel = load_kernel(EXAMPLES / f"{name}.toml")
        tuner = Model.declare(kernel).bind(machine)
        start, others = time.perf_counter(), seconds_of_others()
        rows = [measure(kernel, tuner, shape, run, options.peer) for shape in SIZES[name]]
        table = pd.DataFrame(rows).set_index("sizes")
        table.loc["geometric mean"] = table.loc[:, "share":].apply(geometric_mean)
        print(f"\n{name} on {machine.name}, run {run}; tunables: {' '.join(kernel.tunables)}")
        print(table.to_string(float_format="{:.3f}".format, na_rep=""), flush=True)
        busy = (seconds_of_others() - others) / (time.perf_counter() - start)
        doubt = f" (NOT VALID: others used {busy:.0%} of a core)" if busy > QUIET else ""
        summary.setdefault(name, []).append(f"{table['share'].iloc[-1]:.3f}{doubt}")
    print("\nShare of the sweep's best, in each run")
    for name, shares in summary.items():
        print(f"{name:<17}{', '.join(shares)}")


if __name__ == "__main__":
    main()

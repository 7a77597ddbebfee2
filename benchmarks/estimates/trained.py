"""Replayed: models that were trained from a tiling, by constants fitted without its kernel."""

import time
import warnings

import numpy as np
from constants import factors_without
from replayed import for_triton_matmul, shares
from splits import splits
from sweeps import DATA, kernel_of_set, machine_of, table_of

from offline_trainer.cli.common import print_table
from offline_trainer.data.timings import read_timings
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.tiled.tiled_trainer import train_tiled
from offline_trainer.parallel import run_jobs
from runtime_plugin import Model

TILE_SETS = ("gemm_gpu", "conv2d_gpu", "conv2d_gpu_mixed")


def sixteen_bit():
    table = table_of("inductor_mm")
    return table[table["dtype"].isin(["float16", "bfloat16"])]


def score_untimed(job):
    """`tables` are each scored by one model: of the set's tiling, or else of triton_matmul."""
    name, bundled, tables = job
    kernel = load_kernel("triton_matmul") if bundled else kernel_of_set(name)
    start = time.process_time()
    model = train_tiled(kernel, factors=factors_without(name))
    cost = f"{time.process_time() - start:.0f} s, {len(model.to_bytes()) / 1e3:.0f} KB"
    by = "triton_matmul" if bundled else "its tiling"
    return [[f"{title}, by {by}", _pair(shares(model, table, 8)), cost] for title, table in tables]


def no_timings():
    by_gpu = [
        (f"inductor_mm, 16-bit, {gpu[:4]}", own) for gpu, own in sixteen_bit().groupby("machine")
    ]
    square = "triton_matmul_square"
    jobs = [("inductor_mm", bundled, by_gpu) for bundled in (False, True)]
    jobs += [(square, True, [(square, for_triton_matmul(table_of(square)))])]
    jobs += [(name, False, [(name, table_of(name))]) for name in (square, *TILE_SETS)]
    for name, _, _ in jobs:
        factors_without(name)  # now, so that the training's time is its own
    rows = [row for found in run_jobs(score_untimed, jobs, "No timings") for row in found]
    print_table(["Trained with no timings", "The pick; the best of 8", "Its CPU and size"], rows)


def score_timed(job):
    seen, held = job
    timings = read_timings(kernel_of_set("inductor_mm"), [seen], DATA / "machines")
    # The constants saw none of this kernel, so no scored case has reached the model by any road.
    with warnings.catch_warnings(action="ignore"):
        model = train_tiled(timings, factors=factors_without("inductor_mm"))
    return shares(model, held, 8, table_of("inductor_mm"))


def with_timings():
    parts = splits(table_of("inductor_mm"), seed=0)
    factors_without("inductor_mm")
    found = run_jobs(score_timed, list(parts.values()), "With timings")
    rows = [[title, _pair(each)] for title, each in zip(parts, found, strict=True)]
    print_table(["inductor_mm on unseen shapes, trained on", "The pick; the best of 8"], rows)


def bundled_and_peer():
    import peer

    model, gpu = Model.load("triton_matmul"), machine_of("A100_unspecified")
    tables = dict(list(sixteen_bit().groupby("machine")))
    rows = [["triton_matmul as bundled", *(f"{shares(model, t)[0]:.3f}" for t in tables.values())]]
    found = np.array([peer.shares(table) for table in tables.values()]).T
    for reading, each in zip(peer.READINGS, found, strict=True):
        rows.append([f"nvMatmulHeuristics: {reading}", *(f"{share:.3f}" for share in each)])
    print_table(["inductor_mm, 16-bit", *(name[:4] for name in tables)], rows)
    square = shares(model, for_triton_matmul(table_of("triton_matmul_square")), 8)
    print(f"As bundled, on triton_matmul_square: {_pair(square)}")

    shapes = (2 ** np.random.default_rng(0).uniform(4, 15, (1000, 3))).astype(int).tolist()
    tuner = model.bind(gpu)
    answers = {tuple(tuner.decide(m=m, n=n, k=k).tunables.values()) for m, n, k in shapes}
    print(f"Distinct answers over 1,000 log-uniform shapes: {len(answers)}")
    allowed = model.bind(gpu, allow=tuner.top(32, m=1024, n=1024, k=1024))
    theirs, own = peer.seconds_to_answer(allowed, shapes[:200])
    print(
        f"Measured from Python, with 32 allowed: {own * 1e6:.2f} us against {theirs * 1e6:.0f} us, "
        f"{theirs / own:.0f} times as fast\n"
    )


def _pair(figures):
    return "; ".join(f"{each:.3f}" for each in figures)

"""Triton's autotuner beside install(), on a matmul, attention both ways, a norm and a scan.

    python benchmarks/gpu/triton_tuning.py --folder results [--budget SECONDS] [--quick]

Both tune the same kernels over the same Configs, each with an empty compile cache of its own. A
share is the best time over that of seqtune's choice, both as Triton's autotuner timed them.
triton.md has the table, triton.csv every timing with its estimate and its compile's resources, and
machine.toml the GPU. They are written again after every case. --quick runs small sizes on a
stand-in GPU, to show that the script works: its figures mean nothing.
"""

import argparse
import contextlib
import csv
import io
import itertools
import json
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import torch
import triton
from triton_kernels import WORKLOADS

import seqtune.triton
from runtime_plugin.adapters.triton.launches import is_launch_failure, load
from runtime_plugin.files import write_atomically

TOLERANCE = 0.02  # of an output's largest value; float16 has 11 bits
QUICK_CONFIGS = 2
COLUMNS = (
    *("kernel", "sizes", "config", "tuner", "seconds", "estimate"),
    *("registers", "spills", "shared_bytes"),
)


def first_call(kernel, launch, cache):
    """Its seconds. The outputs are checked."""
    os.environ["TRITON_CACHE_DIR"] = cache
    for output in launch.outputs:
        output.fill_(math.nan)
    wait = torch.get_device_module(launch.outputs[0].device).synchronize
    wait()
    begun = time.perf_counter()
    kernel[launch.grid](**launch.arguments)
    wait()
    seconds = time.perf_counter() - begun
    for output, expected in zip(launch.outputs, launch.expected(), strict=True):
        if not (output - expected).abs().max() <= TOLERANCE * expected.abs().max():
            sys.exit(f"{kernel.base_fn.__name__} is wrong with {kernel.best_config}")
    return seconds


def resources(kernel, config, launch):
    try:
        compiled = load(kernel.fn, config, (), launch.arguments)
    except Exception as error:
        if not is_launch_failure(error):
            raise
        return None, None, None
    return compiled.n_regs, compiled.n_spills, compiled.metadata.shared


def compare(name, sizes, launch, kernels, caches):
    """A row of the table, and the rows of its timings."""
    theirs, ours = kernels
    seqtune.triton.install(quiet=True)
    our_seconds = first_call(ours, launch, f"{caches}/seqtune")
    seqtune.triton.uninstall()
    their_seconds = first_call(theirs, launch, f"{caches}/triton")
    ranked = seqtune.triton.estimate(ours.fn, ours.configs, launch.grid, launch.arguments)
    estimates = {each.config: each.seconds for each in ranked}
    timings = [
        (
            *(name, json.dumps(sizes), json.dumps(config.all_kwargs()), tuner),
            *(milliseconds[0] / 1e3, estimates[config], *resources(theirs, config, launch)),
        )
        for tuner, kernel in (("triton", theirs), ("seqtune", ours))
        for config, milliseconds in kernel.configs_timings.items()
    ]
    times = {config: each[0] for config, each in theirs.configs_timings.items()}
    first = next(each.config for each in ranked if times[each.config] < math.inf)
    shares = [min(times.values()) / times[config] for config in (first, ours.best_config)]
    tried = [len(each.configs_timings) for each in kernels]
    return (name, " x ".join(map(str, sizes)), *shares, *tried, their_seconds, our_seconds), timings


def report(title, rows):
    _, _, first, chosen, *sums = zip(*rows, strict=True)
    total = ("All", "", geometric_mean(first), geometric_mean(chosen), *map(sum, sums))
    lines = [
        f"{title}\n",
        "| Kernel | Sizes | Share of the first estimate | Of seqtune's choice | Triton's trials "
        "| seqtune's | Triton's first call, s | seqtune's |",
        "|---" * 8 + "|",
    ]
    template = "| {} | {} | {:.3f} | {:.3f} | {} | {} | {:.1f} | {:.1f} |"
    return "\n".join(lines + [template.format(*row) for row in (*rows, total)]) + "\n"


def cases(quick):
    """One size of every kernel comes first, in case the time runs out."""
    by_kernel = []
    for name, each in WORKLOADS.items():
        configs = each.configs[:QUICK_CONFIGS] if quick else each.configs
        kernels = [triton.autotune(configs, each.key)(triton.jit(each.kernel)) for _ in range(2)]
        by_kernel.append(
            [(name, sizes, kernels) for sizes in ([each.small_sizes] if quick else each.sizes)]
        )
    return filter(None, itertools.chain(*itertools.zip_longest(*by_kernel)))


def stand_in():
    sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
    from triton_adapter.stand_in_gpu import StandInGpu

    return StandInGpu(lambda launch: 1e-3 / launch["num_warps"], computes=True, repeats=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--budget", type=float, default=300, help="no case is begun after this")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if not (options.quick or torch.cuda.is_available()):
        sys.exit("PyTorch finds no GPU. --quick runs on a stand-in.")
    options.folder.mkdir(parents=True, exist_ok=True)
    deadline, rows, timings = time.monotonic() + options.budget, [], [COLUMNS]
    where = "A stand-in, so these figures mean nothing"
    title = (
        f"{where if options.quick else torch.cuda.get_device_name()}. Triton {triton.__version__}."
    )

    def random(*shape):
        return torch.randn(shape, device="cpu" if options.quick else "cuda").half()

    def write(name, text):
        write_atomically(options.folder / name, text.encode())

    gpu = stand_in() if options.quick else contextlib.nullcontext()
    with gpu, tempfile.TemporaryDirectory() as caches:
        write("machine.toml", seqtune.triton.current_machine().to_toml())
        for name, sizes, kernels in cases(options.quick):
            launch = WORKLOADS[name].launch(random, *sizes)
            row, more = compare(name, sizes, launch, kernels, caches)
            rows.append(row)
            timings += more
            csv.writer(text := io.StringIO()).writerows(timings)
            write("triton.csv", text.getvalue())
            write("triton.md", report(title, rows))
            if time.monotonic() > deadline:
                break
    print(report(title, rows))


if __name__ == "__main__":
    main()

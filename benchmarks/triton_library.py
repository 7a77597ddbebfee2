"""What the first step of a real library costs, with Triton's autotuner and with install().

    pip install --no-deps fla-core einops
    python benchmarks/triton_library.py [--only seqtune] [--times random]

The step is a forward and a backward pass of flash-linear-attention's chunk_gated_delta_rule, which
is not changed. Triton really compiles, for a stand-in H100 whose times are made up. Each tuner runs
in one process with an empty cache, and then in others with that cache warm. CPU time is that of the
step and of the compilers that it starts. Triton's own first step takes about three minutes.
"""

import argparse
import json
import math
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

BATCH, LENGTH, HEADS, WIDTH = 2, 1024, 4, 128
WARM_RUNS = 9  # the least counts; each is under a second, and noise only adds
SPREAD = 0.3  # of the logarithm of a random time
# None of these agrees with the estimates, so seqtune compiles more than it would where they hold.
TIMES = {
    "random": lambda launch: 1e-4 * math.exp(random.Random(repr(launch)).gauss(0, SPREAD)),
    "equal": lambda launch: 1e-4,
    "warps": lambda launch: 1e-3 / launch["num_warps"],
}


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def step(tuner, times):
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    import torch
    import triton
    from triton.compiler import ASTSource
    from triton_adapter.stand_in_gpu import StandInGpu, torch_sees_an_h100

    def seconds(launch):
        return TIMES[times]({k: v for k, v in launch.items() if isinstance(v, int | str)})

    compiles = []
    triton.knobs.compilation.listener = lambda cache_hit, **_: compiles.append(not cache_hit)
    traces = mock.patch.object(ASTSource, "make_ir", autospec=True, side_effect=ASTSource.make_ir)
    with StandInGpu(seconds), torch_sees_an_h100(), traces as traced:
        if tuner == "seqtune":
            import seqtune.triton

            seqtune.triton.install()
        from fla.ops.gated_delta_rule import chunk_gated_delta_rule

        shape = (BATCH, LENGTH, HEADS, WIDTH)
        q, k, v = (torch.ones(shape, dtype=torch.bfloat16, requires_grad=True) for _ in range(3))
        g, beta = (
            torch.ones(shape[:3], dtype=each, requires_grad=True)
            for each in (torch.float32, torch.bfloat16)
        )
        begun = cpu_seconds()
        out, _ = chunk_gated_delta_rule(q, k, v, g, beta, use_qk_l2norm_in_kernel=True)
        out.backward(torch.ones_like(out))
        took = cpu_seconds() - begun
    return {"compiles": sum(compiles), "traces": traced.call_count - sum(compiles), "cpu": took}


def run(tuner, times, cache, shows_summary):
    command = [sys.executable, __file__, "--child", "--only", tuner, "--times", times]
    environment = {"TRITON_DEFAULT_FP_FUSION": "1", **os.environ, "TRITON_CACHE_DIR": cache}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    if shows_summary:
        print(done.stderr, file=sys.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=["triton", "seqtune"])
    parser.add_argument("--times", choices=TIMES, default="random", help="the stand-in's")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(step(options.only, options.times)))
        return
    tuners = [options.only] if options.only else ["triton", "seqtune"]
    with tempfile.TemporaryDirectory() as caches:
        cold = {each: run(each, options.times, f"{caches}/{each}", True) for each in tuners}
        rounds = [
            {each: run(each, options.times, f"{caches}/{each}", False) for each in tuners}
            for _ in range(WARM_RUNS)
        ]
    warm = {each: min((one[each] for one in rounds), key=lambda one: one["cpu"]) for each in tuners}
    print("| Cache | Tuner | Compiles | Other traces | CPU seconds | Over Triton's |")
    print("|---" * 6 + "|")
    for name, results in (("Empty", cold), ("Warm", warm)):
        for tuner, each in results.items():
            ratio = f"{each['cpu'] / results['triton']['cpu']:.2f}" if "triton" in results else ""
            counts = f"{each['compiles']} | {each['traces']}"
            print(f"| {name} | {tuner} | {counts} | {each['cpu']:.2f} | {ratio} |")


if __name__ == "__main__":
    main()

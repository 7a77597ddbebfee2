"""A library that is not changed, with Triton's autotuner and with install(), on a GPU.

    python benchmarks/gpu/library.py --folder results [--budget SECONDS]

The step is a forward and a backward pass of flash-linear-attention's chunk_delta_rule; its gated
rule refuses Hopper before Triton 3.7.1. Each tuner has a process and an empty cache of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import triton

import seqtune.triton
from runtime_plugin.files import write_atomically

SHAPE = (8, 4096, 16, 128)  # batch, length, heads, width: the GPU's time outweighs Python's
TOLERANCE = 0.02  # of a result's norm; bfloat16 has 8 bits, and Configs sum in different orders


def measure(tuner):
    if tuner == "seqtune":
        seqtune.triton.install()
    from fla.ops.delta_rule import chunk_delta_rule

    compiles = []
    triton.knobs.compilation.listener = lambda cache_hit, **_: compiles.append(not cache_hit)
    torch.manual_seed(0)
    q, k, v, gradient = (torch.randn(SHAPE, device="cuda").bfloat16() for _ in range(4))
    beta = torch.rand(SHAPE[:3], device="cuda").bfloat16()
    inputs = [each.requires_grad_() for each in (q, k, v, beta)]

    def step():
        out, _ = chunk_delta_rule(*inputs, use_qk_l2norm_in_kernel=True)
        return out.detach(), *torch.autograd.grad(out, inputs, gradient)

    torch.cuda.synchronize()
    begun = time.perf_counter()
    results = step()
    torch.cuda.synchronize()
    first = time.perf_counter() - begun
    settled = triton.testing.do_bench(step, warmup=200, rep=1000, return_mode="median")
    return (sum(compiles), first, settled), [each[0].float().cpu() for each in results]


def run(tuner, scratch):
    saved = Path(scratch, f"{tuner}.pt")
    environment = os.environ | {"TRITON_CACHE_DIR": f"{scratch}/{tuner}"}
    command = [sys.executable, __file__, "--folder", saved, "--child", tuner]
    subprocess.run(command, env=environment, check=True)
    return torch.load(saved)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--budget", type=float, help="not used: there is one case")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        torch.save(measure(options.child), options.folder)
        return
    with tempfile.TemporaryDirectory() as scratch:
        (ours, results), (theirs, expected) = (run(each, scratch) for each in ("seqtune", "triton"))
    pairs = zip(results, expected, strict=True)
    gap = float(torch.stack([(one - other).norm() / other.norm() for one, other in pairs]).max())
    lines = [
        f"{torch.cuda.get_device_name()}. Triton {triton.__version__}.\n",
        "| Tuner | Compiles | First step, s | Later steps, ms |\n|---|---|---|---|",
        "| Triton | {} | {:.1f} | {:.3f} |".format(*theirs),
        "| seqtune | {} | {:.1f} | {:.3f} |".format(*ours),
        f"\nThe first step's output and gradients differ by at most {gap:.1e} of their norms.\n",
    ]
    write_atomically(options.folder / "library.md", "\n".join(lines))
    if not gap <= TOLERANCE:
        sys.exit("the two tuners' results differ")


if __name__ == "__main__":
    main()

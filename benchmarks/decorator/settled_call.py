"""What a settled call costs in the two decorators, against Triton's `Autotuner.run`.

    python benchmarks/decorator/settled_call.py

All three wrap a function that does nothing, and get the same arguments, sizes and configurations.
Triton's key holds every tensor's data type, so `sizes` gives them too. A cost is the call's time
less that of calling the empty function with its tunables. It needs triton and torch, and no GPU.
"""

import inspect
import itertools
import timeit

import torch
import triton

import seqtune
import seqtune.triton

BLOCKS = [16, 32, 64, 128]
CALLS, ROUNDS = 4000, 75  # a round is long enough to hold its share of re-checks


def scale(x, n, *, BLOCK):
    pass


def scale_sizes(x, n):
    return {"n": n, "x": x.dtype}


def matmul(a, b, c, m, n, k, am, ak, bk, bn, cm, cn, *, BLOCK):
    pass


def matmul_sizes(a, b, c, m, n, k, am, ak, bk, bn, cm, cn):
    return {"m": m, "n": n, "k": k, "a": a.dtype, "b": b.dtype, "c": c.dtype}


class EmptyKernel:
    def __init__(self, function):
        self.fn, self.arg_names = function, list(inspect.signature(function).parameters)

    def run(self, *args, **kwargs):
        pass


def costs(function, sizes, key, arguments):
    """Microseconds for Triton's, the decorator and the drop-in."""
    configs, kernel = [triton.Config({"BLOCK": each}) for each in BLOCKS], EmptyKernel(function)
    names = {f"x{at}": each for at, each in enumerate(arguments)}
    listed, launch = ", ".join(names), "grid=None, warmup=False"
    names |= {
        "theirs": triton.autotune(configs, key, do_bench=lambda *_, **__: [1, 1, 1])(kernel),
        "decorated": seqtune.autotune({"BLOCK": BLOCKS}, sizes)(function),
        "ours": seqtune.triton.autotune(configs, key)(kernel),
        "function": function,
        "kernel": kernel,
    }
    statements = [
        f"theirs.run({listed}, {launch})",
        f"decorated({listed})",
        f"ours.run({listed}, {launch})",
        f"function({listed}, BLOCK=16)",
        f"kernel.run({listed}, {launch}, BLOCK=16, num_warps=4, num_ctas=1, num_stages=3)",
    ]
    timers = [timeit.Timer(each, globals=names) for each in statements]
    rounds = [[each.timeit(CALLS) / CALLS * 1e6 for each in timers] for _ in range(ROUNDS)]
    theirs, decorated, ours, called, launched = map(min, zip(*rounds, strict=True))
    return theirs - launched, decorated - called, ours - launched


def first_call_cost():
    """Microseconds for the decorator at sizes that are new, but close to a settled one."""
    decorated, x = seqtune.autotune({"BLOCK": BLOCKS}, scale_sizes)(scale), torch.ones(1)
    sizes = itertools.count(10**8 + 1, 2)  # all odd, so that they share a case
    decorated.settle(x, next(sizes))
    return min(timeit.repeat(lambda: decorated(x, next(sizes)), number=CALLS)) / CALLS * 1e6


def main():
    x = torch.ones(4, 4, dtype=torch.float16)
    cases = {
        "2 arguments": (scale, scale_sizes, ["n"], (x, 4096)),
        "A matmul's 12": (matmul, matmul_sizes, list("mnk"), (x, x, x, *[4096] * 9)),
    }
    print("| Call | Triton's `run` | `seqtune.autotune` | `seqtune.triton.autotune` |")
    print("|---|---|---|---|")
    for name, case in cases.items():
        theirs, *ours = costs(*case)
        cells = (f"{each:.2f} µs, {each / theirs:.2f} of it |" for each in ours)
        print(f"| {name} | {theirs:.2f} µs |", *cells)
    print(f"\nThe decorator's first call at a new size close to one: {first_call_cost():.1f} µs")


if __name__ == "__main__":
    main()

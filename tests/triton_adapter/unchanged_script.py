"""A program that knows nothing of seqtune, on any release of Triton. It prints what happened."""

import json
import os
import sys

os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"
assert "triton" not in sys.modules

import torch  # noqa: E402
import triton  # noqa: E402
import triton.language as tl  # noqa: E402
from triton_adapter.stand_in_gpu import RELEASE, StandInGpu  # noqa: E402


def add_one(x, N, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < N) + 1, at < N)


def seconds(launch):
    launch["x"][0] += 1
    return 1e-5 + 1e-2 / launch["BLOCK"]


if __name__ == "__main__":
    sys.stderr = sys.stdout
    n = int(sys.argv[2]) * 1024
    with StandInGpu(seconds):
        configs = [triton.Config({"BLOCK": block}) for block in (1, 2, 4, 8, 1024)]
        kernel, x = triton.autotune(configs, ["N"])(triton.jit(add_one)), torch.zeros(n)
        for _ in range(2):
            kernel[lambda meta: (n // meta["BLOCK"],)](x, n)
    facts = {"arguments": sys.argv, "oldest": RELEASE == (3, 2), "trace": bool(x[0] != 2)}
    print(json.dumps(facts | {"block": kernel.best_config.kwargs["BLOCK"]}))

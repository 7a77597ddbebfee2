"""Runs a forward and a backward pass of flash-linear-attention in Triton's interpreter, without
install() and with it. Prints whether the results are equal, and whether seqtune tuned."""

import gc
import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
from triton.runtime.autotuner import Autotuner
from triton_adapter.stand_in_gpu import StandInGpu, torch_sees_an_h100

import seqtune.triton


def step():
    from fla.modules.activations import swiglu
    from fla.modules.norm.l2norm import l2norm
    from fla.ops.hgrn import fused_recurrent_hgrn

    torch.manual_seed(0)
    x, y, gate = inputs = [torch.randn(1, 6, 32, requires_grad=True) for _ in range(3)]
    for each in gc.get_objects():
        if issubclass(type(each), Autotuner):
            each.configs, each.cache = each.configs[:3], {}  # the interpreter is slow
    out, _ = fused_recurrent_hgrn(l2norm(swiglu(x, y)), -gate.abs())
    return [out, *torch.autograd.grad(out, inputs, torch.randn_like(out))]


with StandInGpu(repeats=1), torch_sees_an_h100():
    expected = step()
    seqtune.triton.install(quiet=True)
    results = step()
is_equal = all(map(torch.equal, results, expected)) and all(each.any() for each in results)
print("equal" if is_equal else "different", "tuned" if seqtune.triton.summary() else "untouched")

"""How many of three libraries' autotuned kernels can be read. Nothing is compiled or launched.

    pip install --no-deps fla-core liger-kernel einops
    export MAMBA_FORCE_BUILD=TRUE MAMBA_SKIP_CUDA_BUILD=TRUE
    pip install --no-deps --no-build-isolation mamba-ssm
    python benchmarks/programs/libraries.py [--configs 3] [--only liger] [--each]

Each library's public functions run forward and backward on a stand-in H100. At each launch of an
autotuned kernel, some of its Configs are estimated, with tensors on the meta device: so every table
of integers is guessed, as on a GPU. A kernel is read if each of its launches has a finite estimate.
"""

import argparse
import copy
import importlib
import importlib.util
import math
import sys
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
import triton
from triton.runtime.autotuner import Autotuner

from runtime_plugin.adapters.triton.configs import describe
from runtime_plugin.adapters.triton.reader import Unreadable
from seqtune.triton import estimate

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from triton_adapter.stand_in_gpu import StandInGpu, torch_sees_an_h100

BATCH, LENGTH, HEADS, WIDTH = 1, 256, 2, 64
# The shapes of each function's tensors. "x" has a width for each head; "s" a scalar.
FLA = {
    "chunk_abc": "xxxx", "chunk_comba": "xxxxss", "chunk_delta_rule": "xxxs",
    "chunk_dplr_delta_rule": "xxxxxx", "chunk_gated_delta_rule": "xxxss", "chunk_gla": "xxxx",
    "chunk_gsa": "xxxxx", "chunk_iplr_delta_rule": "xxxxx", "chunk_kda": "xxxxs",
    "chunk_linear_attn": "xxx", "chunk_precond_gated_delta_rule": "xxxssss",
    "chunk_precond_kda": "xxxxsss", "chunk_retention": "xxx", "chunk_rwkv6": "xxxxh",
    "chunk_rwkv7": "xxxxxx", "chunk_simple_gla": "xxxs", "fused_chunk_linear_attn": "xxx",
    "fused_recurrent_dplr_delta_rule": "xxxxxx", "fused_recurrent_gla": "xxxx",
    "fused_recurrent_iplr_delta_rule": "xxxxx", "fused_recurrent_rwkv6": "xxxxh",
    "parallel_attn": "xxx", "parallel_forgetting_attn": "xxxs", "parallel_parallax": "xxxx",
    "parallel_simple_gla": "xxxs", "parallel_stickbreaking_attn": "xxx",
    "parallel_wall_attn": "xxxx",
}  # fmt: skip
BOARD = SimpleNamespace(name="NVIDIA H100", multi_processor_count=132, major=9, minor=0)
OF_ANY_LENGTHS = ("chunk_gated_delta_rule", "chunk_gla", "parallel_simple_gla")


def ones(*shape, dtype=torch.bfloat16):
    return torch.ones(shape, dtype=dtype, requires_grad=dtype.is_floating_point)


def fla_steps():
    from fla import modules, ops
    from fla.modules import activations

    shapes = {"x": (BATCH, LENGTH, HEADS, WIDTH), "s": (BATCH, LENGTH, HEADS), "h": (HEADS, WIDTH)}
    for name, kinds in FLA.items():
        step = partial(getattr(ops, name), *(ones(*shapes[each]) for each in kinds))
        yield name, step
        if name in OF_ANY_LENGTHS:
            yield f"{name}, ragged", partial(step, cu_seqlens=torch.tensor([0, 100, LENGTH]))
    x, width = ones(BATCH, LENGTH, 512), 512
    yield "LayerNorm", partial(modules.LayerNorm(width, dtype=x.dtype), x)
    yield "FusedRMSNormGated", partial(modules.FusedRMSNormGated(width, dtype=x.dtype), x, x)
    yield "L2Norm", partial(modules.L2Norm(), x)
    yield "ShortConvolution", partial(modules.ShortConvolution(width, 4, dtype=x.dtype), x)
    yield "RotaryEmbedding", partial(modules.RotaryEmbedding(WIDTH), *[ones(*shapes["x"])] * 2)
    yield "FusedRecurrentHGRN", partial(ops.fused_recurrent_hgrn, x, x)
    yield "swiglu", partial(activations.swiglu, x, x)
    for name in ("sigmoid", "logsigmoid", "swish"):
        yield name, partial(getattr(activations, name), x)


def liger_steps():
    from liger_kernel.ops import dyt, fused_moe, mlp
    from liger_kernel.ops.experimental import mm_int8int2

    x, experts = ones(LENGTH, 512), 8
    dyt.infer_device = lambda: "cuda"
    yield "dyt", partial(dyt.LigerDyTFunction.apply, x, ones(1), ones(512), ones(512))
    weights = ones(1024, 512), ones(1024, 512), ones(512, 1024)
    yield "mlp", partial(mlp.LigerMLPFunction.apply, ones(1, LENGTH, 512), *weights)
    routes = torch.arange(2 * LENGTH, dtype=torch.int32).reshape(-1, 2) % experts
    weights = ones(experts, 512, 512), ones(experts, 512, 256)
    yield (
        "moe",
        partial(fused_moe.LigerFusedMoEFunction.apply, x, *weights, routes, ones(LENGTH, 2)),
    )
    operands = ones(LENGTH, 2048, dtype=torch.int8), ones(512, 512, dtype=torch.uint8)
    yield "int8 by int2", partial(mm_int8int2.matmul, *operands)


def mamba_steps():
    # Its own __init__ imports its CUDA extension, which the Triton kernels do not need.
    sys.modules["mamba_ssm"] = importlib.util.module_from_spec(
        importlib.util.find_spec("mamba_ssm")
    )
    from mamba_ssm.ops.triton import k_activations, layer_norm, ssd_combined

    x, state = ones(BATCH, LENGTH, HEADS, WIDTH), ones(BATCH, LENGTH, 1, 64)
    step, decay = ones(BATCH, LENGTH, HEADS), ones(HEADS, dtype=torch.float32)
    scan = partial(ssd_combined.mamba_chunk_scan_combined, x, step, decay, state, state, 64)
    yield "scan", scan
    yield "gated scan", partial(scan, D=decay, z=x)
    yield "layer_norm", partial(layer_norm.layer_norm_fn, ones(LENGTH, 512), ones(512), ones(512))
    yield "swiglu", partial(k_activations.swiglu, ones(LENGTH, 1024))


LIBRARIES = {"fla-core": fla_steps, "liger-kernel": liger_steps, "mamba-ssm": mamba_steps}


def with_no_data(value):
    if hasattr(value, "block_shape"):
        value = copy.copy(value)
        value.base = with_no_data(value.base)
    return value.detach().to("meta") if isinstance(value, torch.Tensor) else value


class Survey:
    """Stands in for `Autotuner.run`."""

    def __init__(self, most_configs):
        self.most_configs = most_configs
        self.faults = defaultdict(set)  # by kernel, with none for one that is read
        self.best = {}
        self.seconds, self.configs = defaultdict(float), defaultdict(int)

    def run(self, tuner, *args, grid, warmup, **kwargs):
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = tuner.prune_configs(kwargs | {"grid": grid, "warmup": warmup})
        tuner.best_config, name = configs[0], f"{tuner.base_fn.__module__}.{tuner.base_fn.__name__}"
        configs = configs[:: math.ceil(len(configs) / self.most_configs)]
        arguments = {key: with_no_data(each) for key, each in (tuner.nargs | kwargs).items()}
        faults, begun = self.faults[name], time.process_time()
        try:
            ranked = estimate(tuner.fn, configs, grid, arguments)
            self.best[name] = ranked[0]
            if not math.isfinite(ranked[0].seconds):
                faults.add(f"no Config could launch: {ranked[0].limit}")
        except Unreadable as error:
            faults.add(str(error))
        self.seconds[name] += time.process_time() - begun
        self.configs[name] += len(configs)


def surveyed(steps, most_configs):
    survey = Survey(most_configs)
    with mock.patch.object(Autotuner, "run", lambda *a, **k: survey.run(*a, **k)):
        for name, step in steps():
            try:
                out = step()
                out = out[0] if isinstance(out, tuple) else out
                if out.requires_grad:
                    out.backward(torch.ones_like(out))
            except NotImplementedError:  # it has no backward pass
                pass
            except Exception as error:
                print(f"{name} stopped early: {error!r:.200}", file=sys.stderr)
    return survey


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--configs", type=int, default=3, help="the most, of one launch")
    parser.add_argument("--only", default="", help="the start of a library's name")
    parser.add_argument("--each", action="store_true", help="list each kernel's best Config")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Library | Autotuned kernels launched | Read | CPU ms a Config |\n|---|---|---|---|")
    with (
        StandInGpu(),
        torch_sees_an_h100(),
        mock.patch.object(triton.JITFunction, "run"),
        mock.patch.object(torch.Tensor, "is_cuda", True),
        mock.patch.object(torch.cuda.device, "__enter__"),
        mock.patch.object(torch.cuda.device, "__exit__", return_value=False),
        mock.patch("torch.cuda.get_device_properties", return_value=BOARD),
        mock.patch.object(torch, "empty", torch.ones),  # no kernel will fill it
    ):
        chosen = (name for name in LIBRARIES if name.startswith(options.only))
        surveys = {name: surveyed(LIBRARIES[name], options.configs) for name in chosen}
    for name, each in surveys.items():
        read = sum(not faults for faults in each.faults.values())
        cost = 1e3 * sum(each.seconds.values()) / sum(each.configs.values())
        print(f"| {name} | {len(each.faults)} | {read} | {cost:.0f} |")
    for each in surveys.values():
        for kernel, faults in each.faults.items():
            if faults:
                print(f"{kernel} is not read: {'; '.join(faults)}")
            elif options.each:
                config, seconds, limit = each.best[kernel]
                print(f"{kernel}: {describe(config)}: {seconds * 1e6:.0f} us, {limit}")


if __name__ == "__main__":
    main()

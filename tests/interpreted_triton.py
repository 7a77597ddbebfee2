"""Triton and PyTorch, with no GPU. Importing this skips a module that needs them.

`triton.jit` compiles, for a `StandInGpu`. `interpreted` gives a kernel that runs on the CPU.
"""

import os
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

if not (find_spec("triton") and find_spec("torch")):
    if os.environ.get("SEQTUNE_REQUIRE_TOOLS"):
        pytest.fail("needs triton and torch")
    pytest.skip("needs triton and torch", allow_module_level=True)

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton_adapter.stand_in_gpu import StandInGpu, interpreted

__all__ = ["StandInGpu", "compiled_kernels", "fake_gpus", "interpreted", "tl", "torch", "triton"]


def fake_gpus(monkeypatch, shared_bytes=(4096, 512), multiprocessors=8):
    def properties(device):
        return {"multiprocessor_count": multiprocessors, "max_shared_mem": shared_bytes[device]}

    gpus = SimpleNamespace(device=0, utils=SimpleNamespace(get_device_properties=properties))
    gpus.get_current_device = lambda: gpus.device
    gpus.get_current_target = lambda: GPUTarget("cuda", 80, 32)
    monkeypatch.setattr(triton.runtime.driver, "_active", gpus)
    return gpus


def compiled_kernels(monkeypatch, function):
    """A kernel that torch.compile accepts with no GPU, a back end that interprets it, and a list
    that gains the Configs of each launch in each graph."""
    from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

    monkeypatch.setattr("torch.utils._triton.has_triton", lambda: True)
    torch.compiler.reset()
    jit, graphs = triton.JITFunction(function), []
    jit.run = interpreted(function).run

    def backend(graph, inputs):
        launches = [node.kwargs for node in graph.graph.nodes if "kernel_idx" in node.kwargs]
        graphs.append([kernel_side_table.get_kernel(at["kernel_idx"]).configs for at in launches])
        return graph.forward

    return jit, backend, graphs

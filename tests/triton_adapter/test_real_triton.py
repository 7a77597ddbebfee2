"""Pruner in real Triton, which is interpreted on the CPU.

The driver and the times are stand-ins. The Autotuner, its cache files, the kernel's runs and
PyTorch's tracer are the real ones.
"""

from types import SimpleNamespace

import pytest
from interpreted_triton import (
    StandInGpu,
    compiled_kernels,
    fake_gpus,
    interpreted,
    tl,
    torch,
    triton,
)

import offline_trainer
from runtime_plugin import Machine, Model
from seqtune.triton import Pruner, autotune

CONFIGS = SMALL, LARGE = [
    triton.Config({"BLOCK": 64, "MASKED": True}, num_warps=2, num_stages=2),
    triton.Config({"BLOCK": 256, "MASKED": True}, num_warps=8, num_stages=4),
]


def double(x, y, N, BLOCK: tl.constexpr, MASKED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, mask=at < N), mask=at < N)


def tuned(do_bench=None, **options):
    return triton.autotune(CONFIGS, ["N"], do_bench=do_bench, **options)(interpreted(double))


def launch(kernel, n, dtype):
    x, y = torch.ones(n, dtype=dtype), torch.zeros(n, dtype=dtype)
    kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, N=n)
    assert torch.equal(y, 2 * x)
    return kernel.best_config


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Files that Triton wrote, in which float16 is fastest with LARGE and float32 with SMALL."""
    folder = tmp_path_factory.mktemp("triton")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(folder))
        fake_gpus(patch)
        for dtype, times in ((torch.float16, (2.0, 1.0)), (torch.float32, (1.0, 2.0))):
            for n in range(100, 900, 100):
                left = iter(times)
                kernel = tuned(lambda call, quantiles, left=left: [next(left)] * 3)
                # The interpreter turns the cache off, and has no compiled function to key it on.
                kernel.cache_results, kernel.fn.fn = True, triton.JITFunction(double)
                launch_only_the_autotuner(kernel, n, dtype)
    return folder


def launch_only_the_autotuner(kernel, n, dtype):
    kernel.fn.run = lambda *arguments, **options: None
    kernel[(1,)](torch.ones(n, dtype=dtype), torch.ones(n, dtype=dtype), N=n)


def test_tritons_own_files_drive_the_adapter_with_no_benchmark(cache):
    model = offline_trainer.train(cache, key="N")
    assert model.tunables == ("num_warps", "num_stages", "BLOCK", "MASKED")
    kernel = tuned(pytest.fail, prune_configs_by={"early_config_prune": Pruner(model)})
    assert launch(kernel, 450, torch.float16) is LARGE
    assert launch(kernel, 450, torch.float32) is SMALL


def test_with_k_of_2_triton_times_both(cache):
    times = iter([5.0, 1.0])
    prune = {"early_config_prune": Pruner(offline_trainer.train(cache, key="n"), k=2)}
    kernel = tuned(lambda call, quantiles: [next(times)] * 3, prune_configs_by=prune)
    assert launch(kernel, 450, torch.float16) is SMALL


def test_a_second_gpu_gets_its_own_pick(cache, tmp_path, monkeypatch, seqtune):
    text = seqtune("init", cache, "--key", "N").out
    fits = 'constraints = ["4 * BLOCK <= multiprocessor.bytes"]'
    (tmp_path / "double.toml").write_text(text.replace("constraints = []", fits))
    model = offline_trainer.train(tmp_path / "double.toml", cache, {"gpu": Machine.gpu(8, 4096)})
    kernel = tuned(pytest.fail, prune_configs_by={"early_config_prune": Pruner(model)})
    gpus = fake_gpus(monkeypatch)
    for device, expected in ((0, LARGE), (1, SMALL), (0, LARGE)):
        gpus.device = device
        assert launch(kernel, 450, torch.float16) is expected


def test_a_pick_that_cannot_launch_gives_way_to_the_next(cache, monkeypatch):
    prune = {"early_config_prune": Pruner(offline_trainer.train(cache, key="N"))}
    kernel, gpus = tuned(pytest.fail, prune_configs_by=prune), fake_gpus(monkeypatch)
    interpret = kernel.fn.run

    def compiled(*arguments, warmup, BLOCK, **options):
        """As a compiled kernel, which is checked against the GPU when it is loaded."""

        def load():
            if (4096, 512)[gpus.device] < 4 * BLOCK:
                raise triton.OutOfResources(4 * BLOCK, 512, "shared memory")

        if not warmup:
            load()
            interpret(*arguments, warmup=False, BLOCK=BLOCK, **options)
        return SimpleNamespace(_init_handles=load, metadata=None)

    kernel.fn.run = compiled
    for gpus.device, expected in ((0, LARGE), (1, SMALL)):
        assert launch(kernel, 450, torch.float16) is expected


def test_a_size_may_be_left_to_its_default(cache):
    def fill(x, BLOCK: tl.constexpr, MASKED: tl.constexpr, N: tl.constexpr = 400):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + at, 1.0, mask=at < N)

    prune = {"early_config_prune": Pruner(offline_trainer.train(cache, key="N"))}
    kernel = triton.autotune(CONFIGS, ["N"], prune, do_bench=pytest.fail)(interpreted(fill))
    kernel[(7,)](x := torch.zeros(400, dtype=torch.float16))
    assert kernel.best_config is LARGE and x.sum() == 400


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_gets_the_same_picks_in_one_graph(cache, monkeypatch, dynamic):
    prune = {"early_config_prune": Pruner(offline_trainer.train(cache, key="N"))}
    jit, backend, graphs = compiled_kernels(monkeypatch, double)
    kernel = triton.autotune(CONFIGS, ["N"], prune)(jit)

    def twice(x):
        y = torch.empty_like(x)
        kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, x.numel())
        return y

    both = torch.compile(
        lambda x: twice(x.half()) + twice(x), fullgraph=True, dynamic=dynamic, backend=backend
    )
    for n in (450, 500):
        assert torch.equal(both(torch.ones(n)), torch.full((n,), 4.0))
    assert graphs == [[[LARGE], [SMALL]]] * (1 if dynamic else 2)


def product(x, BLOCK_K: tl.constexpr):
    tile = tl.load(x + tl.arange(0, 16)[:, None] * BLOCK_K + tl.arange(0, BLOCK_K)[None, :])
    at = tl.arange(0, 16)
    tl.store(x + at[:, None] * 16 + at[None, :], tl.dot(tile, tl.trans(tile)).to(tl.float16))


def test_compiled_code_that_needs_too_much_shared_memory_is_never_launched():
    configs = [triton.Config({"BLOCK_K": depth}) for depth in (512, 32)]
    model = Model.declare({"name": "k", "tunables": ["BLOCK_K"], "values": {"BLOCK_K": [512, 32]}})
    assert model.bind("gpu1").decide().tunables == {"BLOCK_K": 512}
    for decorate in (
        triton.autotune(configs, [], {"early_config_prune": Pruner(model)}),
        autotune(configs, [], model=model),
    ):
        with StandInGpu(architecture=80, devices=[{"max_shared_mem": 8192}]) as gpu:
            decorate(triton.jit(product))[(1,)](torch.ones(16, 512, dtype=torch.float16))
        assert {each["BLOCK_K"] for each in gpu.launches} == {32} and len(gpu.compiled) == 2

"""estimate, Pruner with no model, and train, on kernels that seqtune has never seen."""

import itertools
import math
from pathlib import Path
from unittest import mock

import pytest
from interpreted_triton import StandInGpu, compiled_kernels, interpreted, tl, torch, triton
from triton.compiler import ASTSource
from triton_adapter import read_kernels as kernels
from triton_adapter.read_kernels import H100, matmul_launch, meta
from triton_adapter.stand_in_gpu import RELEASE

from runtime_plugin import Machine, Model, SeqtuneError
from runtime_plugin.adapters.triton.estimates import Estimates
from runtime_plugin.adapters.triton.reader import Facts, frontend
from seqtune.triton import Pruner, estimate, train

pytestmark = pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")

SMALL, LARGE, HUGE = TILES = [
    triton.Config({"BM": side, "BN": side, "BK": depth}, num_warps=warps, num_stages=stages)
    for side, depth, warps, stages in ((32, 64, 4, 4), (128, 64, 8, 3), (256, 256, 8, 4))
]
BLOCKS = [triton.Config({"BLOCK": block}, num_warps=4) for block in (16, 1024, 65536)]


def order(*launch, **options):
    return [each.config for each in estimate(*launch, **options)]


def copy_launch(N):
    arguments = {"x": meta(N), "y": meta(N), "N": N, "STRIDE": 1}
    return lambda given: (triton.cdiv(N, given["BLOCK"]),), arguments


def test_small_problems_get_small_tiles_and_what_cannot_launch_comes_last():
    assert order(kernels.matmul, TILES, *matmul_launch(128, 256, 4096), H100)[0] is SMALL
    best, _, worst = estimate(kernels.matmul, TILES, *matmul_launch(4096, 4096, 4096), H100)
    assert best.config is LARGE and 1e-4 < best.seconds < 1e-3
    assert worst == (HUGE, math.inf, "shared_memory")


def test_it_needs_no_gpu_and_refuses_a_cpu():
    assert order(kernels.copy, BLOCKS, *copy_launch(1 << 22))[0] is BLOCKS[1]
    with pytest.raises(SeqtuneError, match="is no GPU"):
        estimate(kernels.copy, BLOCKS, *copy_launch(1 << 22), Machine.host())


def test_a_compiles_spills_and_shared_memory_change_the_order():
    read = Estimates(kernels.matmul, TILES, *matmul_launch(4096, 4096, 4096), H100)
    for facts in (Facts(255, 2000, None), Facts(None, None, 300_000)):
        assert read.ranked({id(LARGE): facts})[0].config is SMALL


def test_a_config_that_the_kernel_rules_out_cannot_launch():
    arguments = {"x": meta(1 << 20), "y": meta(1 << 20), "SCAN": False}
    ranked = estimate(kernels.rows, BLOCKS[:2], (8,), arguments, H100)
    assert ranked[1] == (BLOCKS[0], math.inf, "compiler")
    assert estimate(kernels.rows, BLOCKS[:1], (8,), arguments, H100) == ranked[1:]


@triton.jit
def broken(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, 3 * BLOCK), 0.0)


@pytest.mark.parametrize(
    ("kernel", "grid", "arguments", "why"),
    [
        (broken, (1,), {"x": meta(8)}, "power of 2"),
        (kernels.copy, (1,), {"x": meta(8)}, 'give "y"'),
        (kernels.copy, 5, copy_launch(64)[1], "the grid is 5"),
        (print, (1,), {}, "no function of triton.jit"),
    ],
)
def test_what_cannot_be_read_says_why(kernel, grid, arguments, why):
    with pytest.raises(SeqtuneError, match=why) as caught:
        estimate(kernel, BLOCKS, grid, arguments, H100)
    assert caught.value.status == "unreadable"


def test_one_trace_serves_all_warps_stages_and_sizes_and_later_processes(tmp_path, monkeypatch):
    def traces():
        frontend._program.cache_clear()
        with mock.patch.object(ASTSource, "make_ir", side_effect=real, autospec=True) as traced:
            found = [estimate(kernels.copy, configs, *copy_launch(n), H100) for n in (4096, 8192)]
        return traced.call_count, found

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    real, options = ASTSource.make_ir, itertools.product((64, 256), (2, 4, 8), (1, 3))
    configs = [triton.Config({"BLOCK": block}, *rest) for block, *rest in options]
    count, first = traces()
    assert count == 2
    assert traces() == (0, first)
    next(Path(tmp_path).rglob("seqtune.ir.json")).write_text('{"types": [')
    assert traces() == (1, first)


def test_pruner_compiles_only_its_picks_that_fit():
    grid, arguments = matmul_launch(4096, 4096, 4096)
    prune = {"early_config_prune": Pruner(k=1)}
    with StandInGpu() as gpu:
        kernel = triton.autotune(TILES, ["M"], prune)(triton.jit(kernels.matmul.fn))
        kernel[grid](**arguments)
    assert kernel.best_config is LARGE and len(gpu.compiled) == 1


def test_pruner_leaves_an_unreadable_kernel_to_triton(caplog):
    prune = {"early_config_prune": Pruner(k=1)}
    times, (grid, _) = iter([3.0, 2.0, 1.0]), copy_launch(100)
    bench = {"do_bench": lambda call, quantiles: [next(times)] * 3}
    with StandInGpu():
        kernel = triton.autotune(BLOCKS, ["N"], prune, **bench)(interpreted(kernels.copy.fn))
        kernel.fn.run = lambda *arguments, **options: None
        kernel[grid](torch.ones(100), torch.ones(100), 100, 1)
    assert kernel.best_config is BLOCKS[2]
    assert "copy cannot be read, so Triton tries every Config" in caplog.text


@pytest.mark.skipif(RELEASE < (3, 8), reason="PyTorch's tracer needs the Triton that it came with")
@pytest.mark.parametrize("dynamic", [False, True])
def test_under_torch_compile_pruner_reads_the_kernel_and_checks_the_launch(monkeypatch, dynamic):
    jit, backend, graphs = compiled_kernels(monkeypatch, kernels.copy.fn)
    best, second, _ = order(kernels.copy, BLOCKS, *copy_launch(1 << 14), H100)
    interpret = jit.run

    def run(*arguments, warmup, **options):
        if options["BLOCK"] == best.kwargs["BLOCK"]:
            raise triton.OutOfResources(2, 1, "shared memory")
        return interpret(*arguments, warmup=warmup, **options)

    jit.run = run
    kernel = triton.autotune(BLOCKS, ["N"], {"early_config_prune": Pruner(machine=H100)})(jit)

    def copied(x):
        y = torch.empty_like(x)
        kernel[lambda given: (triton.cdiv(x.numel(), given["BLOCK"]),)](x, y, x.numel(), 1)
        return y

    x = torch.ones(1 << 14, dtype=torch.float16)
    assert torch.equal(
        torch.compile(copied, fullgraph=True, dynamic=dynamic, backend=backend)(x), x
    )
    assert graphs == [[[second]]]


def test_a_trained_model_is_an_ordinary_one_that_agrees_with_its_teacher(tmp_path):
    def launch(M):
        return matmul_launch(M, 1024, 1024)

    train(kernels.matmul, TILES, launch, {"M": (1, 65536)}, [H100], effort=0.1).save(tmp_path / "m")
    model = Model.load(tmp_path / "m")
    assert model.sizes == ("M",) and set(model.tunables) >= {"BM", "num_warps", "num_stages"}
    for m, best in ((48, SMALL), (20_000, LARGE)):
        assert order(kernels.matmul, TILES, *launch(m), H100)[0] is best
        assert model.bind(H100).decide(M=m).tunables["BM"] == best.kwargs["BM"]
        assert Pruner(model, machine=H100)(TILES, launch(m)[1]) == [best]


@pytest.mark.parametrize(
    ("kernel", "sizes", "message"),
    [
        (kernels.copy, {"N": (9, 1)}, r'size "N" is \(9, 1\)'),
        (kernels.copy, {"N": 64}, 'size "N" is 64'),
        (kernels.copy, {}, "at least one Config and one size"),
        (print, {"N": [64]}, "cannot be trained: it cannot be read at {'N': 64}"),
    ],
)
def test_training_names_mistakes(kernel, sizes, message):
    with pytest.raises(SeqtuneError, match=message):
        train(kernel, BLOCKS, copy_launch, sizes, [H100])

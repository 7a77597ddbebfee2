"""`install()`: Triton's own autotuners compile the best few, and say what that saved."""

import importlib.util
import json
import logging
import os
import sys
from pathlib import Path

import pytest
from interpreted_triton import StandInGpu, interpreted, tl, torch, triton
from toolchain import ROOT, lacking, run
from torch._C._dynamo.eval_frame import get_eval_frame_callback
from triton.runtime.autotuner import Autotuner

import seqtune.triton
from runtime_plugin.adapters.triton import summary, tuning

CONFIGS = [
    triton.Config({"BLOCK": block}, num_warps=warps)
    for block in (1, 4, 32, 1024)
    for warps in (1, 4)
]
N = 2**24
HERE = Path(__file__).parent


def double(x, y, N, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, at < N), at < N)


def grid(meta):
    return (triton.cdiv(meta["N"], meta["BLOCK"]),)


def arguments(n=N):
    return {name: torch.empty(n, device="meta") for name in "xy"} | {"N": n}


def launch(kernel, n=N):
    kernel[grid](**arguments(n))
    return kernel.best_config


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(summary, "_kernels", {})
    with StandInGpu(
        lambda launch: 1e-4 + 1e-2 / launch["BLOCK"] + 1e-6 / launch["num_warps"]
    ) as gpu:
        seqtune.triton.install(quiet=True)
        yield gpu
        seqtune.triton.uninstall()


def test_autotuners_made_before_and_after_compile_only_the_best_few(gpu):
    seqtune.triton.uninstall()
    before = triton.autotune(CONFIGS, ["N"])(triton.jit(double))
    for _ in range(2):
        seqtune.triton.install(quiet=True)
    after = triton.autotune(CONFIGS, ["N"])(triton.jit(double))
    assert launch(before).kwargs == launch(after).kwargs == {"BLOCK": 1024}
    compiled = len(gpu.compiled)
    assert compiled <= 3
    _, row, total = seqtune.triton.summary().splitlines()
    assert row.split()[:4] == ["double", "2", str(2 * compiled), str(16 - 2 * compiled)]
    assert "BLOCK=1024" in row and row.endswith("the rest were estimated slower")
    assert total == f"seqtune compiled {2 * compiled} of 16 configurations."
    seqtune.triton.uninstall()
    launch(after, 2 * N)
    assert len(after.configs_timings) == 8


def test_a_subclass_keeps_its_behaviour(gpu):
    class Own(Autotuner):
        calls = 0

        def run(self, *args, **kwargs):
            self.calls += 1
            self.cache[4, "torch.float32", "torch.float32"] = CONFIGS[0]
            return super().run(*args, **kwargs)

        def prune_configs(self, kwargs):
            return CONFIGS[:6]

        def _bench(self, *args, config, **meta):
            return [
                config.num_warps * each for each in super()._bench(*args, config=config, **meta)
            ]

        def check_disk_cache(self, key, configs, benchmark):
            self.missed = key
            benchmark()

    jit = triton.jit(double)
    kernel = Own(jit, jit.arg_names, CONFIGS, ["N"], None, None, cache_results=True)
    assert (launch(kernel), launch(kernel, 4)) == (CONFIGS[4], CONFIGS[0])
    assert kernel.calls == 2 and kernel.missed[0] == N


def test_a_kernel_that_cannot_be_read_is_tuned_as_triton_would(gpu, monkeypatch, caplog):
    monkeypatch.setattr(triton.compiler, "make_backend", None)  # as if a release had moved it
    monkeypatch.setattr(triton, "__version__", "9.0")
    kernel = triton.autotune(CONFIGS[:3], ["N"])(triton.jit(double))
    kernel.fn.run = lambda BLOCK, warmup, **_: None if warmup else gpu.launches.append(BLOCK)
    with caplog.at_level(logging.INFO, "seqtune"):
        launch(kernel)
    assert list(kernel.configs_timings) == CONFIGS[:3]
    assert "double(" in caplog.text and "not read: TypeError" in caplog.text


def test_estimates_that_see_none_of_the_kernels_tunables_prune_nothing(gpu):
    def ignore(x, y, N, BLOCK: tl.constexpr):
        pass

    kernel = triton.autotune(CONFIGS, ["N"])(triton.jit(ignore))
    kernel[(1,)](**arguments())
    assert gpu.benchmarks == 8 and "no estimate depends on BLOCK" in seqtune.triton.summary()


def test_timings_that_contradict_the_estimates_bring_more_trials(gpu):
    tried = []
    for seconds in (gpu.seconds, lambda launch: 1e-3 * launch["BLOCK"] * launch["num_warps"]):
        gpu.seconds = seconds
        configs = [triton.Config({"BLOCK": 128 * 2**at}, num_warps=4) for at in range(5)]
        launch(kernel := triton.autotune(configs, ["N"])(triton.jit(double)))
        tried.append(len(kernel.configs_timings))
    assert kernel.best_config is configs[0] and tried[0] < tried[1]


def test_a_config_that_spills_is_compiled_and_not_timed(gpu):
    configs = [triton.Config({"BLOCK": block}) for block in (1024, 2048)]
    registers = iter([(32, 0), (255, 5000)])
    gpu.resources = lambda cubin: next(registers)
    launch(triton.autotune(configs, ["N"])(triton.jit(double)))
    assert (len(gpu.compiled), gpu.benchmarks) == (2, 1)


def test_with_the_disk_cache_a_restart_reads_and_times_nothing(gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    tune = triton.autotune(CONFIGS, ["N"], cache_results=True)
    winner, benchmarks = launch(tune(triton.jit(double))), gpu.benchmarks
    monkeypatch.setattr(tuning, "Estimates", pytest.fail)
    assert launch(tune(triton.jit(double))) is winner and gpu.benchmarks == benchmarks


def test_an_empty_grid_and_a_billion_elements(gpu):
    kernel = triton.autotune(CONFIGS, ["N"])(triton.jit(double))
    assert launch(kernel, 0) in CONFIGS and launch(kernel, 10**9).kwargs == {"BLOCK": 1024}


def test_in_the_interpreter_all_are_timed(gpu):
    kernel, y = triton.autotune(CONFIGS, ["N"])(interpreted(double)), torch.zeros(4)
    kernel[grid](torch.ones(4), y, 4)
    assert y.sum() == 8 and gpu.benchmarks == 8


def test_after_a_graph_break_torch_compile_traces_no_tuning(gpu, monkeypatch):
    traced, read = [], tuning.Estimates
    monkeypatch.setattr(
        tuning, "Estimates", lambda *args: traced.append(get_eval_frame_callback()) or read(*args)
    )
    kernel = triton.autotune(CONFIGS, ["N"])(triton.jit(double))
    torch.compile(lambda named: kernel[grid](**named), backend="eager")(arguments())
    assert traced == [None]


def whole_process(*arguments, path=()):
    paths = os.pathsep.join(map(str, [*path, HERE.parent, os.environ.get("PYTHONPATH", HERE)]))
    return run(sys.executable, *arguments, env={"PYTHONPATH": paths})


@pytest.mark.parametrize("release", ["newest", "oldest"])
def test_a_script_runs_unchanged(release, tmp_path):
    folder = os.environ.get("SEQTUNE_OLDEST_TRITON") if release == "oldest" else HERE
    if not folder:
        lacking("a folder with the oldest Triton, in SEQTUNE_OLDEST_TRITON")
    script = HERE / "unchanged_script.py"
    shown = whole_process("-m", "seqtune.triton", script, "--size", "4096", path=[folder])
    facts, *table = shown.splitlines()
    assert json.loads(facts) == {
        "arguments": [str(script), "--size", "4096"],
        "oldest": release == "oldest",
        "trace": False,
        "block": 1024,
    }
    assert table[1].startswith("add_one") and "estimated slower" in table[1]


def test_a_real_library_computes_the_same():
    if not importlib.util.find_spec("fla"):
        lacking("fla-core")
    assert whole_process(HERE / "interpreted_library.py").split() == ["equal", "tuned"]


def test_the_gpu_benchmark_runs_on_the_stand_in(tmp_path):
    shown = run(sys.executable, ROOT / "benchmarks/gpu", "triton", "--quick", "--folder", tmp_path)
    assert (tmp_path / "triton.md").read_text() in shown and "| scan | 2 x 40 x 64 |" in shown
    assert (tmp_path / "triton.csv").read_text().count(",triton,") == 10

"""`autotune` in place of Triton's: its controls, its keys and its store.

The kernel here only takes time and has no IR, so all its Configs are timed.
"""

import gc
import importlib.util
import random
import threading
import weakref
from types import SimpleNamespace

import pytest
from interpreted_triton import StandInGpu, compiled_kernels, interpreted, tl, torch, triton
from triton.compiler.errors import CompileTimeAssertionFailure

import offline_trainer
import seqtune
from seqtune import Model, SeqtuneError
from seqtune.triton import autotune

pytestmark = pytest.mark.filterwarnings("error:seqtune")

CONFIGS = SMALL, MEDIUM, LARGE = [triton.Config({"BLOCK": block}) for block in (32, 128, 512)]
SHARED_BYTES = (4096, 512, 4096)  # the second device has no room for LARGE


def count_up(x, N, BLOCK: tl.constexpr, GROUP: tl.constexpr = 1, FLIP: tl.constexpr = False):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, mask=at < N) + 1, mask=at < N)


@pytest.fixture
def gpu():
    with StandInGpu(devices=[{"max_shared_mem": each} for each in SHARED_BYTES]) as gpu:
        yield gpu


def usual_seconds(x, N, BLOCK, GROUP=1, FLIP=False, **_):
    """The best BLOCK is N / 8, or the smallest for FLIP or float16."""
    best = 1 if FLIP or x.dtype == torch.float16 else N / 8
    return (BLOCK / best + best / BLOCK) / GROUP


def timed(gpu, seconds=usual_seconds, jit=None):
    def run(*args, warmup, **named):
        named |= zip(jit.arg_names, args, strict=False)
        if SHARED_BYTES[gpu.device] < 4 * named["BLOCK"]:
            raise triton.OutOfResources(4 * named["BLOCK"], 512, "shared memory")
        took = seconds(**named)
        if not warmup:
            gpu.now += took
            gpu.launches.append(named["BLOCK"])

    jit = jit or interpreted(count_up)
    jit.run = run
    return jit


def on(gpu, configs=CONFIGS, key=("N", "FLIP"), seconds=usual_seconds, **options):
    return autotune(configs, key, **options)(timed(gpu, seconds))


def choice(kernel, n, dtype=torch.float32, **options):
    kernel[(1,)](torch.ones(1, dtype=dtype), n, **options)
    return kernel.best_config


def trials_of(gpu, kernel, n, **options):
    before = gpu.benchmarks
    choice(kernel, n, **options)
    return gpu.benchmarks - before


def test_with_no_gpu_the_interpreter_tunes_and_each_call_counts_once():
    hooked = []
    configs = [SMALL, triton.Config({"BLOCK": 128}, pre_hook=lambda named: hooked.append(named))]
    flipped = triton.heuristics({"FLIP": lambda named: named["N"] > 50})(interpreted(count_up))
    kernel, x = autotune(configs, key=["N"])(flipped), torch.zeros(100)
    for calls in (1, 2, 3):
        kernel[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, N=100)
        assert torch.equal(x, torch.full((100,), float(calls)))
    assert hooked and all(named["BLOCK"] == 128 and named["x"] is x for named in hooked)
    assert {row["BLOCK"] for row in kernel.timings()} == {32, 128}


def test_all_trials_fall_in_a_keys_first_call(gpu):
    kernel = on(gpu)
    assert [trials_of(gpu, kernel, 4096) for _ in range(3)] == [3, 0, 0]
    assert gpu.launches[-3:] == [512] * 3
    assert [choice(kernel, n) for n in (256, 1024, 4096)] == CONFIGS
    assert choice(kernel, 4096, FLIP=True) is choice(kernel, 4096, torch.float16) is SMALL


def test_work_outside_the_key_does_not_mislead(gpu):
    for seed in range(10):
        lengths = random.Random(seed)
        kernel = on(gpu, key=["GROUP"], seconds=lambda N, BLOCK, **_: N * (1 + 32 / BLOCK))
        assert {choice(kernel, lengths.randint(1, 9999), GROUP=1) for _ in range(9)} == {LARGE}


def test_only_a_close_key_that_is_aligned_alike_inherits(gpu):
    kernel = on(gpu)
    sizes = (4100, 4108, 4104, 4096, 8196, 1280, 1344)
    assert [trials_of(gpu, kernel, n) for n in sizes] == [3, 0, 3, 3, 3, 3, 3]


def test_the_callers_pruning_holds_for_an_heir(gpu):
    def prune(configs, named, **_):
        return configs if named["N"] == 4100 else configs[:2]

    kernel = on(gpu, prune_configs_by={"early_config_prune": prune})
    assert choice(kernel, 4100) is LARGE
    gpu.launches.clear()
    assert choice(kernel, 4108) is MEDIUM and 512 not in gpu.launches


def test_a_performance_model_prunes_and_one_config_is_not_timed(gpu):
    rules = {"perf_model": lambda BLOCK, **_: BLOCK, "top_k": 2}
    assert choice(on(gpu, prune_configs_by=rules), 4096) is MEDIUM
    assert trials_of(gpu, on(gpu, prune_configs_by=rules | {"top_k": 1}), 4096) == 0
    assert trials_of(gpu, on(gpu, [MEDIUM]), 4096) == 0


def test_kinds_of_gpu_are_kept_apart(gpu):
    kernel = on(gpu, CONFIGS[::-1])
    for gpu.device, expected in ((0, LARGE), (1, MEDIUM), (0, LARGE), (2, LARGE), (1, MEDIUM)):
        assert choice(kernel, 4096) is expected
    assert gpu.benchmarks == 3 + 2
    assert choice(on(gpu, CONFIGS[::-1], trials=0), 4096) is MEDIUM
    assert choice(on(gpu, CONFIGS[::-1], trials=1), 4096) is not LARGE
    with pytest.raises(triton.OutOfResources):
        choice(on(gpu, [LARGE, triton.Config({"BLOCK": 1024})]), 4096)


def test_a_winner_that_cannot_launch_gives_way(gpu, tmp_path):
    def seconds(BLOCK, GROUP, **_):
        if BLOCK * GROUP > 4096:
            raise triton.OutOfResources(BLOCK * GROUP, 4096, "shared memory")
        return 1 / BLOCK

    kernel = on(gpu, seconds=seconds, store=tmp_path)
    assert [choice(kernel, 4096, GROUP=group) for group in (1, 32, 32)] == [LARGE, MEDIUM, MEDIUM]
    with pytest.raises(triton.OutOfResources):
        choice(kernel, 4096, GROUP=4096)
    assert trials_of(gpu, kernel, 4096, GROUP=32) == 0
    assert choice(on(gpu, seconds=seconds, store=tmp_path), 4096, GROUP=1) is LARGE


def test_a_failure_stays_at_its_own_sizes(gpu, tmp_path):
    def seconds(N, BLOCK, **_):
        if N % BLOCK:
            raise CompileTimeAssertionFailure("", None, "BLOCK must divide N")
        return 1 / BLOCK

    for _ in range(2):
        kernel = on(gpu, seconds=seconds, store=tmp_path)
        assert [choice(kernel, n) for n in (4128, 4096, 4128)] == [SMALL, LARGE, SMALL]


@pytest.mark.parametrize("tune", [triton.autotune, autotune])
def test_any_other_error_is_the_callers_until_it_passes(gpu, tune):
    def seconds(BLOCK, **_):
        if BLOCK in broken:
            raise RuntimeError("a pass failed")
        return 1 / BLOCK

    kernel, broken = tune(CONFIGS, ["N"])(timed(gpu, seconds)), [512]
    for _ in range(2):
        with pytest.raises(RuntimeError, match="a pass failed"):
            choice(kernel, 4096)
    broken.clear()
    assert choice(kernel, 4096) is LARGE


@pytest.mark.parametrize("tune", [triton.autotune, autotune])
def test_cache_and_configs_are_obeyed(gpu, tune):
    speeds = {32: 1, 128: 2, 512: 3}
    kernel = tune(CONFIGS, ["N"])(timed(gpu, lambda BLOCK, **_: 1 / speeds[BLOCK]))
    kernel.cache[100, "torch.float32"] = SMALL
    assert [choice(kernel, n) for n in (100, 100, 4096, 4096)] == [SMALL, SMALL, LARGE, LARGE]
    assert kernel.cache == {(100, "torch.float32"): SMALL, (4096, "torch.float32"): LARGE}
    assert kernel.configs_timings[MEDIUM] == pytest.approx([500] * 3) and kernel.bench_time > 0
    kernel.cache[4096, "torch.float32"] = MEDIUM
    assert choice(kernel, 4096) is MEDIUM
    speeds[32] = 9
    kernel.cache.clear()
    assert choice(kernel, 4096) is SMALL
    kernel.configs = [LARGE]
    assert choice(kernel, 4096) is LARGE
    kernel.configs, kernel.cache = [LARGE, MEDIUM], {}
    assert choice(kernel, 4096) is LARGE and kernel.nargs is None


def test_hooks_listeners_and_printing_are_as_tritons(gpu, monkeypatch, capsys):
    monkeypatch.setenv("TRITON_PRINT_AUTOTUNING", "1")
    gpu.device, heard = 1, []

    def listener(fn, key, best_config, configs_timings, duration, cache_hit):
        heard[-1].append((key, best_config, list(configs_timings), duration > 0, cache_hit))

    monkeypatch.setattr(triton.knobs.autotuning, "listener", listener)
    for tune in (triton.autotune, autotune):
        heard.append([])
        kernel = tune(
            *(CONFIGS, ["N"], None, None, None),
            lambda named, reset_only=False: heard[-1].append((named["BLOCK"], reset_only)),
            lambda named, exception: heard[-1].append((named["BLOCK"], type(exception))),
        )(timed(gpu, jit=triton.jit(count_up)))
        choice(kernel, 4096), choice(kernel, 4096)
        heard[-1] += [line for line in capsys.readouterr().out.split("\n") if "after" not in line]
    assert len(heard[0]) > 10 and sorted(map(str, heard[0])) == sorted(map(str, heard[1]))


def test_do_bench_is_used_and_no_tensor_is_kept_alive(gpu):
    times = iter([3.0, 1.0])
    kernel = on(gpu, CONFIGS[::-1], do_bench=lambda call, quantiles: call() or next(times))
    gpu.device, x = 1, torch.ones(1)
    gc.disable()
    try:
        kernel[(1,)](x, 4096)
        held = weakref.ref(x)
        del x
        assert held() is None and kernel.best_config is SMALL
    finally:
        gc.enable()


def test_nothing_is_tried_while_a_graph_is_recorded_or_frozen(gpu, monkeypatch):
    kernel = on(gpu)
    assert choice(kernel, 1024) is MEDIUM
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_initialized", lambda: True)
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
        assert [choice(kernel, n) for n in (1024, 4096, 4096)] == [MEDIUM, SMALL, SMALL]
    with seqtune.frozen():
        assert choice(kernel, 8192) is SMALL
    assert gpu.benchmarks == 3 and choice(kernel, 4096) is choice(kernel, 8192) is LARGE


def test_threads_tune_a_key_once(gpu):
    kernel, start = on(gpu), threading.Barrier(4)
    threads = [
        threading.Thread(target=lambda: (start.wait(), choice(kernel, 4096))) for _ in range(4)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert gpu.benchmarks == 3 and gpu.launches[-4:] == [512] * 4


def test_trials_counts_the_configs(gpu, monkeypatch):
    configs = [triton.Config({"BLOCK": 2**power}) for power in range(11)]
    assert trials_of(gpu, on(gpu, configs), 1024) == 11
    kernel = on(gpu, configs, trials=6)
    assert trials_of(gpu, kernel, 1024) == 6 and kernel.best_config.kwargs["BLOCK"] == 128
    monkeypatch.setenv("SEQTUNE_TRIALS", "2")
    assert trials_of(gpu, on(gpu, configs), 1024) == 2


def test_the_disk_cache_keeps_a_store(gpu, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    assert trials_of(gpu, on(gpu), 4096) == 3 and not list(tmp_path.iterdir())
    assert [trials_of(gpu, on(gpu, cache_results=True), 4096) for _ in range(2)] == [3, 0]
    monkeypatch.setenv("TRITON_CACHE_AUTOTUNING", "1")
    assert trials_of(gpu, kernel := on(gpu), 4096) == 0 and list(kernel.cache.values()) == [LARGE]
    assert list(tmp_path.glob("seqtune/count_up-*"))


@pytest.mark.parametrize("version", [None, "v1"])
def test_a_config_that_is_added_is_tried(gpu, tmp_path, version):
    for configs in (CONFIGS[:2], CONFIGS):
        assert choice(on(gpu, configs, store=tmp_path, version=version), 4096) is configs[-1]


def test_configs_that_differ_only_in_a_hook_keep_their_own_timings(gpu, tmp_path):
    def dawdle(named):
        gpu.now += 1

    configs = [triton.Config({"BLOCK": 32}, pre_hook=dawdle), SMALL]
    assert [choice(on(gpu, configs, store=tmp_path), 256) for _ in range(2)] == [SMALL, SMALL]
    assert gpu.benchmarks == 2


LIBRARY = """
import triton.language as tl
@jit
def inner(x):
    return {}
@jit
def outer(x, N, BLOCK: tl.constexpr):
    tl.store(x, inner(N))
"""


@pytest.mark.parametrize("jit", [triton.jit, interpreted])
def test_whose_timings_they_are(gpu, jit, tmp_path, monkeypatch):
    board = SimpleNamespace(name="NVIDIA H100", total_memory=84_929_347_584)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: board)

    def trials(helper="x"):
        path = tmp_path / f"library{len(list(tmp_path.glob('*.py')))}.py"
        path.write_text(LIBRARY.format(helper))
        spec = importlib.util.spec_from_file_location("library", path)
        library = importlib.util.module_from_spec(spec)
        library.jit = jit
        spec.loader.exec_module(library)
        tune = autotune(CONFIGS, ["N"], store=tmp_path / "store", trials=3)
        return trials_of(gpu, tune(timed(gpu, jit=library.outer)), 4096)

    assert [trials(), trials(), trials("x + 1")] == [3, 0, 3]
    board.total_memory -= 2 << 20
    assert trials() == 0
    monkeypatch.setattr(triton, "__version__", "4.0.0")
    assert trials() == 3


def test_a_store_trains_a_model_of_every_data_type(gpu, tmp_path):
    kernel = on(gpu, key=["N"], store=tmp_path)
    for n in (200, 256, 1024, 4096, 8192):
        choice(kernel, n), choice(kernel, n, torch.float16)
    assert len(kernel.timings()) == 30
    kernel = on(gpu, key=["N"], model=offline_trainer.train(tmp_path), trials=0)
    assert (choice(kernel, 6000), choice(kernel, 6000, torch.float16)) == (LARGE, SMALL)
    assert gpu.benchmarks == 30


@pytest.fixture
def model():
    choices = {"values": {"tile": [32, 128, 512]}, "default": {"tile": 128}}
    choices["constraints"] = ["n % tile == 0", "4 * tile <= multiprocessor.bytes"]
    return Model.declare({"name": "k", "sizes": ["n"], "tunables": ["tile"], **choices})


def test_a_model_goes_first_and_its_constraints_hold(gpu, model):
    grouped = triton.Config({"BLOCK": 512, "GROUP": 8})
    kernel = on(gpu, [*CONFIGS, grouped], model=model, names={"tile": "BLOCK"})
    assert choice(kernel, 4096) is grouped and gpu.launches[0] == 128
    gpu.launches.clear()
    assert choice(kernel, 4096 + 128) is MEDIUM and 512 not in gpu.launches


def test_a_model_with_no_pick_gives_a_warning_and_tuning_goes_on(gpu, model):
    with pytest.warns(RuntimeWarning, match="count_up is tuned with no model.*tile"):
        assert choice(on(gpu, model=model), 4096) is LARGE


def test_torch_compile_gets_the_models_best(monkeypatch, gpu, model):
    jit, backend, graphs = compiled_kernels(monkeypatch, count_up)
    kernel = autotune(CONFIGS, ["N"], model=model, trials=1, names={"tile": "BLOCK"})(jit)

    @torch.compile(fullgraph=True, backend=backend)
    def function(x):
        kernel[(1,)](x, 128)
        return x

    assert function(torch.zeros(128)).sum() == 128 and graphs == [[[MEDIUM]]]


def test_any_key_that_triton_takes_will_do(gpu):
    assert choice(on(gpu, key=["x", "BLOCK", "GROUP", "N"]), 4096) is LARGE
    kernel = on(gpu, key=["N", "FLIP"])
    for flip in (0, None, "", 0.0, (), tl.constexpr("")):
        assert choice(kernel, 4096, FLIP=flip) is LARGE
    assert choice(on(gpu, key=[]), 4096) is choice(kernel, 2**70) is LARGE


def test_mistakes_are_named():
    with pytest.raises(SeqtuneError, match="trials is -1"):
        autotune(CONFIGS, ["N"], trials=-1)
    with pytest.raises(SeqtuneError, match="store is 3"):
        autotune(CONFIGS, ["N"], store=3)
    with pytest.raises(SeqtuneError, match="there is no model"):
        autotune(CONFIGS, ["N"], names={"n": "N"})

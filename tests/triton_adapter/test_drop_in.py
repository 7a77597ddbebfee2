"""`autotune` in place of Triton's, with the interpreter, and stand-ins for a GPU's events."""

from types import SimpleNamespace

import pytest
from interpreted_triton import compiled_kernels, fake_gpus, interpreted, tl, torch, triton

import offline_trainer
from runtime_plugin import Model, SeqtuneError
from runtime_plugin.triton import autotune

CONFIGS = SMALL, MEDIUM, LARGE = [triton.Config({"BLOCK": block}) for block in (32, 128, 512)]
CALLS = 60  # enough to settle


def count_up(x, N, BLOCK: tl.constexpr, GROUP: tl.constexpr = 1, FLIP: tl.constexpr = False):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, mask=at < N) + 1, mask=at < N)


@pytest.fixture
def gpus(monkeypatch):
    """The second has no room for LARGE."""
    gpus = fake_gpus(monkeypatch, shared_bytes=(4096, 512))
    gpus.now, gpus.launches = 0.0, []

    class Event:
        def __init__(self, enable_timing):
            self.synchronize = lambda: None

        def record(self):
            self.at = gpus.now

        def elapsed_time(self, end):
            return end.at - self.at

    gpus.get_device_interface = lambda: SimpleNamespace(Event=Event)
    return gpus


def on(gpus, configs=CONFIGS, key=("N", "FLIP"), **options):
    """It only takes time. Its best BLOCK is N / 8, or the smallest for FLIP or float16."""

    def run(x, N, BLOCK, warmup, GROUP=1, FLIP=False, **_):
        if (4096, 512)[gpus.device] < 4 * BLOCK:
            raise triton.OutOfResources(4 * BLOCK, 512, "shared memory")
        if not warmup:
            best = 1 if FLIP or x.dtype == torch.float16 else N / 8
            gpus.now += (BLOCK / best + best / BLOCK) / GROUP
            gpus.launches.append(BLOCK)

    jit = interpreted(count_up)
    jit.run = run
    return autotune(configs, key, **options)(jit)


def settle(kernel, n, dtype=torch.float32, **options):
    for _ in range(CALLS):
        kernel[(1,)](torch.ones(1, dtype=dtype), n, **options)
    return kernel.best_config


def test_each_call_launches_the_interpreted_kernel_once():
    hooked = []
    configs = [SMALL, triton.Config({"BLOCK": 128}, pre_hook=lambda named: hooked.append(named))]
    flipped = triton.heuristics({"FLIP": lambda named: named["N"] > 50})(interpreted(count_up))
    kernel, x = autotune(configs, key=["N"])(flipped), torch.zeros(100)
    for _ in range(20):
        kernel[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, N=100)
    assert torch.equal(x, torch.full((100,), 20.0))
    assert hooked and all(named["BLOCK"] == 128 and named["x"] is x for named in hooked)
    assert {row["BLOCK"] for row in kernel.timings()} == {32, 128}


@pytest.mark.filterwarnings("error")
def test_sizes_flags_and_data_types_get_their_own_and_close_sizes_share(gpus):
    kernel = on(gpus)
    assert [settle(kernel, n) for n in (256, 1024, 4096)] == CONFIGS
    assert settle(kernel, 4096, FLIP=True) is settle(kernel, 4096, torch.float16) is SMALL
    assert len(gpus.launches) == 5 * CALLS
    gpus.launches.clear()
    assert settle(kernel, 4100) is LARGE and set(gpus.launches) == {512}


def test_devices_are_kept_apart_and_a_config_that_cannot_launch_is_passed_over(gpus):
    kernel = on(gpus, CONFIGS[::-1])
    for gpus.device, expected in ((0, LARGE), (1, MEDIUM), (0, LARGE)):
        assert settle(kernel, 4096) is expected
    assert len(gpus.launches) == 3 * CALLS
    gpus.device = 1
    assert settle(on(gpus, CONFIGS[::-1], trials=0), 4096) in (SMALL, MEDIUM)
    with pytest.raises(triton.OutOfResources):
        settle(on(gpus, [LARGE, triton.Config({"BLOCK": 1024})]), 4096)


def test_the_callers_pruning_holds_for_each_exact_key(gpus):
    def dividing(configs, named, **_):
        return [each for each in configs if named["N"] % each.kwargs["BLOCK"] == 0]

    kernel = on(gpus, prune_configs_by={"early_config_prune": dividing})
    assert (settle(kernel, 4096), settle(kernel, 4096 + 128)) == (LARGE, MEDIUM)
    assert 512 not in gpus.launches[CALLS:]


def test_with_do_bench_the_first_call_settles_and_values_are_restored():
    times = {32: 3.0, 128: 1.0, 512: 2.0}

    def do_bench(call, quantiles):
        call()
        return [times.pop(blocks[-1])] * 3

    kernel = autotune(CONFIGS, ["N"], restore_value=["x"], do_bench=do_bench)(interpreted(count_up))
    x, blocks = torch.zeros(20), []
    kernel[lambda meta: blocks.append(meta["BLOCK"]) or (1,)](x, 20)
    assert kernel.best_config is MEDIUM and not times and torch.equal(x, torch.ones(20))


def test_nothing_is_tried_while_a_cuda_graph_is_recorded(gpus, monkeypatch):
    kernel = on(gpus)
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_initialized", lambda: True)
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
        assert settle(kernel, 4096) is SMALL and not kernel.timings()
    assert settle(kernel, 4096) is LARGE


def test_a_store_resumes_and_trains_a_model_that_starts_right(gpus, tmp_path):
    kernel = on(gpus, key=["N"], store=tmp_path)
    for n in (200, 256, 1024, 4096, 8192):
        settle(kernel, n)
    gpus.launches.clear()
    settle(on(gpus, key=["N"], store=tmp_path), 4096)
    settle(on(gpus, key=["N"], model=offline_trainer.train(tmp_path), trials=0), 6000)
    assert set(gpus.launches) == {512}


@pytest.fixture
def model():
    choices = {"values": {"tile": [32, 128, 512]}, "default": {"tile": 128}}
    choices["constraints"] = ["4 * tile <= multiprocessor.bytes"]
    return Model.declare({"name": "k", "sizes": ["n"], "tunables": ["tile"], **choices})


def test_configs_that_the_model_cannot_tell_apart_then_compete(gpus, model):
    grouped = triton.Config({"BLOCK": 512, "GROUP": 8})
    kernel = on(gpus, [*CONFIGS, grouped], model=model, names={"tile": "BLOCK"})
    settle(kernel, 4096)
    assert gpus.launches[0] == 128 and settle(kernel, 4096) is grouped


def test_a_model_with_no_pick_gives_a_warning_and_tuning_goes_on(gpus, model):
    with pytest.warns(RuntimeWarning, match="count_up is tuned with no model.*tile"):
        assert settle(on(gpus, model=model), 4096) is LARGE


def test_torch_compile_gets_the_models_best(monkeypatch, gpus, model):
    jit, backend, graphs = compiled_kernels(monkeypatch, count_up)
    kernel = autotune(CONFIGS, ["N"], model=model, trials=1, names={"tile": "BLOCK"})(jit)

    @torch.compile(fullgraph=True, backend=backend)
    def function(x):
        kernel[(1,)](x, 20)
        return x

    assert function(torch.zeros(20)).sum() == 20 and graphs == [[[MEDIUM]]]


@pytest.mark.filterwarnings("error")
def test_any_key_that_triton_takes_will_do(gpus):
    assert settle(on(gpus, key=["x", "BLOCK", "GROUP", "N"]), 4096) is LARGE
    kernel = on(gpus, key=["N", "FLIP"])
    for flip in (0, None, "", 0.0, ()):
        assert settle(kernel, 4096, FLIP=flip) is LARGE
    assert settle(on(gpus, [MEDIUM], key=[]), 4096) is MEDIUM


def test_mistakes_are_named():
    with pytest.raises(SeqtuneError, match="trials is -1"):
        autotune(CONFIGS, ["N"], trials=-1)
    with pytest.raises(SeqtuneError, match="there is no model"):
        autotune(CONFIGS, ["N"], names={"n": "N"})

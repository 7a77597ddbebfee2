"""The adapter against a stand-in for Triton, with a model trained from files like Triton's."""

import json
import math
import sys
from types import SimpleNamespace

import pytest

import offline_trainer
from offline_trainer.data.timings import read_timings
from offline_trainer.kernels import Kernel
from offline_trainer.learn.flat.flat_trainer import train_flat
from runtime_plugin import Machine, SeqtuneError
from seqtune.triton import Pruner

SHARED_BYTES = (2**17, 2**12)  # of each GPU


class Config:
    def __init__(self, block, num_warps=4, num_ctas=1):
        self.kwargs = {"BLOCK": block, "EVEN": True}
        self.num_warps, self.num_stages, self.num_ctas = num_warps, 3, num_ctas
        self.maxnreg = self.pre_hook = self.ir_override = None


CONFIGS = SMALL, MEDIUM, LARGE = [Config(256), Config(1024), Config(4096, num_warps=8)]


class Autotuner:
    """Prunes once for a key that has no device in it, as Triton's does."""

    def __init__(self, prune):
        self.early_config_prune, self.cache = prune, {}

    def prune_configs(self, arguments):
        return self.early_config_prune(CONFIGS, arguments, grid=(1,), warmup=False)

    def run(self, **arguments):
        key = (arguments["N"], arguments["x"].dtype)
        if key not in self.cache:
            (self.cache[key],) = self.prune_configs(arguments)
        return self.cache[key]


def tensor(dtype="float16"):
    return SimpleNamespace(dtype=f"torch.{dtype}")


@pytest.fixture(autouse=True)
def gpus(monkeypatch):
    def properties(device):
        speeds = {"mem_clock_rate": 1_215_000, "mem_bus_width": 5120, "warpSize": 32}
        return {"multiprocessor_count": 108, "max_shared_mem": SHARED_BYTES[device], **speeds}

    active = SimpleNamespace(device=0, utils=SimpleNamespace(get_device_properties=properties))
    active.get_current_device = lambda: active.device
    runtime = SimpleNamespace(driver=SimpleNamespace(active=active))
    monkeypatch.setitem(sys.modules, "triton", SimpleNamespace(runtime=runtime))
    monkeypatch.setitem(sys.modules, "triton.runtime", runtime)
    return active


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """float16 is fastest with large blocks, and float32 with small ones."""
    folder = tmp_path_factory.mktemp("cache")
    for dtype, times in (("float16", (4, 2, 1)), ("float32", (1, 2, 4))):
        for n in range(1000, 9000, 1000):
            timed = [
                [vars(each), [time * n] * 3] for each, time in zip(CONFIGS, times, strict=True)
            ]
            document = {"key": [n, f"torch.{dtype}"], "configs_timings": timed}
            (folder / f"add.{dtype}{n}.autotune.json").write_text(json.dumps(document))
    variants, fits = {"dtype": ("float16", "float32")}, ("4 * BLOCK <= multiprocessor.bytes",)
    default = {"BLOCK": 256, "EVEN": 1, "num_warps": 4, "num_stages": 3}
    kernel = Kernel("add", ("n",), tuple(default), variants, fits, default=default)
    return train_flat(read_timings(kernel, folder, {"gpu": Machine.gpu(108, SHARED_BYTES[0])}))


def test_it_keeps_the_callers_own_configs_best_first(model):
    assert Pruner(model)(CONFIGS, {"x": tensor(), "N": 4500}) == [LARGE]
    assert Pruner(model, k=2)(CONFIGS, {"x": tensor("float32")}, N=4500) == [SMALL, MEDIUM]


@pytest.mark.filterwarnings("ignore:.*does not know these Configs")
def test_it_picks_only_among_the_configs_that_it_is_given(model):
    configs = [Config(7), Config(1024, num_ctas=2), SMALL, MEDIUM]
    assert Pruner(model)(configs, {"x": tensor(), "N": 4500}) == [MEDIUM]
    # So far from the trained sizes the model would fall back on its default, which is SMALL.
    assert Pruner(model)([Config(7), LARGE], {"x": tensor(), "N": 2**60}) == [LARGE]


@pytest.mark.parametrize(
    ("configs", "dtype", "n"),
    [([Config(7), Config(9)], "float16", 1), (CONFIGS, "int8", 1), (CONFIGS, "float16", 0)],
    ids=["unknown configs", "unknown data type", "empty problem"],
)
def test_it_keeps_all_if_the_model_has_no_pick(model, configs, dtype, n):
    with pytest.warns(RuntimeWarning, match="Triton tries all"):
        assert Pruner(model)(configs, {"x": tensor(dtype), "N": n}) == configs


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_second_gpu_does_not_inherit_the_firsts_pick(model, gpus, wrapped):
    pruner = Pruner(model)
    kernel = Autotuner((lambda *a, **k: pruner(*a, **k)) if wrapped else pruner)
    picks = []
    for gpus.device in (0, 1, 0):
        picks.append(kernel.run(x=tensor(), N=4500))
    assert picks == [LARGE, MEDIUM, LARGE]


def test_the_caller_may_describe_the_gpus(model, gpus):
    tiny, arguments = Machine.gpu(8, 1024), {"x": tensor(), "N": 4500}
    assert Pruner(model, machine=tiny)(CONFIGS, arguments) == [SMALL]
    assert Pruner(model, machine={1: tiny})(CONFIGS, arguments) == [LARGE]
    gpus.device = 1
    assert Pruner(model, machine={1: tiny})(CONFIGS, arguments) == [SMALL]


def test_mistakes_are_named(model):
    with pytest.raises(SeqtuneError, match="k is 0"):
        Pruner(model, k=0)
    with pytest.raises(SeqtuneError, match=r'names has the key "BLOK".*Did you mean "BLOCK"'):
        Pruner(model, names={"BLOK": "TILE"})
    with pytest.raises(SeqtuneError, match='dtype has no value "half"'):
        Pruner(model, variant={"dtype": "half"})
    with pytest.warns(RuntimeWarning, match='has the size "n", but the call has no such argument'):
        assert Pruner(model)(CONFIGS, {"x": tensor(), "count": 5}) == CONFIGS
    with pytest.warns(RuntimeWarning, match='no Config sets the tunable "BLOCK".* is "TILE"'):
        assert Pruner(model, names={"BLOCK": "TILE"})(CONFIGS, {"x": tensor(), "N": 5}) == CONFIGS


def test_the_kernel_may_have_names_of_its_own(model):
    configs = [Config(0) for _ in CONFIGS]
    for mine, theirs in zip(configs, CONFIGS, strict=True):
        mine.kwargs, mine.num_warps = {"TILE": theirs.kwargs["BLOCK"]}, theirs.num_warps
    names = {"BLOCK": "TILE", "n": lambda arguments: arguments["rows"] * 100}
    arguments = {"x": tensor(), "rows": 45}
    assert Pruner(model, names=names)(configs, arguments, EVEN=True) == [configs[2]]
    fixed = Pruner(model, names=names, variant={"dtype": "float32"})
    assert fixed(configs, arguments, EVEN=True) == [configs[0]]


def test_keywords_that_the_model_lacks_leave_configs_tied(model):
    twin = Config(4096, num_warps=8)
    twin.kwargs["GROUP"] = 8
    kept = Pruner(model, k=3)([*CONFIGS, twin], {"x": tensor(), "N": 4500})
    assert kept == [LARGE, twin, MEDIUM]


def test_a_config_added_after_training_is_timed_or_named(model):
    new, arguments = Config(4096, num_warps=4), {"x": tensor(), "N": 4500}
    assert Pruner(model, k=5)([new, *CONFIGS], arguments) == [LARGE, MEDIUM, SMALL, new]
    pruner = Pruner(model, k=2)
    with pytest.warns(RuntimeWarning, match="not timed: BLOCK=4096, EVEN=1, num_warps=4") as caught:
        assert pruner([new, *CONFIGS], arguments) == [LARGE, MEDIUM]
        pruner([new, *CONFIGS], arguments)
    assert len(caught) == 1


def test_a_config_that_breaks_a_constraint_is_not_taken_for_a_new_one(model, gpus, recwarn):
    gpus.device = 1
    assert Pruner(model, k=5)(CONFIGS, {"x": tensor(), "N": 4500}) == [MEDIUM, SMALL]
    assert not recwarn.list


def test_outside_its_training_it_keeps_a_config_that_ran_everywhere(tmp_path):
    for n in (128, 1024):
        for d in (32, 64, 128, 256):
            times = (9, 5, 1) if d < 256 else (9, math.inf, math.inf)
            timed = [[vars(each), [time] * 3] for each, time in zip(CONFIGS, times, strict=True)]
            document = {"key": [n, d, "torch.float16"], "configs_timings": timed}
            (tmp_path / f"scan.{n}x{d}.autotune.json").write_text(json.dumps(document))
    pruner = Pruner(offline_trainer.train(tmp_path, key="N,D"))
    assert SMALL in pruner(CONFIGS, {"x": tensor(), "N": 1, "D": 256})
    assert pruner(CONFIGS, {"x": tensor(), "N": 1024, "D": 64}) == [LARGE]


def test_keys_that_are_not_sizes_are_read_as_training_reads_them(tmp_path):
    calls = [
        ({"dtype": "fast", "W": None}, LARGE),
        ({"dtype": "exact", "W": None}, SMALL),
        ({"dtype": "fast", "W": -1}, MEDIUM),
    ]
    for number, (arguments, best) in enumerate(calls):
        for n in range(1000, 9000, 1000):
            timed = [[vars(each), [1 if each is best else 3] * 3] for each in CONFIGS]
            document = {"key": [n, *arguments.values(), "torch.int8"], "configs_timings": timed}
            (tmp_path / f"scan.{number}x{n}.autotune.json").write_text(json.dumps(document))
    pruner = Pruner(offline_trainer.train(tmp_path, key="N,dtype,W"))
    for arguments, best in calls:
        assert pruner(CONFIGS, {"x": tensor("int8"), "N": 4000, **arguments}) == [best]

"""A machine's architecture, and what a tiling may launch on it."""

import pickle
import tomllib

import pytest

from offline_trainer.kernels import load_kernel
from runtime_plugin import Machine, Model, SeqtuneError
from runtime_plugin._native import lib
from runtime_plugin.errors import call_for_text
from runtime_plugin.kernel.writer import kernel_toml

H100 = Machine.gpu(132, 232448, name="H100", architecture="sm_90")
CUBE = dict.fromkeys("mnk", 4096)


@pytest.fixture(scope="module")
def matmul():
    return Model.declare(load_kernel("triton_matmul"))


def test_it_is_kept_in_every_form():
    from_c = call_for_text(lib.seqtune_machine_write_toml, H100._handle)
    copies = Machine.from_toml(H100.to_toml()), Machine.from_toml(from_c), eval(repr(H100))
    assert [*copies, pickle.loads(pickle.dumps(H100))] == [H100] * 4
    assert Machine.load(H100, nodes=2).architecture == "sm_90"
    assert Machine.gpu(132, 232448) != H100
    assert Machine.load("gpu1").architecture is None


@pytest.mark.parametrize("written", [" SM_90 ", "sm_90a", "sm_130", "sm_52", "gfx90a", "gfx1151"])
def test_any_target_is_taken(written):
    assert Machine.gpu(8, 65536, architecture=written).architecture == written.strip().lower()


@pytest.mark.parametrize("written", ["Hopper", "sm90", 90, "sm_9", "gfx", "", "sm_90\0", "é" * 99])
def test_what_is_no_target_is_refused(written):
    with pytest.raises(SeqtuneError, match=r'architecture is ".*such as "sm_90"') as caught:
        Machine.gpu(8, 65536, architecture=written)
    assert caught.value.status == "bad_machine"


def test_a_cpu_has_none():
    with pytest.raises(SeqtuneError, match="no level is a multiprocessor"):
        Machine(Machine.load("cmp4").levels, architecture="sm_90")


# What Triton 3.9 allots: see benchmarks/estimates/compiles.py.
@pytest.mark.parametrize(
    ("architecture", "dtype", "tile", "allotted"),
    [
        ("sm_75", "float16", (128, 64, 64, 4, 4), 32768),
        ("sm_80", "float16", (128, 64, 64, 4, 4), 73728),
        ("sm_90", "float16", (128, 64, 64, 4, 4), 98304),
        ("sm_90", "float16", (128, 64, 64, 2, 3), 49152),
        ("sm_90", "float16", (32, 64, 64, 4, 3), 24576),
        ("sm_90", "tf32", (128, 64, 32, 4, 3), 73728),
        ("sm_90", "float32", (64, 32, 32, 4, 3), 24576),
        ("sm_100", "tf32", (128, 64, 32, 4, 3), 73744),
        ("sm_100", "float16", (128, 64, 64, 16, 3), 49152),
        ("sm_120", "float16", (128, 64, 64, 4, 4), 73728),
        ("gfx942", "float16", (128, 64, 64, 4, 2), 24576),
        ("gfx950", "float16", (256, 128, 128, 8, 2), 202672),
        ("gfx950", "float32", (64, 32, 32, 4, 3), 36864),
    ],
)
def test_shared_memory_is_what_triton_allots(matmul, architecture, dtype, tile, allotted):
    def decide(capacity):
        lanes = 64 if "gfx" in architecture else 32
        machine = Machine.gpu(100, int(capacity), lanes=lanes, architecture=architecture)
        allow = [dict(zip(matmul.tunables, tile, strict=True))]
        return matmul.bind(machine, {"dtype": dtype}, allow).decide(**CUBE)

    assert tuple(decide(1.04 * allotted).tunables.values()) == tile
    with pytest.raises(SeqtuneError, match="bytes of shared memory"):
        decide(0.999 * allotted)


@pytest.mark.parametrize(
    ("architecture", "warps", "message"),
    [("sm_80", 4, "1024 sums for each thread"), ("sm_100", 8, "sums")],
)
def test_too_many_sums_do_not_launch(matmul, architecture, warps, message):
    allow = [dict(zip(matmul.tunables, (512, 256, 16, warps, 2), strict=True))]
    with pytest.raises(SeqtuneError, match=message):
        matmul.bind(Machine.gpu(100, 166912, architecture=architecture), None, allow).decide(**CUBE)


def test_on_hopper_tf32_avoids_wide_products_unless_both_operands_lie_along_k(matmul):
    def warps(a, b):
        allow = [dict(zip(matmul.tunables, (128, 64, 32, n, 3), strict=True)) for n in (2, 4)]
        tuner = matmul.bind(H100, {"dtype": "tf32", "a_layout": a, "b_layout": b}, allow)
        return tuner.decide(**CUBE).tunables["num_warps"]

    assert [warps(a, b) for a in ("row", "col") for b in ("row", "col")] == [2, 4, 2, 2]


def test_a_tiling_can_say_which_arrays_are_transposed():
    def pick(**transposed):
        keys = tomllib.loads(kernel_toml(load_kernel("triton_matmul")))
        keys["tiling"]["transposed"] = transposed
        return Model.declare(keys).bind(H100, {"dtype": "tf32"}).decide(**CUBE).tunables

    assert pick(b=True) != pick(b="dtype == 'int8'") == pick()
    with pytest.raises(SeqtuneError, match='transposed: matmul has no array "w"; it has a, b, c'):
        pick(w=1)

import numpy as np
import pytest

from offline_trainer.engine.tiling_costs import Tiles, thread_registers, tile_limits, tile_seconds
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.kernels import load_kernel
from runtime_plugin import Machine

CUBE = (4096, 4096, 4096)
IMAGE = (4096, 4096, 9, 9)
HALF = {"matrix_units": 1, "element_bytes": 2, "buffers": 3, "threads": 128}


def gpu(device=(), **multiprocessor):
    own = {"kind": "multiprocessor", "children": 1024, "lanes": 32, "bytes": "163 KiB"}
    above = {"kind": "device", "children": 108, "cache_bytes": "40 MiB", "flops": 19.5e12}
    return Machine([above | dict(device), own | multiprocessor, {"kind": "thread"}])


def ask(question, kernel, sizes, *blocks, machine=None, **keys):
    tiles = Tiles(np.array([sizes]), np.array([blocks]), **keys)
    return question(load_kernel(kernel), machine or gpu(), tiles)[0]


def seconds(*given, **keys):
    return ask(tile_seconds, *given, **keys)


def half(tile, sizes=CUBE, **keys):
    return seconds("matmul", sizes, tile, **HALF | keys)


def test_good_tiles_come_near_the_peaks_and_never_pass_them():
    assert 0.55 < 2 * 4096**3 / 312e12 / half((128, 128, 32)) < 1
    plain = seconds("matmul", CUBE, (128, 128, 16), (8, 8, 16), buffers=2)
    assert 0.4 < 2 * 4096**3 / 19.5e12 / plain < 1
    stream = seconds("saxpy", (2**26,), (1024,), machine=gpu({"bandwidth": 1e12}))
    assert 0.6 < 12 * 2**26 / 1e12 / stream < 1


def test_one_work_group_more_than_a_wave_costs_most_of_a_wave():
    full, over = (half((128, 256, 32), (128 * n, 256, 8192), threads=256) for n in (108, 109))
    assert over > 1.4 * full


def test_a_tile_that_its_warps_cannot_hold_is_slow():
    assert half((256, 256, 32)) > 5 * half((128, 256, 32), threads=256)
    assert half((128, 128, 32), threads=64) > 2 * half((128, 128, 32))


def test_a_pipeline_helps_until_it_crowds_out_other_work_groups():
    one, three, eight = (half((64, 64, 64), buffers=count, threads=64) for count in (1, 3, 8))
    assert three < 0.9 * min(one, eight)


def test_odd_sizes_are_copied_slowly():
    assert half((128, 128, 32), (4096, 4096, 4095)) > 1.5 * half((128, 128, 32))


def test_a_split_reduction_helps_only_where_work_groups_are_few():
    skinny = (64, 64, 65536)
    assert half((64, 64, 64), skinny, splits=32) < 0.2 * half((64, 64, 64), skinny)
    assert half((128, 128, 32), splits=32) > 1.3 * half((128, 128, 32))


def test_a_second_tile_for_matrix_units_is_a_warps():
    def with_warps_tile(*tile):
        return seconds("matmul", CUBE, (128, 128, 32), tile, **HALF | {"threads": 0})

    assert with_warps_tile(64, 64, 32) == pytest.approx(half((128, 128, 32)), rel=0.02)
    assert with_warps_tile(16, 128, 32) > 1.1 * with_warps_tile(64, 32, 32)


def test_a_reduction_with_no_tile_needs_no_room_for_all_of_it():
    tiled, streamed = (seconds("matmul", CUBE, (32, 32, k), (2, 2, k)) for k in (32, 4096))
    assert streamed == pytest.approx(tiled)


def test_a_stencil_gains_from_rows_that_overlap_and_loses_to_bank_conflicts():
    column = seconds("conv2d", IMAGE, (32, 64), (8, 1))
    assert seconds("conv2d", IMAGE, (4, 64), (1, 1)) > 1.5 * column
    assert seconds("conv2d", IMAGE, (8, 256), (1, 8)) > 1.5 * column
    assert seconds("conv2d", IMAGE, (128, 32), (8, 1), interleaved=1) > 1.5 * seconds(
        "conv2d", IMAGE, (16, 128), (8, 1), interleaved=1
    )


def test_tiny_work_groups_and_partial_warps_are_slow():
    def saxpy(block, threads):
        return seconds("saxpy", (2**26,), (block,), threads=threads)

    assert saxpy(32, 32) > 1.5 * saxpy(1024, 128)
    assert seconds("matmul", CUBE, (8, 8, 16), (4, 4, 16)) > 4 * seconds(
        "matmul", CUBE, (32, 32, 16), (4, 4, 16)
    )


@pytest.mark.parametrize(
    "poorer",
    [
        gpu({"matrix_flops": 100e12}),
        gpu(registers=32768),
        gpu(resident_threads=128),
        gpu(bytes="48 KiB"),
    ],
)
def test_what_a_machine_says_counts(poorer):
    assert half((128, 128, 32), machine=poorer) > 1.05 * half((128, 128, 32))


@pytest.mark.parametrize(
    ("limit", "sizes", "tile", "keys"),
    [
        ("arithmetic", CUBE, (128, 128, 32), {"buffers": 4}),
        ("waves", (256, 256, 4096), (128, 128, 32), {"buffers": 4}),
        ("occupancy", CUBE, (128, 128, 32), {"threads": 64}),
        ("memory", (65536, 16, 4096), (64, 16, 64), {}),
    ],
)
def test_the_limit_is_named(limit, sizes, tile, keys):
    assert ask(tile_limits, "matmul", sizes, tile, **HALF | keys) == limit


@pytest.mark.parametrize("name", ["matmul", "conv2d", "sgemv", "saxpy"])
def test_any_tiles_have_a_finite_time(name):
    kernel, random, rows = load_kernel(name), np.random.default_rng(0), 3000

    def draw(bits, *shape):
        return (2 ** random.uniform(0, bits, (rows, *shape))).astype(np.int64)

    for depth in (1, 2, 3):
        keys = draw(11) - 1, draw(3), draw(2) - 1, draw(2) - 1, draw(3), draw(4)
        tiles = Tiles(draw(18, len(kernel.sizes)), draw(12, depth, len(kernel.loops)), *keys)
        times = tile_seconds(kernel, gpu(), tiles)
        assert times.min() > 1e-6
        assert np.isfinite(times).all()
        assert np.mean(times < 1e29) > 0.95


# What ptxas 13 reports for the cuda back end on sm_80, with 256 threads.
@pytest.mark.parametrize(("side", "registers"), [(2, 48), (4, 74), (8, 148), (16, None)])
def test_registers_agree_with_ptxas(side, registers):
    mapping = [16 * side, 16 * side, 16, 1, 1, 1, 2, side, side, 16, 16, 16, 1, 1]
    space = MappingSpace(load_kernel("matmul"), gpu())
    count, spills = thread_registers(space, dict.fromkeys("mnk", 4096), mapping)
    assert (count, spills) == (pytest.approx(registers or 255, rel=0.15), not registers)


@pytest.mark.parametrize("tiled", [None, ["multiprocessor"], ["thread"]])
def test_the_best_tree_mapping_is_a_usual_one(tiled):
    space = MappingSpace(load_kernel("matmul"), gpu(), limits={"tiled": tiled})
    sizes = dict.fromkeys("mnk", 4096)
    decision = space.optimise(sizes)
    threads = np.prod(list(decision.levels[-1].ways.values()))
    assert 64 <= threads <= 512
    assert 0.4 < 2 * 4096**3 / 19.5e12 / space.cost(sizes, decision) < 1

"""The cost of tilings on a CPU agrees with what is known of real code."""

from itertools import permutations, product

import numpy as np
import pytest

from offline_trainer.engine.tiling_costs import Tiles, tile_limits, tile_seconds
from offline_trainer.kernels import kernel_of, load_kernel
from runtime_plugin import Machine, Model
from runtime_plugin.estimator import Counts, estimate

MATMUL, CONV2D = load_kernel("matmul"), load_kernel("conv2d")


def cpu(cores=8, lanes=16, l2="1 MiB", threads=1):
    return Machine(
        [
            {"kind": "memory", "children": 1},
            {"kind": "cache", "bytes": "32 MiB", "children": cores},
            {"kind": "core", "bytes": l2, "children": threads, "lanes": lanes},
            {"kind": "thread", "bytes": "32 KiB"},
        ]
    )


def tiles(sizes, blocks, **keys):
    return Tiles(np.tile(sizes, (len(blocks), 1)), np.array(blocks), **keys)


def seconds(machine, sizes, blocks, kernel=MATMUL, **keys):
    return tile_seconds(kernel, machine, tiles(sizes, blocks, **keys))


def register_tiles(machine, shapes):
    blocks = [[(960, 192, 256), (rows, columns, 256)] for rows, columns in shapes]
    return dict(zip(shapes, seconds(machine, [3840] * 3, blocks, unrolled=1), strict=True))


@pytest.mark.parametrize(("lanes", "known"), [(8, (6, 16)), (16, (6, 64))])
def test_the_register_tiles_of_blas_libraries_are_among_the_best(lanes, known):
    costs = register_tiles(cpu(lanes=lanes), list(product([1, 2, 4, 6, 8, 16], [4, 8, 16, 32, 64])))
    assert costs[known] < 1.1 * min(costs.values())
    assert costs[16, 64] > 1.5 * costs[known]  # it spills
    assert costs[1, 16] > 2.5 * costs[known]  # too few sums
    assert costs[8, 4] > 1.8 * costs[known]  # half a vector, or less


def test_a_register_tile_is_computed_in_full_at_an_edge():
    blocks = [[(256, 64, 512), (4, 64, 512)], [(256, 64, 512), (8, 16, 512)]]
    assert seconds(cpu(), (4096, 64, 512), blocks, unrolled=1).argmin() == 0
    assert seconds(cpu(), (4096, 16, 512), blocks, unrolled=1).argmin() == 1


def test_the_busiest_thread_sets_the_time():
    blocks = [[(rows, 512, 512)] for rows in (128, 1024, 147, 127)]  # 8, 1, 7 and 9 tasks
    even, one, seven, nine = seconds(cpu(), (1024, 512, 512), blocks)
    assert one / even == pytest.approx(8, rel=0.15)
    assert seven / even == pytest.approx(147 / 128, rel=0.05)
    assert nine / even > 1.3
    limits = tile_limits(MATMUL, cpu(), tiles((1024, 512, 512), blocks[:2]))
    assert limits[0] != "waves" == limits[1]


@pytest.mark.parametrize(("side", "best"), [(16, 1), (1024, 8)])
def test_small_problems_run_on_one_thread_and_none_on_too_many(side, best):
    counts = np.array([1, 8, 64])
    assert counts[seconds(cpu(), [side] * 3, [[(2, 256, 64)]] * 3, threads=counts).argmin()] == best


def test_a_second_thread_on_a_core_gains_little():
    blocks = [[(64, 256, 16)]] * 2
    one, two = seconds(cpu(threads=2), [2048] * 3, blocks, threads=np.array([8, 16]))
    assert 0.9 < one / two < 1.3


def test_a_split_reduction_feeds_idle_threads():
    blocks = [[(32, 64, 256)]] * 2
    whole, split = seconds(cpu(), (32, 64, 2**14), blocks, splits=np.array([1, 8]))
    assert whole / split > 4


def test_a_tile_that_overflows_the_l2_is_slower():
    blocks = [[(512, 1000, 400)]]
    small, large = (seconds(cpu(l2=l2), [4000] * 3, blocks)[0] for l2 in ("256 KiB", "8 MiB"))
    assert small > 1.2 * large


def test_a_stencil_from_main_memory_wants_long_rows():
    sizes, blocks = (8000, 8000, 3, 3), [[(8, 2000)], [(1000, 16)]]
    wide, tall = seconds(cpu(), sizes, blocks, CONV2D)
    assert tall > 2 * wide
    assert tile_limits(CONV2D, cpu(), tiles(sizes, blocks))[0] == "memory"


@pytest.mark.parametrize("machine", ["smp2", "cmp4", "cluster32", "cluster16x2", "host"])
@pytest.mark.parametrize("name", ["matmul", "sgemv", "saxpy", "conv2d"])
def test_any_tiles_get_a_positive_and_finite_time(name, machine):
    kernel, random, rows = load_kernel(name), np.random.default_rng(0), 500

    def drawn(bits, *shape):
        return (2 ** random.uniform(0, bits, (rows, *shape))).astype(np.int64)

    for depth in (1, 2, 4):
        sizes, blocks = drawn(14, len(kernel.sizes)), drawn(16, depth, len(kernel.loops))
        keys = {"threads": drawn(9) - 1, "splits": drawn(3), "unrolled": drawn(2) - 1}
        times = tile_seconds(kernel, Machine.load(machine), Tiles(sizes, blocks, **keys))
        assert ((times > 0) & (times < 1e15)).all()


def nest(sizes, arrays, order=None, **tiling):
    """A declared tiling with a tunable for each size. The reduction is called k."""
    loops = [
        {"name": f"over_{size}", "size": size, "tunable": f"{size}_block", "reduction": size == "k"}
        for size in order or sizes
    ]
    listed = [
        {"name": f"array{at}", "shape": list(shape), "access": "in" if at else "out"}
        for at, shape in enumerate(arrays)
    ]
    tree = {"name": "nest", "sizes": list(sizes), "flops": "2 * " + " * ".join(sizes)}
    tiled = [size for size in sizes if size != "b"]
    blocks = [{size: size.upper() for size in tiled}, *tiling.pop("inner", [])]
    return Model.declare(
        {
            "name": "tiled",
            "sizes": list(sizes),
            "tunables": [size.upper() for size in tiled],
            "values": {size.upper(): [4, 8, 24, 64, 256] for size in tiled},
            "tiling": {"kernel": tree | {"loops": loops, "arrays": listed}, "blocks": blocks}
            | tiling,
        }
    )


@pytest.mark.parametrize(
    ("sizes", "arrays", "tiling"),
    [
        ("mn", ("nm", "mn"), {}),
        ("mnk", ("mn", "mk", "kn"), {}),
        ("mnk", ("mn", "mk", "nk"), {"splits": "2"}),
        ("mnk", ("mn", "mk", "kn"), {"inner": [{"m": "4", "n": "16"}]}),
    ],
)
def test_neither_the_order_of_loops_nor_one_of_extent_1_changes_an_answer(sizes, arrays, tiling):
    random = np.random.default_rng(0)
    cases = [dict.fromkeys(sizes, 512)]
    cases += [{size: int(2 ** random.uniform(0, 12)) for size in sizes} for _ in range(5)]

    def answers(model, **more):
        tuner = model.bind(cpu(cores=6))
        return [tuner.top(3, **case, **more) for case in cases]

    expected = answers(nest(sizes, arrays, **tiling))
    for order in permutations(sizes):
        assert answers(nest(sizes, arrays, order, **tiling)) == expected
    for turn, order in enumerate(permutations(sizes + "b")):
        batched = [shape[: turn % 3] + "b" + shape[turn % 3 :] for shape in arrays]
        assert answers(nest(sizes + "b", batched, order, **tiling), b=1) == expected


def test_a_transposition_has_few_rows_in_flight_where_they_compete_for_a_set():
    model = nest("mn", ("nm", "mn"))
    tuner, tree = model.bind(cpu(cores=2, lanes=8)), kernel_of(model).tiling.kernel
    for side, least, most in ((2048, 1.5, 50), (2040, 0.5, 1.2)):
        wide, narrow = seconds(tuner.machine, (side, side), [[(256, 64)], [(256, 8)]], tree)
        assert least < wide / narrow < most
    assert tuner.decide(m=2048, n=2048).tunables["N"] <= 8
    other = nest("mn", ("nm", "mn"), inner=[{"n": "1"}], unrolled="0").bind(cpu(cores=2, lanes=8))
    assert other.decide(m=2048, n=2048).tunables["M"] <= 8


def test_another_compiler_can_give_the_counts_itself():
    task = Counts(groups=64, threads=8, arithmetic=1e6, loads=5e5)
    found = estimate(task, cpu())
    assert found.limit == "arithmetic"
    assert found.seconds == pytest.approx(8 * 1e6 / 5e9, rel=0.25)  # 2 a cycle, at 2.5 GHz
    assert estimate(task._replace(groups=9), cpu()).limit == "waves"
    assert estimate(task._replace(memory_bytes=1e9), cpu()).limit == "memory"
    assert estimate(task._replace(stalls=1e6), cpu()).seconds > 1.7 * found.seconds

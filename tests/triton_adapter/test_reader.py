"""Counts from a kernel's IR, against what the kernel plainly does. It passes on Triton 3.2 too."""

import math
import os
import sys
import tracemalloc

import pytest
from interpreted_triton import tl, torch, triton
from toolchain import lacking, run
from triton_adapter import read_kernels as kernels
from triton_adapter.read_kernels import counts, meta
from triton_adapter.stand_in_gpu import RELEASE

from runtime_plugin import estimator
from runtime_plugin.adapters.triton.reader import WritesElsewhere, accesses
from runtime_plugin.adapters.triton.reader.sampling import GUESSED_LENGTH

pytestmark = pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")
approx = pytest.approx


def copied(n, stride=1, x=None, **more):
    x = meta(n * stride) if x is None else x
    grid = (triton.cdiv(n, 1024),)
    return counts(kernels.copy, grid, x=x, y=meta(n), N=n, STRIDE=stride, BLOCK=1024, **more)


def test_a_contiguous_copy_moves_each_byte_once_in_wide_instructions():
    found = copied(1 << 20)
    assert (found.groups, found.threads, found.loads, found.stores) == (1024, 128, 1, 1)
    assert (found.load_bytes, found.store_bytes, found.load_lines) == approx((2048, 2048, 16))
    assert (found.memory_bytes, found.waits) == approx((4 << 20, 1))


def test_a_stride_costs_a_sector_and_an_instruction_for_each_element():
    found = copied(1 << 20, stride=64)
    assert (found.loads, found.load_bytes, found.load_lines) == approx((8, 32 * 1024, 1024))


def test_only_what_triton_can_prove_is_vectorised():
    assert copied(1000 * 1024 + 8).loads == approx(8)
    assert copied(4096, x=meta(5000)[1:]).loads == approx(8)
    assert copied(4096, x=meta(5000)[8:]).loads == approx(1)


def test_a_mask_saves_bytes_and_no_instructions():
    found = copied(96)
    assert (found.load_bytes, found.loads) == approx((192, 1))


def product_counts(m=1024, n=1024, k=1024, stages=3, dtype=torch.float16, **changes):
    grid, arguments = kernels.matmul_launch(m, n, k, dtype)
    return counts(kernels.matmul, grid, 4, stages, **arguments | changes, BM=64, BN=128, BK=32)


def test_a_product_has_its_shape_its_pipeline_and_its_sums():
    found, stage = product_counts(), 2 * 32 * (64 + 128)
    assert found.products == (estimator.Product(approx(32), 64, 128, 32, 2, estimator.B_ALONG_N),)
    assert (found.buffer_bytes, found.shared_bytes, found.live_registers) == (stage, 0, 64)
    assert (found.pipelined_waits, found.waits, found.load_bytes) == approx((32, 0, 32 * stage))
    assert found.memory_bytes == approx(3 * 2 * 1024**2)
    assert product_counts(b_row=1, b_column=1024).products[0].flags == 0


def test_loads_are_not_pipelined_with_one_stage_or_when_they_are_narrow():
    for found in (product_counts(stages=1), product_counts(n=1000, k=1000)):
        assert (found.buffer_bytes, found.shared_bytes) == (0, 2 * 32 * (64 + 128))
        assert (found.waits, found.pipelined_waits) == approx((32, 0))


def test_a_loop_whose_bound_depends_on_the_program_counts_for_the_mean_one():
    tensors = {name: meta(2048, 64) for name in ("q", "k", "v", "out")}
    found = counts(kernels.causal_attention, (32,), **tensors, BLOCK=64, D=64)
    assert (found.steps, found.longest) == approx((16.5, 32 / 16.5), rel=0.03)
    first, second = (each.flags for each in found.products)
    assert (first, second) == (estimator.A_KEPT, estimator.A_COMPUTED | estimator.B_ALONG_N)


@pytest.mark.parametrize(
    ("block", "d", "warps", "downs", "exponentials", "scratch"),
    [
        (64, 64, 4, [4, 4], 32, 0),
        (64, 64, 8, [8, 4], 32, 2 * 64 * 64),  # four warps repeat the first product
        (32, 128, 4, [1, 1], 8, 2 * 32 * 32),  # the last product is wider than it is tall
    ],
)
def test_products_that_feed_each_other_lie_as_triton_lays_them(
    block, d, warps, downs, exponentials, scratch
):
    tensors = {name: meta(2048, d) for name in ("q", "k", "v", "out")}
    found = counts(kernels.causal_attention, (1,), warps, **tensors, BLOCK=block, D=d)
    assert [each.warps_down for each in found.products] == downs
    assert (found.special, found.shared_bytes) == approx((exponentials, 2 * block * d + scratch))


def ragged(offsets, block=128):
    return counts(
        kernels.ragged_sums, (4,), x=meta(1 << 20), offsets=offsets, out=meta(4), BLOCK=block
    )


def test_lengths_are_read_on_the_host_and_guessed_elsewhere():
    assert ragged(torch.arange(5) * 640).steps == approx(5)
    assert ragged(torch.zeros(5, dtype=torch.int64)).store_bytes == 0  # it returns early
    for block in (64, 256):
        found = ragged(meta(5, dtype=torch.int64), block)
        assert (found.steps, found.store_bytes) == approx((GUESSED_LENGTH / block, 32))


def test_a_gather_follows_its_table_and_waits_twice():
    def gathered(places):
        return counts(kernels.gather, (1,), x=meta(1 << 22), places=places, y=meta(256), BLOCK=256)

    table = 4 * 256
    assert gathered(torch.arange(256, dtype=torch.int32)).load_bytes == approx(table + 2 * 256)
    guessed = gathered(meta(256, dtype=torch.int32))
    assert (guessed.load_bytes, guessed.waits) == approx((table + 32 * 256, 2))


def controlled(n, step):
    x = meta(1000, dtype=torch.float32)
    return counts(kernels.control, (2,), x=x, y=x, N=n, STEP=step)


def test_whiles_calls_atomics_and_branches_are_followed():
    found = controlled(1000, 7)
    assert (found.steps, found.atomics, found.stores) == approx((143, 143, 0.5))
    assert controlled(0, 7).atomics == 0
    assert 0 < controlled(1000, 0).steps < 100  # it would never end


def test_work_that_is_handed_out_or_grows_unevenly_is_counted_whole():
    def stores(kernel, programs, **arguments):
        return programs * counts(kernel, (programs,), x=meta(1 << 20), **arguments).stores

    table = meta(64, dtype=torch.int32)
    for n in (100, 5000):
        assert stores(kernels.queued, 100, counter=table, N=n) == approx(n)
    assert stores(kernels.doubling, 1, N=1 << 16) == approx(16)
    for lengths in (table, torch.full((64,), GUESSED_LENGTH, dtype=torch.int32)):
        for kernel, programs in [(kernels.segments, 1), (kernels.grouped, 700)]:
            found = stores(kernel, programs, lengths=lengths, GROUPS=64)
            assert found == approx(64 * GUESSED_LENGTH, rel=0.03)


def test_a_load_that_is_unpacked_is_held_for_one_stage_less():
    tensors = {"a": meta(128, 4096), "b": meta(512, 256, dtype=torch.int32), "c": meta(128, 256)}
    found = counts(kernels.unpacking, (1,), 8, 3, **tensors, K=4096, BM=128, BN=256, BK=64)
    assert 3 * found.buffer_bytes + found.shared_bytes == approx(212_992)  # as it compiles


@pytest.mark.parametrize("scan", [False, True])
def test_only_a_row_that_spans_warps_needs_barriers(scan):
    x = meta(8, 1024, dtype=torch.float32)
    one, four = (counts(kernels.rows, (8,), w, x=x, y=x, BLOCK=1024, SCAN=scan) for w in (1, 4))
    assert (one.shuffles, one.barriers, four.shuffles, four.barriers) == approx((5, 0, 7, 2))
    assert one.live_registers == approx(32, abs=0.1)


@pytest.mark.skipif(RELEASE >= (3, 9), reason="this Triton has no block pointers")
def test_block_pointers_are_followed():
    found = counts(
        kernels.by_block_pointer, (1,), x=meta(32, 256), y=meta(1), M=32, N=256, BLOCK=64
    )
    assert (found.steps, found.load_bytes) == approx((4, 2 * 32 * 256))


@pytest.mark.skipif(RELEASE < (3, 4), reason="this Triton has no tensor descriptors")
def test_a_hook_sets_descriptors_blocks_but_touches_no_argument():
    from triton.tools.tensor_descriptor import TensorDescriptor

    def hook(arguments):
        arguments["source"].block_shape = [arguments["BLOCK"]] * 2
        arguments["y"].zero_()

    y = torch.ones(32, 256, dtype=torch.float16)
    arguments = {"source": TensorDescriptor.from_tensor(y + 1, [1, 8]), "y": y, "M": 32, "N": 256}
    config = triton.Config({"BLOCK": 64}, pre_hook=hook)
    (found,) = kernels.Estimates(
        kernels.by_descriptor, [config], (1,), arguments, kernels.H100
    ).counts
    assert (found.load_bytes, found.store_bytes) == approx((2 * 32 * 256,) * 2)
    assert accesses(kernels.by_descriptor, config, arguments) == ({"source"}, {"y"})
    assert arguments["source"].block_shape == [1, 8] and y.all()


@pytest.mark.skipif(RELEASE < (3, 3), reason="this Triton takes no tuples")
def test_tuples_heuristics_and_defaults_are_given_as_a_launch_gives_them():
    @triton.heuristics({"BLOCK": lambda given: triton.next_power_of_2(given["pair"][0].numel())})
    @triton.jit
    def kernel(pair, BLOCK: tl.constexpr, scale=2.0):
        tl.store(pair[1] + tl.arange(0, BLOCK), scale * tl.load(pair[0] + tl.arange(0, BLOCK)))

    assert counts(kernel, (1,), pair=(meta(500), meta(512))).store_bytes == approx(1024)


def test_huge_and_empty_launches_take_little_memory():
    copied(1024), product_counts(), controlled(16, 7)  # traced before the measure
    tracemalloc.start()
    assert copied(1 << 30).memory_bytes == approx(4 << 30)
    assert product_counts(k=32_000_000).steps == approx(1e6)
    assert controlled(7_000_000, 7).steps == approx(1e6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20
    assert math.isfinite(estimator.estimate(copied(0), kernels.H100).seconds)


def test_accesses_cover_every_path():
    x, nothing = meta(8, dtype=torch.float32), triton.Config({})
    found = accesses(kernels.control, nothing, {"x": x, "y": x, "N": 0, "STEP": 2})
    assert found == (set(), {"x", "y"})
    found = accesses(kernels.queued, nothing, {"x": x, "counter": x.int(), "N": 0})
    assert found == ({"counter"}, {"x", "counter"})

    @triton.jit
    def swapping(a, b, c, table, N):
        for _ in range(N):
            a, b = b, a
        tl.store(a + tl.load(table), tl.load(c))

    arguments = {"a": x, "b": x, "c": x, "table": meta(1, dtype=torch.int64), "N": 2}
    assert accesses(swapping, nothing, arguments) == ({"c", "table"}, {"a", "b"})

    @triton.jit
    def through_a_table(table):
        tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 1.0)

    @triton.jit
    def in_another_buffer(a, table):
        tl.store((a.to(tl.int64) + tl.load(table)).to(tl.pointer_type(tl.float32)), 1.0)

    @triton.jit
    def by_assembly(table):
        at = tl.load(table + tl.arange(0, 2))
        tl.inline_asm_elementwise("atom.add.u32 $0,[$1],1;", "=r,l", [at], tl.int32, False, 1)

    for kernel in (through_a_table, in_another_buffer, by_assembly):
        with pytest.raises(WritesElsewhere):
            accesses(kernel, nothing, arguments)


def test_the_oldest_triton_passes_these_too():
    if not (folder := os.environ.get("SEQTUNE_OLDEST_TRITON")):
        lacking("a folder with the oldest Triton, in SEQTUNE_OLDEST_TRITON")
    options = "-q", "-p", "no:cacheprovider", "-k", "not oldest"
    shown = run(sys.executable, "-m", "pytest", *options, __file__, env={"PYTHONPATH": folder})
    assert "this Triton has no tensor descriptors" in shown

"""Pruner("triton_matmul") on kernels that it has never seen."""

import itertools

import pytest
from interpreted_triton import fake_gpus, torch, triton

from runtime_plugin import Model
from runtime_plugin.adapters.triton.operands import matmul_sizes, operand_layouts
from seqtune.triton import Pruner, current_machine

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TUNABLES = ("BLOCK_M", "BLOCK_N", "BLOCK_K", "num_warps", "num_stages")
ROWS = list(itertools.product((16, 64, 128), (32, 128, 256), (32, 128), (4, 8), (2, 4)))


@pytest.fixture(autouse=True)
def gpus(monkeypatch):
    return fake_gpus(monkeypatch, shared_bytes=(166912, 49152), multiprocessors=108)


def configs_named(*names):
    return [
        triton.Config({**dict(zip(names, row[:3], strict=True)), "GROUP_SIZE_M": 8}, *row[3:])
        for row in ROWS
    ]


def kept(configs, arguments, k=8, **options):
    picks = Pruner("triton_matmul", k, **options)(configs, arguments, grid=(1,), warmup=False)
    return [ROWS[configs.index(each)] for each in picks]


def expected(dtype, k=8, **layouts):
    allow = [dict(zip(TUNABLES, row, strict=True)) for row in ROWS]
    tuner = Model.load("triton_matmul").bind(current_machine(), {"dtype": dtype, **layouts}, allow)
    top = tuner.top(k, m=48, n=8192, k=2048)
    return [tuple(each.tunables[name] for name in TUNABLES) for each in top]


def tensors(operands, result, transposed=False):
    shapes = (48, 2048), (8192, 2048) if transposed else (2048, 8192), (48, 8192)
    dtypes = operands, operands, result
    return {
        name: torch.empty(shape, dtype=dtype, device="meta")
        for name, shape, dtype in zip("abc", shapes, dtypes, strict=True)
    }


def test_sizes_come_from_arguments_or_from_shapes_and_names_may_differ():
    usual, half = configs_named("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"), torch.float16
    sizes = {"M": 48, "N": 8192, "K": 2048}
    assert kept(usual, {"a": torch.ones(1, dtype=half), **sizes}) == expected("float16")
    for transposed, layout in ((False, "row"), (True, "col")):
        assert kept(usual, tensors(half, half, transposed)) == expected("float16", b_layout=layout)
    names = {"BLOCK_M": "BM", "BLOCK_N": "BN", "BLOCK_K": "BK", "m": "rows"}
    arguments = {**tensors(half, half), "M": 9999, "rows": 48}
    assert kept(configs_named("BM", "BN", "BK"), arguments, names=names) == expected("float16")


@pytest.mark.parametrize(
    ("a", "b", "m"),
    [
        ((4096, 1, 64), (64, 32), 4096),
        ((8, 512, 64), (8, 64, 32), 4096),
        ((4096, 1, 64), (4096, 64, 32), 1),
    ],
)
def test_a_batch_counts_as_rows_where_a_block_can_hold_them(a, b, m):
    arguments = {"x": torch.empty(a, device="meta"), "w": torch.empty(b, device="meta")}
    assert matmul_sizes(arguments) == {"m": m, "n": 32, "k": 64}


def test_layouts_come_from_strides():
    a, b = torch.empty(48, 64), torch.empty(64, 32)
    for operands, layouts in [
        ((a, b), ["row", "row"]),
        ((a.T.contiguous().T, b.T.contiguous().T), ["col", "col"]),
        ((a, b.T.contiguous()), ["row", "col"]),
        ((torch.empty(48, 32), b, a.T.contiguous().T), ["col", "row"]),  # the result comes first
    ]:
        assert [*operand_layouts(dict(enumerate(operands)), 32, 64).values()] == layouts


@pytest.mark.parametrize(
    ("operands", "result", "more", "dtype"),
    [
        (torch.bfloat16, torch.float32, {}, "bfloat16"),
        (torch.float8_e4m3fn, torch.float16, {}, "float8"),
        (torch.int8, torch.int32, {}, "int8"),
        (torch.float32, torch.float32, {}, "tf32"),
        (torch.float32, torch.float32, {"ALLOW_TF32": False}, "float32"),
        (torch.float32, torch.float32, {"INPUT_PRECISION": "ieee"}, "float32"),
    ],
)
def test_the_data_type_is_the_operands(operands, result, more, dtype):
    arguments = dict(reversed((tensors(operands, result) | more).items()))
    arguments |= {"M": 48, "N": 8192, "K": 2048}
    assert kept(configs_named(*TUNABLES[:3]), arguments, k=99) == expected(dtype, k=99)


def test_on_a_small_gpu_it_keeps_only_what_fits(gpus):
    gpus.device = 1
    rows = kept(configs_named(*TUNABLES[:3]), tensors(torch.float16, torch.float16), k=99)
    assert 0 < len(rows) < len(ROWS)
    assert all(2 * k * (m + n) * (stages - 1) <= 49152 for m, n, k, _, stages in rows)


def test_with_no_gpu_it_still_picks(monkeypatch):
    monkeypatch.setattr(triton.runtime.driver, "_active", None)
    assert len(kept(configs_named(*TUNABLES[:3]), tensors(torch.half, torch.half), k=1)) == 1

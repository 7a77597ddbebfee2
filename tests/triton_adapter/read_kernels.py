"""Small kernels, one for each thing that the reader must follow."""

from interpreted_triton import tl, torch, triton

from runtime_plugin import Machine
from runtime_plugin.adapters.triton.estimates import Estimates

H100 = Machine.gpu(132, 232448, name="h100", architecture="sm_90", cache_bytes=50 << 20)


def meta(*shape, dtype=torch.float16):
    return torch.empty(shape, dtype=dtype, device="meta")


def counts(kernel, grid, warps=4, stages=3, **arguments):
    config = triton.Config({}, num_warps=warps, num_stages=stages)
    return Estimates(kernel, [config], grid, arguments, H100).counts[0]


@triton.jit
def copy(x, y, N, STRIDE, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at * STRIDE, mask=at < N), mask=at < N)


@triton.jit
def matmul(a, b, c, M, N, K, b_row, b_column, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    j, k = tl.program_id(1) * BN + tl.arange(0, BN)[None, :], tl.arange(0, BK)
    left, right = a + i * K + k[None, :], b + k[:, None] * b_row + j * b_column
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        x = tl.load(left, mask=(i < M) & (k[None, :] < K - done), other=0)
        total += tl.dot(x, tl.load(right, mask=(j < N) & (k[:, None] < K - done), other=0))
        left, right = left + BK, right + BK * b_row
    tl.store(c + i * N + j, total.to(c.dtype.element_ty), mask=(i < M) & (j < N))


def matmul_launch(M, N, K, dtype=torch.float16):
    def grid(given):
        return triton.cdiv(M, given["BM"]), triton.cdiv(N, given["BN"])

    shapes = {"a": (M, K), "b": (K, N), "c": (M, N)}
    tensors = {name: meta(*shape, dtype=dtype) for name, shape in shapes.items()}
    return grid, {**tensors, "M": M, "N": N, "K": K, "b_row": N, "b_column": 1}


@triton.jit
def causal_attention(q, k, v, out, BLOCK: tl.constexpr, D: tl.constexpr):
    tile = tl.arange(0, BLOCK)[:, None] * D + tl.arange(0, D)[None, :]
    first = tl.program_id(0) * BLOCK
    queries, total = tl.load(q + first * D + tile), tl.zeros((BLOCK, D), tl.float32)
    for start in range(0, first + BLOCK, BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * D + tile)))
        chances = tl.exp(scores - tl.max(scores, 1)[:, None])
        total += tl.dot(chances.to(tl.float16), tl.load(v + start * D + tile))
    tl.store(out + first * D + tile, total)


@triton.jit
def ragged_sums(x, offsets, out, BLOCK: tl.constexpr):
    start, end = tl.load(offsets + tl.program_id(0)), tl.load(offsets + tl.program_id(0) + 1)
    if start >= end:
        return
    total = tl.zeros((BLOCK,), tl.float32)
    for first in range(start, end, BLOCK):
        at = first + tl.arange(0, BLOCK)
        total += tl.load(x + at, mask=at < end, other=0)
    tl.store(out + tl.program_id(0), tl.sum(total))


@triton.jit
def gather(x, places, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + tl.load(places + at)))


@triton.jit(noinline=True)
def add_one(x, at):
    tl.atomic_add(x + at, 1.0)


@triton.jit
def control(x, y, N, STEP):
    at = 0
    while at < N:
        add_one(x, at)
        at += STEP
    if tl.program_id(0) % 2:
        tl.store(y, 0.0)


@triton.jit
def queued(x, counter, N):
    at = tl.program_id(0)
    while at < N:
        tl.store(x + at, 0.0)
        at = tl.atomic_add(counter, 1)


@triton.jit
def grouped(x, lengths, GROUPS):
    """The programs take the groups' elements in turn."""
    at, start = tl.program_id(0), 0
    for group in range(GROUPS):
        end = start + tl.load(lengths + group)
        while at >= start and at < end:
            tl.store(x + at, 0.0)
            at += tl.num_programs(0)
        start = end


@triton.jit
def segments(x, lengths, GROUPS):
    for group in range(GROUPS):
        for at in range(tl.load(lengths + group)):
            tl.store(x + at, 0.0)


@triton.jit
def doubling(x, N):
    at = 1
    while at < N:
        tl.store(x + at, 0.0)
        at *= 2


@triton.jit
def unpacking(a, b, c, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    i, j, k = tl.arange(0, BM)[:, None], tl.arange(0, BN)[None, :], tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        packed = tl.load(b + (start + k[:, None]) // 8 * BN + j) >> (k[:, None] % 8 * 4)
        left = tl.load(a + i * K + start + k[None, :])
        total = tl.dot(left, (packed & 15).to(tl.float16), total)
    tl.store(c + i * BN + j, total)


@triton.jit
def rows(x, y, BLOCK: tl.constexpr, SCAN: tl.constexpr):
    tl.static_assert(BLOCK >= 32)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + at)
    tl.store(y + at, tl.cumsum(row, 0) if SCAN else row - tl.max(row, 0))


@triton.jit
def by_block_pointer(x, y, M, N, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    source = tl.make_block_ptr(x, (M, N), (N, 1), (first, 0), (BLOCK, BLOCK), (1, 0))
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, N, BLOCK):
        total += tl.load(source, boundary_check=(0, 1))
        source = tl.advance(source, (0, BLOCK))
    tl.store(y + tl.program_id(0), tl.sum(total))


@triton.jit
def by_descriptor(source, y, M, N, BLOCK: tl.constexpr):
    target = tl.make_tensor_descriptor(y, [M, N], [N, 1], [BLOCK, BLOCK])
    for column in range(0, N, BLOCK):
        corner = [tl.program_id(0) * BLOCK, column]
        target.store(corner, source.load(corner))

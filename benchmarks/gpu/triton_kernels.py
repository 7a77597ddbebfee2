"""Kernels as libraries write them, each with its Configs, key, sizes and right answer."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch.nn import functional


class Launch(NamedTuple):
    grid: object
    arguments: dict
    outputs: tuple  # tensors among the arguments
    expected: Callable  # gives them, by PyTorch


class Workload(NamedTuple):
    kernel: Callable
    configs: list
    key: list
    launch: Callable  # takes a function that makes a random tensor, and the sizes
    sizes: list
    small_sizes: tuple


def configs(**values):
    rows = (dict(zip(values, each, strict=True)) for each in itertools.product(*values.values()))
    return [triton.Config(row, row.pop("num_warps"), row.pop("num_stages", 3)) for row in rows]


def matmul(
    a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):  # fmt: skip
    """Row-major. Programs go down 8 rows of tiles at a time, to share b in the L2."""
    in_band = 8 * tl.cdiv(N, BLOCK_N)
    top, place = tl.program_id(0) // in_band * 8, tl.program_id(0) % in_band
    height = tl.minimum(tl.cdiv(M, BLOCK_M) - top, 8)
    i = (top + place % height) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    j = place // height * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(tl.cdiv(K, BLOCK_K)):
        k = step * BLOCK_K + tl.arange(0, BLOCK_K)
        left = tl.load(a + i * K + k[None, :], mask=(i < M) & (k[None, :] < K), other=0.0)
        right = tl.load(b + k[:, None] * N + j, mask=(j < N) & (k[:, None] < K), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + i * N + j, total.to(tl.float16), mask=(i < M) & (j < N))


def matmul_launch(random, m, n, k):
    a, b, c = random(m, k), random(k, n), random(m, n)
    return Launch(
        lambda meta: (triton.cdiv(m, meta["BLOCK_M"]) * triton.cdiv(n, meta["BLOCK_N"]),),
        {"a": a, "b": b, "c": c, "M": m, "N": n, "K": k},
        (c,),
        lambda: (a @ b,),
    )


def attention(q, k, v, out, N, D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr):
    """Causal. Both blocks divide N."""
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    head = tl.program_id(1) * N * D + tl.arange(0, D)[None, :]
    query = tl.load(q + head + rows[:, None] * D)
    peak = tl.full((BLOCK_M,), float("-inf"), tl.float32)
    weight = tl.zeros((BLOCK_M,), tl.float32)
    total = tl.zeros((BLOCK_M, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK_M, BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        scores = tl.dot(query, tl.trans(tl.load(k + head + columns[:, None] * D))) * D**-0.5
        scores = tl.where(rows[:, None] >= columns[None, :], scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares, fading = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        value = tl.load(v + head + columns[:, None] * D)
        total = tl.dot(shares.to(tl.float16), value, total * fading[:, None])
        weight, peak = weight * fading + tl.sum(shares, 1), new_peak
    tl.store(out + head + rows[:, None] * D, (total / weight[:, None]).to(tl.float16))


def attend(q, k, v):
    return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]


def attention_launch(random, heads, n, d):
    q, k, v, out = (random(heads, n, d) for _ in range(4))
    return Launch(
        lambda meta: (n // meta["BLOCK_M"], heads),
        {"q": q, "k": k, "v": v, "out": out, "N": n, "D": d},
        (out,),
        lambda: (attend(q, k, v),),
    )


def attention_backward(
    q, k, v, d_out, log_sums, deltas, d_k, d_v, N,
    D: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    """The gradients of the keys and the values."""
    columns = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    head = tl.program_id(1) * N * D + tl.arange(0, D)[None, :]
    own = head + columns[:, None] * D
    key, value = tl.load(k + own), tl.load(v + own)
    d_key, d_value = tl.zeros((BLOCK_N, D), tl.float32), tl.zeros((BLOCK_N, D), tl.float32)
    for start in range(tl.program_id(0) * BLOCK_N // BLOCK_M * BLOCK_M, N, BLOCK_M):
        rows = start + tl.arange(0, BLOCK_M)
        query = tl.load(q + head + rows[:, None] * D)
        gradient = tl.load(d_out + head + rows[:, None] * D)
        at = tl.program_id(1) * N + rows[None, :]
        shares = tl.exp(tl.dot(key, tl.trans(query)) * D**-0.5 - tl.load(log_sums + at))
        shares = tl.where(rows[None, :] >= columns[:, None], shares, 0.0)
        d_value = tl.dot(shares.to(tl.float16), gradient, d_value)
        d_scores = shares * (tl.dot(value, tl.trans(gradient)) - tl.load(deltas + at))
        d_key = tl.dot(d_scores.to(tl.float16), query, d_key)
    tl.store(d_k + own, (d_key * D**-0.5).to(tl.float16))
    tl.store(d_v + own, d_value.to(tl.float16))


def attention_backward_launch(random, heads, n, d):
    names = ("q", "k", "v", "d_out", "d_k", "d_v")
    tensors = {name: random(heads, n, d) for name in names}
    q, k, v, d_out, d_k, d_v = tensors.values()
    future = torch.full((n, n), -torch.inf, device=q.device).triu(1)
    scores = (q[head].float() @ k[head].float().T * d**-0.5 + future for head in range(heads))
    log_sums = torch.stack([each.logsumexp(1) for each in scores])
    deltas = (attend(q, k, v).float() * d_out).sum(2)

    def expected():
        inputs = [each.detach().requires_grad_() for each in (k, v)]
        return torch.autograd.grad(attend(q, *inputs), inputs, d_out)

    return Launch(
        lambda meta: (n // meta["BLOCK_N"], heads),
        tensors | {"log_sums": log_sums, "deltas": deltas, "N": n, "D": d},
        (d_k, d_v),
        expected,
    )


def norm(x, scale, out, N, BLOCK: tl.constexpr):
    """By each row's root mean square."""
    row = tl.program_id(0) * N
    squares = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, N, BLOCK):
        at = start + tl.arange(0, BLOCK)
        values = tl.load(x + row + at, at < N, 0.0).to(tl.float32)
        squares += values * values
    factor = tl.rsqrt(tl.sum(squares) / N)
    for start in range(0, N, BLOCK):
        at = start + tl.arange(0, BLOCK)
        scaled = tl.load(x + row + at, at < N) * factor * tl.load(scale + at, at < N)
        tl.store(out + row + at, scaled.to(tl.float16), at < N)


def norm_launch(random, rows, n):
    x, scale, out = random(rows, n), random(n), random(rows, n)
    return Launch(
        (rows,),
        {"x": x, "scale": scale, "out": out, "N": n},
        (out,),
        lambda: (x * x.float().square().mean(1, keepdim=True).rsqrt() * scale,),
    )


def scan(x, out, T, D: tl.constexpr, BLOCK_T: tl.constexpr, BLOCK_D: tl.constexpr):
    """Running sums along time, of [batch, T, D]. BLOCK_D divides D."""
    first = tl.program_id(1) * T * D + tl.program_id(0) * BLOCK_D + tl.arange(0, BLOCK_D)[None, :]
    carried = tl.zeros((BLOCK_D,), tl.float32)
    for start in range(0, T, BLOCK_T):
        times = start + tl.arange(0, BLOCK_T)[:, None]
        values = tl.load(x + first + times * D, times < T, 0.0).to(tl.float32)
        sums = tl.cumsum(values, 0) + carried[None, :]
        tl.store(out + first + times * D, sums.to(tl.float16), times < T)
        carried += tl.sum(values, 0)


def scan_launch(random, batch, t, d):
    x, out = random(batch, t, d), random(batch, t, d)
    return Launch(
        lambda meta: (d // meta["BLOCK_D"], batch),
        {"x": x, "out": out, "T": t, "D": d},
        (out,),
        lambda: (x.float().cumsum(1),),
    )


WORKLOADS = {
    "matmul": Workload(
        matmul,
        configs(BLOCK_M=[32, 64, 128], BLOCK_N=[64, 128, 256], BLOCK_K=[32, 64], num_warps=[4, 8]),
        ["M", "N", "K"],
        matmul_launch,
        [(4096, 4096, 4096), (1024, 1024, 1024), (16, 4096, 4096), (128, 11008, 4096)],
        (48, 64, 64),
    ),
    "attention": Workload(
        attention,
        configs(BLOCK_M=[32, 64, 128], BLOCK_N=[32, 64, 128], num_warps=[4, 8], num_stages=[2, 3]),
        ["N", "D"],
        attention_launch,
        [(32, 4096, 128), (32, 1024, 128), (8, 256, 128)],
        (2, 64, 16),
    ),
    "attention_backward": Workload(
        attention_backward,
        configs(BLOCK_M=[32, 64], BLOCK_N=[32, 64, 128], num_warps=[4, 8], num_stages=[2, 3]),
        ["N", "D"],
        attention_backward_launch,
        [(32, 4096, 128), (32, 1024, 128), (8, 256, 128)],
        (2, 64, 16),
    ),
    "norm": Workload(
        norm,
        configs(BLOCK=[256, 1024, 4096], num_warps=[1, 2, 4, 8, 16]),
        ["N"],
        norm_launch,
        [(16384, 4096), (64, 16384), (65536, 768)],
        (3, 300),
    ),
    "scan": Workload(
        scan,
        configs(BLOCK_T=[16, 64, 128], BLOCK_D=[16, 32, 64], num_warps=[2, 8]),
        ["T", "D"],
        scan_launch,
        [(16, 4096, 1024), (2, 8192, 1024), (128, 256, 1024)],
        (2, 40, 64),
    ),
}

"""Where a program relies on repeats: `frozen`, ranks, and PyTorch."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from runtime_plugin import autotune, frozen

CHUNKS = [2, 4, 8]


def test_frozen_tries_nothing_and_keeps_its_answers(clock):
    def make():
        options = {"store": "s", "version": "1", "timer": clock}
        return autotune({"t": CHUNKS}, ["n"], **options)(lambda n, t: clock.spend(1 / t, t))

    step = make()
    with frozen():
        assert {step(n) for n in (5, 500) * 30} == {2} and step.settle(5) == {"t": 2}
        assert not step.timings()
    with frozen():
        assert step(5) == 2
    assert make().settle(5) == {"t": 8}
    with frozen():
        assert {step(5) for _ in range(5000)} == {8}
    assert step.settle(500) == {"t": 8}


class Ranks:
    """Threads, whose `agree` is a maximum over all."""

    def __init__(self, count):
        self.barrier, self.given = threading.Barrier(count, timeout=30), [0.0] * count

    def agree(self, rank, seconds):
        self.given[rank] = seconds
        self.barrier.wait()
        slowest = max(self.given)
        self.barrier.wait()
        return slowest

    def run(self, program):
        with ThreadPoolExecutor(len(self.given)) as pool:
            return list(pool.map(program, range(len(self.given))))


@pytest.mark.parametrize("stores", [[None] * 3, ["s"] * 3, ["warm", "s", None]])
def test_ranks_choose_alike_through_noise_drift_failures_and_inner_tuning(stores, clock):
    def exchange(n, pieces):
        clock.spend(pieces)

    autotune({"pieces": CHUNKS}, ["n"], store="warm", version="1", timer=clock)(exchange).settle(9)
    ranks = Ranks(3)

    def program(rank):
        own, noise, chosen = type(clock)(), random.Random(rank), []
        inner = autotune({"t": range(1, 3 + rank)}, timer=own)(lambda t: own.spend(t / 100))

        @autotune(
            {"pieces": CHUNKS},
            ["n"],
            store=stores[rank],
            version="1",
            timer=own,
            agree=lambda seconds: ranks.agree(rank, seconds),
        )
        def exchange(n, pieces):
            chosen.append(pieces)
            inner()
            if noise.random() < 0.01:
                raise ValueError
            cost = pieces**3 if len(chosen) > 1000 and rank == 1 else 8 / pieces
            own.spend(cost * noise.uniform(1, 1.2))

        for n in itertools.islice(itertools.cycle([9, 1000]), 4000):
            with suppress(ValueError):
                exchange(n)
            if rank == 0:
                exchange.best(n + 1)
        return chosen

    first, *others = ranks.run(program)
    assert others == [first] * 2
    assert max(CHUNKS, key=first[700:1000].count) == 8
    assert max(CHUNKS, key=first[-300:].count) == 2


def test_a_configuration_that_fails_on_one_rank_is_dropped_on_all(clock):
    ranks = Ranks(2)

    def program(rank):
        own = type(clock)()

        @autotune({"t": CHUNKS}, timer=own, skip=MemoryError, agree=lambda s: ranks.agree(rank, s))
        def step(t):
            if (rank, t) == (1, 8):
                raise MemoryError
            own.spend(1 / t)

        return step.settle()

    assert ranks.run(program) == [{"t": 4}] * 2


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def wave(torch, clock):
    """The largest chunk is the fastest, until `wave.power` is changed."""

    @autotune({"chunk": CHUNKS}, lambda x: {"n": len(x)}, timer=clock)
    def wave(x, *, chunk):
        clock.spend(chunk**wave.power, chunk)
        return torch.cat([part.sin() * chunk for part in x.split(chunk)])

    wave.power = -1
    return wave


def test_deterministic_mode_and_a_recorded_graph_try_nothing(torch, wave, clock, monkeypatch):
    x = torch.ones(16)
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
        for _ in range(30):
            wave(x)
    torch._C._set_deterministic_algorithms(True)  # the public call imports the whole compiler
    try:
        for _ in range(30):
            wave(x)
    finally:
        torch._C._set_deterministic_algorithms(False)
    assert set(clock.runs) == {2} and wave.settle(x) == {"chunk": 8}


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("is_settled", [False, True])
def test_a_checkpoint_recomputes_with_its_forward_choice(torch, wave, clock, reentrant, is_settled):
    from torch.utils.checkpoint import checkpoint

    def step(calls_between):
        x = torch.zeros(16, requires_grad=True)
        y, chunk = checkpoint(wave, x, use_reentrant=reentrant), clock.runs[-1]
        for _ in range(calls_between):
            wave(x.detach())
        y.sum().backward()
        assert x.grad[0] == chunk == clock.runs[-1]
        return chunk

    if is_settled:
        wave.settle(torch.ones(16))
    first, best = (8, 2) if is_settled else (2, 8)
    assert {step(0) for _ in range(3 if is_settled else 30)} == {first}
    wave.power = 3 if is_settled else -1
    assert step(1500 if is_settled else 100) == first
    assert wave.best(torch.ones(16)) == {"chunk": best}
    assert is_settled or step(0) == best


def test_torch_compile_traces_the_choice(torch, clock):
    class Layer(torch.nn.Module):
        @autotune({"scale": [3, 4]}, lambda x: {"n": len(x)}, constraints=["n % scale == 0"])
        def forward(self, x, *, scale):
            return x * scale

    @autotune({"way": [torch.neg, torch.abs]}, lambda x: {"n": len(x), "t": x.dtype}, timer=clock)
    def unary(x, *, way):
        if not torch.compiler.is_compiling():
            clock.spend(1 if way is torch.abs else 2)
        return way(x)

    layer = Layer()
    unary.settle(torch.ones(8))
    whole = torch.compile(lambda x: layer(unary(x)), backend="eager", fullgraph=True)
    assert [whole(torch.ones(n))[0] for n in (8, 9, 16)] == [4, 3, 4]
    direct = torch.compile(unary, backend="eager", fullgraph=True)
    assert {int(direct(torch.ones(n))[0]) for n in range(8, 28)} == {1}
    assert direct(torch.ones(8), way=torch.neg)[0] == -1

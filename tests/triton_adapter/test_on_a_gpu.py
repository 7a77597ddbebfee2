"""What a stand-in cannot show: streams, graphs and the driver's own limits."""

import pytest
from interpreted_triton import tl, torch, triton

import seqtune
from seqtune.triton import autotune, current_machine

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CONFIGS = [triton.Config({"BLOCK": block}) for block in (128, 512, 2048)]
N = 1_000_003
BUSY = 200_000_000  # cycles, about 0.1 s


@triton.jit
def add(x, y, N, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(y + at, at < N) + tl.load(x + at, at < N), at < N)


@triton.jit
def count(x, y, N, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y, tl.sum(tl.load(x + at, at < N, 0.0)))


@triton.jit
def product(a, b, c, K, BLOCK: tl.constexpr):
    """Of [128, K] and [K, 128]."""
    at, total = tl.arange(0, 128), tl.zeros((128, 128), tl.float32)
    for start in range(0, K, BLOCK):
        k = start + tl.arange(0, BLOCK)
        left = tl.load(a + at[:, None] * K + k[None, :])
        total = tl.dot(left, tl.load(b + k[:, None] * 128 + at[None, :]), total)
    tl.store(c + at[:, None] * 128 + at[None, :], total)


def tuned(kernel):
    return autotune(CONFIGS, ["N"], trials=len(CONFIGS))(kernel)


def launch(kernel, x, y):
    kernel[lambda meta: (triton.cdiv(N, meta["BLOCK"]),)](x, y, N)


def filled(value):
    return torch.full((N,), float(value), device="cuda")


def test_the_machine_is_the_drivers():
    board, (_, device, group, _) = torch.cuda.get_device_properties(), current_machine().levels
    assert device["children"] == board.multi_processor_count
    assert group["bytes"] == board.shared_memory_per_block_optin
    assert 1e11 < device["bandwidth"] < 2e13


@pytest.mark.parametrize(("kernel", "first", "others"), [(add, 3, 3), (count, N + 2, 2)])
def test_a_kernel_that_accumulates_runs_once(kernel, first, others):
    kernel, y = tuned(kernel), filled(2)
    launch(kernel, filled(1), y)
    assert len(kernel.configs_timings) == len(CONFIGS)
    assert y[0] == first and (y[1:] == others).all()


def test_work_that_is_queued_on_a_stream_is_kept():
    x, y, kernel = filled(1), filled(0), tuned(add)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY)
        y += 10
        launch(kernel, x, y)
    torch.cuda.synchronize()
    assert (y == 11).all()


def test_another_streams_write_beside_the_output_is_kept():
    x, pool, kernel = filled(1), torch.zeros(2, N, device="cuda"), tuned(add)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10 * BUSY)
        pool[1] += 10
    launch(kernel, x, pool[0])
    torch.cuda.synchronize()
    assert (pool[0] == 1).all() and (pool[1] == 10).all()


@pytest.mark.parametrize("warm_ups", [0, 1])
def test_a_graph_holds_one_launch(warm_ups):
    x, y, kernel, graph = filled(1), filled(0), tuned(add), torch.cuda.CUDAGraph()
    for _ in range(warm_ups):
        launch(kernel, x, y)
    with torch.cuda.graph(graph):
        launch(kernel, x, y)
    for _ in range(3):
        graph.replay()
    launch(kernel, x, y)
    assert (y == warm_ups + 4).all() and len(kernel.configs_timings) == len(CONFIGS)


def test_a_config_that_does_not_fit_is_passed_over():
    configs = [triton.Config({"BLOCK": block}, num_stages=4) for block in (512, 32)]
    kernel = autotune(configs, ["K"], trials=2)(product)
    a, b = (torch.ones(shape, device="cuda").half() for shape in [(128, 2048), (2048, 128)])
    kernel[(1,)](a, b, c := torch.zeros(128, 128, device="cuda"), 2048)
    assert kernel.best_config is configs[1] and (c == 2048).all()


def test_the_decorator_runs_each_call_once_and_a_graph_is_no_trial():
    y, graph = filled(0), torch.cuda.CUDAGraph()

    @seqtune.autotune({"parts": [1, 2, 4]})
    def step(y, *, parts):
        for each in y.chunk(parts):
            each += 1

    with torch.cuda.graph(graph):
        step(y)
    assert not step.timings()
    for _ in range(20):
        graph.replay()
        step(y)
    assert step.timings() and (y == 40).all()


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_the_decorator_times_the_gpus_work_and_not_its_launch(library):
    y = filled(0) if library == "torch" else pytest.importorskip("cupy").zeros(N)

    @seqtune.autotune({"launches": [1, 10]})
    def step(y, *, launches):
        for _ in range(launches):
            torch.cuda._sleep(BUSY // 2 // launches**3)

    assert step.settle(y) == {"launches": 10}

"""Trials leave no trace. Triton compiles these kernels, and its interpreter runs each launch."""

import random

import pytest
from interpreted_triton import StandInGpu, interpreted, tl, torch, triton
from torch.utils.checkpoint import checkpoint
from triton.tools.tensor_descriptor import TensorDescriptor

from runtime_plugin.adapters.triton import saved_tensors
from seqtune.triton import autotune, install, summary, uninstall

BLOCKS = (16, 32, 64)
CONFIGS = [triton.Config({"BLOCK": block}) for block in BLOCKS]
SIZE = 128  # of the buffers' rows, which every length fits

jit = triton.jit(do_not_specialize=["N", "D"], do_not_specialize_on_alignment=["x", "y"])


@jit
def axpy(x, y, N, D, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(y + at, at < N) + D * tl.load(x + at, at < N), at < N)


@jit
def shift(x, y, N, D, BLOCK: tl.constexpr):
    """It writes whole blocks, so a loser writes where the winner does not."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at) + BLOCK)


@jit
def total(x, y, N, D, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert(BLOCK < 64)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y, tl.sum(tl.load(x + at) if EVEN else tl.load(x + at, at < N, 0.0)))


@pytest.fixture
def gpu():
    with StandInGpu(lambda launch: abs(launch["BLOCK"] - 30), computes=True) as gpu:
        yield gpu


def launch(kernel, x, y, n, d=2, **config):
    kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n, d, **config)


def random_program(rng):
    """A kernel, the options of its `autotune`, and its calls: a length, a key, and two views."""
    kernel = rng.choice([axpy, shift, total])
    if kernel is total:
        kernel = triton.heuristics({"EVEN": lambda named: named["N"] % 64 == 0})(kernel)
    hook = rng.choice([None, None, lambda named: named["x"][0].fill_(named["BLOCK"])])
    configs = [triton.Config({"BLOCK": each}, pre_hook=rng.choice([None, hook])) for each in BLOCKS]
    options = rng.choice([
        {},
        {"restore_value": ["y"]},
        {"reset_to_zero": ["y"]},
        {"pre_hook": lambda named, reset_only=False: named["y"].zero_()},
        {"post_hook": lambda named, exception: named["x"].mul_(2)},
    ])  # fmt: skip
    starts = [(0, SIZE), (0, 0), (4, 0), (SIZE, 8)]
    calls = [(rng.choice([5, 64, 100]), rng.choice([2, 3]), *rng.choice(starts)) for _ in range(4)]
    return kernel, rng.sample(configs, len(configs)), options, calls


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_choose_as_triton_and_leave_what_one_launch_would(gpu, seed):
    rng = random.Random(seed)
    kernel, configs, options, calls = random_program(rng)
    costs = {(block, d): rng.randint(1, 4) for block in BLOCKS for d in (2, 3)}
    gpu.seconds = lambda launch: launch["N"] * costs[launch["BLOCK"], launch["D"]]
    theirs = triton.autotune(configs, ["D"], **options)(kernel)
    ours = autotune(configs, ["D"], trials=len(configs), **options)(kernel)
    memory = torch.arange(3.0 * SIZE)
    for n, d, *starts in calls:
        scratch, expected = memory.clone(), memory.clone()
        gpu.computes = False
        launch(theirs, *(scratch[at : at + n] for at in starts), n, d)
        gpu.computes = True
        launch(ours, *(memory[at : at + n] for at in starts), n, d)
        assert ours.best_config is theirs.best_config
        once = triton.autotune([theirs.best_config], [])(kernel)
        launch(once, *(expected[at : at + n] for at in starts), n, d)
        assert torch.equal(memory, expected)


@pytest.mark.parametrize("compiled", [True, False])
def test_every_run_of_a_trial_sees_the_callers_input(gpu, compiled):
    x, seen = torch.zeros(SIZE), []

    def do_bench(call, quantiles):
        for _ in range(3):
            seen.append(float(x[0]))
            call()
        return [1.0] * 3

    kernel = shift if compiled else interpreted(shift.fn)
    launch(autotune(CONFIGS, [], do_bench=do_bench, trials=3)(kernel), x, x.view(2, -1)[0], 16)
    assert seen == [0] * 9 and x[0] == 16


def test_only_outputs_are_saved_and_of_a_large_storage_only_the_view(gpu, monkeypatch):
    copied, clone = [], torch.Tensor.clone
    monkeypatch.setattr(torch.Tensor, "clone", lambda x: copied.append(x.nbytes) or clone(x))
    monkeypatch.setattr(saved_tensors, "MAX_WHOLE_STORAGE", 1000)
    pool = torch.zeros(1000)
    launch(autotune(CONFIGS, [], trials=3)(axpy), torch.ones(50), pool[100:150], 50)
    assert copied == [200] and pool.sum() == 100


def test_one_input_has_one_output_and_autograd_sees_no_write(gpu):
    kernel, outputs = autotune(CONFIGS, ["N"], trials=3)(shift), []

    def forward(weight):
        y = torch.zeros(SIZE)
        product = weight * y  # which saves y
        launch(kernel, torch.zeros(SIZE), y, 64)
        outputs.append(float(y[0]))
        return product.sum()

    for _ in range(2):
        weight = torch.ones(SIZE, requires_grad=True)
        checkpoint(forward, weight, use_reentrant=False, early_stop=False).backward()
    forward(weight).backward()
    assert outputs == [32] * 5


def test_a_sum_by_atomics_is_put_back_outside_its_timing(gpu):
    y, seen = torch.zeros(1), []

    def do_bench(call, quantiles):
        call(), call()
        seen.append(float(y))
        return [1.0] * 3

    kernel = autotune(CONFIGS[:2], [], do_bench=do_bench, trials=2)(total)
    launch(kernel, torch.ones(64), y, 64, EVEN=True)
    assert seen == [128, 128] and y == 64


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
def test_a_nested_tensor_and_a_key_beyond_63_bits(gpu):
    y = torch.nested.nested_tensor([torch.zeros(32)] * 2)
    gpu.computes, gpu.seconds = False, lambda launch: launch["y"].add_(1).numel()
    launch(autotune(CONFIGS, ["D"], trials=3)(axpy), torch.ones(64), y, 64, 2**63 + 5)
    assert gpu.benchmarks == 3 and all((each == 1).all() for each in y)


def test_under_inference_mode(gpu):
    with torch.inference_mode():
        y = torch.zeros(SIZE)
    launch(autotune(CONFIGS, [], trials=3)(axpy), torch.ones(1).expand(SIZE).contiguous(), y, SIZE)
    assert gpu.benchmarks == 3 and torch.equal(y, torch.full((SIZE,), 2.0))


@triton.jit
def add_through_descriptor(y, pair, BLOCK: tl.constexpr):
    y.store([0], y.load([0]) + 1)
    tl.atomic_add(pair[1], tl.load(pair[0]))


def test_descriptors_tuples_and_reinterpreted_tensors(gpu):
    def set_block(named):
        named["y"].block_shape = [named["BLOCK"]]

    configs = [triton.Config({"BLOCK": block}, pre_hook=set_block) for block in (64, 32)]
    y, step, count = torch.zeros(SIZE), torch.ones(1).int(), torch.zeros(1)
    pair = (step, triton.reinterpret(count, tl.int32))
    kernel = autotune(configs, [], trials=2)(add_through_descriptor)
    kernel[(1,)](TensorDescriptor.from_tensor(y, [16]), pair)
    assert gpu.benchmarks == 2 and y.sum() == 32 and count.view(torch.int32) == 1


@triton.jit
def add_to_each(step, *counts, BLOCK: tl.constexpr, KIND: tl.constexpr):
    for at in tl.static_range(len(counts)):
        tl.atomic_add(counts[at], tl.load(step))


def test_any_number_of_arguments_and_any_kind_of_value(gpu):
    def seconds(launch):
        for each in launch["counts"]:
            each += 1
        return 1.0

    gpu.seconds, gpu.computes, counts = seconds, False, [torch.zeros(1) for _ in range(3)]
    kinds = (tl.constexpr("relu"), tl.float16, None)
    configs = [triton.Config({"BLOCK": 16, "KIND": kind}) for kind in kinds]
    autotune(configs, [])(add_to_each)[(1,)](torch.ones(1), *counts)
    assert gpu.benchmarks == 3 and sum(counts) == 3


@triton.jit
def add_through_table(table, BLOCK: tl.constexpr):
    tl.atomic_add(tl.load(table).to(tl.pointer_type(tl.float32)), 1.0)


def test_memory_out_of_reach_is_written_once_unless_the_program_expects_triton(gpu):
    count = torch.zeros(1)
    table = torch.tensor([count.data_ptr()])
    autotune(CONFIGS, [])(add_through_table)[(1,)](table)
    assert count == 1 and gpu.benchmarks == 0 and "none of its arguments" in summary()
    install(quiet=True)
    try:
        triton.autotune(CONFIGS, [])(add_through_table)[(1,)](table)
    finally:
        uninstall()
    assert gpu.benchmarks > 1


@pytest.mark.parametrize("lacking", ["copy", "benchmarker"])
def test_with_no_memory_the_best_guess_runs_once_and_is_not_stored(
    gpu, lacking, monkeypatch, tmp_path
):
    def fail(*_, **__):
        raise torch.OutOfMemoryError("out of memory")

    def do_bench(call, quantiles):
        call()
        fail()

    y = torch.zeros(SIZE)
    with monkeypatch.context() as patch:
        if lacking == "copy":
            patch.setattr(torch.Tensor, "clone", fail)
        kernel = autotune(CONFIGS, [], store=tmp_path, do_bench=do_bench)(axpy)
        launch(kernel, torch.ones(SIZE), y, SIZE)
    assert y.sum() == 2 * SIZE and list(kernel.cache.values()) == [kernel.best_config]
    launch(autotune(CONFIGS, [], store=tmp_path, trials=3)(axpy), torch.ones(SIZE), y, SIZE)
    assert gpu.benchmarks == 3


def test_an_interrupt_leaves_no_trace(gpu):
    def do_bench(call, quantiles):
        call()
        raise KeyboardInterrupt

    y = torch.zeros(SIZE)
    with pytest.raises(KeyboardInterrupt):
        launch(autotune(CONFIGS, [], do_bench=do_bench)(shift), torch.ones(SIZE), y, SIZE)
    assert not y.any()

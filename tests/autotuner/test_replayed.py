"""The figures of docs/results.md, on fewer seeds and GPUs than benchmarks/autotuner/replay.py."""

import importlib
import itertools

import numpy as np
import pytest
from toolchain import ROOT


@pytest.fixture
def replay(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks/autotuner")
    return importlib.import_module("replay")


@pytest.mark.parametrize(
    ("name", "with_32", "with_100"),
    [("gemm_gpu", 0.9, 0.93), ("conv2d_gpu", 0.9, 0.93), ("conv2d_gpu_mixed", 0.8, 0.85)],
)
def test_with_no_model_it_beats_as_many_random_picks(replay, name, with_32, with_100):
    ours, random = [], []
    for recorded in itertools.islice(replay.held_out(name), 3):
        shares = replay.space_shares(recorded, seeds=2, peers=False)
        ours += shares["Autotuner"]
        times, chance = recorded.seconds[0], np.random.default_rng(0)
        picks = chance.choice(times, (200, max(replay.TRIALS)))
        random.append([times.min() / picks[:, :count].min(axis=1) for count in replay.TRIALS])
    ours, random = np.exp(np.log(ours).mean(axis=0)), np.exp(np.log(random).mean(axis=(0, 2)))
    assert (ours > random).all() and ours[1] > with_32 and ours[2] > with_100


@pytest.mark.parametrize(
    ("model", "met", "unmet", "slowdown"),
    [("", 0.97, 0.945, 1.11), ("triton_matmul", 0.985, 0.96, 1.06)],
)
def test_inductors_stream(replay, model, met, unmet, slowdown):
    recorded = replay.inductor()
    mean = replay.mean_outcome(recorded, replay.autotuner(recorded, replay.STREAM_TRIALS, model), 1)
    assert mean.met > met and mean.unmet > unmet and mean.slowdown < slowdown


def test_aiters_stream_with_21_timings_a_shape(replay):
    recorded = replay.recording("aiter_moe_stage1", "AMD_256CU")
    method = replay.autotuner(recorded, replay.AITER_TRIALS, timings=replay.AITER_TIMINGS)
    mean = replay.mean_outcome(recorded, method, 3)
    assert mean.met > 0.92 and mean.timings <= 21

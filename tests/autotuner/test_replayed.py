"""The figures of docs/results.md, on fewer seeds than benchmarks/autotuner/replay.py."""

import importlib

import numpy as np
import pytest
from toolchain import ROOT

from runtime_plugin import autotune


@pytest.fixture
def replay(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks/autotuner")
    return importlib.import_module("replay")


@pytest.mark.parametrize(
    ("name", "with_32", "with_100"),
    [("gemm_gpu", 0.9, 0.93), ("conv2d_gpu", 0.9, 0.93), ("conv2d_gpu_mixed", 0.74, 0.82)],
)
def test_with_no_model_it_beats_as_many_random_picks(replay, name, with_32, with_100):
    means = replay.mean_shares(replay.held_out(name), 4 if name.endswith("mixed") else 2, False, 0)
    for ours in (means["Autotuner"], means["From the least"]):
        assert (ours > means["Random"]).all() and ours[1] > with_32 and ours[2] > with_100


@pytest.mark.parametrize("name", ["gemm_gpu", "conv2d_gpu", "conv2d_gpu_mixed"])
def test_the_decorators_eight_trials_beat_eight_random_picks(replay, name):
    def lead(recorded):
        now, noise = [0.0], np.random.default_rng(0)

        @autotune(recorded.configurations, trials=8, timer=lambda: now[0])
        def run(**tunables):
            now[0] += seconds(tunables) * noise.lognormal(0, 0.02)

        def seconds(tunables):
            values = tuple(tunables[each] for each in recorded.configurations[0])
            return recorded.seconds[0, recorded.numbers[values]]

        return replay.methods.random_end(recorded, 8) / seconds(run.settle())

    leads = [lead(replay.recording(name, gpu)) for gpu in sorted(replay.machines_of(name))[:4]]
    assert np.log(leads).mean() > 0


@pytest.mark.parametrize(
    ("model", "met", "unmet", "slowdown"),
    [("", 0.965, 0.945, 1.12), ("triton_matmul", 0.985, 0.96, 1.07)],
)
def test_inductors_stream(replay, model, met, unmet, slowdown):
    """The bounds leave room for chance, since six streams are few."""
    recorded = replay.inductor()
    mean = replay.mean_outcome(recorded, replay.autotuner(recorded, replay.STREAM_TRIALS, model), 6)
    assert mean.met > met and mean.unmet > unmet and mean.slowdown < slowdown


def test_aiters_stream_with_21_timings_a_shape(replay):
    recorded = replay.recording("aiter_moe_stage1", "AMD_256CU")
    method = replay.autotuner(recorded, replay.AITER_TRIALS, timings=replay.AITER_TIMINGS)
    mean = replay.mean_outcome(recorded, method, 3)
    assert mean.met > 0.92 and mean.timings <= 21

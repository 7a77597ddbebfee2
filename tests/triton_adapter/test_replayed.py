"""The figures of benchmarks/programs/replay.py, with the constants as built and with no compile."""

import importlib
import math
from statistics import fmean

import pytest
from interpreted_triton import StandInGpu
from toolchain import ROOT

from runtime_plugin import estimator
from runtime_plugin.adapters.triton.configs import rows_of


@pytest.fixture
def benchmark(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks/programs")
    with StandInGpu():
        yield importlib.import_module("policy_constants")


@pytest.mark.parametrize(
    ("name", "first", "choice", "most_compiles"),
    [
        ("attention", 0.97, 0.99, 4),
        ("matmul", 0.95, 0.98, 4),
        ("rows", 0.96, 0.97, 4),
        ("attention_backward", 0.65, 0.8, 8),  # a compile's spills add the rest
    ],
)
def test_the_first_pick_and_the_policys_choice(benchmark, name, first, choice, most_compiles):
    cases, picks, outcomes = benchmark.cases, [], []
    for case in filter(cases.is_scored, cases.launches(name, stride=36)):
        machine = cases.machine_at(case.machine)
        estimates = [
            estimator.estimate(each, machine).seconds if each else math.inf
            for each in cases.read(case).counts
        ]
        picks.append(cases.share(case.seconds, estimates))
        outcomes.append(benchmark.replay(rows_of(case.configs), estimates, case.seconds.tolist()))
    shares, compiles = zip(*outcomes, strict=True)
    assert cases.mean_share(picks) >= first
    assert cases.mean_share(shares) >= choice and fmean(compiles) <= most_compiles

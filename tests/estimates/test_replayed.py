"""The estimator's figures on public GPU timings, with the constants as built."""

import importlib

import numpy as np
import pytest
from toolchain import ROOT


@pytest.fixture
def sweeps(shared_data, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks/estimates")
    return importlib.import_module("sweeps")


def share(sweeps, name, query=None):
    table = sweeps.table_of(name)
    found = sweeps.tiled_sweeps(name, table.query(query) if query else table)
    return sweeps.mean_share(np.concatenate([each.picks(None) for each in found]))


@pytest.mark.parametrize(
    ("name", "query", "least"),
    [
        (
            "inductor_mm",
            "machine == 'A100_unspecified' and dtype in ('float16', 'bfloat16')",
            0.965,
        ),
        ("inductor_mm", "machine == 'H100_unspecified' and dtype in ('float16', 'bfloat16')", 0.95),
        ("inductor_mm", "machine == 'H100_unspecified' and dtype == 'tf32'", 0.97),
        ("triton_matmul_square", None, 0.93),
        ("gemm_gpu", None, 0.9),
        ("conv2d_gpu", None, 0.9),
        ("conv2d_gpu_mixed", None, 0.75),
        ("attention_tiles", None, 0.95),
    ],
)
def test_the_pick_is_near_the_optimum(sweeps, name, query, least):
    assert share(sweeps, name, query) >= least


def test_so_it_is_for_plain_loop_nests(sweeps):
    shares = [share(sweeps, name) for name in sweeps.LOOP_NESTS]
    assert np.mean(shares) >= 0.93
    assert min(shares) >= 0.85


@pytest.mark.parametrize("name", ["inductor_mm", "triton_matmul_square"])
def test_what_is_offered_ran_and_what_ran_is_offered(sweeps, name):
    rows, failed, refused = sweeps.launch_errors(name)
    assert failed + refused < 0.02 * rows

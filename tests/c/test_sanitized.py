"""Builds tests/CMakeLists.txt under each sanitizer, and runs its cases and its fuzz targets."""

import os
import platform
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from toolchain import ROOT, cmake_build, lacking, need, run

from offline_trainer import train_predictor
from offline_trainer.data.timings import read_timings
from offline_trainer.kernels import load_kernel
from offline_trainer.learn.flat.flat_trainer import train_flat
from runtime_plugin import Model

BUNDLED = ("matmul", "conv2d", "triton_matmul")
FLAT_LEARNERS = (None, "forest", "svr", "transform")  # between them, every kind of graph
FUZZ = ROOT / "tests/fuzz"
KERNEL = """
name = "scale"
sizes = ["n"]
tunables = ["block", "schedule"]
constraints = ["block * 4 <= multiprocessor.bytes", "block <= max(n, 16) * 8"]
variants = { wide = [0, 1] }
"""


def sanitized_build(factory, sanitizer):
    if not os.environ.get("SEQTUNE_REQUIRE_TOOLS"):
        pytest.skip("takes three minutes: set SEQTUNE_REQUIRE_TOOLS, as CI does")
    need("clang")
    build = factory.mktemp(sanitizer)
    return cmake_build(ROOT / "tests", build, f"-DSANITIZER={sanitizer}", env={"CC": "clang"})


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    return sanitized_build(tmp_path_factory, "address")


@pytest.fixture(scope="module")
def thread(tmp_path_factory):
    return sanitized_build(tmp_path_factory, "thread")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A predictor, and then flat models."""
    folder = tmp_path_factory.mktemp("models")
    random = np.random.default_rng(0)
    times = np.outer(random.uniform(1, 9, 12), random.uniform(1, 9, 6))
    matrix = pd.DataFrame(times * random.uniform(0.8, 1.2, times.shape))
    matrix.add_prefix("program ").rename("system {}".format).to_csv(
        folder / "times.csv", index_label="system"
    )
    train_predictor(folder / "times.csv").save(folder / "predictor.onnx")

    (folder / "scale.toml").write_text(KERNEL)
    rows = [
        (machine, wide, n, block, schedule, n / block * cost + block * (1 + wide))
        for machine in ("gpu1", "gpu2")
        for wide in (0, 1)
        for n in 4 ** np.arange(4, 12)
        for block in 2 ** np.arange(4, 11)
        for schedule, cost in (("static", 1.0), ("dynamic", 1.5 if n < 10**5 else 0.7))
    ]
    table = pd.DataFrame(rows, columns=["machine", "wide", "n", "block", "schedule", "seconds"])
    timings = read_timings(load_kernel(folder / "scale.toml"), table)
    for learner in FLAT_LEARNERS:
        train_flat(timings, learner).save(folder / f"{learner}.onnx")
    tiled = load_kernel("triton_matmul")
    few = {name: values[1:3] for name, values in tiled.values.items()}
    Model.declare(replace(tiled, values=few, default={})).save(folder / "declared.onnx")
    return [folder / f"{name}.onnx" for name in ("predictor", *FLAT_LEARNERS, "declared")]


def run_sanitized(*command, **options):
    """Older sanitizers crash at start-up where addresses are as random as new kernels make them."""
    fixed = ["setarch", platform.machine(), "-R"]
    allowed = shutil.which("setarch") and subprocess.run([*fixed, "true"]).returncode == 0
    return run(*(fixed if allowed else []), *command, **options)


def run_case(build, case, files, env=None):
    printed = run_sanitized(build / "c_tests", case, *files, *BUNDLED, env=env)
    assert printed.split() == ["passed"] * (len(files) - 1 + len(BUNDLED))


@pytest.mark.parametrize(
    "case",
    [
        "threads",
        "autotuner_threads",
        "store_threads_and_forks",
        "store_signals",
        "fork",
        "small_stack",
        "failed_allocations",
        "autotuner_failed_allocations",
        "autotuner_nulls",
        "decide_never_allocates",
        "any_order_of_freeing",
        "declarations",
        "nulls",
        "struct_sizes",
    ],
)
def test_under_address_and_undefined_behaviour_sanitizers(address, files, case):
    run_case(address, case, files)


@pytest.mark.parametrize("case", ["threads", "autotuner_threads", "store_threads_and_forks"])
def test_under_the_thread_sanitizer(thread, files, case):
    run_case(thread, case, files)


def test_a_locale_with_decimal_commas(address, files, tmp_path):
    need("localedef")
    try:
        run("localedef", "--inputfile=de_DE", "--charmap=ISO-8859-1", tmp_path / "de_DE")
    except AssertionError:
        lacking("the sources of the locale de_DE")
    run_case(address, "locale", files, env={"LOCPATH": tmp_path, "LC_ALL": "de_DE"})


@pytest.mark.parametrize("target", sorted(path.stem for path in FUZZ.glob("fuzz_*.c")))
def test_a_short_seeded_fuzz_run(address, tmp_path, target):
    seeds = FUZZ / "seeds" / target.removeprefix("fuzz_")
    is_slow = target == "fuzz_store" or any(seeds.glob("*.onnx"))  # each run decides something
    runs = 3000 if is_slow else 30000
    run_sanitized(address / target, "-seed=1", f"-runs={runs}", tmp_path, seeds, cwd=tmp_path)
    assert any(tmp_path.iterdir()), "the fuzzer reached no new code"

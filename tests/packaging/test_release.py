"""What `make wheels` built, installed from the package index into empty environments.

SEQTUNE_DIST names the folder of wheels and sdists. SEQTUNE_NEWEST_PYTHON and
SEQTUNE_FREE_THREADED_PYTHON name two more interpreters.
"""

import platform
import sys

import pytest
from installs import CLEAN, Environment, built, named
from toolchain import ROOT, need, run

MOST_RUNTIME_BYTES = 15_000_000
# Between them, these reach every dependency.
TESTS_AT_THE_FLOORS = (
    "graph/test_export.py",
    "learners/test_conformance.py",
    "matrix/test_select_and_plot.py",
    "report",
    "tables",
    "timings/test_tables.py",
)


def install(environment, *arguments):
    need("uv")
    command = ("uv", "pip", "install", "--python", environment.python, *arguments)
    run(*command, cwd=environment.folder, env={**CLEAN, "SKBUILD_CMAKE_BUILD_TYPE": "None"})


@pytest.mark.parametrize("name", ["seqtune", "seqtune_runtime"])
def test_a_wheel_serves_every_python_on_an_old_linux(name):
    wheel, tag = built(f"{name}-*-cp311-abi3-*.whl"), f"manylinux_2_17_{platform.machine()}"
    need("auditwheel", "abi3audit")
    assert tag in wheel.name and f'"{tag}"' in run("auditwheel", "show", wheel)
    run("abi3audit", "--strict", wheel)


@pytest.mark.parametrize("newest", [False, True], ids=["this", "newest"])
def test_the_runtime_is_small_and_needs_only_what_it_declares(tmp_path, newest):
    python = named("SEQTUNE_NEWEST_PYTHON") if newest else sys.executable
    environment = Environment(python, tmp_path)
    empty = environment.bytes()
    install(environment, "--compile-bytecode", built("seqtune_runtime-*.whl"))
    assert environment.bytes() - empty <= MOST_RUNTIME_BYTES
    environment.check_runtime()
    code = "import seqtune; seqtune.Model.load('matmul', engine='onnxruntime')"
    assert "pip install onnxruntime" in environment.complaint("python", "-c", code)


def test_the_trainer_works_on_the_newest_python(tmp_path):
    environment = Environment(named("SEQTUNE_NEWEST_PYTHON"), tmp_path)
    install(environment, built("seqtune-*.whl"))
    environment.check_trainer()


def test_the_runtime_leaves_the_gil_off(tmp_path):
    environment = Environment(named("SEQTUNE_FREE_THREADED_PYTHON"), tmp_path)
    install(environment, built("seqtune_runtime-*.tar.gz"))
    code = "import seqtune.triton, sys; print(sys._is_gil_enabled())"
    assert environment.run("python", "-c", code) == "False\n"
    environment.check_runtime()


def test_the_lowest_versions_of_the_dependencies_work(tmp_path):
    wheel, environment = built("seqtune-*.whl"), Environment(sys.executable, tmp_path)
    lowest = ("--resolution", "lowest-direct", "--only-binary", ":all:")
    install(environment, *lowest, "-r", ROOT / "pyproject.toml", "--extra", "tables")
    install(environment, "--no-deps", wheel)
    environment.check_trainer()
    install(environment, "pytest")
    tests = [ROOT / "tests" / name for name in TESTS_AT_THE_FLOORS]
    environment.run("pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/in", *tests)

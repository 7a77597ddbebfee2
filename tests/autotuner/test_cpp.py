"""seqtune.hpp, and through it the store as a program with no Python sees it."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from toolchain import ROOT, STRICT, cmake_build, need, run

from runtime_plugin import Autotuner, Model

HERE = Path(__file__).parent
NAP = {"name": "nap", "sizes": ["n"], "tunables": ["ms"], "values": {"ms": [9, 1, 5]}}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("c++")
    path = tmp_path_factory.mktemp("cpp") / "program"
    flags = shlex.split(run("seqtune", "config", "--cflags", "--libs"))
    strict = (*STRICT, "-Wshadow", "-Wconversion")
    run("c++", "-std=c++17", *strict, HERE / "use_from_cpp.cpp", *flags, "-pthread", "-o", path)
    return path


@pytest.fixture
def use(program, tmp_path):
    def printed(*arguments, **variables):
        *lines, last = run(program, *arguments, cwd=tmp_path, env=variables).splitlines()
        assert last == "done"
        return lines

    return printed


@pytest.mark.parametrize("case", ["values", "results", "nested"])
def test_values_results_and_exceptions(use, case):
    assert use(case) == []


def test_three_lines_tune_and_python_finds_what_they_stored(use, tmp_path):
    use("three_lines")
    auto = Autotuner(Model.declare(NAP).bind("host"), store=tmp_path / "folder")
    assert not auto.choose(n=100).trial
    times = {row["ms"]: row["seconds"] for row in auto.timings()}
    assert sorted(times) == [1, 5, 9] and all(times[ms] >= ms / 1000 for ms in times)


def test_all_folders_are_read_and_the_last_is_written(use, tmp_path):
    home = tmp_path / "home"
    assert use("folders", "shipped") != ["0 1"]
    assert use("two", HOME=home) == ["0 1"] and not home.exists()
    shutil.rmtree(tmp_path / "shipped")
    assert use("two", HOME=home) != ["0 1"]
    assert use("folders", home / ".cache/app") == ["0 1"] and not (tmp_path / "shipped").exists()
    _, problem = use("two", HOME=None)
    assert "HOME is not set" in problem and not (tmp_path / "~").exists()


def test_the_environment_gives_the_defaults(use, tmp_path):
    assert use("default", SEQTUNE_TRIALS=0) == ["0 9"]
    assert use("default") == use("folders", SEQTUNE_STORE="a") and not any(tmp_path.iterdir())
    assert use("default", SEQTUNE_STORE="a:b") != ["0 1"]
    assert use("default", SEQTUNE_STORE="b:c:") == ["0 1"]
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
    with pytest.raises(AssertionError, match='SEQTUNE_TRIALS is "many"'):
        use("default", SEQTUNE_TRIALS="many")


def test_a_store_of_format_1_opens_whole(use, tmp_path):
    values = {"tile": [4, 8, 16, 32, 64, 128, 256, 512], "order": ["by rows", "a,b%"]}
    kernel = {"name": "blur", "sizes": ["n"], "tunables": list(values), "values": values}
    Model.declare(kernel | {"variants": {"bits": [32, 64]}}).save(tmp_path / "blur.onnx")
    (file,) = shutil.copytree(HERE / "format_1", tmp_path / "store").iterdir()
    assert use("format_1", "store") == [str(len(file.read_bytes().splitlines()))]


def test_the_openmp_example_is_stopped_and_resumes(tmp_path, seqtune):
    need("c++")
    prefix = seqtune("config", "--prefix").out.strip()
    options = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_FLAGS={shlex.join(STRICT)}"
    program = cmake_build(ROOT / "examples/openmp_autotune", tmp_path, *options) / "tune_loop"
    store, quiet = tmp_path / "store", {"OMP_WAIT_POLICY": "passive"}
    runs = [run(program, store, calls, 200, env=quiet).splitlines() for calls in (5, 150, 9)]
    tried = [{line for line in lines if line.startswith("tried")} for lines in runs]
    assert 0 < len(tried[0]) < 8 and len(tried[0] | tried[1]) >= 8 and not tried[2]
    (case,) = json.loads(seqtune("inspect", store, "--format", "json").out)["files"][0]["cases"]
    choice = " ".join(f"{name}={value}" for name, value in case["choice"].items())
    assert runs[2][0] == f"best {choice}"

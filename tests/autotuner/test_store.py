import json
import os
import random
import resource
import shutil
import signal
import time
import warnings
from pathlib import Path

import pytest
from blur_program import BLUR, TILES, best_tile, blur_tuner, run, seconds
from toolchain import ROOT, STRICT, need
from toolchain import run as run_tool

import offline_trainer
from runtime_plugin import Autotuner, Machine, Model, SeqtuneError

FORMAT_1 = Path(__file__).parent / "format_1"
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*fork.*:DeprecationWarning")


def the_file(store):
    (path,) = store.iterdir()
    return path


def test_with_no_store_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(blur_tuner(), 5000)
    blur_tuner(store="unused").choose(n=5000)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [3, 13, 22, 60])
def test_a_restart_repeats_no_finished_trial(tmp_path, stop):
    before = run(blur_tuner(store=tmp_path), 5000, stop)
    finished = {tile for tile in before if before.count(tile) >= 3} - {64}
    after = run(blur_tuner(store=tmp_path), 5000)
    assert not finished & set(after) and set(before + after) == set(TILES) and after[-1] == 64


def test_a_program_that_makes_one_call_is_tuned_too(tmp_path):
    tiles = [run(blur_tuner(store=tmp_path), 5000, calls=1)[0] for _ in range(45)]
    assert tiles[-3:] == [64] * 3 and not blur_tuner(store=tmp_path).choose(n=5000).trial


def test_ranks_in_lock_step_each_warm_up_and_agree_on_the_winner(tmp_path):
    ranks = [blur_tuner(store=tmp_path) for _ in range(8)]
    compiled = set()
    for _ in range(40):
        decisions = [rank.choose(n=5000) for rank in ranks]
        assert len(set(decisions)) == 1
        for rank, decision in zip(ranks, decisions, strict=True):
            compiling = 0 if (rank, decision) in compiled else 9.0
            compiled.add((rank, decision))
            rank.record(decision, seconds(5000, **decision.tunables) + compiling, n=5000)
    assert {best_tile(rank, 5000) for rank in ranks} == {64}
    assert max(row["seconds"] for row in ranks[0].timings()) < 1


def test_ranks_that_swap_bytes_agree_even_after_naming_different_winners():
    ranks = [blur_tuner(), blur_tuner()]
    for rank, ideal in zip(ranks, (16, 128), strict=True):
        run(rank, 5000, time=lambda n, tile, ideal=ideal: seconds(n, tile, ideal))
    gathered = b"".join(rank.to_bytes() for rank in ranks)
    assert all(rank.merge(gathered) > 0 for rank in ranks)
    assert {rank.choose(n=5000).tunables["tile"] for rank in ranks} == {16}
    assert ranks[0].merge(gathered) == 0


@pytest.mark.parametrize(
    "other",
    [
        {"version": "2"},
        {"machine": "cmp4"},
        {"name": "sharpen"},
        {"variants": {"dtype": ["half"]}},
    ],
)
def test_timings_of_other_code_or_machines_are_not_used(tmp_path, other):
    run(own := blur_tuner(store=tmp_path), 5000)
    stranger = blur_tuner(store=tmp_path, **other)
    assert stranger.merge(own.to_bytes()) == 0
    assert stranger.timings() == [] and best_tile(stranger, 5000) == 4
    run(stranger, 5000, time=lambda n, tile: seconds(n, tile, ideal=8))
    assert best_tile(blur_tuner(store=tmp_path), 5000) == 64


def test_a_store_outlives_a_machines_name_and_changes_of_values_and_budget(tmp_path):
    run(blur_tuner(trials=2, store=tmp_path), 5000)
    renamed = Machine(Machine.load("smp2").levels, "another name")
    assert not blur_tuner(2, renamed, tmp_path).choose(n=5000).trial
    assert run(blur_tuner(trials=99, store=tmp_path), 5000)[-1] == 64
    assert not blur_tuner(trials=99, store=tmp_path).choose(n=5000).trial
    fewer = blur_tuner(store=tmp_path, values={"tile": [4, 8, 16, 32]})
    assert set(run(fewer, 5000)) == {32}
    assert set(run(blur_tuner(store=tmp_path), 5000)) <= {32, 64}


def write_until_killed(store, m, told):
    """Writes each failure that it has recorded, and a tile of 0 for each case that has settled."""
    auto = blur_tuner(store=store, sizes=["n", "m"])
    for n in (round(100 * 1.25**step) for step in range(150)):
        decision = auto.choose(n=n, m=m)
        while decision.trial:
            tile = decision.tunables["tile"]
            auto.record(decision, seconds(n, tile) if tile < 256 else None, n=n, m=m)
            if tile >= 256:
                os.write(told, b"%d %d %d\n" % (n, m, tile))
            if not (decision := auto.choose(n=n, m=m)).trial:
                os.write(told, b"%d %d 0\n" % (n, m))


def test_eight_processes_that_are_killed_lose_nothing_that_they_had_recorded(tmp_path):
    store, log, chance = tmp_path / "store", tmp_path / "told", random.Random(0)
    told = os.open(log, os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    for _ in range(3):
        children = []
        for number in range(8):
            if not (child := os.fork()):
                try:
                    write_until_killed(store, 2 ** (number % 4), told)  # two share each case
                finally:
                    os._exit(0)
            children.append(child)
        wanted, deadline = log.stat().st_size + 500, time.monotonic() + 60
        while log.stat().st_size < wanted and time.monotonic() < deadline:
            time.sleep(0.002)
        for child in chance.sample(children, 8):
            time.sleep(chance.uniform(0, 0.005))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    os.close(told)
    with warnings.catch_warnings(action="ignore"):  # a kill may cut the last line
        auto = blur_tuner(store=store, sizes=["n", "m"])
    failed = {(row["n"], row["m"], row["tile"]) for row in auto.timings() if not row["seconds"]}
    lines = [tuple(map(int, line.split())) for line in log.read_text().split("\n")[:-1]]
    assert {line for line in lines if line[2]} <= failed
    settled = [auto.choose(n=n, m=m) for n, m, tile in lines if not tile]
    assert settled and {(each.trial, each.tunables["tile"]) for each in settled} == {(False, 64)}


def flip(data):
    return data[: len(data) // 2] + b"\xff" + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize(
    "damage",
    [flip, lambda data: data[:-20], lambda data: data[40:], lambda data: os.urandom(3000)],
    ids=["flipped", "cut", "no head", "noise"],
)
def test_a_damaged_store_gives_one_warning_and_goes_on_being_used(tmp_path, damage):
    run(blur_tuner(store=tmp_path), 5000)
    path = the_file(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(RuntimeWarning, match="is damaged") as caught:
        auto = blur_tuner(store=tmp_path)
        assert run(auto, 5000)[-1] == run(auto, 90000)[-1] == 64
    assert len(caught) == 1 and str(path) in str(caught[0].message)
    with warnings.catch_warnings(action="ignore"):
        assert not blur_tuner(store=tmp_path).choose(n=90000).trial
        assert offline_trainer.train(tmp_path).name == "blur"


def test_a_store_that_is_deleted_meanwhile_is_written_again(tmp_path):
    run(auto := blur_tuner(store=tmp_path / "store"), 5000)
    shutil.rmtree(tmp_path / "store")
    run(auto, 90000)
    assert blur_tuner(store=tmp_path / "store").timings() == auto.timings()


@pytest.mark.parametrize("trouble", ["a file", "full"])
def test_a_store_that_cannot_be_written_gives_one_warning(tmp_path, trouble):
    store = tmp_path / "store"
    run(blur_tuner(store=store), 5000)
    path, limits = the_file(store), resource.getrlimit(resource.RLIMIT_FSIZE)
    if trouble == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
    try:
        with pytest.warns(RuntimeWarning, match="cannot be") as caught:
            auto = blur_tuner(store=path if trouble == "a file" else store)
            tiles = run(auto, 90000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(caught) == 1 and str(path) in str(caught[0].message) and tiles[-1] == 64
    assert not blur_tuner(store=store).choose(n=5000).trial  # and it is whole: no warning


def ideal_by_size(n, tile):
    return seconds(n, tile, 16 if n < 10**4 else 256)


def test_train_reads_a_store_and_its_model_goes_on_with_it(tmp_path, seqtune):
    store, own = tmp_path / "store", Machine(Machine.load("cmp4").levels, "smp2")
    run(blur_tuner(store=store, version="old"), 100)
    os.utime(the_file(store), (0, 0))
    for machine in ("smp2", own):  # two machines of one name
        auto = blur_tuner(store=store, machine=machine, version="new", constraints=["tile < 512"])
        for power in range(2, 8):
            run(auto, 10**power, time=ideal_by_size)
    with warnings.catch_warnings(action="default"):
        done = seqtune("train", store, "-o", tmp_path / "model.onnx")
    assert done.status == 0 and 'only the latest code version, "new"' in done.err
    tuner = Model.load(tmp_path / "model.onnx").bind("smp2")
    assert [tuner.decide(n=n).tunables["tile"] for n in (300, 3 * 10**6)] == [16, 256]
    assert "tile < 512" in tuner.model.metadata["seqtune.kernel"]
    assert not Autotuner(tuner, store=store, version="new").choose(n=1000).trial
    assert seqtune("train", store, "--code-version", "old", "-o", tmp_path / "old.onnx").status == 0
    assert Model.load(tmp_path / "old.onnx").bind("smp2").decide(n=100).tunables == {"tile": 64}


def test_train_asks_which_of_several_kernels(tmp_path):
    for name in ("blur", "sharpen"):
        run(blur_tuner(store=tmp_path, name=name), 5000)
    with pytest.raises(SeqtuneError, match=r"holds the kernels blur, sharpen.*blur-\*\.seqtune"):
        offline_trainer.train(tmp_path)
    assert offline_trainer.train(f"{tmp_path}/sharpen-*.seqtune").name == "sharpen"


def test_inspect_shows_choice_gain_and_cost(tmp_path, seqtune):
    auto = blur_tuner(store=tmp_path, version="v1")
    tiles = run(auto, 5000)
    run(auto, 90000, calls=2)
    (report,) = json.loads(seqtune("inspect", tmp_path, "--format", "json").out)["files"]
    settled, unsettled = report["cases"]
    assert (settled["choice"], unsettled["choice"]) == ({"tile": 64}, None)
    assert settled["gain"] == pytest.approx(seconds(1, 4) / seconds(1, 64), rel=1e-5)
    lost = sum(seconds(5000, tile) - seconds(5000, 64) for tile in tiles)
    assert settled["cost_seconds"] == report["cost_seconds"] == pytest.approx(lost, rel=1e-5)
    table = seqtune("inspect", tmp_path).out
    assert all(word in table for word in ("'v1'", "tile=64", "5.80x", "not settled", "1 of 2"))
    (tmp_path / "empty").mkdir()
    assert "no *.seqtune file" in seqtune("inspect", tmp_path / "empty").err


def format_1_tuner(store):
    values = {"tile": TILES, "order": ["by rows", "a,b%"]}
    kernel = BLUR | {"tunables": list(values), "values": values, "variants": {"bits": [32, 64]}}
    machine = Machine([{"kind": "memory", "children": 4, "bandwidth": 2e10}, {"kind": "core"}], "m")
    return Autotuner(Model.declare(kernel).bind(machine, {"bits": 64}), 16, store, "v 1")


def test_format_1_still_opens_and_is_still_what_is_written(tmp_path, seqtune):
    store = shutil.copytree(FORMAT_1, tmp_path / "store")
    auto = format_1_tuner(store)
    decision = auto.choose(n=5100)
    assert (decision.tunables, decision.trial) == ({"tile": 64, "order": "a,b%"}, False)
    rows = auto.timings()
    assert len(rows) == 16 and [row["tile"] for row in rows if not row["seconds"]] == [512, 512]
    fastest = {"n": 5000, "tile": 64, "order": "a,b%", "seconds": 0.005, "status": "ok"}
    assert {"machine": "m", "bits": 64} | fastest in rows
    stored = the_file(store).read_bytes().splitlines()
    written = auto.to_bytes().splitlines()
    assert written[0].split()[3:11] == stored[0].split()[3:11] and written[1:-1] == stored[1:-1]
    assert "8.70x" in seqtune("inspect", store).out


def test_the_c_example_is_stopped_and_resumes(tmp_path, seqtune):
    need("cc")
    flags = seqtune("config", "--cflags", "--libs").out.split()
    program, store = tmp_path / "tune_loop", tmp_path / "store"
    source = ROOT / "examples/openmp_autotune/tune_loop.c"
    run_tool("cc", "-std=c99", "-O1", "-fopenmp", *STRICT, source, *flags, "-o", program)
    store.mkdir()
    quiet = {"OMP_WAIT_POLICY": "passive"}
    runs = [run_tool(program, store, calls, 200, env=quiet).splitlines() for calls in (11, 99, 9)]
    tried = [{line for line in lines if line.startswith("tried")} for lines in runs]
    assert len(tried[0]) == 4 and len(tried[0] | tried[1]) == 8 and not tried[2]
    assert runs[1][0] == runs[0][-3] and runs[2][-2:] == runs[1][-2:]
    (case,) = json.loads(seqtune("inspect", store, "--format", "json").out)["files"][0]["cases"]
    choice = " ".join(f"{name}={value}" for name, value in case["choice"].items())
    assert runs[2][0] == f"best {choice}"

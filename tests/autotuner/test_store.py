"""Which timings a store keeps, for whom, and what training and `inspect` make of them."""

import json
import os
import pickle
import shutil
import warnings
from pathlib import Path

import pytest
from blur_program import BLUR, TILES, best_tile, blur_tuner, run, seconds, the_file

import offline_trainer
from offline_trainer.data.timings.formats.store import read_sheets, store_files
from runtime_plugin import Autotuner, Machine, Model, SeqtuneError

FORMAT_1, FORMAT_2 = (Path(__file__).parent / name for name in ("format_1", "format_2"))
pytestmark = pytest.mark.filterwarnings("error")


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


def test_all_folders_are_read_and_the_last_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run(blur_tuner(store="shipped"), 5000)
    shipped = the_file(tmp_path / "shipped").read_bytes()
    auto = blur_tuner(store=["missing", "shipped/", Path("~/.cache/app")])
    monkeypatch.chdir("/")
    assert not auto.choose(n=5000).trial and auto.store == f"{tmp_path}/home/.cache/app"
    run(auto, 90000)
    run(pickle.loads(pickle.dumps(auto)), 10)
    assert {row["n"] for row in blur_tuner(store=auto.store).timings()} == {10, 90000}
    assert the_file(tmp_path / "shipped").read_bytes() == shipped
    assert not (tmp_path / "missing").exists()


def test_the_environment_gives_defaults_which_arguments_override(tmp_path, monkeypatch):
    tuner = blur_tuner().tuner
    assert (Autotuner(tuner).trials, Autotuner(tuner).store) == (8, None)
    run(blur_tuner(store=tmp_path / "a"), 5000)
    monkeypatch.setenv("SEQTUNE_STORE", f"{tmp_path}/a:{tmp_path}/b")
    monkeypatch.setenv("SEQTUNE_TRIALS", "2")
    auto = Autotuner(tuner)
    assert best_tile(auto, 5000) == 64 and len(set(run(auto, 90000))) == 2
    assert the_file(tmp_path / "b")
    for store in ([], tmp_path / "c"):
        auto = Autotuner(tuner, 3, store)
        assert auto.trials == 3 and not pickle.loads(pickle.dumps(auto)).timings()
    monkeypatch.setenv("SEQTUNE_TRIALS", "-1")
    with pytest.raises(SeqtuneError, match='SEQTUNE_TRIALS is "-1"; it must be a whole number'):
        Autotuner(tuner)


@pytest.mark.parametrize("store", ["", 7, ["a", None], "a\0b", {"a"}])
def test_a_store_that_is_no_path_is_refused(store):
    with pytest.raises(SeqtuneError, match="must be a folder's path, a list of them, or None"):
        blur_tuner(store=store)


def machine_with(memory, cache=1 << 20):
    levels = [{"kind": "memory", "children": 4, "bytes": memory}, {"kind": "core", "bytes": cache}]
    return Machine(levels, "node")


def as_one_owners_file(folder, auto):
    """As format 1 kept it, and as a C program may."""
    folder.mkdir(exist_ok=True)
    lines = auto.to_bytes()
    (folder / f"blur-{lines[:16].decode()}.seqtune").write_bytes(lines)


@pytest.mark.parametrize("memory", [2**34, 3 * 2**33, 10**10, 84_929_347_584])
@pytest.mark.parametrize("lost", [4096, 2 << 20, -2 << 20])
def test_a_little_less_memory_is_the_same_machine(tmp_path, memory, lost):
    run(first := blur_tuner(machine=machine_with(memory), store=tmp_path / "shared"), 5000)
    as_one_owners_file(tmp_path / "own", first)
    for store in ("shared", "own"):
        later = blur_tuner(machine=machine_with(memory - lost), store=tmp_path / store)
        assert not later.choose(n=5000).trial
        run(later, 90000)
        (sheet,) = read_sheets(store_files(tmp_path / store), None, None)
        assert len(sheet.table) == 16
    assert not first.choose(n=90000).trial
    assert blur_tuner(machine=machine_with(memory - lost)).merge(first.to_bytes())


@pytest.mark.parametrize("other", [(15 << 30, 1 << 20), (16 << 30, (1 << 20) - 1024)])
def test_another_size_of_memory_or_cache_is_another_machine(tmp_path, other):
    run(first := blur_tuner(machine=machine_with(16 << 30), store=tmp_path), 5000)
    as_one_owners_file(tmp_path, first)
    second = blur_tuner(machine=machine_with(*other), store=tmp_path)
    assert not second.timings()
    run(second, 5000)
    assert len(read_sheets(store_files(tmp_path), None, None)) == 2


def variant_tuner(store, **variant):
    kernel = BLUR | {"variants": {name: [value] for name, value in variant.items()}}
    return Autotuner(Model.declare(kernel).bind("smp2", variant), 8, store)


def test_any_number_of_variants_take_sixteen_files_and_share_no_timings(tmp_path):
    def tune(auto, shape):
        return run(auto, 5000, 40, lambda n, tile: seconds(n, tile, TILES[shape % 8]))

    for shape in range(100):
        tune(variant_tuner(tmp_path, shape=shape), shape)
    assert len(list(tmp_path.iterdir())) == 16
    for shape in range(100):
        decision = variant_tuner(tmp_path, shape=shape).choose(n=5000)
        assert (decision.trial, decision.tunables) == (False, {"tile": TILES[shape % 8]})


def test_train_takes_every_variant_and_each_label_as_it_is(tmp_path):
    ideals = {"float16": 16, "bfloat16": 256, "1,5": 64, "NA": 8, "2.0": 128}
    for dtype, ideal in ideals.items():
        auto = variant_tuner(tmp_path, dtype=dtype)
        for n in (100, 10**4, 10**6):
            run(auto, n, time=lambda n, tile, ideal=ideal: seconds(n, tile, ideal))
    assert sum(len(each.table) for each in read_sheets(store_files(tmp_path), None, None)) == 120
    model = offline_trainer.train(tmp_path)
    picks = {dtype: model.bind("smp2", {"dtype": dtype}).decide(n=10**4) for dtype in ideals}
    assert {dtype: pick.tunables["tile"] for dtype, pick in picks.items()} == ideals


def test_train_passes_over_a_call_whose_size_became_a_variant(tmp_path):
    for n in (100, 5000):
        run(blur_tuner(store=tmp_path), n)
    empty = blur_tuner(store=tmp_path, sizes=[], variants={"n": [0]})
    while (decision := empty.choose()).trial:
        empty.record(decision, 1e-6)
    with pytest.warns(UserWarning, match=r"the sizes are n; variants with others \(1\)"):
        assert offline_trainer.train(tmp_path).bind("smp2").decide(n=900).tunables == {"tile": 64}


def test_train_takes_values_that_only_a_later_run_listed(tmp_path):
    run(blur_tuner(store=tmp_path, values={"tile": [4, 8]}), 5000)
    run(blur_tuner(store=tmp_path, values={"tile": [8, 64]}), 90000)
    assert offline_trainer.train(tmp_path).bind("smp2").decide(n=90000).tunables == {"tile": 64}


def test_the_version_that_was_written_last_is_the_latest_in_a_copy_too(tmp_path):
    def latest():
        for age, path in enumerate(sorted(tmp_path.iterdir())):
            os.utime(path, (age, age))  # as `cp store/* copy` leaves them
        with pytest.warns(UserWarning, match="only the latest code version") as caught:
            read_sheets(store_files(tmp_path), None, None)
        return str(caught[0].message).split('"')[1]

    for number in range(20):
        run(blur_tuner(store=tmp_path, version=f"v{number}"), 5000, calls=3)
    assert latest() == "v19"
    run(blur_tuner(store=tmp_path, version="v7"), 5000)  # a step back
    assert latest() == "v7"


def ideal_by_size(n, tile):
    return seconds(n, tile, 16 if n < 10**4 else 256)


def test_train_reads_a_store_and_its_model_goes_on_with_it(tmp_path, seqtune):
    store, own = tmp_path / "store", Machine(Machine.load("cmp4").levels, "smp2")
    run(blur_tuner(store=store, version="old"), 100)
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


@pytest.mark.parametrize("width", [80, 120])
def test_inspect_fits_the_terminal(tmp_path, seqtune, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.chdir(tmp_path)
    values = {f"BLOCK_SIZE_{letter}": [128, 256] for letter in "ABCDEFGH"}
    sizes = {f"length_of_axis_{axis}": 65536 for axis in range(6)}
    kernel = {"name": "wide", "sizes": list(sizes), "tunables": list(values), "values": values}
    auto = Autotuner(Model.declare(kernel).bind("smp2"), 2, "store", "0123456789abcdef" * 4)
    while (decision := auto.choose(**sizes)).trial:
        auto.record(decision, sum(decision.tunables.values()), **sizes)
    printed = seqtune("inspect", "store").out
    assert max(map(len, printed.splitlines())) <= width
    assert all(f"{name}={value}" in printed for name, value in (sizes | decision.tunables).items())


def format_1_tuner(store, variants=(), **variant):
    values = {"tile": TILES, "order": ["by rows", "a,b%"]}
    variants = dict(variants) | {"bits": [32, 64]}
    kernel = BLUR | {"tunables": list(values), "values": values, "variants": variants}
    machine = Machine([{"kind": "memory", "children": 4, "bandwidth": 2e10}, {"kind": "core"}], "m")
    return Autotuner(Model.declare(kernel).bind(machine, {"bits": 64} | variant), 16, store, "v 1")


def test_format_1_still_opens_and_is_left_as_it_is(tmp_path, seqtune):
    store = shutil.copytree(FORMAT_1, tmp_path / "store")
    auto = format_1_tuner(store)
    decision = auto.choose(n=5000)
    assert (decision.tunables, decision.trial) == ({"tile": 64, "order": "a,b%"}, False)
    rows = auto.timings()
    assert len(rows) == 16 and [row["tile"] for row in rows if not row["seconds"]] == [512, 512]
    fastest = {"n": 5000, "tile": 64, "order": "a,b%", "seconds": 0.005, "status": "ok"}
    assert {"machine": "m", "bits": 64} | fastest in rows
    stored = the_file(store).read_bytes().splitlines()
    written = auto.to_bytes().splitlines()
    assert written[0].split()[3:11] == stored[0].split()[3:11] and written[1:-1] == stored[1:-1]
    assert "8.70x" in seqtune("inspect", store).out
    run_once = auto.choose(n=90000)
    auto.record(run_once, None, n=90000)
    auto.reset(n=5000)
    assert [row["n"] for row in format_1_tuner(store).timings()] == [90000]
    assert [len(each.table) for each in read_sheets(store_files(store), None, None)] == [1]
    assert "n=5000" not in seqtune("inspect", store).out
    assert (store / the_file(FORMAT_1).name).read_bytes() == the_file(FORMAT_1).read_bytes()


@pytest.mark.parametrize(("layout", "is_found"), [("row", True), ("col", False)])
def test_format_1_holds_the_default_of_a_variant_that_came_later(tmp_path, layout, is_found):
    store = shutil.copytree(FORMAT_1, tmp_path / "store")
    auto = format_1_tuner(store, {"layout": ["row", "col"]}, layout=layout)
    assert len(auto.timings()) == 16 * is_found


def format_2_tuner(store, dtype, memory=80 << 30):
    levels = [
        {"kind": "device", "children": 132, "bytes": memory},
        {"kind": "multiprocessor", "children": 1024, "lanes": 32},
        {"kind": "thread"},
    ]
    model = Model.declare(BLUR | {"variants": {"dtype": [dtype]}})
    return Autotuner(model.bind(Machine(levels, "gpu", "sm_90"), {"dtype": dtype}), 8, store, "2")


def test_format_2_still_opens(tmp_path, seqtune):
    """It has two variants in one file, two equal machines, a reset and a line that was cut."""
    store = shutil.copytree(FORMAT_2, tmp_path / "store")
    tuned, measured = (format_2_tuner(store, dtype) for dtype in ("half", "int2"))
    choices = [tuned.choose(n=n) for n in (5000, 90000)]
    assert [(each.trial, each.tunables["tile"]) for each in choices] == [(False, 16), (False, 64)]
    assert len(tuned.timings()) == 16
    rows = {row["tile"]: row["seconds"] for row in measured.timings()}
    assert rows == {8: 0.25, 32: 0.125, 512: None}
    sheets = read_sheets(store_files(store), None, None)
    assert [(len(each.table), each.described.architecture) for each in sheets] == [
        (3, "sm_90"),
        (16, "sm_90"),
    ]
    reports = json.loads(seqtune("inspect", store, "--format", "json").out)["files"]
    assert [case["choice"]["tile"] for each in reports for case in each["cases"]] == [32, 16, 64]
    run(tuned, 10)
    assert the_file(store).read_bytes().startswith(the_file(FORMAT_2).read_bytes())

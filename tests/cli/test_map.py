import json
import shlex

import pytest

from offline_trainer import train
from offline_trainer.kernels import Kernel, load_kernel
from runtime_plugin import Decision, Model

ON_GPU = ("map", "matmul", "m=2k", "n=1e3", "k=512", "--machine", "gpu1")


@pytest.fixture(scope="module")
def expected():
    return Model.load("matmul").bind("gpu1").decide(m=2048, n=1000, k=512)


@pytest.fixture(scope="module")
def flat_model(tmp_path_factory):
    path, label = tmp_path_factory.mktemp("flat") / "flat.onnx", "guided, $(4)"
    kernel = Kernel("blur", ("n",), ("tile", "schedule"), constraints=("4 * tile <= n",))
    rows = [
        {"n": 64, "tile": tile, "schedule": schedule, "seconds": len(schedule) ** -1 / tile}
        for tile in (4, 8)
        for schedule in ("static", label)
    ]
    train(kernel, rows).save(path)
    return path


def test_json(seqtune, expected):
    answer = json.loads(seqtune(*ON_GPU, "--format", "json").out)
    assert list(answer) == ["basis", "levels"]
    keys = ["level", "tunables", "ways", "pipeline", "footprint_bytes", "held_in"]
    assert list(answer["levels"][0]) == keys
    assert [level["level"] for level in answer["levels"]] == [3, 2, 1]
    assert Decision.from_json(answer) == expected
    for count in (1, 3):
        top = json.loads(seqtune(*ON_GPU, "--format", "json", "--top", count).out)
        assert (len(top), top[0]) == (count, answer)


def test_the_other_formats(seqtune, expected):
    assert seqtune(*ON_GPU, "--format", "sequoia").out == expected.to_sequoia()
    defines = seqtune(*ON_GPU, "--format", "defines").out.split()
    assert f"-DL2_mBlock={expected.levels[1].tunables['mBlock']}" in defines
    assert f"-DL1_ways_j={expected.levels[2].ways['j']}" in defines
    row = next(line for line in seqtune(*ON_GPU).out.splitlines() if line.startswith("2 device"))
    assert row.split()[2:5] == [str(block) for block in expected.levels[1].tunables.values()]


def test_a_flat_kernel(seqtune, flat_model):
    answer = json.loads(seqtune("map", flat_model, "n=64", "--format", "json").out)
    assert answer == {"basis": "learned", "tunables": {"tile": 8, "schedule": "guided, $(4)"}}
    defines = seqtune("map", flat_model, "n=64", "--format", "defines").out
    assert shlex.split(defines) == ["-Dtile=8", "-Dschedule=guided, $(4)"]
    explained = seqtune("map", flat_model, "n=64", "--explain").out
    assert "4 * tile <= n: needs 32, and the limit is 64" in explained
    assert "only a tree kernel" in seqtune("map", flat_model, "n=64", "--format", "sequoia").err


def test_explain_gives_each_levels_share_and_what_binds(seqtune, expected):
    text = seqtune(*ON_GPU, "--explain").out
    assert f"{expected.levels[1].footprint_bytes / 49152:.0%} of its 48 KiB" in text
    assert text.count("  binding ") == 3
    tight = seqtune("map", "matmul", "m=8k", "n=8k", "k=8k", "--machine", "cmp4", "--explain").out
    assert "binding   capacity: at" in tight
    assert "whole share at once" in seqtune("map", "saxpy", "n=1", "--explain").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("matmul m=1 n=1", "size k is missing"),
        ("saxpy n=0", "size n is 0"),
        ("saxpy n=-4", "size n is -4"),
        ("saxpy n=1e30", "overflows"),
        ("saxpy n=1.5", "a size is a whole number"),
        ("saxpy 4096", "NAME=VALUE"),
        ("saxpy n=1 n=2", "n is given twice"),
        ("saxpy n=1 dtype=half", "it has float32, float64"),
        ("saxpy n=1 dtyp=float64", 'Did you mean "dtype"'),
        ("missing.onnx n=1", "missing.onnx"),
        ("saxpy n=1 --machine gpu3", "gpu3"),
    ],
)
def test_bad_input_gives_one_message(seqtune, arguments, message):
    outcome = seqtune("map", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_inspect(seqtune, flat_model, tmp_path):
    facts = json.loads(seqtune("inspect", flat_model, "--format", "json").out)
    assert (facts["form"], facts["format"], facts["constraints"]) == ("flat", 2, ["4 * tile <= n"])
    assert "mBlock, nBlock, pBlock" in seqtune("inspect", "matmul").out
    (tmp_path / "kernel.toml").write_text(seqtune("inspect", "conv2d", "--format", "toml").out)
    assert load_kernel(tmp_path / "kernel.toml") == load_kernel("conv2d")


def test_train_refuses_before_it_works(seqtune, tmp_path):
    output = tmp_path / "model.onnx"
    output.write_text("the old model")
    assert "does not exist" in seqtune("train", "saxpy", "-o", tmp_path / "no/model.onnx").err
    assert 'no learner "tree"' in seqtune("train", "saxpy", "--learner", "tree", "-o", output).err
    assert output.read_text() == "the old model"
    assert seqtune("train", "saxpy", "--effort", 0.01, "-o", output).status == 0
    assert Model.load(output).name == "saxpy"


@pytest.mark.parametrize(("command", "option"), [("train", "-o"), ("evaluate", "--report")])
def test_a_result_never_replaces_the_users_timings(seqtune, tmp_path, command, option):
    text = "n,block,seconds\n8,8,1\n8,16,2\n16,8,2\n16,16,1\n"
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text(text)
    second.write_text(text)
    outcome = seqtune(command, "--key", "n", option, first, second)  # as in: -o *.csv
    assert (outcome.status, first.read_text()) == (2, text)
    assert "a.csv: looks like an input" in outcome.err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("trian saxpy", 'Did you mean "train"?'),
        ("map saxpy n=4 machine=gpu1", "write it as --machine gpu1"),
        ("map plain.toml n=4", "`seqtune train plain.toml"),
        ("train blur t.csv -o new.onnx", 'Did you mean "blur.toml"?'),
        ("train t.csv blur.toml -o new.onnx", "A kernel file goes first"),
        ("train saxpy gpu.m -o new.onnx", "A machine file goes in --machines DIR"),
        ("train old.onnx t.csv -o new.onnx", "Give the model's kernel"),
        ("evaluate saxpy smp2=a.mp", "Only `train` reads a Sequoia mapping"),
    ],
)
def test_an_argument_in_the_wrong_place_gets_advice(seqtune, tmp_path, monkeypatch, line, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.toml").write_text('name = "plain"\nsizes = ["n"]\ntunables = ["x"]')
    for name in ("blur.toml", "t.csv", "gpu.m", "old.onnx", "a.mp"):
        (tmp_path / name).write_text("n,block,seconds\n8,8,1\n")
    outcome = seqtune(*line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert advice in outcome.err


def test_a_flag_is_given_as_its_kernel_file_spells_it(seqtune, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = 'name = "a"\nsizes = ["n"]\ntunables = ["b"]\n[variants]\nflip = [false, true]\n'
    (tmp_path / "a.toml").write_text(kernel)
    (tmp_path / "a.csv").write_text("n,flip,b,seconds\n8,True,1,1\n8,False,1,2\n")
    seqtune("train", "a.toml", "a.csv", "-o", "a.onnx")
    assert "flip=1" in seqtune("map", "a.onnx", "n=8", "flip=true").out
    assert load_kernel("a.toml").bound_variant({"flip": True}) == {"flip": 1}

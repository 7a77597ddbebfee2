import json
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from matrix.samples import SMALL, families
from scipy.cluster.hierarchy import leaves_list, linkage

from offline_trainer import plot_matrix, select_systems, train_predictor
from offline_trainer.matrix import clusters

FAILING = SMALL.replace("one,1.50,2.5", "one,1.50,failed").replace("two,3,5", "two,3,")


@pytest.fixture(params=["table", "predictor"])
def source(request, write, tmp_path):
    if request.param == "table":
        return write(FAILING)
    train_predictor(write(FAILING)).save(tmp_path / "predictor.onnx")
    return tmp_path / "predictor.onnx"


def select(seqtune, *arguments):
    answer = json.loads(seqtune("matrix", "select", *arguments, "--format", "json").out)
    return [each["system"] for each in answer["systems"]], answer


def test_a_program_is_ranked_without_its_failures(seqtune, source):
    names, answer = select(seqtune, source, "--program", "beta")
    assert names == ["two", "four", "eight", "ten"]
    assert [each["measured"] for each in answer["systems"]] == [False, True, False, True]
    assert answer["systems"][1]["seconds"] == 10
    assert answer["time_next"][0] == "two"
    for among in (["ten", "eight"], ["ten,eight"], ["ten", "--among", "eight"]):
        assert select(seqtune, source, "--program", "beta", "--among", *among)[0] == names[2:]
    assert "Time next: two" in seqtune("matrix", "select", source, "--program", "beta").out


def test_a_new_program_from_a_file(seqtune, source, write):
    for text in (
        "system,time_ms\nfour,8000\nten,20000\none,timeout\n",
        "four,8\nten,20\none,failed\n",
        '{"four": 8, "ten": 20, "one": "failed"}',
    ):
        names, answer = select(seqtune, source, "--known", write(text, "known"))
        assert names == ["two", "four", "eight", "ten"]
        assert answer["systems"][0]["seconds"] == pytest.approx(4, rel=0.02)


def test_bad_questions_are_named(seqtune, source, write):
    for options, message in (
        (["--program", "betta"], 'has no program "betta". Did you mean "beta"?'),
        (["--program", "beta", "--among", "tem"], 'has no system "tem"'),
        (["--program", "beta", "--among", "one"], "failed on every system on offer"),
        (["--known", write("system,s\nfive,1\n", "a")], 'has no system "five"'),
        (["--known", write('{"four": -1}', "b")], 'system "four", column "seconds": "-1" is not'),
        (["--program", "beta", "--known", write("four,1", "c")], "give either --program"),
    ):
        outcome = seqtune("matrix", "select", source, *options)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_higher_is_better(write):
    path = write(SMALL)
    predictor = train_predictor(path, higher_is_better=True)
    expected = ["ten", "eight", "four", "two", "one"]
    assert list(select_systems(path, "beta", higher_is_better=True).index) == expected
    assert list(select_systems(predictor, known={"two": 1}).index) == expected
    assert predictor.select({"two": 1}) == expected


def test_the_order_is_average_linkage_on_log_times(tmp_path):
    table = families(30, 5)
    members = plot_matrix(table, tmp_path / "plot.pdf", clusters=3)
    for axis, part in (("systems", table), ("programs", table.T)):
        order = leaves_list(linkage(np.log(part), "average", "euclidean"))
        assert list(members[members.axis == axis].name) == list(part.index[order])
    systems = members[members.axis == "systems"]
    family = systems.name.str[1:].astype(int) % 3
    assert list(family.groupby(systems.cluster).nunique()) == [1, 1, 1]


def test_past_the_most_leaves_every_system_is_still_placed(monkeypatch):
    monkeypatch.setattr(clusters, "MOST_LEAVES", 20)
    family = np.arange(300) % 3
    found = clusters.cluster(
        family[:, None] + np.random.default_rng(0).normal(0, 0.01, (300, 4)), 3
    )
    assert sorted(found.order) == list(range(300))
    assert len(set(zip(found.clusters, family[found.order], strict=True))) == 3


@pytest.mark.parametrize("palette", ["safe", "paper"])
def test_only_the_papers_palette_has_green(seqtune, write, tmp_path, palette):
    options = ("-o", tmp_path / "plot.png", "--palette", palette, "--format", "json")
    listed = json.loads(seqtune("matrix", "plot", write(SMALL), *options).out)
    assert sorted(map(sorted, listed["programs"])) == [["alpha", "beta"], ["gamma"]]
    red, green, blue = imread(tmp_path / "plot.png").T[:3]
    assert (green > np.maximum(red, blue) + 0.3).any() == (palette == "paper")


def test_names_are_not_markup(seqtune, write, tmp_path):
    path = write(SMALL.replace("one", r"$\bad{$").replace("two", "--><b>").replace("ten", "=A1"))
    out = seqtune("matrix", "plot", path, "-o", tmp_path / "plot.svg", "--format", "csv").out
    assert ",'=A1\n" in out
    assert not list(ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}b"))

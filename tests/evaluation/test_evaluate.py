import json

import pandas as pd
import pytest
from flat.tables import GRID, TILES, cpu, grid_timings, tile_timings

from offline_trainer import evaluate
from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import Kernel, kernel_toml

KNOB = Kernel("knob", ("n",), ("x",), default={"x": 1})


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def knob_timings(times):
    return pd.DataFrame(
        {"machine": name, "n": 8, "x": x, "seconds": time, "status": "ok" if time else "failed"}
        for name, row in times.items()
        for x, time in enumerate(row, 1)
    )


def test_shares_and_baselines_are_as_defined():
    times = {"a": (1, 2, 8), "b": (4, 1, 2), "c": (4, None, 1)}
    machines = {name: cpu(2**at) for at, name in enumerate(times, 1)}
    result = evaluate(KNOB, knob_timings(times), machines)
    assert (result.hold_out, result.folds) == ("machines", 3)
    c = result.cases[2]
    assert (c.machine, c.best, c.pick, c.pick_status) == ("c", {"x": 3}, {"x": 2}, "failed")
    assert (c.top_1, c.best_of_8, c.search[0], c.search[2]) == (0.25, 1, 0.25, 1)
    assert c.baselines == pytest.approx(
        {
            "default": 0.25,
            "largest_value": 1,
            "other_winner": 0.25,
            "best_on_average": 0.25,
            "average_best_of_16": 1,
        }
    )
    assert [case.top_1 for case in result.cases[:2]] == [1 / 8, 1 / 4]
    assert result.overall.top_1 == pytest.approx((1 / 128) ** (1 / 3))


def test_a_held_out_size_never_reaches_training():
    """Each size has a winner of its own that is slow everywhere else."""
    table = pd.DataFrame(
        {"n": 100 + n, "x": x, "seconds": 1 if x == n else 3 if x else 2}
        for n in range(1, 11)
        for x in range(11)
    )
    result = evaluate(Kernel("needles", ("n",), ("x",)), table, learner="forest")
    assert max(case.top_1 for case in result.cases) <= 0.5


def test_a_pick_that_was_not_timed_leaves_no_share():
    table = grid_timings({"a": (1, 1), "b": (9, 9)})
    table = table[(table.machine == "a") == (table.x < 6)]
    with pytest.warns(SeqtuneWarning, match="in 2 of 2 cases the pick was never timed"):
        result = evaluate(GRID, table, {"a": cpu(2), "b": cpu(4)})
    assert result.cases[0].top_1 == pytest.approx(1 / table[table.machine == "a"].seconds.max())
    assert result.overall.top_1 is None


def test_the_command(seqtune, tmp_path):
    (tmp_path / "tiles.toml").write_text(kernel_toml(TILES))
    (tmp_path / "box.toml").write_text(cpu().to_toml())
    tile_timings().to_csv(tmp_path / "t.csv", index=False)
    given = ("evaluate", tmp_path / "tiles.toml", tmp_path / "t.csv", "--machines", tmp_path)
    box = json.loads(seqtune(*given, "--learner", "forest", "--format", "json").out)["machines"][
        "box"
    ]
    assert box["best_of_8"] >= box["top_1"] > 0.9 > box["baselines"]["best_fixed"]
    assert box["search"] == sorted(box["search"])
    table = seqtune(*given, "--learner", "forest").out
    assert f"{box['top_1']:.3f}" in table
    assert "nearest size's winner" in table
    refused = seqtune(*given, "--hold-out", "machines")
    assert refused.status == 2
    assert "only one machine. Use --hold-out sizes." in refused.err


def test_the_published_baselines_are_reproduced_and_search_beats_them(shared_data):
    folder = shared_data / "timings" / "conv2d_gpu_mixed"
    overall = evaluate(
        folder / "kernel.toml", folder / "timings.csv.gz", shared_data / "machines"
    ).overall
    published = {"other_winner": 0.390, "best_on_average": 0.851, "average_best_of_16": 0.917}
    assert overall.baselines == pytest.approx(published, abs=1e-3)
    assert overall.top_1 >= published["best_on_average"] - 0.01
    assert overall.search_16 > published["average_best_of_16"]


def test_the_share_on_an_unseen_gpu(shared_data):
    folder = shared_data / "timings" / "conv2d_gpu"
    result = evaluate(folder / "kernel.toml", folder / "timings.csv.gz", shared_data / "machines")
    assert result.overall.top_1 > 0.925

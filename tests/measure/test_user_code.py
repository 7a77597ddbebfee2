"""Timing a user's command or function, and the table that holds the times."""

import gzip
import sys
import tracemalloc
import warnings
from itertools import islice

import pandas as pd
import pytest
from toolchain import run

from offline_trainer import ReadOptions, collect, train
from offline_trainer.data.timings import read_timings
from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import load_kernel
from offline_trainer.measure.candidates import FlatCandidates
from offline_trainer.measure.printed_time import printed_seconds
from offline_trainer.measure.timers import make_timer
from runtime_plugin import Decision, Machine, SeqtuneError


@pytest.fixture
def kernel(tmp_path):
    path = tmp_path / "k.toml"
    path.write_text('name = "k"\nsizes = ["n"]\ntunables = ["c"]\n[values]\nc = [1, 2]\n')
    return path


def timing_of(kernel, measure, timeout=10):
    with make_timer(load_kernel(kernel), {}, Machine.host(), "cpu", timeout, measure) as timer:
        return timer.time({"n": 1}, Decision.from_row({"c": 1}))


def shell(script):
    return ["sh", "-c", script, "{c}"]


def test_the_warm_up_has_a_time_out_of_its_own(kernel):
    assert timing_of(kernel, shell("sleep 1.2"), timeout=2).status == "ok"


def test_a_process_left_in_the_background_is_not_waited_for(kernel):
    timing = timing_of(kernel, shell("sleep 60 & echo 0.01"), timeout=5)
    assert (timing.status, timing.seconds) == ("ok", 0.01)


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        ("0.004", 0.004),
        ("4E-3", 0.004),
        ("0,004", 0.004),
        ("time: 0.004 s", 0.004),
        ("Time:4ms", 0.004),
        ("Elapsed time = 0,004", 0.004),
        ("time_ms=4", 0.004),
        ("Kernel time (us): 4000", 0.004),
        ("n=64 tile=8 took 4000 \u00b5s (12 GB/s).", 0.004),
        ("4,000,000 ns", 0.004),
        ("4,000 ms", 0.004),  # 4 s is past the clock
        ("BUILD SUCCESSFUL in 1m 5s", 65),
        ("Time: 2 min 3 s", 123),
        ("took 1 hour, 2 minutes and 3.5 seconds", 3723.5),
        ("n=1M 5 s", 5),
        ("size 64m 4 ms", 0.004),
        ("9.0 +/- 0.1 s", 9),
        ("12.5 \u00b1 0.3 ms", 0.0125),
        ("1.5s\u00b120ms", 1.5),
        ("time_ms: 4 +- 2%", 0.004),
        ("checksum: 42", None),
        ("2 sizes done", None),
        ("1.2.3", None),
        ("copy 1 ms, kernel 3 ms", None),
        ("real 0m0.004s", None),
        ("1:02.5 s", None),
        ("", None),
    ],
)
def test_times_as_programs_print_them(line, seconds):
    assert printed_seconds(line, elapsed=1) == pytest.approx(seconds)


def test_a_comma_that_can_be_read_both_ways_is_refused():
    with pytest.raises(ValueError, match="decimal mark"):
        printed_seconds("1,250 us", elapsed=1)


@pytest.mark.parametrize(
    ("printed", "doubt", "timer"),
    [("400", "reported 400 s, but by the clock", "reported"), ("sum 7", "whole command", "whole")],
)
def test_a_doubtful_time_is_warned_of_once(printed, doubt, timer, kernel, tmp_path):
    with pytest.warns(SeqtuneWarning, match=doubt) as caught:
        table = collect(kernel, tmp_path / "t.csv", sizes={"n": 1}, measure=["printf", printed])
    assert len(caught) == 1
    assert set(pd.read_csv(table)["timer"]) == {timer}


def test_a_table_never_mixes_reported_and_whole_times(kernel, tmp_path):
    table = tmp_path / "t.csv"
    one_is_silent = shell("[ $0 = 2 ] || echo 4 us")
    kernel.write_text(kernel.read_text() + "[default]\nc = 1\n")
    with pytest.warns(SeqtuneWarning, match="c=2: failed: it reported no time"):
        collect(kernel, table, sizes={"n": 1}, measure=one_is_silent)
    before = table.read_bytes()
    with pytest.raises(
        SeqtuneError, match="reported by the code, but the next one is of the whole"
    ):
        collect(kernel, table, sizes={"n": 2}, measure=["true"])
    assert table.read_bytes() == before


def test_a_script_may_use_cached_helpers(kernel, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import functools, os, sys, offline_trainer\n"
        "here = os.getpid()\n"
        "@functools.lru_cache\n"
        "def steps(c): return 1 + steps(c - 1) if c else 0\n"
        "def measure(n, c):\n"
        "    assert os.getpid() != here\n"
        "    return steps(c) * 1e-6\n"
        "offline_trainer.collect(*sys.argv[1:], sizes={'n': 1}, measure=measure)\n"
    )
    run(sys.executable, script, kernel, tmp_path / "t.csv")
    assert set(pd.read_csv(tmp_path / "t.csv")["seconds"]) == {1e-6, 2e-6}


def test_a_function_that_the_child_cannot_load_runs_here(kernel):
    class Unloadable:
        def __reduce__(self):
            return int, ("no number",)

        def __call__(self, n, c):
            return 1e-6

    with pytest.warns(SeqtuneWarning, match="runs in this one"):
        assert timing_of(kernel, Unloadable()).seconds == 1e-6


def test_rows_of_another_code_version_do_not_count(kernel, seqtune, tmp_path):
    table = tmp_path / "t.csv"

    def timed(version, script):
        options = ("--code-version", version, "-o", table)
        return seqtune("collect", kernel, "n=1", *options, "--", *shell(script))

    timed("1.1", "echo $0 us")
    assert "nothing was added" in timed("1.1", "echo $((3 - $0)) us").err
    assert "14 timings" in timed("1.10", "echo $((3 - $0)) us").out
    assert len(pd.read_csv(table)) == 28
    for version, best in [("1.1", 1), ("1.10", 2)]:
        model = train(kernel, table, read_options=ReadOptions(code_version=version), effort=0.05)
        assert model.bind(Machine.host()).decide(n=1).tunables == {"c": best}


@pytest.mark.parametrize("last", ["smp2,8,32,0.25,OK", "smp2,8,3"])
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_refused_table_keeps_every_byte(name, last, kernel, tmp_path):
    content = f"machine,m,tile,seconds,status\nsmp2,8,16,0.5,OK\n{last}".encode()
    content = gzip.compress(content)[:-9] if name.endswith(".gz") else content
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SeqtuneError, match='has no column "n"'):
        collect(kernel, tmp_path / name, sizes={"n": 1}, measure=["true"])
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize(
    ("name", "lost"), [*(("t.csv.gz", n) for n in (9, 30)), *(("t.csv", n) for n in (1, 4, 15))]
)
def test_a_cut_table_keeps_its_whole_rows_and_is_completed(name, lost, kernel, tmp_path):
    options = {"sizes": {"n": 1}, "measure": shell("echo $0 us"), "machine": "smp2"}
    table = collect(kernel, tmp_path / name, **options)
    before = pd.read_csv(table)
    table.write_bytes(table.read_bytes()[:-lost])
    with warnings.catch_warnings(action="ignore"):
        collect(kernel, table, **options | {"sizes": {"n": [1, 2]}})
    after = pd.read_csv(table)
    assert after[:13].equals(before[:13])
    assert len(after) == 28
    assert set(after["status"]) == {"ok"}


def test_a_table_from_before_the_timer_column_is_resumed_and_read(kernel, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("machine,n,c,seconds,status\nsmp2,1,1,1e-6,OK")
    with pytest.warns(SeqtuneWarning, match="older rows do not say how they were timed"):
        collect(kernel, table, sizes={"n": 1}, measure=shell("echo $0 us"), machine="smp2")
    assert len(pd.read_csv(table)) == 14
    assert len(read_timings(load_kernel(kernel), table).table) == 2


def test_tiles_that_cannot_launch_are_not_timed(tmp_path):
    path = tmp_path / "k.toml"
    path.write_text(
        'name = "k"\nsizes = ["m", "n", "k"]\ntunables = ["B", "warps"]\nelement_bytes = 4\n'
        "[values]\nB = [32, 512]\nwarps = [4, 64]\n"
        '[tiling]\nkernel = "matmul"\nblocks = [{ m = "B", n = "B", k = "B" }]\n'
        'threads = "32 * warps"\n'
    )
    sizes = {"m": 1024, "n": 1024, "k": 1024}
    table = collect(path, tmp_path / "t.csv", sizes=sizes, measure=["true"], machine="gpu1")
    assert pd.read_csv(table)[["B", "warps"]].drop_duplicates().to_numpy().tolist() == [[32, 4]]


def test_a_huge_space_with_few_legal_configurations_takes_little_memory(tmp_path):
    path, names = tmp_path / "k.toml", [f"t{index}" for index in range(12)]
    lists = "".join(f"{name} = {list(range(64))}\n" for name in names)
    path.write_text(
        f'name = "k"\nsizes = ["n"]\ntunables = {names}\n'
        f'constraints = ["t0 + t1 + t2 == 0"]\n[values]\n{lists}'
    )
    source = FlatCandidates(load_kernel(path), Machine.host(), {}, 0)
    tracemalloc.start()
    found = list(islice(source.stream({"n": 1}, None), 8))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(found)) == 8
    assert all(each.tunables["t1"] == 0 for each in found)
    assert peak < 2**24


def test_a_cut_row_is_dropped_whatever_the_table_begins_with(kernel, tmp_path):
    table = tmp_path / "t.csv"
    text = "n,machine,c,seconds,status,timer\n1,smp2,1,1e-6,ok,reported\n1,smp2,2,2"
    table.write_text(text, "utf-8-sig")
    with pytest.warns(SeqtuneWarning, match="cut short"):
        collect(kernel, table, sizes={"n": 1}, measure=shell("echo $0 us"), machine="smp2")
    assert sorted(pd.read_csv(table)["seconds"]) == [1e-6] * 7 + [2e-6] * 7

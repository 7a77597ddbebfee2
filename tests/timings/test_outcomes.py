"""Which column is the time, and which rows count."""

import gzip

import pytest
from timings.reading import TILES, best, read, rows, save

from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import load_kernel
from runtime_plugin import SeqtuneError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("header", "slow", "fast", "seconds"),
    [
        ("latency_ms", "3.5", "2.5", 2.5e-3),
        ("mean_s", "3.5", "2.5", 2.5),
        ("ms_median", "3.5", "2.5", 2.5e-3),
        ("Kernel duration (us)", "35", "25", 25e-6),
        ("kernelTimeNs", "3500", "2500", 2.5e-6),
        ("Tempo_ms", "3.5", "2.5", 2.5e-3),
        ("min_us,median_us,std_us", "1.5,3.5,0.1", "2.0,2.5,0.2", 2.5e-6),
        ("compile_time_s,perf_ms,torch_ms", "0.1,3.5,0.2", "0.9,2.5,0.3", 2.5e-3),
        ("gflops,avg_ms", "9.5,3.5", "8.5,2.5", 2.5e-3),
        ("real_time,cpu_time,time_unit", "3.5,1.5,ms", "2500,9000,us", 2.5e-3),
        ("time_ms", "3.5 ms", "2.5ms", 2.5e-3),
        ("Duration\n,,usecond", "35", "25", 25e-6),
        ("time_ms\n-,-,ms", "3.5", "2.5", 2.5e-3),
        ("latency", "3.5 ms", "900 us", 9e-4),
    ],
)
def test_a_time_is_found_under_its_usual_names(header, slow, fast, seconds):
    timings = read(save(f"n,tile,{header}\n8,16,{slow}\n8,32,{fast}\n"), TILES)
    assert best(timings) == {"tile": 32} and not timings.relative
    assert timings.table["seconds"].min() == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("header", "winner"),
    [("GFLOPS", 16), ("TFLOP/s", 16), ("bandwidth_GBps", 16), ("tokens_per_s", 16), ("time", 32)],
)
def test_a_rate_or_a_time_with_no_unit_compares_rows(header, winner):
    timings = read(save(f"n,tile,{header}\n8,16,3.5\n8,32,2.5\n"), TILES)
    assert best(timings) == {"tile": winner} and timings.relative


def test_two_times_that_are_named_alike_must_agree():
    text = "n,tile,kernel_ms,latency_us,note,note\n8,16,3.5,3500,a,b\n8,32,2.5,2500,a,b\n"
    with pytest.warns(SeqtuneWarning, match="not taken as tunables: latency_us"):
        assert best(read(save(text), key="n")) == {"tile": 32}
    with pytest.raises(SeqtuneError, match="could each be the time"):
        read(save(text.replace("2500", "9000")), TILES)


def test_a_count_of_stages_is_no_time():
    assert best(read(save("n,ns,ms\n8,2,3.5\n8,3,2.5\n"), key="n")) == {"ns": 3}


def test_options_name_the_time_its_unit_or_a_rate():
    path = save("n,tile,forward_ms,backward_ms,score\n8,16,3.5,1.5,7\n8,32,2.5,4.5,9\n")
    with pytest.raises(
        SeqtuneError, match=r'"forward_ms" and "backward_ms" could each(?s:.*)--time'
    ):
        read(path, TILES)
    assert best(read(path, TILES, time="backward_ms")) == {"tile": 16}
    assert best(read(path, TILES, rate="score")) == {"tile": 32}
    assert rows(read(path, TILES, time="score", unit="us"))[0][3] == 7e-6
    with pytest.raises(SeqtuneError, match=r'"scor", which --time names. Did you mean "score"'):
        read(path, TILES, time="scor")
    with pytest.raises(SeqtuneError, match="names a unit that is not --unit us"):
        read(save("n,tile,time_ms\n8,16,1\n"), TILES, unit="us")


@pytest.mark.parametrize("cells", [("3.5", "2.5"), ("35", "25")])
def test_a_sweep_with_an_unknown_measure_is_not_taken_for_winners(cells):
    path = save("n,tile,outcome_x\n8,16,{}\n8,32,{}\n".format(*cells))
    with pytest.raises(SeqtuneError, match=r"no column known to be a time(?s:.*)--time outcome_x"):
        read(path, TILES)


def test_numbers_of_different_kinds_are_not_compared():
    files = [save("n,tile,gflops\n8,16,3.5\n"), save("n,tile,seconds\n8,32,2.5\n", "u.csv")]
    with pytest.raises(SeqtuneError, match='one has "gflops" and the other true times'):
        read(files, TILES)
    tree = save("machine,n,L1.blockSize,L1.ways.i,gflops\nsmp2,8,2,2,1.5\n")
    with pytest.raises(SeqtuneError, match="a tree kernel needs times of a known unit"):
        read(tree, load_kernel("saxpy"))


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("correct", "True", "False"),
        ("is_valid", "1", "0"),
        ("Passed", "yes", "no"),
        ("md5_ok", "1", "0"),
        ("correctness", "PASS", "FAIL"),
        ("verification", "OK", "MISMATCH"),
        ("result", "passed", "incorrect"),
        ("state", "COMPLETE", "FAIL"),
        ("error", "", "RuntimeError: illegal memory access"),
        ("error_message", "none", "launch failed"),
        ("failed", "false", "true"),
        ("exit_code", "0", "139"),
        ("mismatches", "0", "17"),
        ("timed_out", "0", "1"),
        ("matches_torch", "True", "False"),
        ("sanity", "ok", "wrong"),
    ],
)
@pytest.mark.parametrize("kernel", [TILES, None])
def test_a_row_marked_bad_does_not_win(name, good, bad, kernel):
    text = f"n,tile,time_ms,{name}\n8,16,3.0,{good}\n8,32,2.0,{good}\n8,64,0.01,{bad}\n"
    assert best(read(save(text), kernel, "n")) == {"tile": 32}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("max_abs_err", "1e-5", "3.7"),
        ("max_diff", "0.0", "nan"),
        ("notes", "", "wrong output at the edge"),
    ],
)
def test_a_gross_error_or_a_remark_marks_a_row_too(name, good, bad):
    path = save(f"n,tile,time_ms,{name}\n8,16,3.0,{good}\n8,32,2.0,{good}\n8,64,0.01,{bad}\n")
    with pytest.warns(SeqtuneWarning, match=f'row 4.*marks the row as failed.*--ignore "{name}"'):
        assert best(read(path, TILES)) == {"tile": 32}
    assert best(read(path, TILES, ignore=name)) == {"tile": 64}


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("max_abs_err", "0.01", "0.25"),
        ("timeout", "60", "60"),
        ("notes", "", "reran after a crash"),
    ],
)
def test_harmless_columns_mark_no_row(name, one, other):
    text = f"n,tile,time_ms,{name}\n8,16,3.0,{one}\n8,32,2.0,{other}\n"
    assert best(read(save(text), TILES)) == {"tile": 32}


@pytest.mark.parametrize("word", ["started", "RUNNING", "pending", "ok"])
def test_an_unfinished_row_fails_no_configuration(word):
    text = f"n,tile,status,time_ms\n8,16,{word},\n8,16,ok,3.5\n8,32,{word},\n8,32,ok,2.5\n"
    with pytest.warns(SeqtuneWarning, match="row 2 and 1 more: passed over"):
        assert [row[2:] for row in rows(read(save(text), TILES))] == [
            (16, 3.5e-3, "ok"),
            (32, 2.5e-3, "ok"),
        ]


def test_statuses_that_could_mean_either_are_refused():
    path = save("n,tile,status,time_ms\n8,16,0,3.5\n8,32,1,2.5\n")
    with pytest.raises(SeqtuneError, match=r"may mean success or failure(?s:.*)--ok 0"):
        read(path, TILES)
    assert best(read(path, TILES, failed="1")) == {"tile": 16}
    assert best(read(path, TILES, ok="0")) == {"tile": 16}


def test_a_time_may_mark_a_failure():
    path = save("n,tile,time_ms\n8,16,3.5\n8,32,0\n")
    with pytest.raises(SeqtuneError, match=r'"0" is not a time.*--failed'):
        read(path, TILES)
    assert rows(read(path, TILES, failed="0"))[1][-1] == "failed"
    with pytest.warns(SeqtuneWarning, match="-1 is taken to mark a failure"):
        assert best(read(save("n,tile,time_ms\n8,16,3.5\n8,32,-1\n"), TILES)) == {"tile": 16}


@pytest.mark.parametrize("kernel", [TILES, None])
def test_a_column_that_is_not_read_decides_no_decimal_mark(kernel):
    files = [
        save('n,tile,note,time_ms\n8,64,"0,1",1.250\n'),
        save("n,tile,time_ms\n8,128,9.0\n", "u.csv"),
    ]
    assert best(read(files, kernel, "n")) == {"tile": 64}


def test_options_settle_the_dialect():
    path = save("n;tile;load;time_ms\n8;64;0,5;1.250\n")
    with pytest.raises(SeqtuneError, match="--decimal"):
        read(path, TILES)
    assert rows(read(path, TILES, decimal="."))[0][3] == 1.25e-3
    assert rows(read(path, TILES, decimal=","))[0][3] == 1.25
    path = save("n  tile   time_ms\n8  плитка 1.5\n".encode("cp1251"))
    assert best(read(path, TILES, separator="space", encoding="cp1251")) == {"tile": "плитка"}


def test_only_one_version_of_the_code_counts():
    path = save("code_version,n,tile,seconds\n1.1,8,16,1\n1.10,8,16,3\n1.10,8,32,2\n")
    with pytest.raises(SeqtuneError, match=r'versions "1.1", "1.10"(?s:.*)--code-version 1.1'):
        read(path, key="n")
    timings = read(path, key="n", code_version="1.10")
    assert (best(timings), timings.code_version) == ({"tile": 32}, "1.10")


def test_reported_times_do_not_mix_with_whole_ones():
    text = "timer,n,tile,seconds\nwhole,8,16,3\nwhole,8,32,2\n"
    assert read(save(text), key="n").kernel.tunables == ("tile",)
    with pytest.raises(SeqtuneError, match="mixed with times of the whole run"):
        read(save(text + "reported,8,64,1\n"), key="n")


@pytest.mark.parametrize("lacking", [1, 9, 14])
def test_the_whole_rows_of_a_cut_gzip_are_kept(lacking):
    lines = ["n,tile,seconds\n", "8,16,3.5\n", "8,32,2.5\n", "8,64,9.875\n"]
    path = save(b"".join(gzip.compress(line.encode()) for line in lines)[:-lacking], "t.csv.gz")
    with pytest.warns(SeqtuneWarning, match="cut short"):
        seconds = read(path, TILES).table["seconds"].tolist()
    assert seconds == [3.5, 2.5, 9.875][: 2 if lacking == 14 else 3]


def test_half_a_last_row_is_passed_over():
    with pytest.warns(SeqtuneWarning, match="row 3: is cut short"):
        assert len(read(save("n,tile,seconds\n8,16,3.5\n8,3"), TILES).table) == 1
    lines = '{"n": 8, "tile": 16, "seconds": 3}\n{"n": 8, "tile": 32, "seconds": 2}\n{"n": 8, "t'
    with pytest.warns(SeqtuneWarning, match="line 3: is cut short"):
        assert best(read(save(lines, "t.jsonl"), TILES)) == {"tile": 32}


@pytest.mark.parametrize("title", ["A title\n", "A title, with a comma\n", "A title;;\n", "\n"])
@pytest.mark.parametrize("separator", ",;")
def test_too_many_title_rows_name_the_limit(title, separator):
    table = "n,tile,median_ms\n8,16,3\n8,32,2\n".replace(",", separator)
    with pytest.raises(SeqtuneError, match=r"row 121: .* the limit is 99 rows above the header"):
        read(save(title * 120 + table), TILES)
    assert best(read(save("Latency (ms), on one GPU\n" + table), TILES)) == {"tile": 32}

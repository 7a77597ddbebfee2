"""The files of benchmark tools."""

import json
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from timings.reading import commands, read, rows, save, winners

from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import Kernel
from runtime_plugin import SeqtuneError

pytestmark = pytest.mark.filterwarnings("error")

TOOLS = Path(__file__).parent / "tools"
NANOSECONDS = {  # by n and chunk
    (n, chunk): n * (3.5 - (chunk == 64) - (chunk == 256 and n > 1000) * 2)
    for n, chunk in product((1000, 100_000), (16, 64, 256))
}


def assert_is_the_sweep(timings, names=("n", "chunk")):
    assert (*timings.kernel.sizes, *timings.kernel.tunables) == names
    assert not timings.kernel.variants
    found = {row[1:3]: row[3] * 1e9 for row in rows(timings) if row[-1] == "ok"}
    assert found == pytest.approx(NANOSECONDS, rel=1e-3)


def jmh_csv(modes=("avgt",), separator=",", mark="."):
    lines = [["Benchmark", "Mode", "Threads", "Samples", "Score", f"Score Error (99{mark}9%)"]]
    lines[0] += ["Unit", "Param: chunk", "Param: n"]
    for mode, ((n, chunk), time) in product(modes, NANOSECONDS.items()):
        score, unit = (1e6 / time, "ops/ms") if mode == "thrpt" else (time / 1e3, "us/op")
        error = score * (0.3 if chunk == 64 else 1e-4)
        for name, value, own in (("", score, unit), (":gc.time", 1e5 / chunk, "ms")):
            numbers = [f"{each:f}".replace(".", mark) for each in (value, error)]
            lines.append([f"demo.Sum.run{name}", mode, 1, 5, *numbers, own, chunk, n])
    return "".join(separator.join(f'"{cell}"' for cell in line) + "\r\n" for line in lines)


@pytest.mark.parametrize("mode", ["avgt", "thrpt"])
@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (",", ","), (";", ",")])
def test_jmh_csv(mode, separator, mark):
    assert_is_the_sweep(read(save(jmh_csv([mode], separator, mark))))


def test_jmh_json_and_its_own_spelling_of_a_parameter():
    document = [
        {
            "benchmark": "demo.Sum.run",
            "mode": "thrpt",
            "threads": 1,
            "params": {"chunk": str(chunk), "n": str(n)},
            "primaryMetric": {"score": 1e9 / time, "scoreError": "NaN", "scoreUnit": "ops/s"},
            "secondaryMetrics": {},
        }
        for (n, chunk), time in NANOSECONDS.items()
    ]
    assert_is_the_sweep(read(save(document)))
    for path in ("t.json", save(jmh_csv(["thrpt"]))):
        assert_is_the_sweep(read(path, key="Param: n", rate="Score"), ("Param_n", "Param_chunk"))
        assert_is_the_sweep(read(path, Kernel("k", ("n",), ("chunk",))))


@pytest.mark.parametrize("is_one_file", [True, False])
def test_jmh_runs_with_other_jvm_arguments_are_variants(is_one_file):
    def run(arguments, fastest):
        return [
            {
                "benchmark": "demo.Sum.run",
                "jvmArgs": arguments,
                "jdkVersion": "21.0.2",
                "params": {"chunk": str(chunk), "n": "8"},
                "primaryMetric": {"score": 2 - (chunk == fastest), "scoreUnit": "us/op"},
            }
            for chunk in (16, 64)
        ]

    plain, other = run([], 16), run(["-Xmx2g", "-XX:+UseZGC"], 64)
    data = save(plain + other) if is_one_file else [save(plain), save(other, "u.json")]
    assert winners(read(data)) == {("None", 8): (16,), ("-Xmx2g -XX:+UseZGC", 8): (64,)}
    assert not read(save(other)).kernel.variants


def test_of_jmhs_modes_the_times_are_read_unless_the_rates_are_named():
    path = save(jmh_csv(["thrpt", "avgt"]))
    with pytest.warns(SeqtuneWarning, match="row 2 and 5 more: passed over"):
        assert not read(path).relative
    with pytest.warns(SeqtuneWarning, match="row 14 and 5 more: passed over"):
        assert_is_the_sweep(read(path, rate="Score"))
    assert_is_the_sweep(read(path, where="Mode=thrpt"))


def test_a_rate_that_is_named_as_the_time_is_refused_with_a_command_that_works(seqtune):
    path = save(jmh_csv(["thrpt"]), "my results.csv")
    done = seqtune("init", path, "--time=Score", "--key", "Param: n")
    assert done.status == 2 and '"Score" is in ops/ms' in done.err
    assert commands(done.err) == [["init", path, "--key", "Param: n", "--rate", "Score"]]
    assert seqtune(*commands(done.err)[0]).status == 0


@pytest.mark.parametrize("ending", ["csv", "json"])
def test_google_benchmark(ending):
    path = TOOLS / f"google_benchmark.{ending}"
    timings = read(path, where="benchmark=BM_Sum")
    assert winners(timings) == {(1024,): (256,), (65536,): (256,)}
    assert (timings.kernel.sizes, timings.kernel.tunables) == (("n",), ("chunk",))
    assert [row[-1] for row in rows(timings)] == ["ok", "failed", "ok"] * 2
    for names in ({"key": "n", "tunables": "chunk"}, {"kernel": Kernel("k", ("n",), ("chunk",))}):
        unnamed = read(path, where="benchmark=BM_Bare", **names)
        assert winners(unnamed) == winners(timings) and 2e-7 < unnamed.table["seconds"].min() < 2e-5


def test_google_benchmarks_statistics_count_only_where_the_runs_are_absent():
    document = json.loads((TOOLS / "google_benchmark.json").read_text())
    entries = [each for each in document["benchmarks"] if "BM_Sum" in each["name"]]
    medians = [each["real_time"] / 1e9 for each in entries if each["name"].endswith("_median")]
    for kept in (entries, [each for each in entries if each["run_type"] == "aggregate"]):
        seconds = read(save({"benchmarks": kept})).table["seconds"].dropna()
        assert sorted(seconds) == pytest.approx(sorted(medians))


def test_benchmarks_of_other_things_are_refused_with_commands_that_work(seqtune):
    done = seqtune("init", TOOLS / "google_benchmark.csv")
    assert 'the benchmark "BM_Bare" has no "n"' in done.err
    sizes = [seqtune(*each).err.split("sizes")[1].split()[0] for each in commands(done.err)]
    assert sizes == ["n", "arg0"]


def nvbench_json():
    def summary(tag, seconds):
        return {"tag": tag, "data": [{"name": "value", "type": "float64", "value": str(seconds)}]}

    def state(n, chunk, time):
        axes = [{"name": "n", "value": str(n)}, {"name": "chunk", "value": str(chunk)}]
        times = time and [
            summary("nv/cold/time/cpu/mean", 1e-5 + chunk / 1e9),
            summary("nv/cold/time/gpu/mean", time / 1e9),
        ]
        return {"device": 0, "axis_values": axes, "summaries": times, "is_skipped": not time}

    states = [state(*key, time) for key, time in {**NANOSECONDS, (1000, 4096): None}.items()]
    benchmark = {"name": "sum", "axes": [], "states": states}
    return {"devices": [{"id": 0, "name": "Some GPU"}], "benchmarks": [benchmark]}


def nvbench_csv():
    header = "Benchmark,Device,Device Name,n (pow2),n,chunk,Skipped,Elements,Samples,CPU Time (sec)"
    lines = [f"{header},Noise,GPU Time (sec),Noise,Elem/s (elem/sec),Samples,Batch GPU (sec)"]
    for (n, chunk), time in NANOSECONDS.items():
        measured = f"{1e-5 + chunk / 1e9},0.5,{time / 1e9},0.004,{n / time},77,{time / 2e9}"
        lines.append(f"sum,0,Some GPU,2^{n.bit_length()},{n},{chunk},No,{n},{int(time)},{measured}")
    return "\n".join([*lines, "sum,0,Some GPU,2^10,1000,4096,Yes,,,,,,,,,\n"])


@pytest.mark.parametrize("content", [nvbench_json, nvbench_csv])
def test_nvbench(content):
    with pytest.warns(SeqtuneWarning, match="7: passed over|8: passed over"):
        timings = read(save(content()))
        by_the_cpu = read(save(content()), time="CPU Time (sec)")
    assert_is_the_sweep(timings)
    assert timings.machines == {"Some GPU": None} and set(winners(by_the_cpu).values()) == {(16,)}


def test_a_later_nvbench_benchmarks_axes_follow_the_results():
    text = "Benchmark,n,Skipped,Samples,GPU Time (sec),Noise,chunk\nplain,8,No,9,0.5,0.1,\n"
    text += "tiled,8,No,7,0.4,0.1,16\ntiled,8,No,8,0.3,0.2,64\nplain,9,No,9,0.1,0.1,\n"
    assert winners(read(save(text), key="n")) == {(8,): ("tiled", "64"), (9,): ("plain", "None")}


@pytest.mark.parametrize("separator", ",;")
def test_benchmark_dotnet_csv(separator):
    lines = [["Method", "Job", "OutlierMode", "Runtime", "Server", "UnrollFactor", "n", "chunk"]]
    lines[0] += ["Mean", "Error", "StdDev", "Gen0", "Allocated"]
    job = ["Sum", "DefaultJob", "Default", ".NET 8.0", False, 16]
    for (n, chunk), time in NANOSECONDS.items():
        lines.append([*job, n, chunk, f'"{time:,.0f} ns"', "0.4 ns", "0.6 ns", "-", f"{chunk} B"])
    lines.append([*job, 1000, 1, "NA", "NA", "NA", "NA", "NA"])
    timings = read(save("".join(separator.join(map(str, line)) + "\r\n" for line in lines)))
    assert_is_the_sweep(timings)
    assert rows(timings)[0][2:] == (1, None, "failed")


def test_benchmark_dotnet_with_points_for_both_thousands_and_decimals():
    lines = [f"Sum;Default;1.000;{chunk};{time} us\n" for chunk, time in [(4, 2.5), (8, 1.5)]]
    text = "".join(["Method;Job;n;chunk;Mean\n", *lines])
    with pytest.raises(SeqtuneError, match=r'row 2, column "n": "1.000" is not as'):
        read(save(text))
    assert best_of(text, key=["n"], decimal=".") == {(1,): (8,)}


def test_benchmark_dotnet_json_with_a_variant_for_each_job():
    def entry(job, n, chunk, time):
        return {
            "DisplayInfo": f"Sums.Sum: {job}(IterationCount=3) [n={n}, chunk={chunk}]",
            "Type": "Sums",
            "Method": "Sum",
            "Parameters": f"n={n}&chunk={chunk}",
            "Statistics": time and {"N": 3, "Min": time / 2, "Median": time, "Mean": time},
        }

    one = [entry("Net8", *key, time) for key, time in {**NANOSECONDS, (1000, 1): None}.items()]
    assert_is_the_sweep(read(save({"Title": "Sums", "Benchmarks": one})))
    both = one + [entry("Net6", *key, time * 2) for key, time in NANOSECONDS.items()]
    assert read(save({"Benchmarks": both})).kernel.variants == {"Job": ("Net6", "Net8")}


def test_benchmark_dotnet_measurements():
    text = "Target_Method,Job_Id,Params,Measurement_IterationStage,Measurement_Value\n"
    for ((n, chunk), time), stage in product(NANOSECONDS.items(), ("Warmup", "Pilot", "Result")):
        text += f"Sum,Default,n={n}&chunk={chunk},{stage},{time if stage == 'Result' else 9e9}\n"
    assert_is_the_sweep(read(save(text)))


def test_pytest_benchmarks_two_forms_agree():
    one, other = (read(TOOLS / f"pytest_benchmark.{ending}") for ending in ("csv", "json"))
    assert [row[1:] for row in rows(one)] == [row[1:] for row in rows(other)]
    assert rows(other)[0] == ("Some CPU", 1024, 1, pytest.approx(221.094e-6), "ok")
    assert (one.kernel.sizes, one.kernel.tunables, one.relative) == (("n",), ("chunk",), False)


def test_a_parameter_may_be_named_like_one_of_the_tools_columns():
    text = "name,param:n,param:rounds,median,rounds\nt[a],8,1,0.5,70\nt[b],8,2,0.25,90\n"
    assert best_of(text) == {(8,): (2,)}


def best_of(text, **options):
    return winners(read(save(text), **options))


PLOT = {(n, n): ("Small tile" if n < 1000 else "Large tile",) for n in (256, 512, 2048, 4096)}


def test_perf_report_as_a_file_and_as_a_frame():
    path = TOOLS / "perf_report.csv"
    assert winners(read(path)) == winners(read(pd.read_csv(path))) == PLOT
    in_ms = read(save(path.read_text().replace("GB/s", "Time (ms)")))
    assert not in_ms.relative and winners(in_ms)[256, 256] == ("Large tile",)


def test_an_older_perf_report_does_not_say_what_it_measures(seqtune):
    path = save((TOOLS / "perf_report.csv").read_text().replace(" (GB/s)", ""))
    assert ["init", path, "--rate", "value"] in commands(seqtune("init", path).err)
    assert winners(read(path, rate="value")) == PLOT


@pytest.mark.parametrize("setting", [("tile", 16, 32), ("x", 16, 32), ("plan", "a", "b")])
def test_two_times_of_a_sweep_are_no_lines_of_a_plot(setting):
    text = "n,{},forward (ms),backward (ms)\n8,{},3.5,1.5\n8,{},2.5,4.5\n".format(*setting)
    with pytest.raises(SeqtuneError, match="could each be the time"):
        best_of(text, key="n")
    with pytest.warns(SeqtuneWarning, match="not taken as tunables: backward"):
        assert best_of(text, key="n", time="forward (ms)") == {(8,): (setting[2],)}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([{"benchmark": "b", "primaryMetric": 3}], 'entry 1: "primaryMetric" is not an object'),
        ({"benchmarks": [{"name": "b", "real_time": 1}, 7]}, "is not a list of objects"),
        ({"benchmarks": [{"name": "b_RMS", "real_time": 1}]}, "has no timings"),
        ({"benchmarks": [{"name": "b", "axes": [], "states": None}]}, "has no timings"),
        ({"benchmarks": [{"fullname": "b", "stats": []}]}, '"stats" is not an object'),
        ({"Benchmarks": [{"Method": "b", "Parameters": None}]}, '"Parameters" is not text'),
    ],
)
def test_bad_files_are_named(document, message):
    with pytest.raises(SeqtuneError, match=f"t.json.*{message}"):
        read(save(document))


def test_a_tools_table_as_a_spreadsheet_may_save_it():
    frame = pd.read_csv(save(nvbench_csv())).dropna()
    with pytest.warns(SeqtuneWarning, match="not taken as tunables"):
        reordered = read(frame[frame.columns[::-1]], key="n")
    assert winners(reordered) == {(1000,): (64,), (100_000,): (256,)}
    text = jmh_csv(["thrpt"], ";", ",").replace('0000"\r', '0.000"\r').replace('"1000"', '"1.000"')
    assert_is_the_sweep(read(save(text.replace("demo.Sum.run", "DEMO.Sum.run", 1))))
    in_minutes = read(save(jmh_csv(["thrpt"]).replace("ops/ms", "ops/min")))
    assert winners(in_minutes) == winners(reordered)
    with pytest.raises(SeqtuneError, match='row 2, column "Unit": "ops/day" is no unit'):
        read(save(jmh_csv(["thrpt"]).replace("ops/ms", "ops/day")))

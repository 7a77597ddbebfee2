"""Which columns are sizes, variants and tunables, where no kernel file says."""

import os
import tempfile
from itertools import product

import numpy as np
import pandas as pd
import pytest
from timings.reading import TILES, best, read, save, winners

import offline_trainer
from offline_trainer.data.options import UnsettledError
from offline_trainer.data.timings import read_timings
from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine, SeqtuneError

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*not taken as tunables")


def sweep(tiles=(64, 128, 256), repeats=1):
    cells = product((1000, 10_000, 100_000), tiles, range(repeats))
    frame = pd.DataFrame([cell[:2] for cell in cells], columns=["n", "tile"])
    return frame.assign(time_ms=frame["n"] * 1e-4 * (1 + abs(np.log2(frame["tile"] / 150))))


def noise(frame):
    return np.random.default_rng(0).integers(1000, 100_000, len(frame))


FOLLOWERS = {
    "grid": lambda f: -(-f["n"] // f["tile"]),
    "num_blocks": lambda f: -(-f["n"] // f["tile"]),
    "chunks": lambda f: f["n"] // f["tile"],
    "tail": lambda f: f["n"] % f["tile"],
    "warps_per_block": lambda f: f["tile"] // 32,
    "smem_bytes": lambda f: f["tile"] * 4,
    "registers_per_thread": lambda f: 32,
    "footprint": lambda f: f["n"] * 4,
    "rank": lambda f: f.groupby("n")["time_ms"].rank(method="dense").astype(int),
    "is_best": lambda f: f["time_ms"] == f.groupby("n")["time_ms"].transform("min"),
    "gflops": lambda f: (f["n"] / f["time_ms"]).astype(int),
    "warp_efficiency": lambda f: 32 / f["tile"],
    "l2_reads": noise,
    "config_name": lambda f: "tile" + f["tile"].astype(str),
    "finding": lambda f: np.where(f["tile"] == 128, "new default", ""),
    "compiler": lambda f: "gcc",
    "cuda_version": lambda f: 12,
    "RunID": lambda f: range(len(f)),
    "cycles": lambda f: f["tile"].astype(str) * 2000,  # more digits than int() takes
}


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("name", [*FOLLOWERS, "all"])
def test_what_follows_from_the_settings_is_no_tunable(name, repeats):
    more = FOLLOWERS if name == "all" else {name: FOLLOWERS[name]}
    frame = sweep(repeats=repeats).assign(**more)
    for columns in (frame.columns, frame.columns[::-1]):
        assert read(frame[columns], key="n").kernel.tunables == ("tile",)


def test_what_is_left_out_is_named_and_may_be_taken():
    frame = sweep().assign(grid=FOLLOWERS["grid"])
    with pytest.warns(SeqtuneWarning, match="not taken as tunables: grid.*--tunables"):
        read(frame, key="n")
    assert read(frame, key="n", tunables="tile,grid").kernel.tunables == ("tile", "grid")
    assert read(frame, tunables=["tile"]).kernel.sizes == ("n",)


@pytest.mark.parametrize("name", ["x", "rank", "TS", "bw", "grid", "sleep_ms", "iterations"])
def test_a_swept_column_is_a_tunable_whatever_its_name(name):
    frame = pd.concat([sweep().assign(**{name: value}) for value in (10, 50)])
    assert read(frame, key="n").kernel.tunables == ("tile", name)


def test_hand_picked_and_random_configurations_keep_all_their_tunables():
    picked = sweep().assign(BN=lambda f: 8192 // f["tile"], foo=lambda f: f["tile"] % 5, warps=4)
    assert read(picked, key="n").kernel.tunables == ("tile", "BN", "foo", "warps")
    random = np.random.default_rng(0)
    sample = pd.DataFrame(2 ** random.integers(0, 5, (60, 5)), columns=list("abcde"))
    sample = sample.assign(n=np.arange(60) // 3 + 1, seconds=random.uniform(1, 2, 60))
    assert read(sample, key="n").kernel.tunables == tuple("abcde")


def test_sizes_need_no_naming_where_the_names_settle_it():
    timings = read(save("threads,time_ms\n1,90.5\n2,50.5\n4,30.5\n"))
    assert (timings.kernel.sizes, best(timings)) == ((), {"threads": 4})
    kernel = read(sweep().assign(dtype="f32")).kernel
    assert (kernel.sizes, kernel.variants) == (("n",), {"dtype": ("f32",)})


def test_thousands_marks_make_no_fractions_or_labels():
    cells = [{"n": "4,096", "tile": tile, "seconds": "0.5"} for tile in ("64", "1,024")]
    assert read(cells).table[["n", "tile"]].to_numpy().tolist() == [[4096, 64], [4096, 1024]]


@pytest.mark.parametrize("name", ["x", "vector_length"])
def test_a_column_that_may_be_a_size_is_not_guessed(name):
    with pytest.raises(SeqtuneError, match=f'tune "{name}"(?s:.*)--sizes {name} --tunables tile'):
        read(sweep().rename(columns={"n": name}))


def test_a_size_with_fractions_is_scaled_or_made_a_variant():
    path = save("rows,density,tile,seconds\n8,0.005,16,1\n8,0.1,16,2\n8,1,16,3\n")
    with pytest.raises(SeqtuneError, match=r"name the size density_x1000.*--variants density"):
        read(path, key="rows,density")
    assert read(path, key="rows,density_x1000").table["density_x1000"].tolist() == [5, 100, 1000]
    assert read(path, Kernel("k", ("density_x1000",), ("tile",))).table.shape == (3, 5)
    assert read(path, key="rows", variants="density").kernel.variants == {
        "density": (1, "0.005", "0.1")
    }


def test_a_key_that_may_be_unset_is_a_variant():
    path = save("n,window,tile,seconds\n8,None,16,1\n8,-1,16,2\n8,256,16,3\n")
    assert read(path, key="n,window").kernel.variants == {"window": ("None", -1, 256)}


def test_odd_values_of_a_tunable_are_labels():
    def values(*cells):
        text = "n,unroll,plan,seconds\n" + "".join(
            f"{n},{c},{c},1\n" for n in (1, 2) for c in cells
        )
        return read(save(text), key="n", tunables="unroll").table["unroll"].tolist()[: len(cells)]

    assert values("2.0", "4.0") == [2, 4]
    assert values("0.5", "2.0") == ["0.5", "2.0"]
    assert values("", "4") == ["4", "None"]
    assert values("full", "4") == ["4", "full"]


def test_a_device_column_is_the_machine_or_else_a_variant():
    one = sweep().assign(gpu="A100")
    both = pd.concat([one, sweep().assign(gpu="H100")])
    assert read(one, key="n").machines == {"A100": None}
    assert read(both, key="n").kernel.variants == {"gpu": ("A100", "H100")}
    described = {"A100": Machine.load("gpu1"), "H100": Machine.load("gpu2")}
    assert read(both, key="n", machines=described).machines == described
    assert read(one, key="n", machines={"mine": "gpu1"}).machines == {"mine": described["A100"]}
    renamed = both.rename(columns={"gpu": "box"})
    assert read(renamed, key="n", machines=described, machine_column="box").machines == described


def test_options_may_not_contradict_the_kernel_or_each_other():
    with pytest.raises(SeqtuneError, match='--tunables names "n", but the tunables of k are tile'):
        read(sweep(), Kernel("k", ("n",), ("tile",)), tunables="n")
    with pytest.raises(SeqtuneError, match="both --sizes and --ignore"):
        read(sweep(), sizes="n", ignore="n")


@pytest.mark.parametrize("command", ["init", "train"])
def test_commands_print_each_role(seqtune, command):
    frame = sweep().assign(dtype="f32", grid=FOLLOWERS["grid"], correct=True, extra=1)
    frame.to_csv("t.csv", sep=";", decimal=",", index=False)
    more = ["--learner", "linear", "-o", "m.onnx"] if command == "train" else []
    done = seqtune(command, "t.csv", "--sizes", "n", "--ignore", "extra", *more)
    assert done.status == 0
    assert (
        "Read t.csv: 9 rows\n"
        "  sizes     n\n"
        "  variants  dtype\n"
        "  tunables  tile\n"
        "  time      time_ms, in milliseconds, with a decimal comma\n"
        "  status    correct\n"
        "  left out  grid (follows from the others), extra\n"
        "  separator semicolons\n"
        "  options   --sizes n --variants dtype --tunables tile --ignore extra --time time_ms "
        "--status correct\n"
    ) in done.err


def test_a_model_learns_from_a_rate():
    frame = sweep().assign(score=lambda f: f["n"] / f["time_ms"]).drop(columns="time_ms")
    options = offline_trainer.ReadOptions(rate="score")
    model = offline_trainer.train(None, frame, key="n", read_options=options)
    assert model.bind("host").decide(n=5000).tunables == {"tile": 128}


def test_a_read_only_folder_is_refused_before_training(seqtune, monkeypatch):
    def refuse(**_):
        raise OSError(30, os.strerror(30))

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # no permission stops root
    monkeypatch.setattr("offline_trainer.learn.training.train", pytest.fail)
    done = seqtune("train", "matmul", "-o", "m.onnx")
    assert done.status == 2 and "m.onnx: cannot be written: Read-only file system" in done.err


def choices_for(data, column, key=None):
    """What each set of options in the refusal reads."""
    with pytest.raises(UnsettledError, match=f'"{column}"') as refusal:
        read(data, key=key)
    chosen = map(refusal.value.options.changed, refusal.value.choices.values())
    return [read_timings(None, data, None, key, options) for options in chosen]


@pytest.mark.parametrize("name", ["n_samples", "samples", "filesize", "hash_bits", "I"])
@pytest.mark.parametrize("is_crossed", [True, False])
def test_a_record_that_scales_the_time_is_asked_about(name, is_crossed):
    frame = sweep().rename(columns={"n": name})
    frame["tile"] += 0 if is_crossed else frame[name] // 1000
    kernels = [each.kernel for each in choices_for(frame, name)]
    assert ((name,), ("tile",)) in [(each.sizes, each.tunables) for each in kernels]


def test_hosts_with_other_winners_are_no_repeats():
    laptop, server = sweep().assign(host="laptop"), sweep().assign(host="server")
    both = pd.concat([laptop, server.assign(time_ms=lambda f: f["n"] * f["tile"] * 1e-4)])
    found = winners(choices_for(both, "host", "n")[0])
    assert (found["laptop", 1000], found["server", 1000]) == ((128,), (64,))
    slower = pd.concat([laptop, server.assign(time_ms=lambda f: 2 * f["time_ms"])])
    for frame, kernel in ((both, TILES), (slower, None)):
        with pytest.warns(SeqtuneWarning, match='differ in "host" count as repeats'):
            read(frame, kernel)
    assert not read(pd.concat([laptop, server])).kernel.variants


def test_noisy_runs_a_cold_first_one_and_rising_serials_are_records():
    frame = sweep(range(16, 400, 16), 5).assign(run=lambda f: f.index % 5)
    frame["time_ms"] *= np.exp(np.random.default_rng(0).normal(0, 0.5, len(frame)))
    frame.loc[frame["run"] == 0, "time_ms"] += 50
    assert read(frame).kernel.tunables == ("tile",)
    rising = pd.DataFrame({"tile": [8, 32, 16], "time_ms": [1.5, 9.5, 40.5], "id": [1, 2, 3]})
    assert best(read(rising.assign(timestamp=1_770_000_000 + rising["id"]))) == {"tile": 8}


@pytest.mark.parametrize("name", ["reps", "iterations", "num_calls"])
def test_a_time_that_may_be_a_total_is_asked_about(name):
    frame = sweep().assign(**{name: lambda f: np.where(f["tile"] == 256, 100, 1000)})
    totals = frame.assign(time_ms=frame["time_ms"] * frame[name])
    divided, as_written, *_ = choices_for(totals, name, "n")
    assert divided.table["seconds"].tolist() == pytest.approx(list(frame["time_ms"] / 1e3))
    assert (best(divided), best(as_written)) == ({"tile": 128}, {"tile": 256})
    with pytest.raises(SeqtuneError, match=f"--calls {name}"):
        read(totals, TILES)
    with pytest.raises(SeqtuneError, match='"0" is not a number of calls'):
        read(totals.assign(**{name: 0}), calls=name)


def test_one_calls_time_beside_a_count_is_read():
    adaptive = sweep().assign(iterations=lambda f: (1e4 / f["time_ms"]).astype(int))
    named = sweep().assign(reps=lambda f: f["tile"] ** 2).rename(columns={"time_ms": "mean_ms"})
    assert best(read(adaptive)) == best(read(named)) == {"tile": 128}


@pytest.mark.parametrize(
    ("sizes", "seconds"),
    [
        (("I", "J", "K"), lambda i, j, k, tile: i * j * k * (1 + np.log(tile * 8 / i) ** 2)),
        (("batch", "kernel_size", "stride"), lambda n, k, stride, tile: n * k * k / stride + tile),
        (("bytes", "level", "mode"), lambda n, level, mode, tile: n + level**2 + tile),
    ],
)
def test_a_refusal_offers_every_size_as_the_callers(sizes, seconds):
    cells = product((128, 512, 2048), (128, 512), (128, 512), (16, 64, 256))
    frame = pd.DataFrame([(*c, seconds(*c)) for c in cells], columns=[*sizes, "tile", "seconds"])
    kernels = [each.kernel for each in choices_for(frame, sizes[1])]
    assert (set(sizes), ("tile",)) in [(set(each.sizes), each.tunables) for each in kernels]


@pytest.mark.parametrize("slow", ["18:59.09", "0:18:59.09", "0 days 00:18:59.090000"])
def test_a_duration_as_a_clock_shows_it_is_offered_as_the_time(slow):
    path = save(f"n,tile,elapsed\n8,16,{slow}\n8,32,0:02.5\n")
    timed, _ = choices_for(path, "elapsed")
    assert timed.table["seconds"].tolist() == pytest.approx([1139.09, 2.5]) and not timed.relative


def test_merged_cells_are_read_from_a_workbook_and_named_in_a_csv_file():
    pytest.importorskip("openpyxl")
    frame = pd.concat([sweep().assign(dtype=each) for each in ("f16", "f32")])
    frame.set_index(["dtype", "n", "tile"]).to_excel("t.xlsx")
    pd.testing.assert_frame_equal(read("t.xlsx").table, read(frame).table)
    with pytest.raises(SeqtuneError, match=r'row 3, column "n".* repeat that value in each row\.$'):
        read(save("n,tile,ms\n8,16,1.5\n,32,2.5\n"))


@pytest.mark.parametrize("key", ["n", None])
def test_kernels_may_be_rivals_or_other_work_unless_nothing_else_is_tuned(key):
    frame = pd.concat([sweep().assign(kernel=each) for each in ("softmax", "gelu")])
    apart, rivals = (each.kernel for each in choices_for(frame, "kernel", key))
    assert ([*apart.variants], apart.tunables) == (["kernel"], ("tile",))
    assert rivals.tunables == ("tile", "kernel")
    assert read(frame.query("tile == 64").drop(columns="tile")).kernel.tunables == ("kernel",)

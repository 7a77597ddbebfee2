from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from timings.reading import rows, save

from offline_trainer.data.timings import read_timings, split_arguments
from offline_trainer.feedback import SeqtuneWarning
from offline_trainer.kernels import Kernel, load_kernel
from runtime_plugin import Machine, SeqtuneError

pytestmark = pytest.mark.filterwarnings("error")

KERNEL = Kernel("scale", sizes=("n",), tunables=("block",))
HEADER = "machine,n,block,seconds\n"
CLEAN = HEADER + "smp2,1024,8,0.5\nsmp2,1024,16,0.25\ncmp4,4096,8,2\n"
ROWS = [
    ("cmp4", 4096, 8, 2.0, "ok"),
    ("smp2", 1024, 8, 0.5, "ok"),
    ("smp2", 1024, 16, 0.25, "ok"),
]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Run 7, by the lab, in March, cold, twice\n" + CLEAN,
        "Time (ms);N;BLOCK;Machine;note\n"
        "500,0;1k;8;SMP2;\n250;1024;16,0;smp2;x\n2e3;4096;8;cmp4;\n",
        "machine,n,block,time_us,status\ncmp4,4096,8,2e6,OK\nsmp2,1024,16,25e4,\nsmp2,1024,8,5e5,ok",
    ],
)
def test_spelling_and_order_do_not_matter(text):
    timings = read_timings(KERNEL, save(text))
    assert rows(timings) == ROWS
    assert timings.machines == {"cmp4": Machine.load("cmp4"), "smp2": Machine.load("smp2")}


def test_every_kind_of_data_merges():
    records = [dict(zip(HEADER.strip().split(","), row, strict=False)) for row in ROWS]
    frame = pd.DataFrame(records)
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False)
    frame.to_json("t.json", orient="records")
    for data in (frame, records, "t.parquet", "t.xlsx", "t.json", [frame[:1], records[1:]]):
        assert rows(read_timings(KERNEL, data)) == ROWS


def test_files_with_other_candidates_merge_and_repeats_become_a_median():
    first = save(HEADER + "smp2,1,8,1\nsmp2,1,8,90\nsmp2,1,16,3\nsmp2,1,32,1\n", "a.csv")
    second = save(HEADER + "smp2,1,8,2\nsmp2,1,16,4\nsmp2,1,32,timeout\nsmp2,1,64,inf\n", "b.csv")
    assert [row[2:] for row in rows(read_timings(KERNEL, [first, second]))] == [
        (8, 2.0, "ok"),
        (16, 3.5, "ok"),
        (32, None, "timeout"),
        (64, None, "failed"),
    ]


def test_a_failure_has_no_time_and_an_untimed_row_is_passed_over():
    text = "n,block,seconds,status\n1,8,1,ok\n1,16,0.1,Wrong result\n1,32,NA,\n"
    with pytest.warns(SeqtuneWarning, match="row 4: passed over"):
        timings = read_timings(KERNEL, save(text))
    assert [row[2:] for row in rows(timings)] == [(8, 1.0, "ok"), (16, None, "wrong_result")]
    with pytest.warns(SeqtuneWarning, match='row 3.*: the status "warm" is not "ok"'):
        read_timings(KERNEL, save("n,block,seconds,status\n1,8,1,ok\n1,16,0.1,warm\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "smp2,0,8,1\n", 'row 2, column "n": a size of 0 is passed over, and no other'),
        (HEADER + "smp2,1.5,8,1\n", '"1.5" is not a size'),
        (HEADER + f"smp2,{2**63},8,1\n", "is not a size"),
        (HEADER + "smp2,1,8,1\nsmp2,1,8,-2\n", 'row 3, column "seconds": "-2" is not a time'),
        (HEADER + "smp2,1,8,0\n", '"0" is not a time'),
        (HEADER + "smp2,1,8,1 ms\n", '"1 ms" is not a time'),
        (HEADER + "smp2,1,8,1\nsmp2,1,l6,1\n", '"l6" is not a whole number'),
        (HEADER + "smp2,1,,1\n", "an empty cell is no value"),
        (HEADER + "smp2,1,8,1\n,1,8,1\n", "row 3.*names no machine"),
        (HEADER + "smp2,1,8,failed\n", "no timing succeeded"),
        ("n,blocks,seconds\n1,8,1\n", 'no column "block".*Did you mean "blocks"'),
        ("n,block,block,seconds\n1,8,16,1\n", '2 columns are named "block"'),
    ],
)
def test_bad_cells_are_named(text, message):
    with pytest.raises(SeqtuneError, match=f"t.csv.*{message}"):
        read_timings(KERNEL, save(text))


def test_variants_take_their_default_and_labels_are_listed():
    kernel = replace(KERNEL, tunables=("plan",), variants={"dtype": ("f32", "f64"), "flag": (0, 1)})
    text = "n,plan,dtype,seconds\n1,static,F64,1\n1,-O3,,2\n2,static,f32,3\n"
    timings = read_timings(kernel, save(text))
    assert [row[1:6] for row in rows(timings)] == [
        ("f32", 0, 1, "-O3", 2.0),
        ("f32", 0, 2, "static", 3.0),
        ("f64", 0, 1, "static", 1.0),
    ]
    assert timings.kernel.values == {"plan": ("-O3", "static")}
    with pytest.raises(SeqtuneError, match=r'"f16" is not among .* f32, f64'):
        read_timings(kernel, save(text.replace("F64", "f16")))
    with pytest.warns(SeqtuneWarning, match='row 3.*"-O3" is a label that .values. lacks'):
        read_timings(replace(kernel, values={"plan": ("static",)}), save(text))


def test_labels_are_read_as_they_are_meant():
    def labels(data):
        return read_timings(KERNEL, data).table["block"].tolist()

    assert labels(save('n,block,seconds\n1,"16,128",1\n1,"4,0",2.5\n')) == ["16,128", "4,0"]
    assert labels([{"n": 1, "block": "1,5", "seconds": 1}]) == ["1,5"]
    assert labels(save("n;block;seconds\n1;0,5;2,5\n")) == ["0.5"]
    assert labels(save("n,block,seconds\n1,TRUE,1\n1,false,2\n")) == [0, 1]
    with pytest.warns(SeqtuneWarning, match='"Static" is read as "static"'):
        assert labels(save("n,block,seconds\n1,Static,1\n2,static,2\n")) == ["static"] * 2


def test_repeats_that_differ_in_an_ignored_column_are_pointed_out():
    text = "n,block,dtyp,run,gflops,seconds\n1,8,f32,1,1.5,1\n1,8,f32,2,2.5,2\n"
    assert len(read_timings(KERNEL, save(text)).table) == 1
    with pytest.warns(SeqtuneWarning, match='differ in "dtyp" count as repeats'):
        read_timings(
            KERNEL, [save(text), save(text.replace("f32", "f64"), "u.csv")], {"box": "cmp4"}
        )


def test_this_computer_is_known_by_its_own_name():
    host = Machine.host()
    row = {"machine": host.name, "n": 1, "block": 8, "seconds": 1.0}
    assert read_timings(KERNEL, [row]).machines == {host.name: host}


def test_names_that_differ_only_in_case_need_a_column_each():
    kernel = Kernel("scale", sizes=("n",), tunables=("N",))
    assert rows(read_timings(kernel, save("N,n,seconds\n8,100,1\n")))[0][1:3] == (100, 8)
    with pytest.raises(SeqtuneError, match='could be "n" or "N"'):
        read_timings(kernel, save("N,seconds\n8,1\n"))


def test_a_tree_kernels_table_holds_machines_of_different_depths():
    header = "machine,n," + ",".join(
        f"L{level}.{name}" for level in (2, 1) for name in ("blockSize", "ways.i", "pipeline")
    )
    text = header + ",seconds\ncluster16x2,4096,256,16,2,128,2,1,0.5\nsmp2,4096,,,,2048,2,1,1\n"
    saxpy = load_kernel("saxpy")
    timings = read_timings(saxpy, save(text))
    assert rows(timings) == [
        ("cluster16x2", "float32", 4096, 256, 16, 2, 128, 2, 1, 0.5, "ok"),
        ("smp2", "float32", 4096, None, None, None, 2048, 2, 1, 1.0, "ok"),
    ]
    shallow = {"machine": "cmp4", "n": 8, "L1.blockSize": 2, "L1.ways.i": 4, "seconds": 1}
    merged = read_timings(saxpy, [[shallow], "t.csv"])
    assert rows(merged)[1] == ("cmp4", "float32", 8, None, None, None, 2, 4, 1, 1.0, "ok")
    assert merged.table["L2.blockSize"].dtype == timings.table["L2.blockSize"].dtype == "Int64"
    for wrong, message in (
        (text.replace("cluster16x2", "cmp4"), "row 2.*a level that its machine does not have"),
        (text.replace("smp2", "cluster16x2"), 'row 3, column "L2.blockSize": an empty cell'),
        (text.replace("cluster16x2", "mine").replace("smp2", "mine"), "a tree kernel needs"),
    ):
        with pytest.raises(SeqtuneError, match=message):
            read_timings(saxpy, save(wrong))
    with pytest.raises(SeqtuneError, match="Name the kernel first"):
        read_timings(None, save(text), key="n")


def test_machines_are_found_in_the_folder_the_mapping_or_beside_the_file(tmp_path):
    big, small = Machine.load("smp32"), Machine.load("cmp4")
    (tmp_path / "machines").mkdir()
    (tmp_path / "machines/My_Box.m").write_text(big.to_sequoia())
    (tmp_path / "machines/kernel.toml").write_text("sizes = []")
    save(small.to_toml(), "laptop.toml")
    data = save(HEADER + "my box,1,8,1\nlaptop,1,8,1\n")
    found = read_timings(KERNEL, data, "machines").machines
    assert (found["My_Box"].leaves, found["laptop"]) == (32, small)
    assert read_timings(KERNEL, data, {"my box": big}).machines == {"laptop": small, "my box": big}
    (tmp_path / "machines/other.toml").write_text(Machine(big.levels, "Big Iron").to_toml())
    assert read_timings(KERNEL, save(HEADER + "Big Iron,1,8,1\n"), "machines").machines == {
        "other": big
    }


def test_an_undescribed_machine_is_usable_only_alone(tmp_path):
    assert read_timings(KERNEL, save(HEADER + "A100-80G,1,8,1\n")).machines == {"A100-80G": None}
    (tmp_path / "machines").mkdir()
    save(Machine.load("gpu1").to_toml(), "machines/A100.toml")
    message = r'row 3: machine "A100-80G" is not .* Add A100-80G.toml to machines.* mean "A100"'
    with pytest.raises(SeqtuneError, match=message):
        read_timings(KERNEL, save(HEADER + "A100,1,8,1\nA100-80G,1,8,1\n"), "machines")


def test_a_machine_of_ones_own_is_not_taken_for_a_named_one():
    save(Machine.load("smp32").to_toml(), "smp2.toml")
    with pytest.raises(SeqtuneError, match=r"describes another\. For that one, pass --machines"):
        read_timings(KERNEL, save(CLEAN))
    assert read_timings(KERNEL, "t.csv", ".").machines["smp2"].leaves == 32


def test_a_machines_name_is_never_used_as_a_path(tmp_path):
    (tmp_path / "data").mkdir()
    save(Machine.load("gpu1").to_toml(), "outside.toml")
    data = save(HEADER + "../outside,1,8,1\n", "data/t.csv")
    assert read_timings(KERNEL, data).machines == {"../outside": None}


def test_machine_equals_file_names_the_machine():
    bare = save("n,block,seconds\n1,8,1\n", "a=b.csv")
    save(Machine.load("gpu2").to_toml(), "mine.toml")
    timings = read_timings(KERNEL, [f"gpu1={bare}", f"./mine.toml={bare}"])
    assert timings.machines == {"gpu1": Machine.load("gpu1"), "mine": Machine.load("gpu2")}
    with pytest.warns(SeqtuneWarning, match="count as repeats on one machine"):
        assert list(read_timings(KERNEL, [bare, bare]).machines) == ["unnamed"]
    with pytest.raises(SeqtuneError, match="holds several machines"):
        read_timings(KERNEL, f"gpu1={save(CLEAN)}")


def test_a_table_needs_only_its_sizes_named():
    text = "m,flag,Block size,plan,gflops,repeat,seconds\n4k,0,8,a,1.5,1,1\n4k,1,8,b,2,1,1\n"
    with pytest.warns(SeqtuneWarning, match="not taken as tunables.*gflops"):
        kernel = read_timings(None, save(text, "2d-blur.csv"), key="m,flag,n=16").kernel
    assert kernel == Kernel(
        "_2d_blur",
        ("m", "n"),
        ("Block_size", "plan"),
        {"flag": (0, 1)},
        values={"plan": ("a", "b")},
    )
    with pytest.raises(SeqtuneError, match=r"cannot tell whether to tune .flag., .plan."):
        read_timings(None, "2d-blur.csv")
    with pytest.raises(SeqtuneError, match='no column "k", which --key names'):
        read_timings(None, "2d-blur.csv", key=["k"])


def test_a_zero_among_many_sizes_does_not_make_them_a_variant():
    text = "n,block,seconds\n" + "".join(f"{n},8,1\n" for n in range(0, 500, 100))
    with pytest.warns(SeqtuneWarning, match='row 2, column "n": a size of 0 is passed over'):
        assert read_timings(None, save(text), key="n").table["n"].tolist() == [100, 200, 300, 400]


def test_the_first_argument_is_a_kernel_or_data():
    for kernel in ("matmul", "matmull", "my/Kernel.TOML", KERNEL):
        assert split_arguments(kernel, "a.csv") == (kernel, ["a.csv"])
    for data in ("cache.json", "A100=x", save("", "results")):
        assert split_arguments(data, ["a.csv"]) == (None, [data, "a.csv"])


@pytest.mark.parametrize("name", ["conv2d_gpu", "conv2d_gpu_mixed", "sgemm_threads"])
def test_the_shared_sets_read_as_pandas_reads_them(shared_data, name):
    folder = shared_data / "timings" / name
    kernel = load_kernel(folder / "kernel.toml")
    table = read_timings(kernel, folder / "timings.csv.gz", shared_data / "machines").table
    keys = ["machine", *kernel.sizes, *kernel.tunables]
    expected = pd.read_csv(folder / "timings.csv.gz").sort_values(keys)
    assert table[keys].to_numpy().tolist() == expected[keys].to_numpy().tolist()
    np.testing.assert_allclose(table["seconds"] * 1e3, expected["time_ms"])


def test_machines_may_be_given_without_repeating_their_names():
    one, other = Machine.gpu(8, 49152, name="one"), Machine.gpu(16, 49152, name="other")
    path = save(HEADER + "one,1024,8,0.5\n")
    assert read_timings(KERNEL, path, one).machines == {"one": one}
    assert read_timings(KERNEL, path, [other, one]).machines == {"one": one}
    with pytest.raises(SeqtuneError, match='two machines that differ are named "one"'):
        read_timings(KERNEL, path, [one, Machine(other.levels, "one")])


def test_a_constraint_on_an_undescribed_machine_says_what_to_add():
    path = save(HEADER + "mine,1024,8,0.5\n")
    with pytest.raises(SeqtuneError, match=r"a constraint uses core\.bytes\. Add mine\.toml"):
        read_timings(replace(KERNEL, constraints=("block <= core.bytes",)), path)


def test_a_tiling_that_needs_the_machine_says_how_to_give_it():
    kernel = load_kernel("triton_matmul")
    path = save("m,n,k,BLOCK_M,BLOCK_N,BLOCK_K,num_warps,num_stages,ms\n64,64,64,32,32,32,4,2,1\n")
    with pytest.raises(SeqtuneError, match=r"the tiling needs the machine.* MACHINE=FILE.* gpu1"):
        read_timings(kernel, path)
    assert list(read_timings(kernel, f"gpu1={path}").machines) == ["gpu1"]

"""The guess gives the right answer or a refusal whose options work, and never another answer."""

import contextlib
import random
import shlex
import tempfile
import warnings
from collections import Counter
from itertools import product

import pandas as pd
import pytest
from timings.reading import TILES, commands, read, rows, save, winners

from offline_trainer.data.options import UnsettledError
from offline_trainer.data.timings import read_timings
from offline_trainer.data.timings.inference import identifier
from runtime_plugin import SeqtuneError

pytestmark = pytest.mark.filterwarnings("ignore::offline_trainer.feedback.SeqtuneWarning")

SIZES = (1024, 4096, 16384)
SPEEDS = {32: 714.5, 64: 833.5, 128: 1000.5}
FASTEST = {(n,): (128,) for n in SIZES}


def table(header, cells):
    """`cells` gives a row's last cells from its size and its speed."""
    lines = [f"{n},{tile},{cells(n, speed)}" for n, (tile, speed) in product(SIZES, SPEEDS.items())]
    return save("\n".join([header, *lines, ""]))


def answers(path, **options):
    """The winners under each choice of a refusal."""
    with pytest.raises(UnsettledError) as refusal:
        read(path, **options)
    error, key = refusal.value, options.get("key")
    chosen = [error.options.changed(each) for each in error.choices.values()]
    return error.question, [winners(read_timings(None, path, None, key, each)) for each in chosen]


@pytest.mark.parametrize("name", ["ops/ms", "items_per_us", "bytes/ns", "GB_s", "MFLOP/s"])
def test_a_count_for_each_unit_of_time_is_a_rate(name):
    assert winners(read(table(f"n,tile,{name}", lambda n, speed: speed))) == FASTEST


@pytest.mark.parametrize("name", ["tok_s", "images_sec", "ops_ms", "mean"])
@pytest.mark.parametrize("growth", [-1, 0, 0.3])
def test_a_name_that_may_be_a_rates_is_refused(name, growth):
    question, found = answers(table(f"n,tile,{name}", lambda n, speed: speed * n**growth))
    assert f'"{name}"' in question and found[1] == FASTEST


@pytest.mark.parametrize("name", ["solve_s", "forward_ms", "mean"])
def test_such_a_name_is_a_times_if_it_grows_like_one(name):
    assert winners(read(table(f"n,tile,{name}", lambda n, speed: n / speed / 100))) == FASTEST


def test_a_time_that_falls_as_the_size_grows_is_refused_unless_collect_wrote_it():
    question, found = answers(table("n,tile,time_ms", lambda n, speed: speed / n))
    assert '"time_ms" falls as the sizes grow' in question and found[1] == FASTEST
    collected = table("n,tile,machine,seconds,status", lambda n, speed: f"smp2,{1 / speed / n},ok")
    assert winners(read(collected)) == FASTEST
    assert winners(read(table("n,tile,ns_per_item", lambda n, speed: 1e9 / speed / n))) == FASTEST


def test_a_column_of_units_outranks_the_name():
    path = table("n,tile,time,unit", lambda n, speed: f"{speed / n},ops/s")
    assert winners(read(path)) == FASTEST
    assert answers(path, time="time") == ('t.csv: "time" is in ops/s, so it is no time.', [FASTEST])


@pytest.mark.parametrize("options", [{}, {"key": "n", "time": "value"}])
def test_rows_of_another_quantity_are_no_times(options):
    text = "n,impl,metric_name,metric_unit,value\n"
    for n, (impl, time, memory) in product(SIZES, [("fused", 1, 31), ("plain", 3, 11)]):
        text += f"{n},{impl},speed,ms,{time * n / 1e4}\n{n},{impl},memory,MB,{memory * n / 1e6}\n"
    assert winners(read(save(text), **options)) == {(n,): ("fused",) for n in SIZES}


@pytest.mark.parametrize("name", ["Score Error (99.9%)", "max_error", "err", "stderr"])
def test_an_error_bar_fails_no_row(name):
    lines = [
        f"{n},{tile},{speed / n},{speed / n * (0.1 if tile == 128 else 0.004)}\n"
        for n, (tile, speed) in product((1, 100, 1000, 10_000, 100_000), SPEEDS.items())
    ]
    timings = read(save(f"n,tile,Score,{name}\n" + "".join(lines)), rate="Score")
    assert set(winners(timings).values()) == {(128,)}


def test_an_error_that_may_be_a_bar_or_a_wrong_result_is_refused():
    path = table("n,tile,ms,error", lambda n, speed: f"{n / speed},{2.5 if speed > 900 else 1e-6}")
    question, found = answers(path)
    assert '"error"' in question and [set(each.values()) for each in found] == [{(128,)}, {(64,)}]


@pytest.mark.parametrize("kernel", [TILES, None])
def test_a_flag_of_no_known_name_that_marks_the_best_rows_is_refused(kernel):
    path = table("n,tile,ms,sane", lambda n, speed: f"{n / speed},{speed < 900}")
    with pytest.raises(SeqtuneError, match=r'"sane" marks(?s:.*)--status sane --failed False'):
        read(path, kernel)
    assert set(winners(read(path, kernel, status="sane", failed="False")).values()) == {(64,)}


@pytest.mark.parametrize(("name", "cell"), [("OutlierMode", "Default"), ("on_error", "stop")])
def test_a_setting_is_no_status(name, cell):
    assert winners(read(table(f"n,tile,{name},ms", lambda n, s: f"{cell},{n / s}"))) == FASTEST


@pytest.mark.parametrize(
    "cell",
    [
        lambda n, speed: f"2^{n.bit_length() - 1}",
        lambda n, speed: f"{n // 1024} Ki",
        lambda n, speed: f"2026-03-01 10:{n % 59:02}:{int(speed) % 60:02}",
        lambda n, speed: 1_770_000_000 + n + int(speed),
    ],
)
@pytest.mark.parametrize("key", ["n", None])
def test_a_restated_size_or_a_clock_is_no_tunable(cell, key):
    path = table("n,tile,when,ms", lambda n, speed: f"{cell(n, speed)},{n / speed}")
    assert winners(read(path, key=key)) == FASTEST


@pytest.mark.parametrize("name", ["vector_length", "order", "num_groups"])
def test_a_size_with_a_tunables_name_is_refused_even_beside_a_rate(name):
    sizes = (2**10, 2**16, 2**22)
    lines = [f"{n},{tile},{speed}\n" for n, (tile, speed) in product(sizes, SPEEDS.items())]
    question, found = answers(save(f"{name},block,GFLOPS\n" + "".join(lines)))
    assert f'"{name}"' in question and found[0] == {(n,): (128,) for n in sizes}


def test_a_printed_command_settles_every_question_and_keeps_text_as_text(seqtune):
    path = table('"it\'s, $(n)",tile,`tok`_s', lambda n, speed: speed)
    done = seqtune("init", "--decimal", ".", "--", path)
    assert done.status == 2 and len(commands(done.err)) == 2
    for command in commands(done.err):
        assert "--decimal" in command and seqtune(*command).status == 0


def test_the_printed_options_read_the_table_alike(seqtune):
    header = '"Size, in items",Block Size,dtype,grid,Time (ms),correct'
    path = table(header, lambda n, speed: f"f32,{n // int(speed)},{n / speed},{speed < 900}")
    done = seqtune("init", path)
    options = shlex.split(done.err.partition("  options ")[2].splitlines()[0])
    assert options[::2] == ["--sizes", "--variants", "--tunables", "--time", "--status"]
    assert seqtune("init", path, *options).out == done.out


def test_a_code_page_is_asked_for(seqtune):
    path = save("n,tile,time (µs)\n8,16,3.5\n".encode("cp1252"))
    assert commands(seqtune("init", path).err) == [["init", path, "--encoding", "cp1252"]]
    assert rows(read(path, encoding="cp1252"))[0][3] == 3.5e-6


def test_a_wide_table_is_read_or_refused_at_a_stated_limit():
    def wide(one, other):
        header = "n,tile,ms," + ",".join(f"c{at}" for at in range(1000))
        return save(f"{header}\n1,1,2.5{one * 1000}\n1,2,3.5{other * 1000}\n")

    assert winners(read(wide(",1", ",1"))) == {(1,): (1,)}
    with pytest.raises(SeqtuneError, match="limit of 500 columns vary"):
        read(wide(",1", ",2"))
    assert winners(read("t.csv", tunables="tile")) == {(1,): (1,)}


# The property test. Each pool has ordinary names, and then names that say nothing or mislead.
NAMES = {
    "size": (
        "n N size length rows batch_size seq_len num_elements problem_size",
        "order L work dof",
    ),
    "tile": ("block BLOCK_SIZE tile tile_size chunk block_size_x grain_size", "B span width2 quux"),
    "other": ("threads num_warps unroll workers num_stages n_threads", "P depth lanes zork"),
    "time": (
        "time_{} time_({}) runtime_{} latency_{} mean_{} median_{} elapsed_{} kernel_time_{} {} "
        "duration_{} wall_{} {}/iter {}_per_op avg_time_{} time latency gemm_{}",
        "t zeit_{} perf cost value mean result steps_{}",
    ),
    "rate": (
        "GFLOPS TFLOP/s GB/s bandwidth throughput tokens_per_s items_per_second ops/{} MB_per_sec",
        "tok_s images_sec ops_{} score perf mean speed value it_{}",
    ),
    "bar": ("std stddev std_{} stderr err_{} ci95 error", "pm sigma +/- Score_Error spread_{}"),
    "check": ("status correct valid passed error exit_code", "sane fine outcome_2"),
}
EXTRAS = {  # a column's ordinary names, its other names, and a row's cell
    "clock": ("timestamp date", "when t0", lambda r: 1_770_000_000 + r["row"] // 2),
    "date": ("timestamp created_at", "zz", lambda r: f"2026-03-01T10:{r['row'] // 60:02}:00"),
    "row": ("id run_id index", "nr line", lambda r: r["row"]),
    "noise": ("cache_misses iterations peak_bytes", "l2 ctx", lambda r: r["noise"]),
    "share": ("occupancy cpu_load power_w", "eta load", lambda r: r["noise"] / 1e6),
    "restated": ("bytes log2_n size_label", "pow2 zn", lambda r: f"2^{r['n'].bit_length()}"),
    "grid": ("grid num_blocks", "g launches", lambda r: -(-r["n"] // r["tile"])),
    "memory": ("smem_bytes shared_mem", "lds_bytes", lambda r: r["tile"] * 8),
    "constant": ("host compiler seed warmup", "foo OutlierMode", lambda r: "gcc"),
    "compile": ("compile_s build_time_ms", "setup_ms", lambda r: 2 + r["noise"] / 1e6),
}
VERDICTS = {"status": ("ok", "failed"), "error": ("", "mismatch"), "exit_code": (0, 1)}


def random_sweep(draw, is_ordinary):
    """A table, its key if its user gives one, its sizes' and tunables' names, and its winners."""
    unit, per_second = draw.choice([("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)])
    taken = set()

    def name(ordinary, odd):
        pool = ordinary if is_ordinary or draw.random() < 0.5 else odd
        picked = draw.choice(
            [each for each in pool.split() if each not in taken] or [f"x{len(taken)}"]
        )
        taken.add(picked)
        return picked.format(unit)

    kind = draw.choice(["time", "time", "rate"])
    size, tile, other, measure = (name(*NAMES[role]) for role in ("size", "tile", "other", kind))
    bar, check = (name(*NAMES[role]) if draw.random() < 0.5 else None for role in ("bar", "check"))
    extras = {name(*EXTRAS[e][:2]): EXTRAS[e][2] for e in draw.sample([*EXTRAS], draw.randrange(4))}
    sizes = sorted(draw.sample([2**power for power in range(10, 24, 2)], draw.randint(2, 5)))
    tiles, others = (16, 64, 256, 1024)[: draw.randint(3, 4)], draw.choice([(), (2, 4, 8)])
    repeats, is_counted = draw.choice([1, 1, 3]), draw.random() < 0.5
    work = draw.choice([lambda n: n, lambda n: 1])  # a rate is of items, or of calls
    records, best = [], {}
    for n in sizes:
        configurations = list(product(tiles, *[others] * bool(others)))
        order = draw.sample(configurations, len(configurations))
        wrong = order.pop(0) if check and n == sizes[-1] else None
        best[(n,)] = order[0]
        for each, repeat in product(configurations, range(repeats)):
            slowdown = 0.1 if each == wrong else 1 + 0.2 * order.index(each)
            seconds = (2e-6 + 1e-9 * n) * slowdown * draw.uniform(1, 1.05)
            value = seconds * per_second if kind == "time" else work(n) / seconds / per_second
            facts = {"row": len(records), "n": n, "tile": each[0], "noise": draw.randrange(10**6)}
            record = {size: n, **dict(zip((tile, other), each, strict=False)), measure: value}
            record |= {"repeat": repeat} if is_counted else {}
            record |= {bar: value * 10 ** draw.uniform(-3, -1)} if bar else {}
            record |= {check: VERDICTS.get(check, (True, False))[each == wrong]} if check else {}
            records.append(record | {title: cell(facts) for title, cell in extras.items()})
    frame = pd.DataFrame(records)
    roles = [size, tile, *[other] * bool(others)]
    spare = [each for each in frame if each not in roles]
    frame = frame[[*roles, *draw.sample(spare, len(spare))]]
    return frame, draw.choice([size, None]), tuple(map(identifier, roles)), best


def outcomes(seeds, is_ordinary):
    counts = Counter()
    for seed in seeds:
        frame, key, roles, best = random_sweep(random.Random(seed), is_ordinary)
        try:
            timings = read(save(frame.to_csv(index=False)), key=key)
        except UnsettledError as error:
            assert any(f'"{name}"' in error.question for name in frame), error
            for changes in error.choices.values():
                read_timings(None, "t.csv", None, key, error.options.changed(changes))
            counts["refused"] += 1
        else:
            found = (*timings.kernel.sizes, *timings.kernel.tunables), winners(timings)
            assert found == (roles, best), f"seed {seed}, key {key}:\n{frame.head(8).to_string()}"
            counts["right"] += 1
    return counts


def test_a_random_sweep_with_ordinary_names_is_read_right_and_seldom_refused():
    assert outcomes(range(80), True)["refused"] < 8


def test_a_random_sweep_with_any_names_is_read_right_or_refused():
    assert outcomes(range(40), False)["right"] > 4


if __name__ == "__main__":  # PYTHONPATH=tests python tests/timings/test_guess.py
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for is_ordinary in (True, False):
            print("ordinary" if is_ordinary else "any", outcomes(range(1000, 1500), is_ordinary))

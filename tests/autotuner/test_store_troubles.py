"""Processes that are killed or stopped, files that are damaged, and disks that are full."""

import fcntl
import os
import random
import resource
import shutil
import signal
import sys
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from blur_program import blur_tuner, run, seconds, the_file
from toolchain import run as run_tool

from offline_trainer.data.timings.formats.store import read_sheets, store_files

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*fork.*:DeprecationWarning")
PATIENCE = 60  # seconds, after which something is taken to hang


def trained_rows(store):
    return sum(len(sheet.table) for sheet in read_sheets(store_files(store), None, None))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it hangs"
        time.sleep(0.002)


def in_child(function, *arguments):
    if not (child := os.fork()):
        status = 1
        try:
            signal.alarm(PATIENCE)
            function(*arguments)
            status = 0
        finally:
            os._exit(status)
    return child


def write_until_killed(store, m, told):
    """Tells of each failure once it is recorded, and of each settled case as a tile of 0."""
    warnings.simplefilter("ignore")  # another's kill may cut a line
    auto = blur_tuner(store=store, sizes=["n", "m"])
    for n in (round(100 * 1.25**step) for step in range(150)):
        decision = auto.choose(n=n, m=m)
        while decision.trial:
            tile = decision.tunables["tile"]
            auto.record(decision, seconds(n, tile) if tile < 256 else None, n=n, m=m)
            if tile >= 256:
                os.write(told, b"%d %d %d\n" % (n, m, tile))
            if not (decision := auto.choose(n=n, m=m)).trial:
                os.write(told, b"%d %d 0\n" % (n, m))


def test_sixteen_processes_that_are_killed_and_stopped_lose_nothing_that_was_saved(tmp_path):
    store, log, chance = tmp_path / "store", tmp_path / "told", random.Random(0)
    told = os.open(log, os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    # Two begin with the same cases. Each newcomer has its own, so there is always work left.
    places = [number % 8 for number in range(16)] + list(range(8, 24))
    newcomers = (in_child(write_until_killed, store, 2**place, told) for place in places)
    children = [next(newcomers) for _ in range(16)]
    try:
        for _ in range(16):
            killed, *stopped = chance.sample(children, 5)
            for child in stopped:
                os.kill(child, signal.SIGSTOP)
            size = log.stat().st_size
            wait_until(lambda size=size: log.stat().st_size > size + 100)  # the others go on
            for child in stopped:
                os.kill(child, signal.SIGCONT)
            os.kill(killed, signal.SIGKILL)
            os.waitpid(killed, 0)
            children[children.index(killed)] = next(newcomers)
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
        os.close(told)
    with warnings.catch_warnings(action="ignore"):
        auto = blur_tuner(store=store, sizes=["n", "m"])
    failed = {(row["n"], row["m"], row["tile"]) for row in auto.timings() if not row["seconds"]}
    lines = [tuple(map(int, line.split())) for line in log.read_text().split("\n")[:-1]]
    assert set() < {line for line in lines if line[2]} <= failed
    settled = [auto.choose(n=n, m=m) for n, m, tile in lines if not tile]
    assert settled and {(each.trial, each.tunables["tile"]) for each in settled} == {(False, 64)}


def test_a_lock_that_is_never_released_holds_nobody_up(tmp_path):
    run(blur_tuner(store=tmp_path), 5000)
    with the_file(tmp_path).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        # Were each of these writes to wait for the lock, the child's alarm would end it.
        sizes = [3**power for power in range(9, 25)]
        child = in_child(lambda auto: [run(auto, n) for n in sizes], blur_tuner(store=tmp_path))
        assert os.waitpid(child, 0)[1] == 0
    auto = blur_tuner(store=tmp_path)
    assert not any(auto.choose(n=n).trial for n in [5000, *sizes])


def test_a_child_goes_on_tuning_whatever_the_other_threads_were_doing(tmp_path):
    auto, stop = blur_tuner(store=tmp_path), threading.Event()

    def keep_tuning():
        for step in range(10**6):
            if stop.is_set():
                break
            run(auto, round(10**9 * 1.2 ** (step % 100)), calls=2)

    def tune(n):
        assert run(auto, n)[-1] == 64

    (thread := threading.Thread(target=keep_tuning)).start()
    try:
        statuses = [os.waitpid(in_child(tune, 4**power), 0)[1] for power in range(2, 12)]
    finally:
        stop.set()
        thread.join()
    assert statuses == [0] * 10
    assert not any(auto.choose(n=4**power).trial for power in range(2, 12))


def test_a_signal_handler_may_tune(tmp_path):
    def tune():
        auto, handled = blur_tuner(store=tmp_path), []

        def handle(*_):
            handled.extend(run(auto, 7, calls=1))
            signal.setitimer(signal.ITIMER_PROF, 1e-4 if len(handled) < 60 else 0)

        signal.signal(signal.SIGPROF, handle)
        handle()
        while len(handled) < 60:
            run(auto, 100 * 2 ** (len(handled) // 2), calls=1)

    assert os.waitpid(in_child(tune), 0)[1] == 0
    decision = blur_tuner(store=tmp_path).choose(n=7)
    assert (decision.trial, decision.tunables) == (False, {"tile": 64})


def flip(data):
    return data[: len(data) // 2] + b"\xff" + data[len(data) // 2 + 1 :]


@pytest.mark.parametrize(
    "damage",
    [flip, lambda data: data[:-20], lambda data: data[40:], lambda data: os.urandom(3000)],
    ids=["flipped", "cut", "no head", "noise"],
)
def test_a_damaged_store_gives_one_warning_and_goes_on_being_used(tmp_path, damage):
    run(blur_tuner(store=tmp_path), 5000)
    path = the_file(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(RuntimeWarning, match="is damaged") as caught:
        auto = blur_tuner(store=tmp_path)
        assert run(auto, 5000)[-1] == run(auto, 90000)[-1] == 64
    assert len(caught) == 1 and str(path) in str(caught[0].message)
    with warnings.catch_warnings(action="ignore"):
        assert not blur_tuner(store=tmp_path).choose(n=90000).trial
        assert trained_rows(tmp_path) == 16


def test_a_line_that_a_killed_writer_left_spoils_no_other(tmp_path):
    run(auto := blur_tuner(store=tmp_path), 5000)
    path = the_file(tmp_path)
    path.write_bytes(path.read_bytes() + path.read_bytes().splitlines()[-1][:30])
    with pytest.warns(RuntimeWarning, match="1 line is passed over"):
        run(auto, 90000)
    assert blur_tuner(store=tmp_path).timings() == auto.timings()  # and no later run is warned
    assert trained_rows(tmp_path) == 16


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data[:-1],
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"".join(sorted(data.splitlines(keepends=True) * 2, reverse=True)),
    ],
    ids=["no last line feed", "windows", "byte order mark", "sorted and doubled"],
)
def test_a_file_as_other_tools_leave_it_is_whole(tmp_path, edit):
    run(auto := blur_tuner(store=tmp_path), 5000)
    (path := the_file(tmp_path)).write_bytes(edit(path.read_bytes()))
    later = blur_tuner(store=tmp_path)
    assert sorted(map(str, later.timings())) == sorted(map(str, auto.timings()))
    run(later, 90000)
    assert not any(blur_tuner(store=tmp_path).choose(n=n).trial for n in (5000, 90000))
    assert trained_rows(tmp_path) == 16


@pytest.mark.parametrize("replace", [False, True])
def test_a_store_that_is_deleted_or_replaced_meanwhile_is_written_again(tmp_path, replace):
    store = tmp_path / "store"
    run(auto := blur_tuner(store=store), 5000)
    shutil.rmtree(store)
    for n in (10, 100) if replace else ():
        run(blur_tuner(store=store), n)
    run(auto, 90000)
    stored = blur_tuner(store=store).timings()
    assert sorted(map(str, stored)) == sorted(map(str, auto.timings()))
    assert len(stored) == (32 if replace else 16)


@pytest.mark.parametrize("thing", ["file", "pipe", "folder"])
def test_something_else_in_a_stores_place_gives_one_warning(tmp_path, thing):
    run(blur_tuner(store=tmp_path), 5000)
    path = the_file(tmp_path)
    if thing != "file":
        path.unlink()
        (os.mkfifo if thing == "pipe" else os.mkdir)(path)
    with pytest.warns(RuntimeWarning, match="cannot be read") as caught:
        tiles = run(blur_tuner(store=path if thing == "file" else tmp_path), 90000)
    assert len(caught) == 1 and str(path) in str(caught[0].message) and tiles[-1] == 64


def test_a_read_only_store_is_used_and_warns_only_when_it_is_the_one_to_write(tmp_path):
    def as_another_user():
        shipped, own = f"/proc/self/fd/{folder}/shipped", f"/proc/self/fd/{folder}/own"
        with pytest.warns(RuntimeWarning):  # while this user may still import what that needs
            run(blur_tuner(store=os.devnull), 10)
        if not os.getuid():
            os.setuid(65534)  # since root may write anywhere
        assert not blur_tuner(store=shipped).choose(n=5000).trial
        run(blur_tuner(store=[shipped, own]), 90000)
        assert not blur_tuner(store=own).choose(n=90000).trial
        with pytest.warns(RuntimeWarning, match="cannot be written .Permission denied"):
            assert run(blur_tuner(store=shipped), 90000)[-1] == 64

    run(blur_tuner(store=tmp_path / "shipped"), 5000)
    the_file(tmp_path / "shipped").chmod(0o444)
    tmp_path.chmod(0o777)
    folder = os.open(tmp_path, os.O_RDONLY)  # the folders above it are closed to other users
    assert os.waitpid(in_child(as_another_user), 0)[1] == 0
    os.close(folder)


@contextmanager
def full_disk(room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.warns(RuntimeWarning, match="cannot be written") as caught:
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(caught) == 1


@pytest.mark.parametrize("then", ["another call", "its end"])
def test_what_a_full_disk_kept_out_is_stored_once_there_is_room(tmp_path, then):
    run(auto := blur_tuner(store=tmp_path), 5000)
    sizes = [3**power for power in range(9, 25)]  # more lines than one write takes
    with full_disk(the_file(tmp_path).stat().st_size + 100):
        assert {run(auto, n)[-1] for n in sizes} == {64}
        rows = auto.timings()
    run(blur_tuner(store=tmp_path), 10)  # another process finds room first
    if then == "another call":
        auto.choose(n=77)
    else:
        del auto
    stored = blur_tuner(store=tmp_path).timings()
    assert len(stored) == len(rows) + 8 and all(row in stored for row in rows)


def test_it_is_stored_at_exit_though_the_autotuner_is_never_freed(tmp_path):
    program = f"""if True:
        import ctypes, resource
        from blur_program import blur_tuner, run
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        run(auto := blur_tuner(store={str(tmp_path)!r}), 5000)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(auto))
    """
    run_tool(sys.executable, "-c", program, env={"PYTHONPATH": Path(__file__).parents[1]})
    assert not blur_tuner(store=tmp_path).choose(n=5000).trial

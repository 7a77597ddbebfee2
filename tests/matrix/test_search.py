import json
import runpy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matrix.samples import SMALL
from toolchain import ROOT

from offline_trainer import plot_ranking, search_systems, select_systems
from offline_trainer.feedback import SeqtuneWarning
from runtime_plugin import SeqtuneError

# Programs scale to 2, 4 or 64 threads, and lose a little beyond. Most scale to 64.
THREADS = 2 ** np.arange(7).repeat(4)
SYSTEMS = pd.Index([f"t{count}_{at % 4}" for at, count in enumerate(THREADS)], name="system")


def program(limit, seed):
    noise = np.random.default_rng(seed).normal(0, 0.01, len(THREADS))
    return pd.Series((1 / THREADS + THREADS / limit**2) * np.exp(noise + seed), SYSTEMS)


TIMES = pd.DataFrame({f"p{n}": program(limit, n) for n, limit in enumerate([2, 4, *[64] * 5])})


class Recorded:
    def __init__(self, truth):
        self.truth, self.calls = truth, []

    def __call__(self, system):
        self.calls.append(system)
        return self.truth[system]


def test_timings_lead_away_from_the_systems_that_are_best_on_average():
    time_on = Recorded(program(2, 9))
    ranking = search_systems(TIMES, time_on, 4)
    assert time_on.calls[0].startswith(("t16", "t32"))
    assert len(set(time_on.calls)) == len(time_on.calls) == 4
    assert ranking[ranking.measured].index[0].startswith("t2_")
    assert ranking.equals(select_systems(TIMES, known=time_on.truth[time_on.calls]))


def test_select_advises_what_search_does_from_no_timing_on():
    time_on, known = Recorded(program(4, 9)), {}
    search_systems(TIMES, time_on, 3)
    for system in time_on.calls:
        assert select_systems(TIMES, known=known).time_next[system] == 1
        known[system] = time_on.truth[system]


def test_a_failure_costs_one_run_and_warns_off_its_like():
    time_on = Recorded(program(64, 9).where(THREADS < 16).replace(np.nan, None))
    ranking = search_systems(TIMES, time_on, 5)
    assert len(time_on.calls) == 5
    assert ranking[ranking.measured].index[0].startswith("t8_")
    assert time_on.calls[0] not in ranking.index
    with pytest.warns(SeqtuneWarning, match="2 runs failed and none succeeded"):
        assert len(search_systems(TIMES, lambda _: None, 2)) == len(SYSTEMS) - 2


def test_only_systems_on_offer_are_timed_and_each_once():
    time_on, among = Recorded(program(64, 9)), ["t1_0", "t4_2"]
    assert list(search_systems(TIMES, time_on, 9, among).index) == among[::-1]
    assert sorted(time_on.calls) == among


def test_scores_are_searched_upwards():
    ranking = search_systems(1 / TIMES, Recorded(1 / program(2, 9)), 4, higher_is_better=True)
    assert ranking[ranking.measured].index[0].startswith("t2_")


def test_the_best_is_the_cheapest_run_that_meets_the_deadline():
    truth, prices = program(64, 9), pd.Series(THREADS**1.5, SYSTEMS)
    ranking = search_systems(TIMES, Recorded(truth), 5, None, prices, truth["t8_0"] * 1.2)
    best = ranking.iloc[0]
    assert best.name.startswith("t8_")
    assert best.cost == pytest.approx(best.seconds * prices[best.name] / 3600)
    assert list(ranking.meets_deadline) == sorted(ranking.meets_deadline, reverse=True)
    assert search_systems(TIMES, Recorded(truth), 3, prices=prices).index[0].startswith("t1_")
    with pytest.warns(SeqtuneWarning, match="no system that was timed meets the deadline of 1 s"):
        late = search_systems(TIMES, Recorded(truth), 5, None, prices, 1)
    assert late[late.measured].index[0].startswith(("t32", "t64"))


def test_an_interrupted_search_goes_on(tmp_path):
    whole, parts = Recorded(program(2, 9)), Recorded(program(2, 9))
    expected = search_systems(TIMES, whole)

    def interrupted(system):
        if len(parts.calls) == 2:
            raise KeyboardInterrupt
        return parts(system)

    with pytest.raises(KeyboardInterrupt):
        search_systems(TIMES, interrupted, output=tmp_path / "new.csv")
    assert search_systems(TIMES, parts, output=tmp_path / "new.csv").equals(expected)
    assert parts.calls == whole.calls


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 2.5}, "the budget is 2.5"),
        ({"among": []}, "among is empty"),
        ({"deadline": 0}, "the deadline is 0"),
        ({"prices": {"t1_0": 1}}, 'no price for the system "t1_1", nor for 26 more'),
        ({"prices": {"t1_0": -1}}, 'system "t1_0", column "price": "-1" is not a price'),
        ({"prices": pd.Series([1, 2], ["t1_0"] * 2)}, "has another price in an earlier row"),
        ({"deadline": 1, "higher_is_better": True}, "holds scores"),
        ({"output": "no/such.csv"}, "its folder does not exist"),
    ],
)
def test_a_bad_question_is_refused_before_any_run(options, message):
    with pytest.raises(SeqtuneError, match=message):
        search_systems(TIMES, pytest.fail, **options)


@pytest.mark.parametrize("answer", [0, "1.5", True])
def test_what_is_not_a_time_is_refused(answer):
    with pytest.raises(SeqtuneError, match=r"time_fn gave .* for the system"):
        search_systems(TIMES, lambda _: answer)


BENCH = """\
echo "$# $1" >> calls
if [ "$1" = two ]; then sleep 600; fi
if [ "$1" = four ]; then echo no licence >&2; exit 1; fi
echo time: 7 ms
"""
ODD = "a b; $(touch x) 'c"


@pytest.fixture
def search(seqtune, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(BENCH, "bench.sh")
    times = write(SMALL.replace("one", ODD))
    return lambda run, *options: seqtune("matrix", "search", times, "--run", run, *options)


def test_a_command_gets_each_name_once_and_as_one_argument(search, tmp_path):
    run = "sh bench.sh {system}"
    first = search(run, "--budget", 3, "--timeout", 2, "--format", "json")
    assert "two: timeout" in first.err
    assert "four: failed: exit status 1: no licence" in first.err
    assert json.loads(first.out)["systems"][0]["seconds"] == 0.007
    assert "Going on from" in search(run, "--budget", 4).err
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[:3] == [f"1 {ODD}", "1 two", "1 four"]
    assert len(calls) == 4
    assert "Going on from" not in search(f"{run} other", "--budget", 0).err


@pytest.mark.parametrize(
    ("printed", "doubt"),
    [("78498", "reported 78498 s, but by the clock"), ("sum 7", "the whole command is timed")],
)
def test_a_doubtful_time_is_warned_of_once_but_a_score_is_not(search, write, printed, doubt):
    write(f"echo {printed}", "result.sh")
    assert search("sh result.sh", "--budget", 2).err.count(doubt) == 1
    assert doubt not in search("sh result.sh score", "--budget", 2, "--higher-is-better").err


def test_a_command_that_cannot_work_is_named(search):
    for run, message in (
        ("./nothing {system}", '"./nothing" is not a program'),
        ("echo {system} | cat", 'no shell reads the command, so "|"'),
        ("sh -c 'echo {system}'", "could be taken for code"),
        ("echo '{system}", "no closing quotation"),
        ("false", "no run succeeded"),
    ):
        outcome = search(run, "--budget", 2)
        assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_a_column_of_prices_is_no_program(seqtune, write):
    rows = zip(SMALL.splitlines(), ["Price ($/h)", 9, 1, 7, 2, 5], strict=True)
    priced = write("".join(f"{row},{price}\n" for row, price in rows), "priced.csv")
    outcome = seqtune("matrix", "select", priced)
    assert 'the column "Price ($/h)" is left out, as prices' in outcome.err
    assert outcome.out == seqtune("matrix", "select", write(SMALL)).out


@pytest.mark.parametrize("prices", [None, dict.fromkeys(SYSTEMS, 1)])
def test_the_plot_names_what_it_shows(tmp_path, prices):
    ranking = search_systems(TIMES, Recorded(program(2, 0)), 4, None, prices, 2)
    ranking = ranking.rename({ranking.index[0]: r"$\bad{$"})
    plot_ranking(ranking, tmp_path / "ranking.svg")
    ElementTree.parse(tmp_path / "ranking.svg")
    text = (tmp_path / "ranking.svg").read_text()
    for words in ("Measured", "Predicted", "90% interval", "Deadline", r"$\bad{$"):
        assert words in text
    assert ("Cost of a run" in text) == (prices is not None)


def test_the_replayed_shares_hold(shared_data):
    benchmark = runpy.run_path(ROOT / "benchmarks" / "matrix_search.py")
    shares = benchmark["shares"](shared_data / "matrices" / "openmp_ruby_dense.csv")
    assert shares[5, "search"] > 0.98 > 0.82 > shares[5, "averages"]
    assert benchmark["shares"](shared_data / "matrices" / "spec_cint2006.csv")[5, "search"] > 0.87
    assert benchmark["shares_of_the_cheapest"](shared_data, "cloud_ibm_dask")["search"] > 0.96

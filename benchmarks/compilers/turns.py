"""Times functions by turns, so that a change in the machine's speed touches them all."""

import os
import time
from pathlib import Path

import numpy as np

SAMPLE_SECONDS = 1e-3  # a short function is called again until a sample is this long
SERIES_SECONDS, LEAST_ROUNDS = 0.4, 9
SWEEP_ROUNDS = 3
HOPELESS = 2.5  # times the fastest; such a function is not timed a third time


def seconds_of_others():
    """A clock of the CPU time that other processes use. It stands still off Linux."""
    counters = Path("/proc/stat")
    if not counters.exists():
        return 0.0
    user, nice, system = map(int, counters.read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()


def sample(run):
    """Seconds for one call."""
    calls, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < SAMPLE_SECONDS or not calls:
        run()
        calls += 1
    return seconds / calls


def fastest_few(runs, count):
    """The positions of the fastest, and each one's least time. A first call may compile."""
    least = np.full(len(runs), np.inf)
    for turn in range(SWEEP_ROUNDS):
        for at, run in enumerate(runs):
            if turn < 2 or least[at] < HOPELESS * least.min():
                least[at] = min(least[at], sample(run))
    return np.argsort(least)[:count], least


def by_turns(runs):
    """Seconds, as [rounds, runs]. Each round has its own order."""
    random, rounds, start = np.random.default_rng(0), [], time.perf_counter()
    while len(rounds) < LEAST_ROUNDS or time.perf_counter() - start < SERIES_SECONDS:
        rounds.append(np.empty(len(runs)))
        for at in random.permutation(len(runs)):
            rounds[-1][at] = sample(runs[at])
    return np.array(rounds)

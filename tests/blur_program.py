"""Made-up programs for an autotuner to tune."""

import math

from runtime_plugin import Autotuner, Model

TILES = [4, 8, 16, 32, 64, 128, 256, 512]
BLUR = {"name": "blur", "sizes": ["n"], "tunables": ["tile"], "values": {"tile": TILES}}


def blur_tuner(trials=8, machine="smp2", store=None, version="", **changes):
    return Autotuner(Model.declare(BLUR | changes).bind(machine), trials, store, version)


def seconds(n, tile, ideal=64):
    return 1e-6 * n * (1 + 0.3 * math.log2(tile / ideal) ** 2)


def run(auto, n, calls=60, time=seconds):
    """The tiles that were run, as a program that records every call would run them."""
    tiles = []
    for _ in range(calls):
        decision = auto.choose(n=n)
        tiles.append(decision.tunables["tile"])
        auto.record(decision, time(n, tiles[-1]), n=n)
    return tiles


def best_tile(auto, n):
    return auto.best(n=n).tunables["tile"]


def the_file(store):
    (path,) = store.iterdir()
    return path

"""Writes times.csv: simulated times of six programs on 36 systems, with a few holes."""

import csv
import itertools
import random
from pathlib import Path

# Seconds on one core at 1 GHz; the share that is serial; the share that waits for memory.
PROGRAMS = {
    "compile": (300, 0.10, 0.15),
    "render": (900, 0.01, 0.05),
    "stencil": (400, 0.02, 0.70),
    "sort": (120, 0.15, 0.40),
    "solver": (700, 0.04, 0.55),
    "compress": (200, 0.35, 0.10),
}

random.seed(1)
rows = [["system", *PROGRAMS]]
for cores, gigahertz, channels in itertools.product((2, 4, 8, 16), (2, 3, 4), (2, 4, 8)):
    row = [f"{cores}c_{gigahertz}ghz_{channels}ch"]
    for work, serial, waiting in PROGRAMS.values():
        computing = (1 - waiting) * (serial + (1 - serial) / cores) / gigahertz
        seconds = work * (computing + waiting / min(channels, cores) / 3)
        row.append("" if random.random() < 0.08 else f"{seconds * random.gauss(1, 0.01):.4g}")
    rows.append(row)
rows[1][5] = "timeout"
with Path(__file__).with_name("times.csv").open("w", newline="") as file:
    csv.writer(file, lineterminator="\n").writerows(rows)

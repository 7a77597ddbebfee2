"""Recorded timings as a stream of calls."""

import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from offline_trainer.kernels import load_kernel
from runtime_plugin import Decision, Machine, Model, Tuner

SHAPES, CALLS = 300, 30
LEAST_CONFIGURATIONS = 300  # of a part of a space
NOISE, SLOW_SHARE, SLOW_FACTOR = 0.05, 1 / 50, 10


@dataclass(frozen=True)
class Recording:
    """One machine's times for each shape and configuration. NaN is a failure, or not timed."""

    name: str
    machine: Machine
    shapes: list[dict[str, int]]
    configurations: list[dict[str, int]]
    seconds: NDArray[np.float64]

    def declared(self, has_default: bool = False) -> Tuner:
        """A tuner with no model, which lists its configurations in the table's order. The default
        is the least, which the decorator would run first if they were listed from the least up."""
        kernel = load_kernel(data_folder() / "timings" / self.name / "kernel.toml")
        values = {name: sorted({c[name] for c in self.configurations}) for name in kernel.tunables}
        fields = {"name": kernel.name, "sizes": kernel.sizes, "tunables": kernel.tunables}
        if has_default:
            fields["default"] = self.configurations[self.numbers[min(self.numbers)]]
        model = Model.declare(fields | {"constraints": kernel.constraints, "values": values})
        return model.bind(self.machine, allow=self.configurations)

    def relisted(self, seed: int, left_out: float = 0) -> "Recording":
        """In another order, and without that share of the values of each tunable that has four or
        more. Noise alone hardly changes a search's path, so seeds would otherwise tell little."""
        random, rows = np.random.default_rng(seed), np.array(list(self.numbers))
        kept = np.zeros(len(rows), bool)
        while kept.sum() < min(LEAST_CONFIGURATIONS, len(rows)):
            kept[:] = True
            for column in rows.T:
                if len(values := np.unique(column)) >= 4:
                    kept &= np.isin(column, values[random.random(len(values)) >= left_out])
        order = random.permutation(np.flatnonzero(kept))
        listed = [self.configurations[at] for at in order]
        return replace(self, configurations=listed, seconds=self.seconds[:, order])

    @cached_property
    def numbers(self) -> dict[tuple[int, ...], int]:
        """Of the configurations, by their values."""
        return {tuple(each.values()): at for at, each in enumerate(self.configurations)}

    def number(self, decision: Decision) -> int:
        return self.numbers[tuple(decision.tunables[name] for name in self.configurations[0])]

    def charged(self) -> NDArray[np.float64]:
        """A failure costs as much as the shape's slowest configuration."""
        slowest = np.nanmax(self.seconds, axis=1, keepdims=True)
        return np.where(np.isnan(self.seconds), slowest, self.seconds)

    def share(self, shapes: NDArray[np.int64], picks: Any) -> float:
        seconds = self.charged()
        return float(np.exp(np.log(seconds[shapes].min(axis=1) / seconds[shapes, picks]).mean()))

    def slowdown(self, calls: NDArray[np.int64], picks: Any) -> float:
        seconds = self.charged()
        return float(seconds[calls, picks].sum() / seconds.min(axis=1)[calls].sum())


@dataclass(frozen=True)
class Stream:
    met: NDArray[np.int64]  # shapes
    unmet: NDArray[np.int64]
    calls: NDArray[np.int64]  # each call's shape
    noise: NDArray[np.float64]  # what each call's timing is multiplied by


def data_folder() -> Path:
    return Path(os.environ["SEQTUNE_DATA"])


@cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / "timings" / name / "timings.csv.gz")


def machines_of(name: str) -> list[str]:
    return list(_table(name)["machine"].unique())


def recording(name: str, machine: str, **variant: str) -> Recording:
    """A shape that was timed with several layouts keeps one at random. No method is told it."""
    kernel = load_kernel(data_folder() / "timings" / name / "kernel.toml")
    table, sizes = _table(name), list(kernel.sizes)
    for column, value in {"machine": machine, **variant}.items():
        table = table[table[column] == value]
    described = Machine.load(data_folder() / "machines" / f"{machine}.toml")
    if "threads" in table:
        table = table[table["threads"] <= described.leaves]
    times = table.pivot_table("time_ms", [*sizes, *kernel.variants], list(kernel.tunables))
    times = times.sample(frac=1, random_state=0)
    shapes = times.index.to_frame(index=False)[sizes].drop_duplicates()
    return Recording(
        name,
        described,
        shapes.to_dict("records"),
        times.columns.to_frame(index=False).to_dict("records"),
        times.to_numpy()[shapes.index] / 1000,
    )


def stream(shapes: NDArray[np.int64], seed: int, interleaved: bool) -> Stream:
    """Up to 300 of the shapes, and at most three in four. `interleaved` shuffles the calls too."""
    random = np.random.default_rng(seed)
    order = random.permutation(shapes)
    count = min(SHAPES, len(order) * 3 // 4)
    calls = np.repeat(order[:count], CALLS)
    if interleaved:
        random.shuffle(calls)
    noise = np.exp(random.normal(0, NOISE, len(calls)))
    noise[random.random(len(calls)) < SLOW_SHARE] *= SLOW_FACTOR
    return Stream(order[:count], order[count:], calls, noise)

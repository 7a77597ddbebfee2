"""A picture of a ranking: what was measured, what is predicted, and how sure that is."""

import os

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from offline_trainer.matrix.matrix import counted
from offline_trainer.matrix.pictures import shortened, write_picture

_MOST_ROWS = 25
_MOST_POINTS = 300
_MOST_NAMED = 8
_MEASURED, _PREDICTED, _BEST = "#1b3a5c", "#7fa6c9", "#c8500f"


def plot_ranking(ranking: pd.DataFrame, output: str | os.PathLike[str]) -> None:
    """Writes what `select_systems` or `search_systems` gave as PNG, SVG or PDF."""
    draw = _draw_costs if "cost" in ranking else _draw_times
    write_picture(os.fspath(output), lambda: draw(ranking))


def _draw_times(ranking: pd.DataFrame) -> Figure:
    shown = _first_and_measured(ranking, _MOST_ROWS)
    figure = Figure((7.5, 1.7 + 0.22 * len(shown)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(shown))
    _draw_systems(axes, shown, places, np.array([places, places]))
    ranks = ranking.index.get_indexer(shown.index) + 1
    labels = [f"{shortened(name)}  {rank:,}" for name, rank in zip(shown.index, ranks, strict=True)]
    axes.set_yticks(places, labels)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    return _finish(figure, axes, ranking, len(shown))


def _draw_costs(ranking: pd.DataFrame) -> Figure:
    shown = _first_and_measured(ranking, _MOST_POINTS)
    figure = Figure((8, 5.8), layout="constrained")
    axes, costs = figure.subplots(), shown.cost.to_numpy()
    # A run's cost grows with its time, so an interval slants.
    _draw_systems(
        axes, shown, costs, np.array([shown.low, shown.high]) * costs / shown.seconds.array
    )
    axes.set(yscale="log", ylabel="Cost of a run")
    _plain_ticks(axes, "y")
    named = shown[shown.measured | (shown.index == shown.index[0])][:_MOST_NAMED]
    named = named.sort_values("cost")
    for place, (name, row) in enumerate(named.iterrows()):  # in a column, so that none overlap
        axes.annotate(
            shortened(str(name)),
            (row.seconds, row.cost),
            (1.02, 0.05 + 0.06 * place),
            textcoords="axes fraction",
            fontsize=8,
            color=_BEST if name == shown.index[0] else _MEASURED,
            arrowprops={"arrowstyle": "-", "color": "0.5", "linewidth": 0.4, "relpos": (0, 0.5)},
        )
    return _finish(figure, axes, ranking, len(shown))


def _first_and_measured(ranking: pd.DataFrame, most: int) -> pd.DataFrame:
    is_first = np.arange(len(ranking)) < most
    return ranking[is_first | (ranking.measured & (ranking.measured.cumsum() <= most))]


def _draw_systems(axes: Axes, shown: pd.DataFrame, heights: np.ndarray, ends: np.ndarray) -> None:
    """`ends` has the heights of each interval's two ends."""
    measured, seconds = shown.measured.to_numpy(), shown.seconds.to_numpy()
    width = 1.6 if len(shown) <= 2 * _MOST_ROWS else 0.5
    if not measured.all():
        spans = np.array([shown.low, shown.high])[:, ~measured]
        lines = axes.plot(spans, ends[:, ~measured], color=_PREDICTED, linewidth=width, alpha=0.7)
        lines[0].set_label("90% interval")
        points = seconds[~measured], heights[~measured]
        axes.plot(*points, "o", color=_PREDICTED, mfc="white", markersize=5, label="Predicted")
    if measured.any():
        axes.plot(seconds[measured], heights[measured], "o", color=_MEASURED, label="Measured")
    axes.plot(seconds[0], heights[0], "o", color=_BEST, mfc="none", markersize=13, label="Best")


def _finish(figure: Figure, axes: Axes, ranking: pd.DataFrame, shown: int) -> Figure:
    if deadline := ranking.attrs.get("deadline"):
        axes.axvline(deadline, color="0.3", linestyle="--", linewidth=1, label="Deadline")
    is_score = ranking.attrs.get("higher_is_better")
    axes.set(xscale="log", xlabel="Score" if is_score else "Seconds")
    _plain_ticks(axes, "x")
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    title = f"{counted(len(ranking), 'system')}, {ranking.measured.sum():,} measured"
    axes.set_title(title + (f"; {shown} are shown" if shown < len(ranking) else ""), loc="left")
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def _plain_ticks(axes: Axes, which: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    steps = (1,) if high > 1000 * low else (1, 2, 5) if high > 10 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=list(steps)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())

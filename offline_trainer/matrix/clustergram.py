"""`plot`: the clustergram, laid out as in the paper, with a row for each program."""

import os
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure

from offline_trainer.data.tables import Data
from offline_trainer.matrix.clusters import Clustering, cluster
from offline_trainer.matrix.default.factors import without_holes
from offline_trainer.matrix.matrix import Matrix, counted
from offline_trainer.matrix.matrix_reader import read_matrix
from offline_trainer.matrix.pictures import LONGEST_LABEL, shortened, write_picture
from runtime_plugin import SeqtuneError

PALETTES = {
    "safe": colormaps["RdBu_r"].with_extremes(bad="0.55"),
    "paper": LinearSegmentedColormap.from_list("paper", ["#00ff00", "black", "#ff0000"])
    .with_extremes(bad="0.75"),
}  # fmt: skip
_MOST_LABELS = 90  # on one axis; past it, the clusters are numbered instead
_MOST_LINKS = 400  # the highest ones; lower links are finer than a pixel


def plot_matrix(
    data: Data,
    output: str | os.PathLike[str],
    *,
    rows: str | None = None,
    higher_is_better: bool = False,
    ignore: str | Iterable[str] = (),
    palette: str = "safe",
    clusters: int | None = None,
    per_program: bool = False,
) -> pd.DataFrame:
    """Writes the clustergram as PNG, SVG or PDF. Returns axis, cluster and name, as drawn."""
    matrix = read_matrix(data, rows, higher_is_better, ignore).matrix
    return plot(matrix, os.fspath(output), palette, clusters, per_program)


def plot(
    matrix: Matrix, path: str, palette: str, clusters: int | None, per_program: bool
) -> pd.DataFrame:
    if palette not in PALETTES:
        raise SeqtuneError(f'the palette is "{palette}". Write "safe" or "paper".')
    if clusters is not None and clusters < 1:
        raise SeqtuneError(f"clusters is {clusters}. Ask for 1 or more.")
    logs, dense = matrix.logs, without_holes(matrix.logs)
    centre = dense.mean(axis=0) if per_program else np.nanmean(logs)
    systems, programs = cluster(dense - centre, clusters), cluster((dense - centre).T, clusters)

    tiles, colours = logs - centre, PALETTES[palette]
    write_picture(path, lambda: _draw(matrix, tiles, systems, programs, colours, per_program))
    members = [
        (axis, number, names[index])
        for axis, names, found in (
            ("systems", matrix.systems, systems),
            ("programs", matrix.programs, programs),
        )
        for number, index in zip(found.clusters.tolist(), found.order, strict=True)
    ]
    return pd.DataFrame(members, columns=["axis", "cluster", "name"])


def _draw(
    matrix: Matrix,
    deviations: np.ndarray,
    systems: Clustering,
    programs: Clustering,
    colours: Colormap,
    per_program: bool,
) -> Figure:
    tiles = deviations[np.ix_(systems.order, programs.order)].T
    width = float(np.clip(0.28 * tiles.shape[1], 4, 12))
    height = float(np.clip(0.28 * tiles.shape[0], 2.2, 11))
    below = _label_inches(matrix.systems)
    figure = Figure((width + 2.6 + _label_inches(matrix.programs), height + 2.2 + below))
    figure.set_layout_engine("constrained", w_pad=0.03, h_pad=0.03, wspace=0, hspace=0)
    axes = figure.subplot_mosaic(
        [["key", ".", "top"], [".", ".", "top band"], ["left", "left band", "tiles"]],
        width_ratios=[1.5, 0.18, width],
        height_ratios=[1.4, 0.18, height],
    )
    reach = float(np.nanquantile(np.abs(tiles), 0.98)) or 1.0
    if matrix.higher_is_better:  # red is the slow end either way
        colours = colours.reversed()
    extent = (0, tiles.shape[1], tiles.shape[0], 0)
    image = axes["tiles"].imshow(
        tiles,
        colours,
        vmin=-reach,
        vmax=reach,
        aspect="auto",
        extent=extent,
        interpolation="nearest",
    )
    _label(axes["tiles"], matrix, systems, programs)
    for name, clustering, across in (("top", systems, True), ("left", programs, False)):
        _draw_tree(axes[name], clustering, across)
        _draw_band(axes[f"{name} band"], clustering, across)

    axes["key"].axis("off")
    key = figure.colorbar(image, axes["key"].inset_axes((0.15, 0.35, 0.7, 0.12)), location="bottom")
    factor = f"{np.exp(reach):.3g}"
    key.ax.tick_params(labelsize=8)
    key.set_ticks([-reach, 0, reach], labels=[f"÷{factor}", "1", f"×{factor}"])
    what = "Score" if matrix.higher_is_better else "Time"
    whose = "program" if per_program else "matrix"
    key.ax.set_title(f"{what} against the\n{whose}'s mean", fontsize=8)
    return figure


def _label_inches(names: Sequence[str]) -> float:
    return 0.07 * min(max(map(len, names)), LONGEST_LABEL) if len(names) <= _MOST_LABELS else 0.0


def _label(axes: Axes, matrix: Matrix, systems: Clustering, programs: Clustering) -> None:
    axes.yaxis.tick_right()
    axes.yaxis.set_label_position("right")
    axes.tick_params(length=0)
    for axis, noun, names, order, angle in (
        (axes.xaxis, "system", matrix.systems, systems.order, 90),
        (axes.yaxis, "program", matrix.programs, programs.order, 0),
    ):
        shown = [shortened(names[index]) for index in order] if len(order) <= _MOST_LABELS else []
        size = 9 if len(shown) <= 50 else 7
        axis.set_ticks(np.arange(len(shown)) + 0.5, shown, rotation=angle, fontsize=size)
        grey = "; grey cells have no time" if angle and np.isnan(matrix.values).any() else ""
        axis.set_label_text(counted(len(names), noun) + grey)


def _draw_tree(axes: Axes, clustering: Clustering, across: bool) -> None:
    places, heights = list(clustering.places), [0.0] * len(clustering.places)
    lines = []
    hidden = len(clustering.links) - _MOST_LINKS
    for first, second, height, _ in clustering.links:
        (a, low_a), (b, low_b) = ((places[int(i)], heights[int(i)]) for i in (first, second))
        lines.append([(a, low_a), (a, height), (b, height), (b, low_b)])
        places.append((a + b) / 2)
        heights.append(height if len(lines) > hidden else 0.0)
    segments = np.array(lines[-_MOST_LINKS:])[:, :, :: 1 if across else -1]
    axes.add_collection(LineCollection(list(segments), colors="0.2", linewidths=0.6))
    count, top = len(clustering.order), 1.03 * heights[-1] or 1.0
    axes.set(xlim=(0, count) if across else (top, 0), ylim=(0, top) if across else (count, 0))
    axes.axis("off")


def _draw_band(axes: Axes, clustering: Clustering, across: bool) -> None:
    """A strip that numbers the clusters, as the list of members does."""
    count = len(clustering.order)
    edges = np.cumsum(np.bincount(clustering.clusters))
    for number in range(1, len(edges)):
        start, end = edges[number - 1], edges[number]
        span = axes.axvspan if across else axes.axhspan
        span(start, end, facecolor="0.92" if number % 2 else "0.76", linewidth=0)
        if end - start >= count / 100:
            x, y = ((start + end) / 2, 0.45) if across else (0.5, (start + end) / 2)
            axes.text(x, y, str(number), ha="center", va="center", fontsize=7)
    axes.set(xlim=(0, count) if across else (0, 1), ylim=(0, 1) if across else (count, 0))
    axes.axis("off")

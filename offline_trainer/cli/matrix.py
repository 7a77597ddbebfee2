"""`seqtune matrix`: times of programs on systems, predicted by similarity."""

from __future__ import annotations

from typing import Any

import click

from offline_trainer.cli.common import (
    format_option,
    print_json,
    print_table,
    scheduler_option,
    seed_option,
)
from offline_trainer.cli.matrix_options import read, reads_times
from offline_trainer.cli.matrix_ranking import search, select

_PAPER_COLUMNS = {
    "pi_lm": "Π LM",
    "pi_sigma_lm": "(Π,Σ) LM",
    "pi_svr": "Π SVR",
    "pi_sigma_svr": "(Π,Σ) SVR",
    "random": "RND",
    "default": "Default",
}
_MEASURES = {
    "mae": "MAE per hidden cell, in natural-log units",
    "epsilon": "ε: the loss from picking the predicted best of the k hidden systems",
    "epsilon_overall": "ε overall: the loss from picking the predicted best of all systems",
}


@click.group("matrix")
def command() -> None:
    """Predict the times of programs on systems, from the times that are known.

    TIMES is a table with a row per system and a column per program, in seconds. An empty cell is
    unmeasured. A long table, with the columns system, program and seconds, works too.
    """


command.add_command(select)
command.add_command(search)


@command.command()
@reads_times
@click.option("-o", "--output", metavar="FILLED.csv", help="[default: standard output]")
@click.option("--intervals", metavar="FILE.csv", help="Also list each filled cell's 90% interval.")
@seed_option
def complete(
    times: str, output: str | None, intervals: str | None, seed: int, **reading: Any
) -> None:
    """Fill the empty cells, and keep the rest as it is."""
    from offline_trainer.data.tables import csv_text, write_csv
    from offline_trainer.matrix import completion
    from offline_trainer.matrix.matrix import counted

    for path in filter(None, (output, intervals)):
        completion.check_csv_name(path)
    loaded = read(times, reading)
    result = completion.fill(loaded.matrix, seed)
    rows = completion.filled_rows(loaded, result)
    if intervals:
        table = completion.interval_table(loaded.matrix, result)
        write_csv(intervals, list(table.columns), table.to_numpy().tolist())
    if output:
        write_csv(output, loaded.table.header, rows)
        filled = counted(int(loaded.matrix.holes.sum()), "cell")
        click.echo(f"Wrote {output}, with {filled} filled.", err=True)
    else:
        click.echo(csv_text([loaded.table.header, *rows]), nl=False)


@command.command()
@reads_times
@click.option("-o", "--output", required=True, metavar="PREDICTOR.onnx")
@seed_option
def train(times: str, output: str, seed: int, **reading: Any) -> None:
    """Write a predictor, which the C library runs."""
    from offline_trainer.matrix import predictor_trainer

    predictor_trainer.train(read(times, reading).matrix, seed).save(output)
    click.echo(f"Wrote {output}.", err=True)


@command.command()
@reads_times
@click.option(
    "-R",
    "--repetitions",
    type=int,
    default=500,
    show_default=True,
    metavar="R",
    help="Draws of k hidden cells, for each program and k.",
)
@format_option("table", "json")
@seed_option
@scheduler_option
def validate(
    times: str, repetitions: int, style: str, seed: int, scheduler: str | None, **reading: Any
) -> None:
    """Hide 1 to 6 cells of a program, and compare the methods."""
    from offline_trainer.matrix import validation
    from offline_trainer.parallel import scheduled_on

    matrix = read(times, reading).matrix
    with scheduled_on(scheduler):
        scores = validation.validate(matrix, repetitions, seed)
    if style == "json":
        rows = scores.reset_index().astype(object)
        results = rows.where(rows.notna(), None).to_dict("records")
        print_json({"repetitions": repetitions, "results": results, **scores.attrs})
        return
    for measure, title in _MEASURES.items():
        wide = scores[measure].unstack()[list(_PAPER_COLUMNS)]
        cells = [[k, *(f"{value:.4f}" for value in row)] for k, row in wide.iterrows()]
        print_table(["k", *_PAPER_COLUMNS.values()], cells, title)
        click.echo()
    click.echo(
        f"The default's 90% intervals held {scores.coverage.mean():.1%} of the hidden cells."
    )


@command.command()
@reads_times
@click.option(
    "-o", "--output", default="clustergram.png", show_default=True, help="A PNG, SVG or PDF file."
)
@click.option(
    "--palette",
    type=click.Choice(["safe", "paper"]),
    default="safe",
    show_default=True,
    help="Colour-blind-safe blue and red, or the paper's green, black and red.",
)
@click.option("--per-program", is_flag=True, help="Compare each time with its program's mean.")
@click.option(
    "--clusters",
    type=click.IntRange(1),
    metavar="N",
    help="Cut each tree into N clusters.  [default: the root of its size, up to 16]",
)
@format_option("table", "csv", "json")
def plot(
    times: str,
    output: str,
    palette: str,
    per_program: bool,
    clusters: int | None,
    style: str,
    **reading: Any,
) -> None:
    """Draw the clustergram, and list the clusters. CSV and JSON list every member."""
    from offline_trainer.data.tables import csv_text
    from offline_trainer.matrix import clustergram

    members = clustergram.plot(read(times, reading).matrix, output, palette, clusters, per_program)
    click.echo(f"Wrote {output}.", err=True)
    groups = {
        str(axis): list(part.groupby("cluster").name.agg(list))
        for axis, part in members.groupby("axis", sort=False)
    }
    if style == "csv":
        click.echo(csv_text([list(members.columns), *members.to_numpy().tolist()]), nl=False)
    elif style == "json":
        print_json(groups)
    else:
        for axis, lists in groups.items():
            click.echo(f"Clusters of {axis}")
            for number, names in enumerate(lists, 1):
                click.echo(f"{number:>4}  {_some(names)}")


def _some(names: list[str]) -> str:
    """As many as fit a line."""
    shown = names[:1]
    while len(shown) < len(names) and len(", ".join(names[: len(shown) + 1])) <= 76:
        shown = names[: len(shown) + 1]
    rest = len(names) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")

"""`seqtune matrix select` and `search`: the commands that rank systems."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from offline_trainer.cli.collect import parse_time
from offline_trainer.cli.common import Command, format_option, print_json, print_table, seed_option
from offline_trainer.cli.matrix_options import read, reads_times
from runtime_plugin import Predictor, SeqtuneError

if TYPE_CHECKING:
    import pandas as pd

    from offline_trainer.matrix.matrix import Matrix
    from offline_trainer.matrix.objective import Objective

_TABLE_ROWS = 20
_LONGEST_TIMEOUT = 1e6  # seconds


@dataclass
class _Question:
    """The options that both commands take."""

    times: str
    more: tuple[str, ...]
    among: tuple[str, ...]
    prices: str | None
    deadline: str | None
    plot: str | None
    top: int | None
    style: str
    seed: int
    rows: str | None
    higher_is_better: bool
    ignore: tuple[str, ...]

    def load(self) -> tuple[Matrix, Predictor | None, Objective]:
        from offline_trainer.matrix import selection
        from offline_trainer.matrix.objective import read_objective
        from offline_trainer.matrix.predictor_file import is_predictor

        if self.more and not self.among:
            raise click.UsageError(f"Got unexpected extra argument ({self.more[0]})")
        if self.plot:
            from offline_trainer.matrix.pictures import picture_kind

            picture_kind(self.plot)
        reading = {name: getattr(self, name) for name in ("rows", "higher_is_better", "ignore")}
        if not is_predictor(self.times):
            matrix, predictor = read(self.times, reading).matrix, None
        elif any(reading.values()):
            raise click.UsageError("A predictor keeps the way that `train` read its table.")
        else:
            matrix, predictor = selection.load(self.times, **reading)
        names = [
            name.strip()
            for given in (*self.among, *self.more)
            for name in ([given] if given in matrix.systems else given.split(","))
        ]
        deadline = None if self.deadline is None else parse_time("--deadline", self.deadline)
        return matrix, predictor, read_objective(matrix, names or None, self.prices, deadline)

    def answer(self, ranking: pd.DataFrame) -> None:
        _print_ranking(ranking, self.top, self.style)
        if self.plot:
            from offline_trainer.matrix.ranking_plot import plot_ranking

            plot_ranking(ranking, self.plot)
            click.echo(f"Wrote {self.plot}.", err=True)


def _ranks_systems(function: Command) -> Command:
    top_help = f"How many to list.  [default: {_TABLE_ROWS} in a table, all in JSON]"
    for decorate in (
        seed_option,
        format_option("table", "json"),
        click.option("--top", type=click.IntRange(1), metavar="K", help=top_help),
        click.option("--plot", metavar="FILE", help="Draw the ranking, as PNG, SVG or PDF."),
        click.option("--deadline", metavar="TIME", help="For one run: seconds, or 5m or 2h."),
        click.option(
            "--prices", metavar="FILE", help="Systems and hourly prices. The cheapest run is best."
        ),
        click.option("--among", multiple=True, metavar="SYSTEM...", help="Only these systems."),
        click.argument("more", nargs=-1, metavar=""),  # the names after the first of --among
        reads_times,
    ):
        function = decorate(function)
    return function


@click.command()
@click.option("--program", metavar="NAME", help="One of the matrix's programs.")
@click.option("--known", metavar="FILE", help="A new program: systems and times, as CSV or JSON.")
@_ranks_systems
def select(program: str | None, known: str | None, **options: Any) -> None:
    """Rank the systems for a program, and suggest which to time next.

    With neither --program nor --known, the program is a new one with no timing. TIMES may also be
    a predictor.
    """
    from offline_trainer.matrix import selection

    question = _Question(**options)
    matrix, predictor, objective = question.load()
    times = selection.ask(matrix, predictor, program, known, question.seed)
    question.answer(selection.rank(matrix, times, objective))


@click.command()
@click.option("--run", required=True, metavar="COMMAND", help='Such as "./bench {system}".')
@click.option("--budget", type=click.IntRange(0), default=5, show_default=True, help="Runs in all.")
@click.option("--timeout", metavar="TIME", help="A longer run is stopped, and has failed.")
@click.option(
    "-o",
    "--output",
    metavar="FILE.csv",
    help="Keeps each timing, and goes on from them.  [default: named after TIMES and COMMAND]",
)
@_ranks_systems
def search(run: str, budget: int, timeout: str | None, output: str | None, **options: Any) -> None:
    """Find a new program's best system, by timing it on a few.

    No shell reads COMMAND. Its time is what its last line prints, or else the whole run's.
    """
    from offline_trainer.matrix.search import search
    from offline_trainer.matrix.system_command import SystemCommand
    from offline_trainer.measure.child import Child

    question = _Question(**options)
    matrix, _, objective = question.load()
    limit = _LONGEST_TIMEOUT if timeout is None else parse_time("--timeout", timeout)
    if not 0 < limit <= _LONGEST_TIMEOUT:
        raise click.UsageError(f"--timeout must be above 0 s, and at most {_LONGEST_TIMEOUT:g} s")
    with Child(limit) as child:
        command = SystemCommand(run, matrix.systems, child)
        output = output or f"{Path(question.times).stem}-search-{command.digest()}.csv"
        if os.path.exists(output):
            click.echo(f"Going on from {output}. Delete it to start again.", err=True)
        else:
            click.echo(f"Keeping the timings in {output}.", err=True)

        def time_on(system: str) -> float | None:
            timing = command.time(system, must_report=matrix.higher_is_better)
            result = f"{timing.status}: {timing.cause}"
            if timing.seconds:
                result = _short(timing.seconds) + ("" if matrix.higher_is_better else " s")
            click.echo(f"{system}: {result}", err=True)
            return timing.seconds

        ranking = search(matrix, objective, time_on, budget, output, question.seed)
    if budget and not ranking.measured.any():
        raise SeqtuneError(f"--run {run}: no run succeeded")
    question.answer(ranking)


def _print_ranking(ranking: pd.DataFrame, top: int | None, style: str) -> None:
    suggested = list(ranking[ranking.time_next > 0].sort_values("time_next").index)
    records = ranking.drop(columns="time_next").reset_index().to_dict("records")
    if style == "json":
        print_json({"systems": records[:top], "time_next": suggested})
        return
    shown = [_cells(each, ranking.attrs) for each in records[: top or _TABLE_ROWS]]
    print_table(list(shown[0]), [list(cells.values()) for cells in shown])
    if len(shown) < len(records):
        click.echo(f"and {len(records) - len(shown):,} more")
    advice = ", ".join(suggested) or "nothing; no other system is likely to be better"
    click.echo(f"\nTime next: {advice}")


def _cells(record: dict[Any, Any], question: dict[Any, Any]) -> dict[str, str]:
    ends = f"{_short(record['low'])} to {_short(record['high'])}"
    cells = {
        "system": record["system"],
        "score" if question["higher_is_better"] else "seconds": _short(record["seconds"]),
        "90% interval": "measured" if record["measured"] else ends,
    }
    if "cost" in record:
        cells["cost"] = _short(record["cost"])
    if deadline := question["deadline"]:
        is_late = record["low"] > deadline
        cells["in time"] = "yes" if record["meets_deadline"] else "no" if is_late else "perhaps"
    return cells


def _short(value: float) -> str:
    return f"{value:.0f}" if 1000 <= value < 1e9 else f"{value:.4g}"

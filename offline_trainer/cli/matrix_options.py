"""How every `seqtune matrix` command takes its table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from offline_trainer.cli.common import Command

if TYPE_CHECKING:
    from offline_trainer.matrix.matrix_reader import MatrixTable


def reads_times(function: Command) -> Command:
    for decorate in (
        click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out."),
        click.option("--higher-is-better", is_flag=True, help="The cells are scores, not times."),
        click.option(
            "--rows",
            type=click.Choice(["systems", "programs"]),
            help="What the rows are.  [default: as the header says, or else systems]",
        ),
        click.argument("times"),
    ):
        function = decorate(function)
    return function


def read(times: str, reading: dict[str, Any]) -> MatrixTable:
    from offline_trainer.matrix.matrix_reader import read_matrix

    loaded = read_matrix(times, **reading)
    click.echo(f"Read {loaded.describe()}.", err=True)
    return loaded

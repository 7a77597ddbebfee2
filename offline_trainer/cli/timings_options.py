"""The arguments of the commands that read timings: [KERNEL] DATA... --machines --key."""

import click

from offline_trainer.cli.common import Command, machines_option

key_option = click.option(
    "--key",
    metavar="NAMES",
    help="The sizes' names, such as m,n,k, where the data does not say. "
    "NAME=VALUE gives a size that the data leaves out.",
)


def timings_arguments(command: Command) -> Command:
    """Gives `command` the parameters `first`, `data`, `machines` and `key`.

    `timings.split_arguments(first, data)` says whether `first` is a kernel or data.
    """
    first = click.argument("first", metavar="[KERNEL]")
    data = click.argument("data", metavar="[[MACHINE=]DATA]...", nargs=-1)
    return first(data(machines_option(key_option(command))))

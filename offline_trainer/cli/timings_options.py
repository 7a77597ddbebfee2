"""The arguments of the commands that read timings: [KERNEL] DATA..., and how to read it."""

from functools import partial, wraps
from typing import Any, cast

import click

from offline_trainer.cli import TYPED_WORDS
from offline_trainer.cli.common import Command, machines_option
from offline_trainer.data.options import UNITS, ReadOptions, UnsettledError
from runtime_plugin import SeqtuneError

key_option = click.option(
    "--key",
    metavar="NAMES",
    help="The sizes' names, such as m,n,k, where the data does not say. "
    "NAME=VALUE gives a size that the data leaves out.",
)


_READING = {  # each field of ReadOptions: what its option takes, and its help
    "sizes": ("NAMES", "Columns that are sizes."),
    "variants": ("NAMES", "Columns that are the caller's own choices, such as a data type."),
    "tunables": ("NAMES", "The columns that are tunables: these, and no others."),
    "ignore": ("NAMES", "Columns to leave out."),
    "where": ("NAME=VALUE", "Read only such rows. Repeat it for more columns, or more values."),
    "machine_column": ("NAME", "The column that names each row's machine."),
    "time": ("NAME", "The column to judge by, where lower is better."),
    "unit": ("|".join(UNITS), "The time's unit."),
    "calls": ("NAME", "The column that counts the calls of which each time is the total."),
    "rate": ("NAME", "The column to judge by, where higher is better, such as GFLOPS."),
    "winners": ("", "Each row is the best of its case. Read no times."),
    "status": ("NAMES", "The columns that say whether a row succeeded: these, and no others."),
    "ok": ("WORDS", "Statuses that mean success."),
    "failed": ("WORDS", "Statuses, or values of the time, that mean failure."),
    "code_version": ("TEXT", "Use only the timings of this version of the code."),
    "separator": ("MARK", "What stands between cells: a punctuation mark, tab or space."),
    "decimal": (".|,", "The decimal mark."),
    "encoding": ("NAME", "The text's encoding, such as cp1251 or gbk."),
}


def reading_options(command: Command) -> Command:
    """Gives `command` the parameter `read_options`, which prints each column's role."""

    @wraps(command)
    def gathered(**given: Any) -> Any:
        fields = {name: value for name in _READING if (value := given.pop(name)) is not None}
        options = ReadOptions(**fields, report=partial(click.echo, err=True))
        try:
            return command(**given, read_options=options)
        except UnsettledError as error:
            raise SeqtuneError(error.with_command(*_typed_command()), error.status) from None

    for name, (takes, text) in reversed(_READING.items()):
        click.option(
            _flag(name),
            metavar=takes or None,
            is_flag=not takes,
            multiple=name == "where",
            help=text,
        )(gathered)
    return cast(Command, gathered)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _typed_command() -> tuple[list[str], list[str]]:
    """The command line without its reading options: the words before them, and those after."""
    takes = {_flag(name): bool(metavar) for name, (metavar, _) in _READING.items()}
    kept, words = ["seqtune"], iter(click.get_current_context().meta[TYPED_WORDS])
    for word in words:
        if word == "--":
            return kept, [word, *words]
        if takes.get(word):
            next(words)
        elif word.partition("=")[0] not in takes:
            kept.append(word)
    return kept, []


def timings_arguments(command: Command) -> Command:
    """Gives `command` the parameters `first`, `data`, `machines` and `key`.

    `timings.split_arguments(first, data)` says whether `first` is a kernel or data.
    """
    first = click.argument("first", metavar="[KERNEL]")
    data = click.argument("data", metavar="[[MACHINE=]DATA]...", nargs=-1)
    return first(data(machines_option(key_option(command))))

"""The `seqtune` command. Each subcommand is the `command` of the module with its name."""

import os
import sys
import warnings
from importlib import import_module

import click

from offline_trainer.feedback import SeqtuneWarning
from runtime_plugin import SeqtuneError
from runtime_plugin.errors import did_you_mean

# A module here imports its heavy libraries inside its command, so that `--help` stays quick.
COMMANDS = (
    "map",
    "machine",
    "inspect",
    "seal",
    "init",
    "train",
    "evaluate",
    "collect",
    "run",
    "matrix",
    "config",
)
TYPED_WORDS = "seqtune.typed"  # in a context's `meta`, so that a message can repeat the command


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{did_you_mean(args[0], COMMANDS)}")
        ctx.meta[TYPED_WORDS] = list(args)
        return super().resolve_command(ctx, args)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seqtune")
def seqtune() -> None:
    """Tunables for a problem size and a machine, from a model trained offline."""


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"seqtune: warning: {message}", err=True)


def main(arguments: list[str] | None = None) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("always", SeqtuneWarning)
        warnings.showwarning = _show_warning
        try:
            seqtune.main(arguments, prog_name="seqtune")
        except SeqtuneError as error:
            click.echo(f"seqtune: {error}", err=True)
            sys.exit(2)
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            click.echo(f"seqtune: {place}{error.strerror or error}", err=True)
            sys.exit(2)

"""Lists the runtime's own `seqtune config` among the trainer's commands."""

import click

from runtime_plugin.c_library import SUMMARY, config

command = click.Command(
    "config",
    help=SUMMARY,
    callback=lambda arguments: config(list(arguments)),
    params=[click.Argument(["arguments"], nargs=-1)],
    context_settings={"ignore_unknown_options": True},
    add_help_option=False,
)

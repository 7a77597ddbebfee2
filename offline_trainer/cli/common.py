"""Arguments, options and output that several commands share."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import click

from offline_trainer.cli.rule_options import rule_options as rule_options
from runtime_plugin import Decision, Machine, Model, SeqtuneError
from runtime_plugin.errors import did_you_mean

Command = TypeVar("Command", bound=Callable[..., Any])

_SIZE = re.compile(r"([+-]?\d+(?:\.\d+)?(?:e[+-]?\d{1,3})?)(?:([kmg])i?)?", re.IGNORECASE)


def format_option(*choices: str) -> Callable[[Command], Command]:
    return click.option(
        "--format", "style", type=click.Choice(choices), default=choices[0], show_default=True
    )


def effort_option(text: str) -> Callable[[Command], Command]:
    limits = click.FloatRange(0, 1000, min_open=True)
    return click.option(
        "--effort", type=limits, default=1.0, show_default=True, metavar="X", help=text
    )


machine_option = click.option(
    "--machine",
    default="host",
    show_default=True,
    metavar="MACHINE",
    help="host, opencl, cuda, a named machine such as gpu1, or a TOML, Sequoia or hwloc file.",
)
gpu_option = click.option(
    "--gpu", metavar="GPU", help="One GPU of an hwloc file, by number or by name, such as cuda0."
)
nodes_option = click.option(
    "--nodes", type=click.IntRange(min=1), metavar="N", help="A cluster of N such machines."
)
machines_option = click.option(
    "--machines", metavar="DIR", help="A folder that describes the machines that the data names."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="The same seed gives the same result.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the work on this Dask scheduler."
)


def load_machine(source: str, gpu: str | None = None, nodes: int | None = None) -> Machine:
    """The machine that `machine_option`, `gpu_option` and `nodes_option` describe."""
    if (name := source.strip().lower()) in ("opencl", "cuda"):
        from offline_trainer.measure.backends import load_backend

        return Machine.load(load_backend(name).default_machine(), gpu=gpu, nodes=nodes)
    return Machine.load(source, gpu=gpu, nodes=nodes)


def machine_to_time(source: str, gpu: str | None, nodes: int | None) -> Machine | str:
    """A plain "host" stays a name, since each back end and each worker has its own."""
    is_host = source.strip().lower() == "host" and gpu is None and nodes is None
    return "host" if is_host else load_machine(source, gpu, nodes)


def load_model(source: str) -> Model:
    """A tiling is declared. A graph runs on the library's evaluator, or else on onnxruntime."""
    if source.lower().endswith(".toml"):
        from offline_trainer.kernels import load_kernel

        kernel = load_kernel(source)
        if not kernel.tiling:
            raise SeqtuneError(
                f"{source} has no [tiling], so it cannot answer untrained. "
                f"`seqtune train {source} ... -o model.onnx` makes a kernel's model."
            )
        return Model.declare(kernel)
    try:
        return Model.load(source)
    except SeqtuneError as refusal:
        if refusal.status != "unsupported_graph":
            raise
        try:
            return Model.load(source, engine="onnxruntime")
        except SeqtuneError as error:
            raise SeqtuneError(f"{refusal}. Besides, {error}", refusal.status) from None


def parse_size(name: str, text: str) -> int:
    """4096, 4k or 1e6. The suffixes k, M and G are powers of 1024."""
    match = _SIZE.fullmatch(text.strip().replace("_", ""))
    if match:
        power = "kmg".index(match[2].lower()) + 1 if match[2] else 0
        value = Decimal(match[1]) * 1024**power
        if value == value.to_integral_value():
            return int(value)
    raise SeqtuneError(
        f"{name}={text}: a size is a whole number, such as 4096, 4k or 1e6", "bad_size"
    )


def split_settings(
    settings: Iterable[str], variants: Collection[str], advice: str
) -> tuple[dict[str, str], dict[str, str]]:
    """The sizes' texts and the variants, from NAME=VALUE arguments."""
    given: dict[str, str] = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise SeqtuneError(f'"{setting}": {advice}')
        if name in given:
            raise SeqtuneError(f"{name} is given twice")
        if name == "machine":
            raise SeqtuneError(f"{setting}: write it as --machine {value}")
        given[name] = value
    variant = {name: given.pop(name) for name in variants if name in given}
    for name, text in given.items():
        if not _SIZE.match(text) and (hint := did_you_mean(name, variants)):
            raise SeqtuneError(
                f'{name}={text}: there is no variant "{name}".{hint}', "unknown_name"
            )
    return given, variant


def parse_settings(
    settings: Iterable[str], model: Model
) -> tuple[dict[str, int], Mapping[str, int | str]]:
    advice = "write a size as NAME=VALUE, such as n=4096"
    given, variant = split_settings(settings, model.variants, advice)
    sizes = {name: parse_size(name, text) for name, text in given.items()}
    if any(text.lower() in ("true", "false") for text in variant.values()):
        from offline_trainer.kernels import (  # only it knows whether that is a label
            kernel_of,
        )

        return sizes, kernel_of(model).bound_variant(variant)
    return sizes, variant


def decision_fields(decision: Decision) -> dict[str, Any]:
    """For JSON: `to_dict`, and the memory that holds each level's block."""
    fields = decision.to_dict()
    for entry, level in zip(fields.get("levels", ()), decision.levels, strict=True):
        entry["held_in"] = level.held_in
    return fields


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """The first column is set left and the others right. Cells are never cut or read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(Text(name), justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    if title:
        click.echo(title)
    Console(width=10_000).print(table)

"""seqtune map"""

import shlex
from typing import Any

import click

from offline_trainer.cli import common
from offline_trainer.cli.explanation import explain
from offline_trainer.cli.rule_options import warn_of_absent_kinds
from offline_trainer.cli.winners_file import STYLES, write_winners
from runtime_plugin import Decision, Model, SeqtuneError
from runtime_plugin.machine.levels import rounded_bytes


@click.command()
@click.argument("model")
@click.argument("settings", nargs=-1, metavar="NAME=VALUE...")
@common.machine_option
@common.gpu_option
@common.nodes_option
@common.rule_options
@click.option("--top", type=click.IntRange(min=1), metavar="K", help="The K most promising.")
@click.option("--explain", "explains", is_flag=True, help="Show what limits each choice.")
@click.option(
    "--entrypoint", metavar="NAME", help="A Sequoia mapping's entry point.  [default: main]"
)
@common.format_option("table", "json", "sequoia", "defines", *STYLES)
@click.option("-o", "--output", metavar="FOLDER", help="Where --format vllm or sglang writes.")
def command(
    model: str,
    settings: tuple[str, ...],
    machine: str,
    gpu: str | None,
    nodes: int | None,
    limits: dict[str, Any],
    top: int | None,
    explains: bool,
    entrypoint: str | None,
    style: str,
    output: str | None,
) -> None:
    """Print the tunables for a problem size on a machine.

    MODEL is saxpy, sgemv, matmul, conv2d, triton_matmul or a .onnx file; or a flat kernel's .toml
    file, whose [tiling] needs no training. Give every size, and any variant:

        seqtune map matmul m=4k n=4k k=512 dtype=float64 --machine gpu1
    """
    if explains and style != "table":
        raise SeqtuneError(f"--explain goes with --format table, not {style}")
    if entrypoint is not None and style != "sequoia":
        raise SeqtuneError(f"--entrypoint goes with --format sequoia, not {style}")
    if output is not None and style not in STYLES:
        raise SeqtuneError(f"--output goes with --format {' or '.join(STYLES)}, not {style}")
    loaded = common.load_model(model)
    if style in STYLES:
        if top or limits:
            raise SeqtuneError(f"--format {style} takes neither --top nor rules")
        stated = None if machine == "host" else common.load_machine(machine, gpu, nodes)
        write_winners(loaded, settings, stated, style, output)
        return
    sizes, variant = common.parse_settings(settings, loaded)
    tuner = loaded.bind(common.load_machine(machine, gpu, nodes), variant, **limits)
    warn_of_absent_kinds(limits, tuner.machine)
    decisions = tuner.top(top or 1, **sizes)
    if style == "json":
        answers = [common.decision_fields(decision) for decision in decisions]
        common.print_json(answers if top else answers[0])
    elif style == "sequoia":
        name = "main" if entrypoint is None else entrypoint
        click.echo("\n".join(decision.to_sequoia(name) for decision in decisions), nl=False)
    elif style == "defines":
        click.echo("\n".join(map(_defines, decisions)))
    else:
        given = " ".join(f"{name}={value}" for name, value in {**sizes, **tuner.variant}.items())
        click.echo(f"{loaded.name} {given} on {tuner.machine.name}")
        for rank, decision in enumerate(decisions, 1):
            title = f"\n{f'{rank}. ' if top else ''}basis: {decision.basis}"
            kinds = [level["kind"] for level in tuner.machine.levels]
            common.print_table(*_table(loaded, kinds, decision), title=title)
            if explains:
                click.echo("\n" + "\n".join(explain(tuner, decision, sizes)))


def _defines(decision: Decision) -> str:
    """Quoted for a shell, in case a label needs it."""
    holders = {f"L{level.level}.held_in": level.held_in for level in decision.levels}
    row = (decision.to_row() | holders).items()
    return shlex.join(f"-D{name.replace('.', '_')}={value}" for name, value in row)


def _table(
    model: Model, kinds: list[str], decision: Decision
) -> tuple[list[str], list[list[object]]]:
    if not decision.levels:
        return ["tunable", "value"], [list(pair) for pair in decision.tunables.items()]
    ways = f"ways {','.join(model.loops)}"
    header = ["level", *model.tunables, "held in", "footprint", ways, "pipeline"]
    rows: list[list[object]] = [
        [
            f"{level.level} {kind}",
            *level.tunables.values(),
            level.held_in,
            rounded_bytes(level.footprint_bytes),
            " x ".join(map(str, level.ways.values())),
            level.pipeline,
        ]
        for kind, level in zip(kinds, decision.levels, strict=False)
    ]
    return header, rows

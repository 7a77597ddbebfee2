"""seqtune evaluate: the share of the optimum on held-out cases, beside the baselines."""

from typing import TYPE_CHECKING

import click

from offline_trainer.cli.common import (
    format_option,
    machines_option,
    print_json,
    print_table,
    scheduler_option,
    seed_option,
)
from offline_trainer.cli.timings_options import key_option

if TYPE_CHECKING:
    from offline_trainer.evaluation import Evaluation, Summary


@click.command("evaluate")
@click.argument("sources", metavar="[KERNEL] [MACHINE=]DATA...", nargs=-1, required=True)
@machines_option
@key_option
@click.option(
    "--hold-out",
    type=click.Choice(["sizes", "machines"]),
    help="What the model must not have seen.  [default: sizes, if they vary]",
)
@click.option("--learner", metavar="NAME", help="As for train.")
@click.option("--report", metavar="FILE", help="Also write the results as one HTML page.")
@seed_option
@scheduler_option
@format_option("table", "json")
def command(
    sources: tuple[str, ...],
    machines: str | None,
    key: str | None,
    hold_out: str | None,
    learner: str | None,
    report: str | None,
    seed: int,
    scheduler: str | None,
    style: str,
) -> None:
    """Train on part of DATA, and see how near the model's picks come to the rest's best times.

    With no DATA, a tree kernel is scored by the cost model, on random machines.
    """
    from offline_trainer.evaluation import evaluate
    from offline_trainer.parallel import scheduled_on

    with scheduled_on(scheduler):
        result = evaluate(
            sources[0], sources[1:], machines, hold_out, learner, seed, key=key, report=report
        )
    if style == "json":
        print_json(result.to_dict())
    else:
        _print_tables(result)


def _print_tables(result: "Evaluation") -> None:
    from offline_trainer.evaluation.result import BASELINE_TITLES, METHODS

    summaries = list(result.machines.items())
    if len(summaries) > 1:
        summaries.append(("all", result.overall))
    click.echo(
        f"{result.kernel}: share of the optimum on unseen {result.hold_out} "
        f"(folds: {result.folds}, learner: {result.learner})\n{METHODS[result.method]}\n"
    )
    header = ["Model", "cases", "top-1", "best of 8", "5th percentile", "search, 8", "search, 16"]
    print_table(header, ([name, each.cases, *_shares(each)] for name, each in summaries))
    click.echo()
    header = ["Baselines", *(BASELINE_TITLES[name] for name in summaries[0][1].baselines)]
    rows = ([name, *map("{:.3f}".format, each.baselines.values())] for name, each in summaries)
    print_table(header, rows)


def _shares(each: "Summary") -> list[str]:
    shares = (each.top_1, each.best_of_8, each.percentile_5, each.search_8, each.search_16)
    return [f"{share:.3f}" for share in shares]

"""What programs are written against: `interface.txt` has the names that the manual shows."""

import inspect
import json
from pathlib import Path

import click

import offline_trainer
import runtime_plugin
from offline_trainer.cli import seqtune as command_line
from seqtune import triton

PINNED = Path(__file__).with_name("interface.txt")
TIMES = Path(__file__).parents[2] / "examples" / "matrix" / "times.csv"


def parameters(name, function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # a field, or a class that only the library makes
        return
    for place, each in enumerate(found):
        how = each.kind.name.lower() if each.kind >= each.VAR_POSITIONAL else place
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name}({each.name}: {how}{default})"


def python_names():
    packages = {runtime_plugin: "seqtune", offline_trainer: "seqtune", triton: "seqtune.triton"}
    for package, prefix in packages.items():
        for name in package.__all__:
            value, path = getattr(package, name), f"{prefix}.{name}"
            yield path
            if name not in ("Model", "Tuner", "Search", "Predictor", "Evaluation", "Run"):
                yield from parameters(path, value)  # the others are only returned
            if inspect.isclass(value) and not issubclass(value, Exception):
                members = {*dir(value), *getattr(value, "__annotations__", ())} - set(dir(tuple))
                for member in sorted(each for each in members if not each.startswith("_")):
                    yield f"{path}.{member}"
                    yield from parameters(f"{path}.{member}", getattr(value, member, None))


def options(command, path):
    for parameter in command.params:
        for flag in parameter.opts if isinstance(parameter, click.Option) else ():
            choices = getattr(parameter.type, "choices", [""])
            yield from (f"{path} {flag} {choice}".strip() for choice in choices)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from options(command.get_command(context, name), f"{path} {name}")


def keys(value, path):
    if isinstance(value, list):
        yield from keys(value[0], f"{path}[]") if value else ()
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            if key not in ("provenance", "machines"):  # their keys are the user's
                yield from keys(each, f"{path}.{key}")


def json_keys(seqtune, folder):
    rows = [f"{n},{block},{1 + abs(n - block)}" for n in (8, 16, 32) for block in (8, 32)]
    timings = folder / "timings.csv"
    timings.write_text("\n".join(["n,block,seconds", *rows]))
    program = TIMES.read_text().split(",")[1]
    for name, arguments in {
        "map": ["saxpy", "n=99"],
        "machine": ["gpu1"],
        "inspect": ["saxpy"],
        "run": ["saxpy", "n=99", "--backend", "model"],
        "evaluate": [timings, "--key", "n", "--learner", "linear"],
        "matrix select": [TIMES, "--program", program],
    }.items():
        printed = seqtune(*name.split(), *arguments, "--format", "json").out
        yield from keys(json.loads(printed), f"JSON of {name}: ")


def test_every_pinned_name_is_still_there(seqtune, tmp_path):
    found = [*python_names(), *options(command_line, "seqtune"), *json_keys(seqtune, tmp_path)]
    (tmp_path / PINNED.name).write_text("\n".join(found) + "\n")
    assert not set(PINNED.read_text().splitlines()) - set(found), "a promise is broken"

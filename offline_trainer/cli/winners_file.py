"""seqtune map --format vllm|sglang: a file of configurations, under the name that they look for."""

import json
import os
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial

import click

from offline_trainer.cli import common
from offline_trainer.data.winner_names import (
    DEVICE,
    UNSET,
    WINNERS_SIZE,
    WinnerName,
    device_in_name,
)
from offline_trainer.data.winner_rules import constraints_for, refused_keys
from offline_trainer.feedback import warn
from offline_trainer.kernels import Value, kernel_of
from runtime_plugin import Machine, Model, SeqtuneError
from runtime_plugin.constrained import constrained
from runtime_plugin.files import write_atomically
from runtime_plugin.kernel.literals import value_of

STYLES = ("vllm", "sglang")

# The batch sizes that both projects' tuning scripts use.
_BATCHES = "1,2,4,8,16,24,32,48,64,96,128,256,512,1024,1536,2048,3072,4096"


def write_winners(
    model: Model, settings: Sequence[str], machine: Machine | None, style: str, folder: str | None
) -> None:
    """`machine` is None if the user names none. With no `folder`, the file is printed."""
    batch = next((name for name in model.sizes if name.upper() == WINNERS_SIZE), None)
    if model.loops or batch is None:
        raise SeqtuneError(
            f"--format {style} needs a flat kernel with a size {WINNERS_SIZE}, and the sizes of "
            f"{model.name} are {', '.join(model.sizes) or 'none'}"
        )
    pairs = [[part.strip() for part in setting.split("=", 1)] for setting in settings]
    own = {pair[0]: pair[1] for pair in pairs if len(pair) == 2 and pair[0] in (batch, DEVICE)}
    kernel = kernel_of(model)
    labels = kernel.variants
    rest = [_spelled(pair, labels.get(pair[0], ())) for pair in pairs if pair[0] not in own]
    sizes, variant = common.parse_settings(rest, model)
    shape = {
        name.upper() if len(name) == 1 else name: str(sizes[name])
        for name in model.sizes
        if name != batch
    }
    spell = partial(device_in_name, style=style, is_moe=WinnerName(shape).is_moe)
    device = _device(model, own.get(DEVICE), machine, spell)
    if DEVICE in model.variants:
        variant = {**variant, DEVICE: _nearest_device([*map(str, labels[DEVICE])], device)}
    bound = kernel.bound_variant(variant)
    name = WinnerName(shape, device, {key: str(bound[key]) for key in bound if key != DEVICE})
    batches = {common.parse_size(batch, each) for each in own.get(batch, _BATCHES).split(",")}
    constraints = constraints_for(name, style, kernel)
    try:
        tuner = constrained(model, constraints).bind(machine or "host", variant)
        decisions = {each: tuner.decide(**sizes, **{batch: each}) for each in sorted(batches)}
    except SeqtuneError as error:
        if error.status != "nothing_fits" or not constraints:
            raise
        message = f"{error}. The kernel in {style} needs: {'; '.join(constraints)}"
        raise SeqtuneError(message, error.status) from None
    dropped = refused_keys(name, style)
    entries = {
        size: {
            key: value_of(label)  # the label "False" would be true
            for key, label in each.tunables.items()
            if label != UNSET and key not in dropped
        }
        for size, each in decisions.items()
    }
    bases = Counter(each.basis for each in decisions.values())
    counts = ", ".join(f"{count} {basis}" for basis, count in bases.items())
    file_name = name.file_name(spaced_lists=style == "sglang")
    _deliver(file_name, json.dumps(entries, indent=4) + "\n", folder, counts)


def _spelled(pair: Sequence[str], values: Sequence[Value]) -> str:
    """A list may be written with or without its spaces, as the two projects do."""
    labels = {str(each).replace(" ", ""): str(each) for each in values}
    return "=".join([pair[0], *(labels.get(each.replace(" ", ""), each) for each in pair[1:])])


def _device(
    model: Model, stated: str | None, machine: Machine | None, spell: Callable[[str], str]
) -> str:
    trained = json.loads(model.metadata.get("seqtune.provenance", "{}")).get("machines", [])
    if machine is None and len(trained) > 1:
        raise SeqtuneError(f"{model.name} tells GPUs apart by their hardware. Pass --machine FILE.")
    sole = trained[0] if len(trained) == 1 and trained != ["unnamed"] else None
    device = stated or (machine.name if machine else sole)
    if not device:
        raise SeqtuneError(
            "the file's name needs the GPU's, as torch.cuda.get_device_name() gives it. "
            f"Write it as in {DEVICE}=NVIDIA_H200"
        )
    device = spell(device)
    if sole and spell(sole) != device:
        warn(f"the model knows only {sole}, so these are the picks for that GPU")
    return device


def _nearest_device(known: list[str], device: str) -> str:
    if device in known:
        return device
    same_vendor = [each for each in known if each.split("_")[0] == device.split("_")[0]]
    nearest = get_close_matches(device, same_vendor or known, 1, 0)[0]
    warn(
        f"the model does not know {device}, so these are the picks for the nearest name, "
        f"{nearest}. To go by hardware, describe the GPUs and train with --machines."
    )
    return nearest


def _deliver(name: str, text: str, folder: str | None, counts: str) -> None:
    if "/" in name:
        raise SeqtuneError(f'"{name}" cannot be a file\'s name, since it has a slash')
    if folder is None:
        click.echo(text, nl=False)
        click.echo(f"Save it as {name}, or pass -o FOLDER. Picks: {counts}.", err=True)
        return
    path = os.path.join(folder, name)
    if os.path.lexists(path):
        raise SeqtuneError(f"{path}: exists, and may hold measured winners. Remove it first.")
    if not os.path.isdir(folder):
        raise SeqtuneError(f"{folder}: is not a folder. seqtune chooses the file's name.")
    write_atomically(path, text)
    click.echo(f"Wrote {path}. Picks: {counts}.", err=True)

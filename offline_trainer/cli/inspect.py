"""seqtune inspect"""

import json
import os
from typing import Any

import click

from offline_trainer.cli import common
from runtime_plugin import Model


@click.command()
@click.argument("model")
@common.format_option("table", "json", "toml")
def command(model: str, style: str) -> None:
    """Show a model's kernel, its graph, and how it was trained; or what an Autotuner has learned.

    MODEL is a built-in kernel's name, a .onnx file, or an Autotuner's store. For a store, it shows
    each case's choice, its gain over the first choice, and what tuning cost. --format toml prints
    the kernel file.
    """
    from offline_trainer.kernels import BUILTIN_NAMES, kernel_of, kernel_toml

    if model not in BUILTIN_NAMES and (os.path.isdir(model) or model.endswith(".seqtune")):
        from offline_trainer.cli.store_report import show_store

        show_store(model, style)
        return
    loaded = common.load_model(model)
    kernel = kernel_of(loaded)
    if style == "toml":
        click.echo(kernel_toml(kernel), nl=False)
        return
    facts = {
        "kernel": kernel.name,
        "form": "tree" if kernel.is_tree else "flat",
        "sizes": kernel.sizes,
        "tunables": kernel.tunables,
        "loops": loaded.loops,
        "variants": kernel.variants,
        "constraints": kernel.constraints,
        **_file_facts(loaded),
    }
    if style == "json":
        common.print_json(facts)
        return
    lines = {**facts, **facts["provenance"], "provenance": None}
    for name, value in lines.items():
        if text := _text(value):
            click.echo(f"{name.replace('_', ' '):<17}{text}")


def _file_facts(model: Model) -> dict[str, Any]:
    import onnx

    data, metadata = model.to_bytes(), model.metadata
    if "seqtune.features" not in metadata:
        return {"bytes": len(data), "provenance": {"learner": "none"}}
    graph = onnx.load_from_string(data).graph
    inputs, outputs = (end[0].type.tensor_type.shape.dim[-1] for end in (graph.input, graph.output))
    return {
        "format": int(metadata["seqtune.format"]),
        "features": metadata["seqtune.features"],
        "inputs": inputs.dim_value,
        "outputs": outputs.dim_value,
        "operators": sorted({node.op_type for node in graph.node}),
        "engine": model.engine,
        "bytes": len(data),
        "provenance": json.loads(metadata.get("seqtune.provenance", "{}")),
    }


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {text}" for key, each in value.items() if (text := _text(each)))
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

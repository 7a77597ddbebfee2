"""Training, measuring and evaluating. Each public call mirrors a command."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from offline_trainer.data.options import ReadOptions
    from offline_trainer.evaluation import Evaluation, evaluate
    from offline_trainer.learn.training import train
    from offline_trainer.matrix.clustergram import plot_matrix
    from offline_trainer.matrix.completion import complete
    from offline_trainer.matrix.predictor_trainer import train_predictor
    from offline_trainer.matrix.ranking_plot import plot_ranking
    from offline_trainer.matrix.search import search_systems
    from offline_trainer.matrix.selection import select_systems
    from offline_trainer.matrix.validation import validate_matrix
    from offline_trainer.measure.collecting import collect
    from offline_trainer.measure.running import Run, run

if not getattr(find_spec("runtime_plugin"), "origin", None):
    raise ModuleNotFoundError(
        "runtime_plugin is missing: uninstalling seqtune-runtime removes the files that it shares "
        'with seqtune. Run "pip install --force-reinstall --no-deps ." in seqtune\'s source.',
        name="runtime_plugin",
    )

# Imported on first use, so that `seqtune map` loads no training library.
_HOMES: dict[str, str] = {
    "ReadOptions": "data.options",
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "train": "learn.training",
    "complete": "matrix.completion",
    "plot_matrix": "matrix.clustergram",
    "plot_ranking": "matrix.ranking_plot",
    "search_systems": "matrix.search",
    "select_systems": "matrix.selection",
    "train_predictor": "matrix.predictor_trainer",
    "validate_matrix": "matrix.validation",
    "collect": "measure.collecting",
    "Run": "measure.running",
    "run": "measure.running",
}

__all__: list[str] = [
    "Evaluation",
    "ReadOptions",
    "Run",
    "collect",
    "complete",
    "evaluate",
    "plot_matrix",
    "plot_ranking",
    "run",
    "search_systems",
    "select_systems",
    "train",
    "train_predictor",
    "validate_matrix",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

"""Training, measuring and evaluating. Each public call mirrors a command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from offline_trainer.evaluation import Evaluation, evaluate

# Imported on first use, so that `seqtune map` loads no training library.
_HOMES: dict[str, str] = {
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
}

__all__: list[str] = [
    "Evaluation",
    "evaluate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

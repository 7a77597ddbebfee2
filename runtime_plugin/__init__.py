"""Tunables at run time: load a model, bind it to a machine, and decide."""

try:
    from runtime_plugin import _native  # noqa: F401
except ImportError:  # in the source's root, this folder hides the installed one, which was compiled
    from pkgutil import extend_path

    __path__ = extend_path(__path__, __name__)

from runtime_plugin.decision import Decision, Level
from runtime_plugin.errors import SeqtuneError
from runtime_plugin.machine import Machine
from runtime_plugin.model import Model
from runtime_plugin.search import Search
from runtime_plugin.tuner import Tuner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from runtime_plugin.adapters.functions.decorator import autotune
    from runtime_plugin.autotuner import Autotuner
    from runtime_plugin.freezing import frozen
    from runtime_plugin.predictor import Prediction, Predictor

# Imported on first use, since a program that only decides needs none of them.
_HOMES = {
    "Autotuner": "autotuner",
    "Prediction": "predictor",
    "Predictor": "predictor",
    "autotune": "adapters.functions.decorator",
    "frozen": "freezing",
}

__all__ = [
    "Autotuner",
    "Decision",
    "Level",
    "Machine",
    "Model",
    "Prediction",
    "Predictor",
    "Search",
    "SeqtuneError",
    "Tuner",
    "autotune",
    "frozen",
]


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'runtime_plugin' has no attribute '{name}'")
    value = globals()[name] = getattr(import_module(f"runtime_plugin.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""seqtune's public names: the runtime's, and the trainer's on first use."""

import runtime_plugin as _runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from offline_trainer import *  # noqa: F403
    from runtime_plugin import *  # noqa: F403

__all__ = _runtime.__all__  # so `import *` needs no trainer

# offline_trainer.__all__, which cannot be asked for where the trainer is not installed.
_TRAINER_NAMES = (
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
)
_INSTALL_THE_TRAINER = 'Run "pip install ." in the root of seqtune\'s source.'


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in __all__:
        value = globals()[name] = getattr(_runtime, name)
        return value
    if name == "triton":
        return import_module("seqtune.triton")
    if name == "__version__":
        from runtime_plugin._native import ffi, lib  # noqa: TID251

        return ffi.string(lib.seqtune_version()).decode()
    if name not in _TRAINER_NAMES:
        raise AttributeError(f"module 'seqtune' has no attribute '{name}'")
    try:
        return getattr(import_module("offline_trainer"), name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"seqtune.{name} needs the trainer, and {error.name} is not installed. "
            + _INSTALL_THE_TRAINER,
            name=error.name,
        ) from error


def __dir__() -> list[str]:
    from importlib.util import find_spec

    return sorted([*__all__, "triton", *(_TRAINER_NAMES if find_spec("offline_trainer") else ())])

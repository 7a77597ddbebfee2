"""Switches seqtune on for every `triton.autotune` in the process."""

import atexit
import sys
from typing import Any

from runtime_plugin.adapters.triton.settings import Settings, Store
from runtime_plugin.adapters.triton.summary import summary

_replaced: list[Any] = []  # the `run` that Triton's class had


def install(*, trials: int | None = None, store: Store = None, quiet: bool = False) -> None:
    """Every autotuner of Triton's, subclasses too, made before or after, now tunes as `autotune`.

    A kernel keeps the `trials` and `store` that it first ran with. Unless `quiet`, the summary goes
    to the standard error when the process ends.
    """
    from triton.runtime.autotuner import Autotuner

    from runtime_plugin.adapters.triton.running import run

    Autotuner._seqtune_settings = Settings(trials, store, may_repeat=True)
    if not _replaced:
        _replaced.append(Autotuner.run)
        Autotuner.run = run
    atexit.unregister(_print_summary)
    if not quiet:
        atexit.register(_print_summary)


def uninstall() -> None:
    """Triton tunes new keys again. Those that have a Config keep it."""
    if _replaced:
        sys.modules["triton.runtime.autotuner"].Autotuner.run = _replaced.pop()
    atexit.unregister(_print_summary)


def _print_summary() -> None:
    if table := summary():
        print(table, file=sys.stderr)

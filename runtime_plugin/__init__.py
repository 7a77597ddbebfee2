"""Tunables at run time: load a model, bind it to a machine, and decide."""

from runtime_plugin.errors import SeqtuneError
from runtime_plugin.machine import Machine

__all__ = [
    "Machine",
    "SeqtuneError",
]

"""Kernels: what is tuned. The built-in ones are the TOML files in this folder."""

from offline_trainer.kernels.kernel import Kernel, Value

__all__ = ["Kernel", "Value"]

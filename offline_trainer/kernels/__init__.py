"""Kernels: what is tuned. The built-in ones are the TOML files in this folder."""

from offline_trainer.kernels.kernel import Kernel, Value
from offline_trainer.kernels.toml_file import (
    BUILTIN_KERNELS,
    KernelSource,
    kernel_toml,
    load_kernel,
)

__all__ = ["BUILTIN_KERNELS", "Kernel", "KernelSource", "Value", "kernel_toml", "load_kernel"]

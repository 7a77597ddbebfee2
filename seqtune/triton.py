"""seqtune for Triton's kernels."""

from runtime_plugin.adapters.triton.estimates import estimate
from runtime_plugin.triton import Pruner, autotune, current_machine
from seqtune._triton_training import train

__all__ = ["Pruner", "autotune", "current_machine", "estimate", "train"]

"""seqtune for Triton's kernels. `python -m seqtune.triton script.py` tunes a whole script."""

from runtime_plugin.adapters.triton.decorator import autotune
from runtime_plugin.adapters.triton.estimates import estimate
from runtime_plugin.adapters.triton.gpus import current_machine
from runtime_plugin.adapters.triton.installation import install, uninstall
from runtime_plugin.adapters.triton.pruner import Pruner
from runtime_plugin.adapters.triton.summary import summary
from seqtune._triton_training import train

__all__ = [
    "Pruner",
    "autotune",
    "current_machine",
    "estimate",
    "install",
    "summary",
    "train",
    "uninstall",
]

if __name__ == "__main__":
    from runtime_plugin.adapters.triton.script import main

    main()

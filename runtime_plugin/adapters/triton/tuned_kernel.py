"""What `autotune` makes of a kernel."""

from typing import Any

from triton.runtime.autotuner import Autotuner as TritonAutotuner

from runtime_plugin.adapters.triton import running
from runtime_plugin.adapters.triton.settings import Settings
from runtime_plugin.adapters.triton.tuning import Tuning


class TunedKernel(TritonAutotuner):
    """Triton's class with another `run`, so that PyTorch and the like still know what it is."""

    run = running.run

    def __init__(self, settings: Settings, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._seqtune = Tuning(settings)

    def timings(self) -> list[dict[str, Any]]:
        """Rows that `train` reads."""
        return self._seqtune.winners.timings()

"""Whether a kernel may be timed now, and with what."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from runtime_plugin.adapters.triton.gpus import active_driver
from runtime_plugin.freezing import is_frozen


def why_not_now() -> str:
    """Empty if trials may run. Nothing may wait for the GPU while a graph is being recorded."""
    if is_frozen():
        return "seqtune is frozen"
    for kind in ("cuda", "xpu"):
        gpus: Any = getattr(sys.modules.get("torch"), kind, None)
        if gpus and gpus.is_initialized() and getattr(gpus, "is_current_stream_capturing", bool)():
            return "a graph is being recorded"
    return ""


def wait_for_gpu() -> None:
    """For all its streams."""
    interface = getattr(active_driver(), "get_device_interface", lambda: None)()
    getattr(interface, "synchronize", lambda: None)()


def benchmark(call: Callable[[], Any], quantiles: Sequence[float], **options: Any) -> Any:
    """Milliseconds by Triton's benchmarker, which clears the L2 before each run. With no GPU, as in
    the interpreter, of one run by the host's clock."""
    if benchmarker := getattr(active_driver(), "get_benchmarker", None):
        return benchmarker()(call, quantiles=quantiles, **options)
    begun = time.perf_counter()
    call()
    return [1e3 * (time.perf_counter() - begun)] * len(quantiles)

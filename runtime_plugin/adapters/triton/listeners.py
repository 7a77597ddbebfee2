"""What Triton's autotuner tells of a key that it has tuned: to its listener, and by printing."""

import os
from typing import Any

import triton

from runtime_plugin.adapters.triton.autotuned_call import AutotunedCall
from runtime_plugin.adapters.triton.launches import jit_function


def announce(call: AutotunedCall, config: Any, timings: Any, seconds: float | None) -> None:
    """`seconds` is what the trials took, or None if the winner was known."""
    knobs = getattr(getattr(triton, "knobs", None), "autotuning", None)
    if listener := getattr(knobs, "listener", None):
        listener(
            fn=jit_function(call.autotuner.fn),
            key=call.key,
            best_config=config,
            configs_timings=timings,
            duration=seconds,
            cache_hit=seconds is None,
        )
    prints = knobs.print if knobs else os.environ.get("TRITON_PRINT_AUTOTUNING") == "1"
    if prints and seconds is not None:
        print(
            f"Triton autotuning for function {call.autotuner.base_fn.__name__},\n"
            f"with key as {call.key},\n"
            f"finished after {seconds:.2f}s,\n"
            f"best config selected: {config};"
        )

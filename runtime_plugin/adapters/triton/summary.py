"""What tuning has done in this process, for each kernel."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from runtime_plugin.adapters.triton.configs import describe

_HEADINGS = ("Kernel", "Keys", "Compiled", "Saved", "Latest choice", "Why")


@dataclass
class _Kernel:
    compiled: int = 0
    offered: int = 0  # what Triton would have compiled
    choice: str = ""
    reasons: Counter[str] = field(default_factory=Counter)  # with how many keys each holds for


_kernels: dict[str, _Kernel] = {}


def note(name: str, key: Any, config: Any, compiled: int, offered: int, reason: str) -> None:
    """A key has its Config. The counts leave out what an earlier key compiled, or offered."""
    kernel = _kernels.setdefault(name, _Kernel())
    kernel.compiled += compiled
    kernel.offered += offered
    kernel.choice = describe(config)
    kernel.reasons[reason] += 1
    logging.getLogger("seqtune").info("%s%r: chose %s; %s", name, key, kernel.choice, reason)


def summary() -> str:
    """A table of each kernel that was tuned: its choice, the compiles that were saved, and why.
    It is empty if none was."""
    kernels = dict(_kernels)
    if not kernels:
        return ""
    rows = [_HEADINGS]
    for name, each in kernels.items():
        counts = (each.reasons.total(), each.compiled, each.offered - each.compiled)
        reasons = each.reasons.most_common()
        why = "; ".join(reason + f" ({keys})" * (len(reasons) > 1) for reason, keys in reasons)
        rows.append((name, *map(str, counts), each.choice, why))  # type: ignore[arg-type]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    compiled = sum(each.compiled for each in kernels.values())
    offered = sum(each.offered for each in kernels.values())
    return "\n".join([*lines, f"seqtune compiled {compiled} of {offered} configurations."])

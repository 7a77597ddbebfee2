"""What vLLM's and SGLang's Triton kernels require of an entry, read from vLLM 0.36 and SGLang 1.0.

They are `fused_moe_kernel` and `fused_moe_kernel_gptq_awq`, for names with E, and the products of
block-scaled matrices, for names with N and K.
"""

import re

from offline_trainer.data.winner_names import UNSET, WinnerName
from offline_trainer.kernels import Kernel

_ONLY_ON = {  # by a word of the device's name; elsewhere Triton refuses them
    "AMD": ("waves_per_eu", "matrix_instr_nonkdim", "kpack"),
    "INTEL": ("grf_mode",),
}
_HOPPER = re.compile(r"(?<![A-Z0-9])G?H(20|[128]00)(?!\d)")
_WEIGHTS_ONLY = ("int4_w4a16", "int8_w8a16")


def constraints_for(name: WinnerName, style: str, kernel: Kernel) -> list[str]:
    """In the language of a kernel file."""
    dtype = name.variants.get("dtype", UNSET)
    scale = [int(each) for each in re.findall(r"\d+", name.variants.get("block_shape", ""))]
    demands: dict[str, list[str]] = {f"BLOCK_SIZE_{axis}": [] for axis in "MNK"}
    for block, texts in demands.items():  # tl.arange takes no other
        texts.append(f"{block} == next_power_of_two({block})")
    if dtype.endswith("w8a8"):  # the least that tl.dot takes of 8-bit types
        demands["BLOCK_SIZE_K"].append("BLOCK_SIZE_K >= 32")
    if len(scale) == 2 and all(scale):
        # Each step along K reads one scale. SGLang also reads one for all of a narrow block's N.
        demands["BLOCK_SIZE_K"].append(f"{scale[1]} % BLOCK_SIZE_K == 0")
        if style == "sglang" and name.is_moe:
            demands["BLOCK_SIZE_N"].append(
                f"(BLOCK_SIZE_N > {scale[0]} or {scale[0]} % BLOCK_SIZE_N == 0)"
            )
    if dtype in _WEIGHTS_ONLY and "N" in name.sizes:  # grouped weights are read with no mask
        demands["BLOCK_SIZE_K"].append(f"{name.sizes['N']} % BLOCK_SIZE_K == 0")
    demands["GROUP_SIZE_M"] = ["GROUP_SIZE_M >= 1"]
    # vLLM chooses these two by itself for int4 weights. Any other entry that lacks one raises.
    optional = ("BLOCK_SIZE_N", "BLOCK_SIZE_K") if (style, dtype) == ("vllm", "int4_w4a16") else ()
    constraints = []
    for tunable in filter(demands.__contains__, kernel.tunables):
        text = " and ".join(demands[tunable])
        if tunable in kernel.labelled:
            unset = f"{tunable} == '{UNSET}'"
            text = f"{unset} or {text}" if tunable in optional else f"not {unset} and {text}"
        constraints.append(text)
    return constraints


def refused_keys(name: WinnerName, style: str) -> set[str]:
    """Those that the kernel does not take, which a model may have learned from other files."""
    device = name.device.upper()
    keys = {key for word, each in _ONLY_ON.items() if word not in device for key in each}
    if name.is_moe:
        return keys | ({"SPLIT_K"} if style == "sglang" else set())
    return keys if style == "sglang" and _HOPPER.search(device) else keys | {"SPLIT_K", "SWAP_AB"}

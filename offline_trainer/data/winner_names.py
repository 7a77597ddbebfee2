"""The names of vLLM's and SGLang's files of winners, as their `get_config_file_name` makes them.

E=256,N=128,device_name=NVIDIA_H20,dtype=fp8_w8a8,block_shape=[128,128].json
"""

import os
import re
from dataclasses import dataclass, field

WINNERS_SIZE = "M"  # the size that the keys inside a file give
DEVICE = "device_name"
DOWN = "down"  # SGLang ends the name in "_down" for the second half of a MoE layer
UNSET = "None"  # the label of a variant that a name leaves out, or a tunable that an entry does

_USUAL_ORDER = ("dtype", "block_shape", "per_channel_quant")


@dataclass(frozen=True)
class WinnerName:
    sizes: dict[str, str] = field(default_factory=dict)
    device: str = ""
    variants: dict[str, str] = field(default_factory=dict)

    @property
    def is_moe(self) -> bool:
        return "E" in self.sizes

    def file_name(self, spaced_lists: bool) -> str:
        """SGLang writes a list as Python prints it, and vLLM takes the spaces out."""
        order = [*(name for name in _USUAL_ORDER if name in self.variants), *self.variants]
        fields = {**self.sizes, DEVICE: self.device.replace(" ", "_")}
        for name in order:
            value = self.variants[name].replace(" ", "")
            if name == "per_channel_quant":
                value = "True" if value == "1" else UNSET
            if name != DOWN and value != UNSET:
                fields[name] = value.replace(",", ", ") if spaced_lists else value
        text = ",".join(f"{name}={value}" for name, value in fields.items())
        return f"{text}{'_down' if self.variants.get(DOWN) == '1' else ''}.json"


def device_in_name(device: str, style: str, is_moe: bool) -> str:
    """From what `torch.cuda.get_device_name` gives. vLLM has one MoE file for every H200."""
    if style != "vllm":
        return device.replace(" ", "_")
    words = re.split(r"[\s/_]+", device)
    return "NVIDIA_H200" if is_moe and "H200" in words else re.sub(r"[\s/]+", "_", device)


def parse_name(path: str) -> WinnerName:
    """Empty for a name of another kind."""
    stem = os.path.basename(path).removesuffix(".gz").removesuffix(".json")
    parts = re.split(r"(?:^|,)(\w+)=", stem.removesuffix(f"_{DOWN}"))
    fields = dict(zip(parts[1::2], parts[2::2], strict=True))
    device = fields.pop(DEVICE, "")
    sizes = {name: value for name, value in fields.items() if value.isdecimal()}
    variants = {name: value.replace(" ", "") for name, value in fields.items() if name not in sizes}
    if fields and stem.endswith(f"_{DOWN}"):
        variants[DOWN] = "1"
    return WinnerName(sizes, device, variants)

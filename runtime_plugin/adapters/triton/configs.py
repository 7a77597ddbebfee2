"""Triton's Configs and data types, as tunables and variants."""

from collections.abc import Mapping, Sequence
from typing import Any

from runtime_plugin.adapters.declared import label_of
from runtime_plugin.kernel.values import Value, as_value

DTYPE = "dtype"  # the variant that holds the tensors' data types
RARE_OPTIONS = {"num_ctas": 1, "maxnreg": 0, "ir_override": "None"}  # with their values if unset


def configuration_of(config: Mapping[str, Any]) -> dict[str, int | str]:
    """The tunables of a Config's attributes. The trainer reads Triton's files through this too."""
    options = {name: config[name] for name in ("num_warps", "num_stages") if name in config}
    rare = {name: config.get(name) or unset for name, unset in RARE_OPTIONS.items()}
    return {
        name: value_of(value) for name, value in {**options, **rare, **config["kwargs"]}.items()
    }


def rows_of(configs: Sequence[Any]) -> list[dict[str, Value]]:
    """With the same names in each, as training reads them from Triton's own files."""
    rows = [configuration_of(vars(config)) for config in configs]
    names = dict.fromkeys(
        name for row in rows for name in row if RARE_OPTIONS.get(name) != row[name]
    )
    return [{name: label_of(row.get(name)) for name in names} for row in rows]


def dtype_label(dtypes: Sequence[str]) -> str:
    """Of the tensors in order: "float16" if all are that, or else "float16_float16_float32"."""
    names = [dtype.rpartition(".")[2] for dtype in dtypes]
    return "_".join(names if len(set(names)) > 1 else names[:1])


def unwrapped(value: Any) -> Any:
    """The value within a `tl.constexpr`, which has `__index__` whatever it holds."""
    return value.value if type(value).__name__ == "constexpr" else value


def value_of(value: Any) -> int | str:
    value = unwrapped(value)
    if hasattr(value, "__index__") or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return as_value(str(list(value) if isinstance(value, tuple) else value))


def describe(config: Any) -> str:
    """Such as "BLOCK=64, num_warps=4, num_stages=3"."""
    pairs = (config.kwargs | configuration_of(vars(config))).items()
    return ", ".join(f"{name}={value}" for name, value in pairs if RARE_OPTIONS.get(name) != value)

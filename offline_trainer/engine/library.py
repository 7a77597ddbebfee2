"""What the C library that came with this package knows by itself."""

from typing import Any

from runtime_plugin._native import ffi, lib

RELEASE: str = ffi.string(lib.seqtune_version()).decode()


def architecture(name: str) -> Any:
    """A row of the table of GPUs, with the fields of native/src/machine/architectures.h."""
    return lib.sq_architecture_at(lib.sq_architecture_find(name.encode()))

"""A machine: a tree of memories, one entry per level.

`levels` holds the type that the library keeps. `toml`, `hwloc` and `files` read and write it, and
`Machine` is the public face of them all.
"""

from __future__ import annotations

import os

from runtime_plugin._native import ffi, lib
from runtime_plugin.errors import SeqtuneError, call_for_text, from_c
from runtime_plugin.machine.levels import from_handle, new_handle, parse_sequoia, to_handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any


class Machine:
    """Never changes. Two machines are equal when their levels and architectures are; the name is
    only a label."""

    __slots__ = ("_handle", "_hash", "_sequoia")
    _handle: Any
    _hash: int  # once it has been asked for
    _sequoia: str | None  # the text that it was read from, whose flags a copy must keep

    def __init__(
        self,
        levels: Iterable[Mapping[str, Any]],
        name: str = "machine",
        architecture: str | None = None,
    ) -> None:
        """`levels` are dicts, root first. A field that is None or absent is unknown. A GPU's
        `architecture` is its compiler's target, such as "sm_90" or "gfx942"."""
        self._handle, self._sequoia = to_handle(levels, name, architecture), None

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] | Machine = "host",
        *,
        gpu: int | str | None = None,
        nodes: int | None = None,
    ) -> Machine:
        """Load "host", a named machine such as "gpu1", or a TOML, Sequoia or hwloc file.

        `gpu` picks one GPU of an hwloc file, by number or by name. `nodes` puts a cluster of that
        many such machines on top.
        """
        from runtime_plugin.machine import files

        if isinstance(source, Machine):
            files.refuse_gpu(gpu, source.name)
            machine = source
        else:
            path = files.find(source, gpu)
            machine = cls.host() if path is None else cls._wrap(*files.read(path, gpu))
        return machine if nodes is None else machine._on_nodes(nodes)

    @classmethod
    def from_toml(cls, text: str) -> Machine:
        """What `to_toml` or the C library wrote."""
        from runtime_plugin.machine.toml import read_toml

        return cls._wrap(read_toml(text, "the machine", "machine"))

    @classmethod
    def host(cls, cpus: Iterable[int] | None = None) -> Machine:
        """Probe this computer afresh. `cpus` are CPU numbers that replace the caller's affinity."""
        return cls._probe(cpus, None)

    @classmethod
    def gpu(
        cls,
        multiprocessors: int,
        shared_bytes: int | str,
        max_threads: int = 1024,
        lanes: int = 32,
        *,
        bytes: int | str | None = None,
        cache_bytes: int | str | None = None,
        bandwidth: float | None = None,
        flops: float | None = None,
        matrix_flops: float | None = None,
        registers: int | None = None,
        resident_threads: int | None = None,
        name: str = "gpu",
        architecture: str | None = None,
    ) -> Machine:
        """One GPU, from what its driver reports.

        `shared_bytes` and `max_threads` are the limits of one work-group. `registers` and
        `resident_threads` are one multiprocessor's. The rest are the whole device's.
        """
        device = {
            "bytes": bytes,
            "cache_bytes": cache_bytes,
            "bandwidth": bandwidth,
            "flops": flops,
            "matrix_flops": matrix_flops,
        }
        multiprocessor = {
            "bytes": shared_bytes,
            "children": max_threads,
            "lanes": lanes,
            "registers": registers,
            "resident_threads": resident_threads,
        }
        levels: list[dict[str, Any]] = [
            {"kind": "memory", "children": 1},
            {"kind": "device", "children": multiprocessors, **device},
            {"kind": "multiprocessor", **multiprocessor},
            {"kind": "thread"},
        ]
        return cls(levels, name, architecture)

    @property
    def name(self) -> str:
        return from_c(lib.seqtune_machine_name(self._handle))

    @property
    def architecture(self) -> str | None:
        name = lib.seqtune_machine_architecture(self._handle)
        return from_c(name) if name else None

    @property
    def leaves(self) -> int:
        return lib.seqtune_machine_leaves(self._handle)

    @property
    def levels(self) -> list[dict[str, Any]]:
        """Fresh dicts, root first, with every field; None is unknown. `Machine` takes them back."""
        return from_handle(self._handle)

    def to_toml(self) -> str:
        from runtime_plugin.machine.toml import write_toml

        return write_toml(self.levels, self.name, self.architecture)

    def to_sequoia(self) -> str:
        """A Sequoia machine file, which holds only kinds, children, capacities and alignments."""
        return call_for_text(lib.seqtune_machine_write_sequoia, self._handle)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Machine):
            return NotImplemented
        return (self.levels, self.architecture) == (other.levels, other.architecture)

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            self._hash = hash(tuple(tuple(level.values()) for level in self.levels))
        return self._hash

    def __repr__(self) -> str:
        known = [{key: value for key, value in each.items() if value} for each in self.levels]
        named = f", architecture={self.architecture!r}" if self.architecture else ""
        return f"Machine({known}, name={self.name!r}{named})"

    def __reduce__(self) -> tuple[Callable[..., Machine], tuple[Any, ...]]:
        if self._sequoia:
            return Machine._from_sequoia, (self._sequoia,)
        return Machine, (self.levels, self.name, self.architecture)

    def _on_nodes(self, nodes: int) -> Machine:
        """A cluster's root is virtual: its nodes taken together. The network's speed is unknown."""
        if isinstance(nodes, bool) or not hasattr(nodes, "__index__") or nodes < 1:
            raise SeqtuneError(f"nodes is {nodes!r:.80}; it must be a whole number, at least 1")
        node = self.levels[0]
        sums = ("bytes", "flops", "matrix_flops")
        together = {field: node[field] * nodes for field in sums if node[field]}
        cluster = {"kind": "cluster", "children": nodes, **together}
        return Machine([cluster, *self.levels], f"{self.name}_x{nodes}", self.architecture)

    @classmethod
    def _wrap(cls, handle: Any, sequoia: str | None = None) -> Machine:
        machine = cls.__new__(cls)
        machine._handle, machine._sequoia = handle, sequoia
        return machine

    @classmethod
    def _from_sequoia(cls, text: str) -> Machine:
        return cls._wrap(parse_sequoia(text), text)

    @classmethod
    def _probe(cls, cpus: Iterable[int] | None, root: str | os.PathLike[str] | None) -> Machine:
        options = ffi.new("seqtune_probe_options *")
        options.size = ffi.sizeof(options[0])
        if root is not None:
            options.root = _kept_root = ffi.new("char[]", os.fsencode(root))
        if cpus is not None:
            try:
                numbers = list(cpus)
                options.cpus = _kept_cpus = ffi.new("int32_t[]", [*numbers, 0])
            except (OverflowError, TypeError):
                message = f"cpus is {cpus!r:.80}; pass CPU numbers, such as range(4)"
                raise SeqtuneError(message) from None
            options.cpu_count = len(numbers)
        return cls._wrap(new_handle(lib.seqtune_machine_probe, options))

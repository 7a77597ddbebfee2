"""A kernel's model, trained or only declared, as the C library holds it."""

from __future__ import annotations

import os
import sys

from runtime_plugin._native import ffi, lib
from runtime_plugin.decision import Decision, numbers_of
from runtime_plugin.errors import SeqtuneError, call, did_you_mean, from_c
from runtime_plugin.files import write_atomically
from runtime_plugin.kernel.values import as_value
from runtime_plugin.machine import Machine
from runtime_plugin.rules import checked_limits, set_limits
from runtime_plugin.tuner import Tuner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from runtime_plugin.kernel.definition import Kernel


class Model:
    """Made by `Model.load`, `Model.declare` or training. `sizes`, `tunables`, `loops` and
    `variants` hold the kernel's names; a flat kernel has no loops."""

    name: str
    engine: str
    sizes: tuple[str, ...]
    tunables: tuple[str, ...]
    loops: tuple[str, ...]
    variants: tuple[str, ...]

    def __init__(self, load: Callable[..., int], source: tuple[object, ...], engine: str) -> None:
        if engine not in ("native", "onnxruntime"):
            raise SeqtuneError(f'there is no engine "{engine}"; there are native and onnxruntime')
        self.engine = engine
        self._session = None
        if engine == "onnxruntime":
            from runtime_plugin.onnxruntime_engine import Session

            self._session = Session()
        out = ffi.new("seqtune_model **")
        call(load, *source, self._session.evaluator if self._session else ffi.NULL, out)
        self._handle = ffi.gc(out[0], lib.seqtune_model_free)
        if self._session and "seqtune.features" in self.metadata:  # a declared one has no graph
            self._session.open(self.to_bytes())
        self.name = from_c(lib.seqtune_model_kernel(self._handle))
        self.sizes = self._names(lib.SEQTUNE_SIZES)
        self.tunables = self._names(lib.SEQTUNE_TUNABLES)
        self.loops = self._names(lib.SEQTUNE_LOOPS)
        self.variants = self._names(lib.SEQTUNE_VARIANTS)
        labels = tuple(self._labels(at) or None for at in range(len(self.tunables)))
        self._layout = (self.tunables, self.loops, labels)

    @staticmethod
    def load(source: str | os.PathLike[str], engine: str = "native") -> Model:
        """A built-in kernel's name or a file. `engine="onnxruntime"` runs any graph."""
        builtins = _listed(lib.seqtune_builtin_name)
        if not isinstance(source, str | os.PathLike) or b"\0" in os.fsencode(source):
            raise SeqtuneError(
                f"{source!r:.80} is not a model's name or a path; Model.from_bytes takes content"
            )
        path = os.fsencode(source)
        if source in builtins:
            return Model(lib.seqtune_model_load_builtin, (path,), engine)
        if isinstance(source, str) and source.isidentifier() and not os.path.exists(path):
            raise SeqtuneError(
                f'"{source}" is neither a file nor a built-in model ({", ".join(builtins)}).'
                + did_you_mean(source, builtins),
                "unreadable",
            )
        return Model(lib.seqtune_model_load, (path,), engine)

    @staticmethod
    def declare(kernel: Kernel | Mapping[str, Any] | str | os.PathLike[str]) -> Model:
        """A flat kernel's model with no training, from a kernel file or from its keys in a dict.

        With a [tiling], it answers with the configuration whose estimate is least.
        """
        from functools import partial

        from runtime_plugin.kernel.definition import Kernel
        from runtime_plugin.kernel.reader import parse_kernel, read_kernel

        def builtin(name: str) -> Kernel:
            return Kernel.from_text(Model.load(name).metadata["seqtune.kernel"])

        builtins = {name: partial(builtin, name) for name in _listed(lib.seqtune_builtin_name)}
        if isinstance(kernel, Kernel):
            declared = kernel
        elif isinstance(kernel, str | os.PathLike):
            declared = read_kernel(kernel, builtins)
        elif hasattr(kernel, "keys"):
            declared = parse_kernel(dict(kernel), builtins)
        else:
            raise SeqtuneError(f"{kernel!r:.80} is neither a kernel file nor a dict of its keys")
        if declared.is_tree:
            raise SeqtuneError(f"{declared.name} is a tree kernel: `seqtune train` makes its model")

        def load(text: bytes, _evaluator: Any, out: Any, error: Any) -> int:
            return int(lib.sq_model_declare_text(text, out, error))

        return Model(load, (declared.to_text().encode(),), "native")

    @staticmethod
    def from_bytes(data: bytes, engine: str = "native") -> Model:
        return Model(lib.seqtune_model_load_memory, (ffi.from_buffer(data), len(data)), engine)

    def to_bytes(self) -> bytes:
        length = ffi.new("size_t *")
        data = lib.seqtune_model_bytes(self._handle, length)
        return bytes(ffi.buffer(data, length[0]))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_bytes())

    @property
    def metadata(self) -> dict[str, str]:
        """The file's ONNX metadata. A declared model has only "seqtune.kernel"."""
        spans, lengths = ffi.new("char *[2]"), ffi.new("size_t[2]")
        place, entries = ffi.new("size_t *"), {}
        while lib.sq_model_next_entry(self._handle, place, spans, lengths):
            key, value = (ffi.buffer(spans[at], lengths[at])[:] for at in (0, 1))
            entries[key.decode(errors="replace")] = value.decode(errors="replace")
        return entries

    def bind(
        self,
        machine: Machine | str | os.PathLike[str],
        variant: Mapping[str, int | str] | None = None,
        allow: Iterable[Mapping[str, int | str] | Decision] | None = None,
        *,
        rules: Iterable[Mapping[str, Any]] | None = None,
        tiled: Iterable[str] | None = None,
        max_pipeline: int | None = None,
    ) -> Tuner:
        """A tuner for a machine. `allow` lists a flat kernel's permitted configurations.

        The others say what a tree kernel's code can run, beyond what its file says. A rule is a
        dict: `kind` and `loop` choose blocks, and `power_of_two`, `multiple_of`, `at_least`,
        `at_most` and `divides` restrict them. `tiled` lists the kinds of memory that the code has
        a tile for, and `max_pipeline` is the most buffers that it can use.
        """
        machine = Machine.load(machine)
        if variant is not None and not hasattr(variant, "items"):
            raise SeqtuneError(f"variant is {variant!r:.80}; it must be a dict of names and values")
        given = {name: _as_text(value) for name, value in (variant or {}).items()}
        # These locals keep the C arrays alive until the call returns.
        texts = [ffi.new("char[]", str(text).encode()) for text in (*given, *given.values())]
        pointers = ffi.new("char *[]", texts)
        permitted = None if allow is None else self._configurations(allow)
        rows = None if permitted is None else self._rows(permitted)
        options = ffi.new("seqtune_bind_options *")
        options.size = ffi.sizeof(options[0])
        options.variant_names, options.variant_values = pointers, pointers + len(given)
        options.variant_count = len(given)
        if rows is not None:
            options.allow, options.allow_count = rows, len(rows) // len(self.tunables)
        limits = checked_limits(rules, tiled, max_pipeline)
        texts += set_limits(options, limits)
        out = ffi.new("seqtune_tuner **")
        call(lib.seqtune_model_bind, self._handle, machine._handle, options, out)
        handle = ffi.gc(out[0], lib.seqtune_tuner_free)
        chosen = _listed(lambda at: lib.seqtune_tuner_variant(handle, at))
        values = dict(zip(self.variants, map(as_value, chosen), strict=True))
        return Tuner(handle, self, machine, values, permitted, limits)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(), self.engine)

    def __repr__(self) -> str:
        return f"<Model of {self.name}({', '.join(self.sizes)})>"

    def _names(self, role: int) -> tuple[str, ...]:
        names = _listed(lambda at: lib.seqtune_model_name(self._handle, role, at))
        return tuple(map(sys.intern, names))  # decide finds its keywords by identity

    def _labels(self, tunable: int) -> tuple[int | str, ...]:
        labels = _listed(lambda at: lib.seqtune_model_label(self._handle, tunable, at))
        return tuple(map(as_value, labels))

    def _configurations(
        self, allow: Iterable[Mapping[str, int | str] | Decision]
    ) -> list[dict[str, Any]]:
        if self.loops:
            raise SeqtuneError(f"allow is for flat kernels, and {self.name} is a tree kernel")
        if hasattr(allow, "keys") or not hasattr(allow, "__iter__"):
            raise SeqtuneError(f"allow is {allow!r:.200}; it must be a list of dicts or decisions")
        columns = list(zip(self.tunables, self._layout[2], strict=True))
        configurations = []
        for index, entry in enumerate(allow):
            tunables = entry.to_row() if isinstance(entry, Decision) else entry
            if not hasattr(tunables, "keys") or set(tunables.keys()) != set(self.tunables):
                raise SeqtuneError(
                    f"allow[{index}] is {tunables!r}; it must set just {', '.join(self.tunables)}"
                )
            configurations.append({key: _read(tunables[key], known) for key, known in columns})
        return configurations

    def _rows(self, configurations: list[dict[str, Any]]) -> Any:
        """Passes over those with a value that C cannot be told, unless that leaves none."""
        numbers, objection = [], None
        for tunables in configurations:
            try:
                numbers += numbers_of(tunables, self._layout)
            except SeqtuneError as error:
                objection = objection or error
        if objection and not numbers:
            message = f"the model of {self.name} knows none of the allowed configurations"
            raise SeqtuneError(f"{message}: in the first, {objection}", "unknown_name")
        return ffi.new("int64_t[]", numbers)


def _listed(text_at: Callable[[int], Any]) -> list[str]:
    """What a C function gives for 0, 1, 2 and so on, until it gives NULL."""
    texts: list[str] = []
    while text := text_at(len(texts)):
        texts.append(from_c(text))
    return texts


def _as_text(value: object) -> str:
    return str(value.__index__() if hasattr(value, "__index__") else value)


def _read(cell: object, labels: tuple[int | str, ...] | None) -> int | str:
    """A table's reader may give 16 as "16" or as 16.0."""
    text = _as_text(cell)
    return text if labels and text in labels else as_value(text.removesuffix(".0"))

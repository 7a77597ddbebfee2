"""A model that is held to more constraints than it was trained with."""

from collections.abc import Iterable
from zlib import crc32

from runtime_plugin.errors import SeqtuneError
from runtime_plugin.kernel.definition import Kernel
from runtime_plugin.kernel.fields import one_line
from runtime_plugin.kernel.values import Value
from runtime_plugin.model import Model

_KEY, _VALUE, _METADATA = 1, 2, 14  # fields of ONNX's StringStringEntryProto and ModelProto


def constrained(model: Model, constraints: Iterable[str], labels: Iterable[Value] = ()) -> Model:
    """A copy in memory. Its network stays, and the library passes over what is now illegal.

    A trained model also learns `labels`, so that `allow` can list values that it never saw.
    """
    metadata = model.metadata
    kernel, checksum = metadata["seqtune.kernel"], metadata.get("seqtune.checksum")
    lines = kernel.removesuffix("\n").split("\n")
    place = next(at for at, line in enumerate(lines) if not line.startswith(("name\t", "label\t")))
    new_labels = dict.fromkeys(f"label\t{each}" for each in labels)
    lines[place:place] = [line for line in new_labels if line not in lines]
    lines += [f"constraint\t{one_line(each)}" for each in constraints]
    if (text := "\n".join(lines) + "\n") == kernel:
        return model
    if checksum is None:  # it is only declared
        return Model.declare(Kernel.from_text(text))
    data = model.to_bytes().replace(_entry("kernel", kernel), _entry("kernel", text))
    before, entry, after = data.rpartition(_entry("checksum", checksum))
    before += entry.removesuffix(checksum.encode())
    copy = Model.from_bytes(before + b"%08x" % crc32(before + after) + after, model.engine)
    if copy.metadata["seqtune.kernel"] != text:
        raise SeqtuneError(f"the model of {model.name} was edited: run `seqtune seal` on it")
    return copy


def _entry(key: str, value: str) -> bytes:
    pair = _field(_KEY, f"seqtune.{key}".encode()) + _field(_VALUE, value.encode())
    return _field(_METADATA, pair)


def _field(number: int, data: bytes) -> bytes:
    header, length = [number << 3 | 2], len(data)
    while length >= 128:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + data

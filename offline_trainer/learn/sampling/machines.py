"""Random machines, from 2008's to today's: what models train on, and are tested on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from offline_trainer.engine.library import architecture
from runtime_plugin import Machine

Levels = list[dict[str, Any]]

SPEEDS = ("bandwidth", "latency", "flops")
KIB, MIB, GIB = 2**10, 2**20, 2**30
_MOST_CORES = 256  # over one memory

# What the table of architectures leaves to a board, from the makers' data sheets: the range of its
# multiprocessors, of its clock in GHz and of its L2 in MiB. First comes how often it is drawn.
_BOARDS = {
    "sm_70": (1, (72, 84), (1.3, 1.6), (4.5, 6)),
    "sm_75": (1, (24, 72), (1.5, 1.9), (2, 6)),
    "sm_80": (3, (42, 124), (1.3, 1.5), (20, 48)),
    "sm_86": (2, (16, 84), (1.2, 1.9), (2, 6)),
    "sm_89": (1, (20, 142), (2, 2.6), (24, 96)),
    "sm_90": (3, (78, 132), (1.7, 2), (40, 60)),
    "sm_100": (1, (140, 160), (1.6, 2.1), (120, 126)),
    "sm_120": (1, (26, 188), (2.4, 2.7), (24, 128)),
    "gfx90a": (1, (104, 110), (1.6, 1.7), (8, 8)),
    "gfx942": (1, (228, 304), (2, 2.1), (24, 32)),
    "gfx950": (0.5, (256, 256), (2.2, 2.4), (32, 32)),
    "gfx1030": (0.5, (28, 80), (2.2, 2.6), (2, 4)),
    "gfx1100": (0.5, (32, 96), (2.2, 2.7), (2, 8)),
}
_OTHER_GPUS = 0.25  # the share that is older than those, or yet to come
# The chance that a description leaves out each group of fields. A probe of a CPU finds no speeds.
_LEFT_OUT_OF_GPU = {
    ("bandwidth",): 0.3,
    ("latency",): 0.7,
    ("flops",): 0.25,
    ("lanes",): 0.05,
    ("cache_bytes",): 0.2,
    ("matrix_flops",): 0.55,
    ("registers", "resident_threads"): 0.55,
    ("architecture",): 0.5,
}
_LEFT_OUT_OF_CPU = {SPEEDS: 0.55, ("lanes", "cache_bytes"): 0.1}


class _Draw:
    def __init__(self, generator: np.random.Generator) -> None:
        self._generator = generator

    def chance(self, probability: float) -> bool:
        return bool(self._generator.random() < probability)

    def one_of(self, *choices: Any) -> Any:
        return choices[self._generator.integers(len(choices))]

    def weighted(self, weights: dict[str, float]) -> str:
        chances = np.array([*weights.values()])
        return str(self._generator.choice([*weights], p=chances / chances.sum()))

    def speed(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return float(low * (high / low) ** self._generator.random())

    def count(self, low: int, high: int) -> int:
        """A power of two as often as not."""
        value = self.speed(low, high + 1)
        return int(np.clip(2 ** round(np.log2(value)) if self.chance(0.5) else value, low, high))

    def bytes(self, low: int, high: int) -> int:
        return int(2 ** round(np.log2(self.speed(low, high))) * self.one_of(1, 1, 1, 0.75, 1.25))


def _cpu(draw: _Draw, kinds: tuple[str, ...]) -> Levels:
    """A memory over some of cache, core and thread."""
    lanes = draw.one_of(4, 8, 8, 16, 16)
    clock = draw.speed(2e9, 4e9)
    below = {
        "cache": draw.bytes(2 * MIB, 256 * MIB),
        "core": draw.bytes(256 * KIB, 2 * MIB),
        "thread": draw.one_of(16, 32, 32, 32, 48, 48, 64, 128) * KIB,
    }
    if "core" not in kinds:
        below["thread"] = draw.bytes(32 * KIB, 8 * MIB)
    levels: Levels = [{"kind": "memory", "bytes": draw.bytes(2 * GIB, 1024 * GIB)}]
    levels += [{"kind": kind, "bytes": below[kind]} for kind in kinds]
    unit = next((level for level in levels if level["kind"] == "core"), levels[-1])
    unit |= {"lanes": lanes, "flops": lanes * clock * draw.one_of(2, 4, 4)}
    cores = 1
    for level in reversed(levels[:-1]):
        if level["kind"] == "core":
            level["children"] = draw.one_of(1, 1, 1, 2, 2, 2, 2, 4)
            level |= {"bandwidth": clock * draw.speed(16, 64), "latency": 14 / clock}
            continue
        over_caches = level["kind"] == "memory" and "cache" in kinds
        most = 128 if level["kind"] == "memory" else 64
        children = draw.one_of(1, 1, 1, 2, 2, 4, 8, 12, 16) if over_caches else draw.count(1, most)
        level["children"] = min(children, max(_MOST_CORES // cores, 1))
        cores *= level["children"]
        if level["kind"] == "cache":
            level |= {"bandwidth": cores * clock * draw.speed(6, 30), "latency": 50 / clock}
        else:
            level["bandwidth"] = draw.speed(6e9, 45e9) * cores**0.6
            level["latency"] = draw.speed(6e-8, 2.5e-7)
    if "cache" not in kinds and draw.chance(0.3):
        levels[0]["cache_bytes"] = draw.bytes(2 * MIB, 64 * MIB)
    return levels


def _device(draw: _Draw) -> Levels:
    """`_machine` takes the architecture out of its multiprocessor."""
    device, multiprocessor, thread = _any_device(draw)
    if draw.chance(_OTHER_GPUS):
        return [device, multiprocessor, thread]
    name = draw.weighted({name: board[0] for name, board in _BOARDS.items()})
    own = architecture(name)
    count, gigahertz, cache_mib = (draw.speed(*each) for each in _BOARDS[name][1:])
    cycles = round(count) * gigahertz * 1e9
    device |= {
        "children": round(count),
        "cache_bytes": int(cache_mib * MIB),
        "bandwidth": cycles * own.memory_bytes * draw.speed(0.7, 1.4),
        "flops": 2 * cycles * own.multiply_adds,
        "matrix_flops": 2 * cycles * own.matrix_multiply_adds or None,
    }
    shared = own.shared_kib * KIB - own.reserved_bytes
    multiprocessor |= {
        # CUDA gives a kernel 48 KiB unless it asks for more.
        "bytes": 48 * KIB if name.startswith("sm") and draw.chance(0.15) else shared,
        "children": 1024,
        "lanes": own.lanes,
        "registers": own.registers,
        "resident_threads": own.resident_threads,
        "architecture": name,
    }
    return [device, multiprocessor, {"kind": "thread"}]


def _any_device(draw: _Draw) -> Levels:
    multiprocessors = draw.count(4, 320)
    flops = multiprocessors * draw.speed(60e9, 500e9)
    shared = draw.one_of(16, 32, 48, 48, 48, 64, 64, 96, 100, 164, 228) * KIB
    device = {
        "kind": "device",
        "bytes": draw.bytes(GIB, 96 * GIB) if draw.chance(0.8) else None,
        "children": multiprocessors,
        "cache_bytes": draw.bytes(512 * KIB, 64 * MIB) if draw.chance(0.7) else None,
        "bandwidth": flops / draw.speed(5, 50),
        "latency": draw.speed(3e-7, 8e-7),
        "flops": flops,
    }
    multiprocessor = {
        "kind": "multiprocessor",
        "bytes": shared,
        "children": draw.one_of(256, 512, 1024, 1024, 1024),
        "lanes": draw.one_of(32, 32, 32, 64),
    }
    if draw.chance(0.5):
        multiprocessor["registers"] = draw.one_of(32, 64, 64, 64, 64, 128) * KIB
        multiprocessor["resident_threads"] = draw.one_of(1024, 1536, 2048, 2048, 2560)
    return [device, multiprocessor, {"kind": "thread", "bytes": draw.one_of(None, None, shared)}]


def _above(kind: str, children: int, link: float, latency: float, levels: Levels) -> Levels:
    held = levels[0].get("bytes")
    top = {"kind": kind, "children": children, "bandwidth": children * link, "latency": latency}
    return [top | {"bytes": held and held * children}, *levels]


def _gpu(draw: _Draw) -> Levels:
    devices = draw.one_of(1, 1, 1, 1, 2, 2, 3, 4, 8)
    return _above("memory", devices, draw.speed(4e9, 64e9), draw.speed(5e-6, 2e-5), _device(draw))


def _cluster(draw: _Draw, node: Levels, most: int = 256) -> Levels:
    link, latency = draw.speed(1e8, 5e10), draw.speed(1e-6, 5e-5)
    return _above("cluster", draw.count(2, most), link, latency, node)


def _sockets(draw: _Draw, socket: Levels) -> Levels:
    link, latency = draw.speed(10e9, 80e9), draw.speed(2e-7, 1e-6)
    return _above("memory", draw.one_of(2, 2, 4, 8), link, latency, socket)


def _node(draw: _Draw) -> Levels:
    """A cluster's node, seen as one processor."""
    lanes = draw.one_of(4, 8, 16)
    kind = draw.one_of("memory", "thread")
    flops = lanes * draw.speed(4e9, 6e10)
    return [{"kind": kind, "bytes": draw.bytes(GIB, 256 * GIB), "lanes": lanes, "flops": flops}]


def _smp(draw: _Draw) -> Levels:
    return _cpu(draw, (draw.one_of("thread", "thread", "core"),))


def _chip(draw: _Draw) -> Levels:
    return _cpu(draw, draw.one_of(("cache", "core"), ("cache", "thread"), ("core", "thread")))


def _host(draw: _Draw) -> Levels:
    return _cpu(draw, ("cache", "core", "thread"))


# By number of levels. A family that is listed twice is drawn twice as often.
_FAMILIES: dict[int, tuple[Callable[[_Draw], Levels], ...]] = {
    2: (_smp, _smp, lambda draw: _cluster(draw, _node(draw))),
    3: (
        _chip,
        _chip,
        _device,
        lambda draw: _cluster(draw, _smp(draw)),
        lambda draw: _cluster(draw, _smp(draw)),
        lambda draw: _sockets(draw, _smp(draw)),
    ),
    4: (_host, _host, _host, _gpu, _gpu, _gpu, lambda draw: _cluster(draw, _chip(draw))),
    5: (
        lambda draw: _cluster(draw, _gpu(draw)),
        lambda draw: _cluster(draw, _gpu(draw)),
        lambda draw: _cluster(draw, _host(draw)),
        lambda draw: _cluster(draw, _host(draw)),
        lambda draw: _sockets(draw, _host(draw)),
    ),
    6: (
        lambda draw: _cluster(draw, _cluster(draw, _gpu(draw), 32), 16),
        lambda draw: _cluster(draw, _sockets(draw, _gpu(draw))),
        lambda draw: _cluster(draw, _sockets(draw, _host(draw))),
    ),
}


def random_machine(generator: np.random.Generator, level_count: int | None = None) -> Machine:
    """With its speeds, and with 2 to 6 levels."""
    draw = _Draw(generator)
    families = _FAMILIES[level_count or draw.one_of(2, 2, 3, 3, 4, 4, 4, 4, 4, 5, 5, 6)]
    return _machine(draw, draw.one_of(*families)(draw))


def random_node(generator: np.random.Generator, gpu: bool) -> Machine:
    """A host's GPUs, or its CPUs: all that a tiling runs on. Most CPUs have a probe's levels."""
    draw = _Draw(generator)
    return _machine(draw, (_gpu if gpu else _host if draw.chance(0.85) else _smp)(draw))


def _machine(draw: _Draw, levels: Levels) -> Machine:
    names = [level.pop("architecture") for level in levels if "architecture" in level]
    alignment = draw.one_of(None, None, None, 16, 64, 128)
    return Machine([level | {"alignment": alignment} for level in levels], "random", *names)


def is_gpu(machine: Machine) -> bool:
    return any(level["kind"] == "multiprocessor" for level in machine.levels)


def as_described(machine: Machine, generator: np.random.Generator) -> Machine:
    """The machine as users come to know it: whole, from a probe or a driver, or from a file."""
    chances = _LEFT_OUT_OF_GPU if is_gpu(machine) else _LEFT_OUT_OF_CPU
    thinness = generator.random(len(chances) if generator.random() < 0.5 else 1)  # gaps go together
    left_out = zip(chances, thinness < list(chances.values()), strict=True)
    return without(machine, tuple(field for fields, out in left_out if out for field in fields))


def without(machine: Machine, fields: tuple[str, ...] = SPEEDS) -> Machine:
    """The machine as a description that leaves those fields unknown."""
    levels = [{k: v for k, v in each.items() if k not in fields} for each in machine.levels]
    return Machine(levels, machine.name, None if "architecture" in fields else machine.architecture)


def with_other_speeds(machine: Machine, generator: np.random.Generator, octaves: float) -> Machine:
    """Each known speed moved at random, by this standard deviation."""
    levels = machine.levels
    flops = 2 ** generator.normal(0, octaves)
    for level in levels:
        for field in SPEEDS:
            if level[field]:
                level[field] *= flops if field == "flops" else 2 ** generator.normal(0, octaves)
    return Machine(levels, machine.name, machine.architecture)

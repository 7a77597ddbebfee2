"""The rules for tree mappings, written again with nothing of the library's."""

from math import prod

# For each kernel: its blocked sizes, which of them are reductions, and its arrays' elements.
KERNELS = {
    "saxpy": ("n", "", lambda n: [n, n]),
    "sgemv": ("mn", "n", lambda m, n: [m * n, n, m]),
    "matmul": ("mnk", "k", lambda m, n, k: [m * k, k * n, m * n]),
    "conv2d": ("mn", "", lambda m, n, u, v: [(m + u - 1) * (n + v - 1), u * v, m * n]),
}


class Rules:
    def __init__(self, kernel, levels, sizes, element_bytes=4):
        self.blocked, self.reductions, self.arrays = KERNELS[kernel]
        self.levels, self.sizes, self.element_bytes = levels, sizes, element_bytes

    def footprint(self, depth, blocks):
        """Of one buffer at levels[depth]."""
        unit = self.levels[depth].get("alignment") or 1
        counts = self.arrays(**self.sizes | dict(zip(self.blocked, blocks, strict=True)))
        return sum(-(-count * self.element_bytes // unit) * unit for count in counts)

    def overflowed(self, depth):
        capacity = self.levels[depth].get("bytes")
        return bool(capacity) and self.footprint(depth, [1] * len(self.blocked)) > capacity

    def is_cache(self, depth):
        above = {level["kind"] for level in self.levels[:depth]}
        kind = self.levels[depth]["kind"]
        on_gpu = above & {"device", "multiprocessor"}
        return kind in ("cache", "core") or (kind == "thread" and not on_gpu)

    def nothing_fits(self):
        return any(self.overflowed(d) and not self.is_cache(d) for d in range(1, len(self.levels)))

    def faults(self, answer):
        """`answer` is a decision's JSON."""
        parent = [self.sizes[name] for name in self.blocked]
        if [each["level"] for each in answer["levels"]] != list(range(len(self.levels) - 1, 0, -1)):
            yield "levels"
        for depth, level in enumerate(answer["levels"], 1):
            blocks, ways = list(level["tunables"].values()), list(level["ways"].values())
            for name, block, count, extent in zip(self.blocked, blocks, ways, parent, strict=True):
                if not 1 <= block <= extent:
                    yield "block"
                    return
                if not 1 <= count <= (1 if name in self.reductions else -(-extent // block)):
                    yield "ways"
            if prod(ways) > self.levels[depth - 1]["children"]:
                yield "children"
            if level["pipeline"] not in (1, 2):
                yield "pipeline"
            capacity = self.levels[depth].get("bytes")
            waived = not capacity or (self.is_cache(depth) and self.overflowed(depth))
            if not waived and level["pipeline"] * self.footprint(depth, blocks) > capacity:
                yield "capacity"
            parent = blocks

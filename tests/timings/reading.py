"""What the tests of timings share."""

import json
import shlex
from pathlib import Path

from offline_trainer import ReadOptions
from offline_trainer.data.timings import read_timings
from offline_trainer.kernels import Kernel

TILES = Kernel("tiles", sizes=("n",), tunables=("tile",))


def save(content, name=None):
    is_text = isinstance(content, str | bytes)
    path = Path(name or ("t.csv" if is_text else "t.json"))
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if is_text else json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def read(data, kernel=None, key=None, machines=None, **options):
    return read_timings(kernel, data, machines, key, ReadOptions(**options))


def rows(timings):
    table = timings.table.astype(object)
    return list(table.where(table.notna(), None).itertuples(index=False, name=None))


def best(timings):
    """The tunables of the fastest row."""
    table = timings.table
    return table.loc[table["seconds"].idxmin(), list(timings.kernel.tunables)].to_dict()


def winners(timings):
    """Each case's fastest tunables, by its variants and sizes."""
    kernel, table = timings.kernel, timings.table.dropna(subset="seconds")
    case = [*kernel.variants, *kernel.sizes]
    fastest = table.loc[table.groupby(["machine", *case])["seconds"].idxmin()]
    keys, values = (fastest[list(names)].to_numpy().tolist() for names in (case, kernel.tunables))
    return {tuple(key): tuple(each) for key, each in zip(keys, values, strict=True)}


def commands(message):
    """The arguments of each command line that a refusal prints."""
    lines = [line for line in message.splitlines() if line.startswith("  seqtune ")]
    return [shlex.split(line)[1:] for line in lines]

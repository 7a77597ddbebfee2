"""The `smpi` back end: the `mpi` program on a cluster that SimGrid simulates.

Messages take the simulated network's time. Computation really runs, and its CPU time is scaled
from this core's speed to that of the described node. A round's best of up to nine runs counts.
"""

import hashlib
from functools import cache

from offline_trainer.measure.backends import cpu
from offline_trainer.measure.backends.compiler import compile_c
from offline_trainer.measure.backends.mpi import Job, cluster_source, find_tool, require_cluster
from offline_trainer.measure.backends.problem import Operands, Problem, Step, Steps, child_count
from runtime_plugin import Machine, SeqtuneError
from runtime_plugin.files import write_atomically

ENVIRONMENT: dict[str, str] = {}

_INSTALL = "Install SimGrid, such as with: apt install libsimgrid-dev"
_OPTIONS = (
    # The description's speeds hold as they are, not as bent to one measured Ethernet.
    "--cfg=smpi/bw-factor:0:1",
    "--cfg=smpi/lat-factor:0:1",
    "--cfg=network/crosstraffic:0",
    "--cfg=network/TCP-gamma:0",
    "--cfg=smpi/simulate-computation:no",  # the program reports its own
    "--cfg=smpi/cpu-threshold:0",
    "--log=root.thres:error",
)


def default_machine() -> Machine:
    find_tool("smpicc", "smpi", _INSTALL)
    return Machine.load("cluster32")


def build(problem: Problem, machine: Machine, steps: Steps) -> Job:
    compiler, launcher = (find_tool(name, "smpi", _INSTALL) for name in ("smpicc", "smpirun"))
    platform = platform_xml(machine, steps)
    source = cluster_source(problem, machine, steps, threads=1, repeats=8)
    program = compile_c((compiler,), source, cpu.node_flags(problem, 1))
    path = program.with_name(hashlib.sha256(platform.encode()).hexdigest()[:32] + ".xml")
    ranks = child_count(steps[:1])
    write_atomically(path, platform)
    write_atomically(path.with_suffix(".txt"), "".join(f"node{n}\n" for n in range(ranks)))
    files = ("-platform", str(path), "-hostfile", str(path.with_suffix(".txt")))
    speed = f"--cfg=smpi/host-speed:{_core_flops():.0f}f"
    return Job((launcher, "-np", str(ranks), *files, speed, *_OPTIONS, str(program)))


def platform_xml(machine: Machine, steps: Steps) -> str:
    """Each node has a link to the root memory, with an even part of the cluster's bandwidth.

    Rank 0 stands for that memory, so its own blocks cross such a link too.
    """
    require_cluster(machine)
    root = machine.levels[0]
    for field in ("bandwidth", "latency", "flops"):
        if root[field] is None:
            raise SeqtuneError(
                f"to simulate {machine.name}, give its cluster level a {field}", "bad_machine"
            )
    speed = root["flops"] / machine.leaves * child_count(steps[1:])
    link = f'bandwidth="{root["bandwidth"] / root["children"]}Bps" latency="{root["latency"]}s"'
    nodes = range(child_count(steps[:1]))
    lines = [f'<host id="node{n}" speed="{speed}f"/>' for n in nodes]
    lines += [f'<link id="link{n}" {link}/>' for n in nodes]
    for n in nodes:
        ends = f'src="node0" dst="node{n}" symmetrical="{"YES" if n else "NO"}"'
        lines.append(f'<route {ends}><link_ctn id="link{n}"/></route>')
    return "\n".join(
        [
            '<?xml version="1.0"?>',
            '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">',
            '<platform version="4.1"><zone id="cluster" routing="Floyd">',
            *lines,
            "</zone></platform>\n",
        ]
    )


@cache
def _core_flops() -> float:
    """What one core here reaches on a product that stays in its cache."""
    problem, step = Problem("matmul", (96, 64, 64)), Step((96, 64, 64), (1, 1, 1))
    alone = Machine([{"kind": "memory", "children": 1}, {"kind": "thread"}])
    run = cpu.build(problem, alone, (step,)).load(Operands(problem))
    return 2 * 96 * 64 * 64 / min(run(20) for _ in range(1000))

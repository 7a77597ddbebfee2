import csv
import re
import subprocess
from pathlib import Path

import pytest
from toolchain import INCLUDE, STRICT, lacking, need, run

from runtime_plugin import Machine, Model, SeqtuneError

K, M, G = 1 << 10, 1 << 20, 1 << 30
SIZES = {
    "saxpy": {"n": 10**7},
    "sgemv": {"m": 5000, "n": 3001},
    "matmul": {"m": 2048, "n": 1000, "k": 512},
    "conv2d": {"m": 1080, "n": 1920, "u": 5, "v": 5},
}


def element(tag, cpus, inner="", **attributes):
    if cpus:
        attributes["cpuset"] = f"0x{sum(1 << cpu for cpu in cpus):08x}"
    if cpus and tag == "object":
        attributes |= {"complete_cpuset": attributes["cpuset"], "nodeset": 1, "complete_nodeset": 1}
    written = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{tag}{written}>\n{inner}</{tag}>\n"


def infos(**entries):
    return "".join(f'<info name="{name}" value="{value}"/>' for name, value in entries.items())


def topology(groups, version=2, allowed="0xffffffff", devices="", kinds="", last_level=8 * M):
    """`groups` hold cores, which hold CPU numbers."""

    def cache(level, size, cpus, inner, instructions=False):
        kind = f"L{level}{'i' if instructions else ''}Cache" if version > 1 else "Cache"
        shape = {
            "cache_size": size,
            "depth": level,
            "cache_type": 2 if instructions else int(level == 1),
        }
        return element("object", cpus, inner, type=kind, **shape)

    def core(cpus):
        text = "".join(element("object", [cpu], type="PU", os_index=cpu) for cpu in cpus)
        text = cache(1, 16 * K, cpus, element("object", cpus, text, type="Core"), instructions=True)
        return cache(2, 256 * K, cpus, cache(1, 32 * K, cpus, text))

    every = [[cpu for cpus in group for cpu in cpus] for group in groups]
    cpus = [cpu for group in every for cpu in group]
    text = "".join(
        cache(3, last_level, shared, "".join(map(core, group)))
        for shared, group in zip(every, groups, strict=True)
    )
    node = {"type": "NUMANode", "os_index": 0, "local_memory": 4 * G}
    below, beside = (text, "") if version == 1 else ("", text)
    text = element("object", cpus, below, **node) + beside + devices
    root = element("object", cpus, text, type="Machine", allowed_cpuset=allowed, allowed_nodeset=1)
    stamp = f' version="{version}.0"' if version > 1 else ""
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
    return f"{head}<topology{stamp}>\n{root}{kinds}</topology>\n"


def hybrid(fast, slow):
    kinds = element("cpukind", [4, 5, 6], infos(**slow), forced_efficiency=0)
    kinds += element("cpukind", [0, 1, 2, 3], infos(**fast), forced_efficiency=1)
    return topology([[[0, 1], [2, 3], [4], [5], [6]]], kinds=kinds)


def card(**devices):
    found = (element("object", None, infos(**i), type="OSDev", name=n) for n, i in devices.items())
    return element("object", None, "".join(found), type="PCIDev")


EVEN = [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]
TREES = {  # the text, and then the children and the last level's bytes
    "uniform": (topology(EVEN), [2, 2, 2], 8 * M),
    "cut by a cpuset": (topology(EVEN, allowed="0x0000005d"), [2, 2, 1], 8 * M),
    "uneven groups": (topology([[[0], [1]], [[2]]]), [3, 1, 1], 4 * M),
    "no cache size": (topology(EVEN, last_level=0), [2, 2, 2], None),
    "by type": (hybrid({"CoreType": "IntelCore"}, {"CoreType": "IntelAtom"}), [1, 2, 2], 8 * M),
    "by capacity": (hybrid({"LinuxCapacity": 1024}, {"LinuxCapacity": 400}), [1, 2, 2], 8 * M),
    "by rank": (hybrid({}, {}), [1, 2, 2], 8 * M),
    "favoured": (hybrid({"FrequencyMaxMHz": 5000}, {"FrequencyMaxMHz": 4800}), [1, 5, 1], 8 * M),
}
CUDA = {
    "GPUModel": "Big",
    "CUDAGlobalMemorySize": M,
    "CUDAL2CacheSize": 4096,
    "CUDAMultiProcessors": 40,
    "CUDASharedMemorySizePerMP": 48,
}
GPUS = topology(
    EVEN,
    devices=card(card0={})
    + card(nvml0={"GPUModel": "Small"}, cuda1=CUDA | {"CUDAMultiProcessors": 8})
    + card(opencl0d0={"OpenCLDeviceType": "GPU", "OpenCLComputeUnits": 40}, cuda0=CUDA)
    + card(opencl1d0={"OpenCLComputeUnits": 60, "OpenCLLocalMemorySize": 64})
    + card(rsmi0={"GPUModel": "Shy"}),
)


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "node.xml").write_text(text)
        return tmp_path / "node.xml"

    return save


def children(machine):
    return [level["children"] for level in machine.levels[:-1]]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_format_gives_the_same_tree(saved, version):
    assert Machine.load(saved(topology(EVEN, version))) == Machine(
        [
            {"kind": "memory", "bytes": 4 * G, "children": 2},
            {"kind": "cache", "bytes": 8 * M, "children": 2},
            {"kind": "core", "bytes": 256 * K, "children": 2},
            {"kind": "thread", "bytes": 32 * K},
        ]
    )


@pytest.mark.parametrize(("text", "shape", "last_level"), TREES.values(), ids=TREES)
def test_uneven_machines_become_uniform(saved, text, shape, last_level):
    machine = Machine.load(saved(text))
    assert (children(machine), machine.levels[1]["bytes"]) == (shape, last_level)


def test_selecting_a_gpu(saved):
    path = saved(GPUS)
    first = Machine.gpu(40, 48 * K, bytes=G, cache_bytes=4 * M).levels[1:]
    for name in (0, "0", "CUDA0", "opencl0d0"):
        assert Machine.load(path, gpu=name).levels[1:] == first
    assert children(Machine.load(path, gpu="nvml0", nodes=5)) == [5, 1, 8, 1024]
    assert children(Machine.load(path, gpu=2)) == [1, 60, 256]
    with pytest.raises(SeqtuneError, match=r"\(rsmi0, Shy\) has no count of multiprocessors"):
        Machine.load(path, gpu=3)
    with pytest.raises(SeqtuneError, match=r'no GPU "4".* 0 \(cuda0, Big\), 1 \(cuda1'):
        Machine.load(path, gpu=4)


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'<!DOCTYPE topology [<!ENTITY e0 "x">{BOMB}]><topology a="&e12;"/>', "XML entities"),
        ("<topology>" + "<object>" * 10**5, "the limit is 100 nested elements"),
        (topology(EVEN)[:900], "is not XML: .* line"),
        (topology(EVEN, version=4), "format 4.0"),
        (topology(EVEN, last_level="big"), 'line 7: cache_size is "big"'),
        (topology(EVEN, allowed="all"), "allowed_cpuset is not a set"),
        ("<html></html>", "is not an hwloc topology"),
        ("<topology/>", "no usable PU"),
    ],
    ids=range(8),
)
def test_bad_files_are_refused(saved, text, message):
    with pytest.raises(SeqtuneError, match=rf"node\.xml: .*{message}"):
        Machine.load(saved(text))


@pytest.fixture
def public_topologies(shared_data):
    with open(shared_data / "hwloc/expected.csv") as file:
        rows = {shared_data / "hwloc" / row["file"]: row for row in csv.DictReader(file)}
    assert len(rows) == 16
    return rows


def test_public_topologies_have_the_files_pus_as_leaves(public_topologies):
    for path, row in public_topologies.items():
        leaves, pus = Machine.load(path).leaves, int(row["pus"])
        assert leaves == pus if row["uniform"] == "yes" else pus / 4 < leaves <= pus, path.name


@pytest.mark.parametrize("kernel", SIZES)
def test_every_kernel_maps_on_the_public_topologies(public_topologies, shared_data, kernel):
    machines = [Machine.load(path, nodes=n) for path in public_topologies for n in (None, 4)]
    machines.append(Machine.load(shared_data / "hwloc/coral-lassen.xml", gpu="cuda3"))
    for machine in machines:
        tuner = Model.load(kernel).bind(machine)
        assert tuner.check(tuner.decide(**SIZES[kernel]), **SIZES[kernel])


@pytest.fixture(scope="module")
def through_libhwloc(tmp_path_factory, installed):
    need("pkg-config", "c++")
    if subprocess.run(["pkg-config", "--atleast-version=2.4", "hwloc"]).returncode:
        lacking("libhwloc-dev")
    program = tmp_path_factory.mktemp("hwloc") / "print_hwloc"
    source = Path(__file__).with_name("print_hwloc.c")
    flags = [f"-I{INCLUDE}", *run("pkg-config", "--cflags", "--libs", "hwloc").split()]
    run(
        "cc",
        "-std=gnu99",
        *STRICT,
        source,
        installed / "lib/libseqtune.a",
        *flags,
        "-lm",
        "-o",
        program,
    )
    run("c++", "-std=c++11", "-fsyntax-only", "-xc++", *STRICT, source, *flags)
    return lambda *arguments: run(program, *arguments).splitlines()


def as_printed(machine):
    return [f"{level['bytes'] or -1} {level['children'] or -1}" for level in machine.levels]


@pytest.mark.parametrize("name", TREES)
def test_the_c_header_agrees_with_the_xml_reader(saved, through_libhwloc, name):
    path = saved(TREES[name][0])
    assert through_libhwloc(path) == as_printed(Machine.load(path))


def test_the_c_header_agrees_on_the_public_topologies(public_topologies, saved, through_libhwloc):
    for path, row in public_topologies.items():
        text = path.read_text()
        if row["format"] == "v3":  # hwloc 2 reads such a file, once what is new in it is gone
            text = text.replace('version="3.0"', 'version="2.0"')
            text = re.sub(r'(?m) id="obj\d+"|^  <info .*\n', "", text)
        assert through_libhwloc(saved(text)) == as_printed(Machine.load(path)), path.name


def test_the_c_header_takes_a_set_of_cpus(saved, through_libhwloc):
    path = saved(TREES["by type"][0])
    assert through_libhwloc(path, "0-6")[1:3] == [f"{8 * M} 5", f"{256 * K} 1"]
    assert through_libhwloc(path, "20-30") == ["cpus holds no allowed CPU"]

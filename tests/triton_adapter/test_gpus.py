"""`current_machine`, with a stand-in for the driver, against the makers' published peaks."""

import sys
from types import SimpleNamespace

import pytest

from runtime_plugin import Machine
from seqtune.triton import current_machine

# Architecture, multiprocessors, MHz, memory MHz and bus bits; then GB/s, TFLOP/s, matrix TFLOP/s.
BOARDS = {
    "Tesla V100-SXM2-16GB": ((70, 80, 1530, 877, 4096), (900, 15.7, 125)),
    "Tesla T4": ((75, 40, 1590, 5001, 256), (320, 8.1, 65)),
    "NVIDIA A100-SXM4-40GB": ((80, 108, 1410, 1215, 5120), (1555, 19.5, 312)),
    "NVIDIA RTX A6000": ((86, 84, 1800, 8001, 384), (768, 38.7, 155)),
    "NVIDIA GeForce RTX 4090": ((89, 128, 2520, 10501, 384), (1008, 82.6, 165)),
    "NVIDIA L40S": ((89, 142, 2520, 9001, 384), (864, 91.6, 362)),
    "NVIDIA GeForce RTX 5090": ((120, 170, 2407, 14001, 512), (1792, 104.8, 209.5)),
    "AMD Instinct MI210": (("gfx90a", 104, 1700, 1600, 4096), (1638, 22.6, 181)),
    "AMD Instinct MI300X": (("gfx942", 304, 2100, 1300, 8192), (5300, 163.4, 1307)),
    "Radeon RX 7900 XTX": (("gfx1100", 48, 2500, 1249, 384), (960, 61.4, 123)),
}


@pytest.fixture
def describe(monkeypatch):
    def described(name, architecture, count, clock, memory_clock, bus):
        about = {"multiprocessor_count": count, "max_shared_mem": 166912, "max_num_regs": 32768}
        about |= {"sm_clock_rate": 1000 * clock, "mem_clock_rate": 1000 * memory_clock}
        active = SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_target=lambda: SimpleNamespace(arch=architecture),
            utils=SimpleNamespace(get_device_properties=lambda _: about | {"mem_bus_width": bus}),
        )
        runtime = SimpleNamespace(driver=SimpleNamespace(active=active))
        board = SimpleNamespace(name=name, total_memory=40 << 30, L2_cache_size=40 << 20)
        cuda = SimpleNamespace(is_available=lambda: True, get_device_properties=lambda _: board)
        monkeypatch.setitem(sys.modules, "triton.runtime", runtime)
        monkeypatch.setitem(sys.modules, "torch", name and SimpleNamespace(cuda=cuda))
        return current_machine()

    return described


@pytest.mark.parametrize("name", BOARDS)
def test_the_peaks_are_the_makers(describe, name):
    device = describe(name, *BOARDS[name][0]).levels[1]
    peaks = device["bandwidth"] / 1e9, device["flops"] / 1e12, device["matrix_flops"] / 1e12
    assert peaks == pytest.approx(BOARDS[name][1], rel=0.015)


def test_an_h100s_matrix_peak_is_quoted_at_a_lower_clock_than_the_driver_gives(describe):
    device = describe("NVIDIA H100 80GB HBM3", 90, 132, 1980, 2619, 5120).levels[1]
    assert (device["bandwidth"], device["flops"]) == pytest.approx((3350e9, 66.9e12), rel=0.015)
    assert device["matrix_flops"] == pytest.approx(989e12, rel=0.1)


def test_the_architecture_and_pytorch_add_to_the_driver(describe):
    machine = describe("NVIDIA RTX A6000", *BOARDS["NVIDIA RTX A6000"][0])
    _, device, multiprocessor, _ = machine.levels
    assert (machine.name, device["cache_bytes"]) == ("nvidia_rtx_a6000", 40 << 20)
    assert (multiprocessor["registers"], multiprocessor["resident_threads"]) == (65536, 1536)


def test_a_later_architecture_is_taken_for_its_makers_latest(describe):
    machine = describe(None, 990, 108, 1410, 1215, 5120)
    assert (machine.architecture, machine.levels[2]["resident_threads"]) == ("sm_990", 1536)


def test_rdnas_pairs_are_counted_as_compute_units(describe):
    machine = describe(None, *BOARDS["Radeon RX 7900 XTX"][0])
    assert (machine.architecture, machine.levels[1]["children"]) == ("gfx1100", 96)


def test_what_is_not_known_is_left_out(describe):
    intel = describe(None, {"name": "pvc"}, 108, 1600, 1.6, 64)  # its memory clock is in MHz
    assert intel == Machine.gpu(108, 166912, registers=32768)
    assert describe("GeForce GTX 1660", 75, 22, 1785, 4001, 192).levels[1]["matrix_flops"] is None

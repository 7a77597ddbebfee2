"""A stand-in GPU under Triton's real compiler, for tests and benchmarks.

    with StandInGpu(lambda launch: 1e-3 / launch["num_warps"]) as gpu:
        kernel[grid](...)  # with tensors on the CPU, or on the meta device
    gpu.compiled, gpu.launches

A launch adds its seconds to a clock. It computes nothing unless `computes` is set.
"""

import re
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import compiler
from triton.runtime import driver

H100 = {
    "multiprocessor_count": 132,
    "max_shared_mem": 232448,
    "max_num_regs": 65536,
    "warpSize": 32,
    "sm_clock_rate": 1980000,
    "mem_clock_rate": 2619000,
    "mem_bus_width": 5120,
}
RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))
LAUNCHER_ARGUMENTS = 9  # the grid, the stream and the like come before the kernel's own
MAX_THREADS = 1024

# A kernel may outlive its stand-in, and would then look for a real driver to unload it.
compiler.CompiledKernel.__del__ = lambda self: None


class StandInGpu:
    """`seconds` takes a launch: a dict of its arguments, `name`, `num_warps` and `num_stages`.

    `devices` has what each device's properties differ in from an H100's, and `device` is the
    current one. `resources` takes a cubin, and gives a thread's registers and spilled words.
    """

    def __init__(
        self, seconds=lambda launch: 1e-3, architecture=90, devices=({},), *,
        resources=None, computes=False, repeats=2,
    ):  # fmt: skip
        self.seconds, self.architecture, self.devices = seconds, architecture, devices
        self.resources, self.computes, self.repeats = resources or resources_of, computes, repeats
        self.device, self.now, self.benchmarks = 0, 0.0, 0
        self.compiled = {}  # the metadata of each kernel that was compiled and loaded, by its hash
        self.launches = []  # without their tensors
        self.utils = SimpleNamespace(
            get_device_properties=lambda device: H100 | self.devices[device], load_binary=self._load
        )

    def __enter__(self):
        self._patches = ExitStack()
        active = "_active" if hasattr(driver, "_active") else "active"
        self._patches.enter_context(mock.patch.object(driver, active, self))
        getattr(getattr(compiler, "max_shared_mem", None), "cache_clear", bool)()
        return self

    def __exit__(self, *_):
        self._patches.close()

    # The rest is Triton's interface to a driver.

    def get_current_device(self):
        return self.device

    def get_current_stream(self, device=None):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.architecture, 32)

    def get_active_torch_device(self):
        return "cpu"

    def get_device_interface(self):
        return SimpleNamespace(synchronize=lambda: None)

    def get_benchmarker(self):
        return _benchmark

    def launcher_cls(self, source, metadata):
        self.compiled[metadata.hash] = metadata
        names, constants = source.fn.arg_names, {}
        if RELEASE < (3, 3):  # it passes no constexprs
            names = [each.name for each in source.fn.params if not each.is_constexpr]
            constants = source.constants

        def launch(*arguments):
            named = constants | dict(zip(names, arguments[LAUNCHER_ARGUMENTS:], strict=True))
            driver.active._launch(source.fn, metadata, arguments[:3], named)

        return launch

    def _load(self, name, cubin, shared, device):
        return (1, 1, *self.resources(cubin), *[MAX_THREADS] * (RELEASE >= (3, 4)))

    def _launch(self, jit, metadata, grid, named):
        options = {name: getattr(metadata, name) for name in ("name", "num_warps", "num_stages")}
        self.now += self.seconds(named | options)
        plain = {name: each for name, each in named.items() if not hasattr(each, "data_ptr")}
        self.launches.append(plain | options)
        if self.computes:
            interpreted(jit.fn)[grid](**named)


def torch_sees_an_h100():
    """For libraries that ask PyTorch about the GPU."""
    return mock.patch.multiple(
        "torch.cuda",
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_device_name=lambda device=0: "NVIDIA H100",
        get_device_capability=lambda device=0: (9, 0),
    )


def _benchmark(call, quantiles=None, **_):
    gpu = driver.active
    begun = gpu.now
    gpu.benchmarks += 1
    for _ in range(gpu.repeats):
        call()
    milliseconds = 1e3 * (gpu.now - begun) / gpu.repeats
    return [milliseconds] * len(quantiles) if quantiles else milliseconds


@cache
def resources_of(cubin):
    """As NVIDIA's driver would report them."""
    tool = Path(triton.__file__).parent / "backends/nvidia/bin/cuobjdump"
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        text = subprocess.check_output([tool, "--dump-resource-usage", file.name], text=True)
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", text).groups()
    return int(registers), int(stack) // 4


def interpreted(function):
    """What `triton.jit` gives under TRITON_INTERPRET=1, in a process that also compiles."""
    from triton.runtime import interpreter

    def call(jit, *args, **kwargs):
        scope = interpreter._patch_lang(jit.fn)
        try:
            return interpreter.InterpretedFunction(jit.fn).rewrite()(*args, **kwargs)
        finally:
            scope.restore()

    kernel = interpreter.InterpretedFunction(function)
    kernel.run = mock.patch.object(triton.JITFunction, "__call__", call)(kernel.run)
    return kernel

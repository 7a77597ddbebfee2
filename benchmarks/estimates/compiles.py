"""triton_matmul's rule for shared memory, against what Triton's compiler allots, with no GPU."""

import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

from offline_trainer.cli.common import print_table
from offline_trainer.kernels import load_kernel
from runtime_plugin import Machine, Model

# Each target, with a board's multiprocessors, shared memory for a work-group, and lanes.
TARGETS = {
    "sm_75": (40, 65536, 32),
    "sm_80": (108, 166912, 32),
    "sm_90": (132, 232448, 32),
    "sm_100": (148, 232448, 32),
    "sm_120": (170, 101376, 32),
    "gfx942": (304, 65536, 64),
    "gfx950": (256, 163840, 64),
}
POINTERS = {"float16": "*fp16", "tf32": "*fp32"}
# Blocks and warps. Each is compiled at the deepest pipeline that is offered, and at the next.
TILES = [(128, 128, 64, 8), (128, 256, 64, 8), (32, 128, 128, 4), (128, 64, 64, 2)]
MOST_STAGES = 8
PTX_VERSION = 87


@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    j = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        p = start + tl.arange(0, BK)
        left = tl.load(a + i * k + p[None, :], mask=(i < m) & (p[None, :] < k), other=0.0)
        right = tl.load(b + p[:, None] * n + j, mask=(j < n) & (p[:, None] < k), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + i * n + j, total.to(c.dtype.element_ty), mask=(i < m) & (j < n))


def compiled_shared_bytes(architecture, dtype, tile, stages):
    is_amd = architecture.startswith("gfx")
    name = architecture if is_amd else int(architecture[3:])
    target = GPUTarget("hip" if is_amd else "cuda", name, TARGETS[architecture][2])
    blocks = dict(zip(("BM", "BN", "BK"), tile[:3], strict=True))
    signature = dict.fromkeys("abc", POINTERS[dtype]) | dict.fromkeys("mnk", "i32")
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(signature))}
    source = ASTSource(matmul, signature | dict.fromkeys(blocks, "constexpr"), blocks, aligned)
    backend = make_backend(target)
    options = backend.parse_options({"num_warps": tile[3], "num_stages": stages})
    return _allot(source, backend, options)


def _allot(source, backend, options):
    """The compiler's own passes, as far as the one that lays out shared memory."""
    from triton._C.libtriton import amd, ir, nvidia, passes

    context, stages, target = ir.context(), {}, backend.target
    ir.load_dialects(context)
    backend.load_dialects(context)
    backend.add_stages(stages, options, source.language)
    functions = backend.get_codegen_implementation(options), backend.get_module_map()
    module = source.make_ir(target, options, *functions, context)
    module = stages["ttgir"](stages["ttir"](module, {}), {})
    manager = ir.pass_manager(context)
    passes.convert.add_scf_to_cf(manager)
    if target.backend == "hip":
        amd.passes.ttgpuir.add_allocate_shared_memory(manager, target.arch)
    else:
        nvidia.passes.ttgpuir.add_allocate_shared_memory_nv(manager, target.arch, PTX_VERSION)
    manager.run(module, "allot")
    return module.get_int_attr("ttg.shared")


def verdicts(architecture, dtype):
    """Pairs: whether a configuration is offered, and whether it fits."""
    count, capacity, lanes = TARGETS[architecture]
    machine = Machine.gpu(count, capacity, lanes=lanes, architecture=architecture)
    tuner = Model.declare(load_kernel("triton_matmul")).bind(machine, {"dtype": dtype})
    sizes = dict.fromkeys("mnk", 4096)
    offered = {tuple(each.tunables.values()) for each in tuner.top(20000, **sizes)}
    tried = {tuple(tuner.decide(m=m, n=4096, k=4096).tunables.values()) for m in (16, 512, 8192)}
    for tile in TILES:
        deepest = max((each[4] for each in offered if each[:4] == tile), default=0)
        tried |= {(*tile, stages) for stages in (deepest, deepest + 1) if 0 < stages <= MOST_STAGES}
    for each in sorted(tried):
        shared = compiled_shared_bytes(architecture, dtype, each[:4], each[4])
        yield each in offered, shared <= capacity


def report():
    rows = []
    for architecture in TARGETS:
        offered, fits = np.array([v for dtype in POINTERS for v in verdicts(architecture, dtype)]).T
        counts = len(fits), (offered & ~fits).sum(), (fits & ~offered).sum()
        rows.append([architecture, *map(str, counts)])
    header = f"Triton {triton.__version__}: picks, and both sides of the limit"
    print_table([header, "Compiles", "Offered, and too large", "Refused, and fits"], rows)

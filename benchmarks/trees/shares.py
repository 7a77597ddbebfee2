"""Simulated: the bundled models' shares of the cost model's optimum, and search's gain.

python benchmarks/trees/shares.py [--cases N] [--work DIR]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from offline_trainer import train
from offline_trainer.engine.tree_cases import TreeCases
from offline_trainer.engine.tree_space import MappingSpace
from offline_trainer.evaluation.result import geometric_mean
from offline_trainer.evaluation.simulated import decided, searched, shares
from offline_trainer.kernels import BUILTIN_KERNELS, Kernel, load_kernel
from offline_trainer.learn.sampling.machines import with_other_speeds, without
from offline_trainer.learn.tree.evidence import Evidence
from offline_trainer.learn.tree.random_cases import random_cases, unseen_cases
from offline_trainer.learn.tree.tree_trainer import train_tree
from runtime_plugin import Machine, Model
from runtime_plugin.machine.files import NAMED_MACHINES

DEPTHS = {"2 and 3 levels": (2, 3), "4 levels": (4,), "5 and 6 levels": (5, 6)}
STENCIL = Path(__file__).parents[2] / "examples" / "stencil3d.toml"
MISMATCH = 1.5  # octaves: the standard deviation of each actual speed about the described one


def at_depths(kernel: Kernel, depths: tuple[int, ...], count: int) -> TreeCases:
    first, *rest = (unseen_cases(kernel, depth, count // len(depths)) for depth in depths)
    return sum(rest, first)


def groups(kernel: Kernel, count: int) -> dict[str, TreeCases]:
    found = {name: at_depths(kernel, depths, count) for name, depths in DEPTHS.items()}
    for name in NAMED_MACHINES:
        machine = Machine.load(name)
        for title, described in ((name, machine), (f"{name}, no speeds", without(machine))):
            space = MappingSpace(kernel, described, actual=machine)
            found[title] = random_cases([space], count // 8, np.random.default_rng([0, 2**32]))
    return found


def ablated(kernel: Kernel, work: Path) -> Model:
    path = work / f"{kernel.name}_ablated.onnx"
    if not path.exists():
        train_tree(Evidence(kernel), cross_level=False).save(path)
    return Model.load(path)


def print_shares(cases: dict[str, TreeCases], models: dict[str, Model]) -> None:
    names = [*models, "hand rule", "random"]
    print(f"| Machines | {names[0]} | 5th percentile | {' | '.join(names[1:])} |")
    print("|---" * (len(names) + 2) + "|")
    for title, group in cases.items():
        contenders = {name: decided(model, group) for name, model in models.items()}
        found = shares(
            group, contenders | {"hand rule": group.hand_rule(), "random": group.random(0)}
        )
        cells = [geometric_mean(list(found[name])) for name in names]
        cells.insert(1, float(np.percentile(found[names[0]], 5)))
        print(f"| {title} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def print_search(kernel: Kernel, count: int) -> None:
    described, generator = at_depths(kernel, (2, 3, 4, 5, 6), count), np.random.default_rng(1)
    spaces = [
        MappingSpace(
            kernel, s.machine, s.variant, with_other_speeds(s.machine, generator, MISMATCH)
        )
        for s in described.spaces
    ]
    cases, model = TreeCases(spaces, described.sizes), Model.load(kernel.name)
    found = shares(cases, {str(n): searched(model, cases, n) for n in (1, 8, 16)})
    means = [geometric_mean(list(each)) for each in found.values()]
    recovered = (means[-1] - means[0]) / (1 - means[0])
    print(
        f"| {kernel.name} | {' | '.join(f'{m:.3f}' for m in means)} | {recovered:.2f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=600, help="for each group of depths")
    parser.add_argument("--work", type=Path, default=Path("build/trees"), help="keeps ablations")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    kernels = [load_kernel(name) for name in BUILTIN_KERNELS]
    for kernel in kernels:
        print(f"\n### {kernel.name}\n")
        models = {"Bundled": Model.load(kernel.name), "ablation": ablated(kernel, options.work)}
        print_shares(groups(kernel, options.cases), models)
    print("\n### Search\n\n| Kernel | top-1 | 8 timings | 16 timings | loss recovered |")
    print("|---" * 5 + "|")
    for kernel in kernels:
        print_search(kernel, options.cases)
    stencil, start = load_kernel(STENCIL), time.process_time()
    model = train(stencil)
    print(f"\n### stencil3d, trained in {time.process_time() - start:.0f} s of CPU\n")
    cases = {name: at_depths(stencil, depths, options.cases) for name, depths in DEPTHS.items()}
    print_shares(cases, {"Model": model})


if __name__ == "__main__":
    main()

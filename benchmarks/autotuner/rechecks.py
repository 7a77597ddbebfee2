"""What re-checks cost and find, on a made-up clock: python benchmarks/autotuner/rechecks.py [RUNS]

There are five configurations. Timings have 5% noise, and one in 50 is ten times too slow.
"""

import random
import sys

from streams import NOISE, SLOW_FACTOR, SLOW_SHARE

from runtime_plugin import Autotuner, Model

LONG_RUN = 100_000
LANDSCAPES = {
    "close": [1, 1.03, 1.06, 1.1, 1.2],
    "spread": [1, 1.3, 2, 4, 9],
    "steep": [1, 1.5, 5, 15, 40],
}
KERNEL = {"name": "k", "sizes": [], "tunables": ["at"], "values": {"at": list(range(5))}}


class Program:
    """It has settled on configuration 0, and is somewhere between two re-checks."""

    def __init__(self, costs: list[float], seed: int) -> None:
        self.auto = Autotuner(Model.declare(KERNEL).bind("smp2"), 8, store=[])
        self.chance = random.Random(seed)
        self.run(costs, 100, noisy=False)
        self.run(costs, self.chance.randrange(1000))

    def run(self, costs: list[float], calls: int, noisy: bool = True, until: int = -1) -> list[int]:
        """The settled answers and the trials that it ran; it stops once `until` is the best."""
        ran = []
        while len(ran) < calls:
            decision = self.auto.choose()
            ran.append(decision.tunables["at"])
            if decision.trial:
                slow = SLOW_FACTOR if self.chance.random() < SLOW_SHARE else 1
                factor = self.chance.lognormvariate(0, NOISE) * slow if noisy else 1
                self.auto.record(decision, 1e-3 * costs[ran[-1]] * factor)
            elif ran[-1] == until:
                break
        return ran

    def calls_to_find(self, costs: list[float]) -> int:
        return len(self.run(costs, LONG_RUN, until=costs.index(min(costs))))


def report(name: str, costs: list[float], runs: int) -> str:
    added, changed, slowed, overtaken = [], 0, [], []
    for seed in range(runs):
        program = Program(costs, seed)
        added.append(sum(costs[at] for at in program.run(costs, LONG_RUN)) / LONG_RUN - 1)
        changed += b" reset " in program.auto.to_bytes()
        slowed.append(Program(costs, seed).calls_to_find([2.0, *costs[1:]]))
        loser = 1 + seed % 4
        faster = [0.8 if at == loser else cost for at, cost in enumerate(costs)]
        overtaken.append(Program(costs, seed).calls_to_find(faster))
    cells = [f"{max(added):.1%}", f"{changed} of {runs}"]
    for calls, bound in ((sorted(slowed), 1000), (sorted(overtaken), 20_000)):
        cells.append(f"{calls[runs // 2]:,}; {calls[-1]:,}; {sum(n > bound for n in calls)}")
    return f"| {name}: {', '.join(map(str, costs))} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print(
        f"| Times | Most added to {LONG_RUN:,} calls | Runs with a wrong change "
        "| Winner twice as slow: calls to recover (median; most; runs over 1,000) "
        "| A loser 20% faster than it (over 20,000) |\n|---|---|---|---|---|"
    )
    for landscape in LANDSCAPES.items():
        print(report(*landscape, int(sys.argv[1]) if sys.argv[1:] else 100), flush=True)

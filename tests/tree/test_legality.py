import json
import random
from collections import Counter

import pytest
from legality import KERNELS, Rules

from runtime_plugin import Decision, Machine, Model, SeqtuneError

KINDS = ("cluster", "memory", "cache", "core", "device", "multiprocessor", "thread")


def random_levels(rng):
    """Of any kinds, in any order, and with capacities from absurdly small to vast."""
    levels, room = [], 2**40
    for _ in range(rng.randint(2, 8)):
        children = min(rng.choice([1, 1, 2, 3, 7, 14, 32, 97, 1024, rng.randint(1, 5000)]), room)
        room //= children
        levels.append(
            {
                "kind": rng.choice(KINDS),
                "children": children,
                "bytes": None if rng.random() < 0.25 else int(2 ** rng.uniform(4, 42)),
                "alignment": rng.choice([None, None, 1, 16, 24, 128, 4096]),
                "lanes": rng.choice([None, 1, 8, 32]),
                "bandwidth": rng.choice([None, 10 ** rng.uniform(3, 15)]),
                "flops": rng.choice([None, 10 ** rng.uniform(3, 18)]),
            }
        )
    return [*levels[:-1], levels[-1] | {"children": None}]


def random_size(rng):
    return rng.choice(
        [1, 2, 13, 1009, 65537, 4096, rng.randint(1, 5000), int(2 ** rng.uniform(0, 28))]
    )


def random_problems(kernel, count):
    rng, model = random.Random(kernel), Model.load(kernel)
    for _ in range(count):
        levels, dtype = random_levels(rng), rng.choice(["float32", "float64"])
        sizes = {name: random_size(rng) for name in model.sizes}
        if kernel == "saxpy" and rng.random() < 0.2:
            sizes["n"] = rng.randint(2**30, 2**57)
        if kernel == "conv2d" and rng.random() < 0.8:
            sizes |= {"u": rng.randint(1, 30), "v": rng.randint(1, 30)}
        tuner = model.bind(Machine(levels), {"dtype": dtype})
        yield tuner, sizes, Rules(kernel, levels, sizes, 4 if dtype == "float32" else 8)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_answer_is_legal_and_nothing_fits_only_when_true(kernel):
    outcomes = Counter()
    for tuner, sizes, rules in random_problems(kernel, 1200):
        if rules.nothing_fits():
            with pytest.raises(SeqtuneError, match=r"needs \d+ bytes, and the limit is \d+") as e:
                tuner.decide(**sizes)
            outcomes[e.value.status] += 1
            continue
        decisions = tuner.top(6, **sizes)
        assert decisions[0] == tuner.decide(**sizes)
        assert len(set(decisions)) == len(decisions)
        for decision in decisions:
            assert not list(rules.faults(decision.to_dict())), (rules.levels, sizes, decision)
            for depth, level in enumerate(decision.levels, 1):
                held = rules.footprint(depth, list(level.tunables.values()))
                assert level.footprint_bytes == held * level.pipeline
        outcomes[decisions[0].basis] += 1
    assert {"nothing_fits", "learned", "extrapolated"} <= set(outcomes)


@pytest.mark.parametrize("kernel", KERNELS)
def test_check_agrees_with_the_independent_rules(kernel):
    rng, seen = random.Random(1), Counter()
    for tuner, sizes, rules in random_problems(kernel, 600):
        if rules.nothing_fits():
            continue
        answer = json.loads(tuner.decide(**sizes).to_json())
        level = rng.choice(answer["levels"])
        values = rng.choice([level["tunables"], level["ways"], level])
        name = "pipeline" if values is level else rng.choice(list(values))
        values[name] = rng.choice([0, values[name] + 1, values[name] * 3, values[name] // 2])
        faults = list(rules.faults(answer))
        assert tuner.check(Decision.from_json(answer), **sizes) == (not faults)
        seen.update(faults or ["none"])
    assert set(seen) == {"none", "block", "ways", "children", "pipeline", "capacity"}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_search_asks_only_for_new_and_legal_decisions(kernel):
    rng = random.Random(2)
    for tuner, sizes, rules in random_problems(kernel, 60):
        if rules.nothing_fits():
            continue
        search, asked = tuner.search(**sizes), []
        while len(asked) < 25 and (trial := search.ask()) is not None:
            assert not list(rules.faults(trial.to_dict()))
            asked.append(trial)
            search.tell(trial, None if rng.random() < 0.2 else rng.uniform(1, 2))
        assert asked[0] == tuner.decide(**sizes)
        assert len(set(asked)) == len(asked)

import random

import pytest

from offline_trainer.engine.constraints import ConstraintChecker
from offline_trainer.kernels import Kernel
from runtime_plugin import Machine, SeqtuneError


def holds(text, n=1, a=1, machine=None):
    kernel = Kernel("k", ("n",), ("a",), constraints=(text,))
    return bool(ConstraintChecker(kernel, machine).holds([n], [[a]])[0])


def random_expression(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(["n", "a", "-a", str(rng.randint(0, 9))])
    x, y, z = (random_expression(rng, depth - 1) for _ in range(3))
    sign, other = rng.choices(["<", "<=", "==", "!=", ">", ">="], k=2)
    return rng.choice(
        [
            f"{x} {rng.choice('+-*/%')} {y}",
            f"({x} {rng.choice('+-*/%')} {y})",
            f"({x} {sign} {y})",
            f"({x} {sign} {y} {other} {z})",
            f"(not {x} > 1 or {y} > 1 and {z} > 1)",
            f"{rng.choice(['min', 'max'])}({x}, {y}, {z})",
            f"ceil_div({x}, {y})",
        ]
    )


def test_values_are_pythons_with_a_flooring_slash():
    rng = random.Random(0)
    for _ in range(1500):
        text, names = random_expression(rng, 3), {"n": rng.randint(1, 50), "a": rng.randint(-9, 9)}
        try:
            value = eval(text.replace("/", "//"), {"ceil_div": lambda x, y: -(-x // y)}, names)
        except ZeroDivisionError:
            assert not holds(f"({text}) * 0 == 0", **names), text
        else:
            assert holds(f"({text}) == {int(value)}", **names), (text, names)
            assert not holds(f"({text}) == {int(value) + 1}", **names), (text, names)


def test_an_overflow_does_not_hold():
    assert holds("n * n > 0", n=2**31)
    assert not holds("n * n > 0", n=2**32)
    assert not holds("n * n <= 0", n=2**32)


def test_a_kind_means_its_innermost_level():
    machine = Machine.load("cluster16x2")
    assert holds("machine.leaves == 32 and memory.children == 2", machine=machine)
    caches = [{"kind": "cache", "children": 2, "bytes": size} for size in (900, 50)]
    assert holds("cache.bytes == 50", machine=Machine([*caches, {"kind": "core"}]))
    with pytest.raises(SeqtuneError, match=r"device\.bytes, but the machine has no device level"):
        holds("device.bytes > 0", machine=machine)
    with pytest.raises(SeqtuneError, match="does not give its cache_bytes"):
        holds("cluster.cache_bytes > 0", machine=machine)


def test_labels_compare_by_name():
    constraint = "schedule != 'dynamic' or order == \"rows\""
    values, variants = {"schedule": ("static", "dynamic")}, {"order": ("columns", "rows")}
    kernel = Kernel("k", (), ("schedule",), variants, (constraint,), values)
    rows = [[kernel.labels["static"]], [kernel.labels["dynamic"]]]
    assert ConstraintChecker(kernel, None).holds([], rows).tolist() == [True, False]
    assert ConstraintChecker(kernel, None, {"order": "rows"}).holds([], rows).all()


@pytest.mark.parametrize(
    ("constraint", "holding"),
    [
        ("unroll == 'auto' or unroll * 2 <= n", [4, "auto", 0]),
        ("unroll == 16", [16]),
        ("unroll == 2", []),
        ("unroll == '4' or unroll == 'never'", [4]),
        ("unroll != 'auto' and 0 < unroll <= width", [4]),
    ],
)
def test_an_integer_among_labels_keeps_its_value(constraint, holding):
    values, variants = {"unroll": (16, 4, "auto", 0)}, {"width": (8, "any")}
    kernel = Kernel("k", ("n",), ("unroll",), variants, (constraint,), values)
    rows = [[kernel.labels[str(value)]] for value in values["unroll"]]
    verdicts = ConstraintChecker(kernel, None).holds([10], rows)
    assert [value for value, ok in zip(values["unroll"], verdicts, strict=True) if ok] == holding


def test_no_integer_equals_a_label():
    values = {"unroll": (0, 1, 2), "mode": ("auto", "off")}
    kernel = Kernel("k", ("n",), tuple(values), {}, ("unroll != 'auto' and mode != 'off'",), values)
    rows = [[unroll, kernel.labels["auto"]] for unroll in values["unroll"]]
    assert ConstraintChecker(kernel, None).holds([10], rows).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n +", "at the end"),
        ("n = 1", "expected an operator at character 3"),
        ("(n", r'expected "\)"'),
        ("b < 2", '"b" is not one of the names to use here: n a'),
        ("abs(n)", 'no function "abs"'),
        ("n < 1.5", "1.5 is not a 64-bit integer"),
        ("gpu.bytes", '"gpu" is no kind of level'),
        ("core.size", '"size" is no integer field'),
        ("(" * 100 + "n" + ")" * 100, "nested more than"),
        ("+".join("n" * 5000), "more than 4096 operations"),
    ],
)
def test_a_bad_expression_is_explained(text, message):
    with pytest.raises(SeqtuneError, match=message):
        holds(text)

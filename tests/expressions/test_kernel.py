"""Formulas in kernels, against NumPy."""

import random

import numpy as np
import pytest
import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.formulas import OPERATIONS, evaluate
from simloupe.kernels.tiers import TIERS
from simloupe.scenes.expressions import formula
from simloupe.scenes.expressions.operations import NATIVE

EVERY_OPERATION = ["x + y", "x - y", "x*y", "x/y", "-x", "abs(x)", "min(x, y)", "max(x, y)", "floor(x)", "sqrt(x)"]
EVERY_OPERATION += ["x < y", "x <= y", "x == y", "1 if x else y", "sin(x)", "cos(x)", "exp(x)", "log(x)", "tanh(x)"]
EVERY_OPERATION += ["x**y", "x**2.5", "atan2(y, x)", "7", "hash(x, y, 3)", "noise(x, y)", "noise(y, 0.25, x)"]


@ti.kernel
def _tabulate(formulas: Static, numbers: Array, xy: Array, out: Array, count: Int) -> None:
    for at in range(count):
        for which in ti.static(range(len(formulas))):
            out[which * count + at] = evaluate(formulas[which], numbers, which * 64, xy[at], xy[count + at])


def tabulated(texts, x, y, tier="exact"):
    formulas = [formula(text) for text in texts]
    numbers = np.array([np.pad(one.numbers, (0, 64 - len(one.numbers))) for one in formulas], np.float32)
    out, steps = DeviceArray(len(texts) * len(x)), tuple(one.steps for one in formulas)
    TIERS[tier].launch(_tabulate, steps, DeviceArray.of(numbers), DeviceArray.of(np.stack([x, y])), out, len(x))
    return out.read().reshape(len(texts), -1)


def pairs(values):
    return (grid.ravel() for grid in np.meshgrid(np.float32(values), np.float32(values)))


def random_text(chance, depth):
    if depth == 0:
        return chance.choice(["x", "y", "x", "y", str(chance.randrange(1, 30) / 8)])
    forms = ["({} + {})", "({} - {})", "({}*{})", "({}/(2 + abs({})))", "sin({} + {})", "hypot({}, {})", "max({}, {})"]
    forms += ["({}**2 - cos({}))", "atan2({}, {})", "({} > 0.3 | {} < 0.1)", "({} % 1.5 + tanh({}))"]
    return chance.choice(forms).format(random_text(chance, depth - 1), random_text(chance, chance.randrange(depth)))


def test_kernels_and_numpy_have_the_same_operations():
    used = {step[0] for text in EVERY_OPERATION for step in formula(text).steps} - {"number", "variable"}
    assert used == set(OPERATIONS) == set(NATIVE)


def test_exact_operations_agree_with_numpy_even_where_they_are_undefined():
    x, y = pairs([0, 1, -1, 2, 3, -3, 4, 0.5, -0.3, 0.42, 1e-4, 17.25, 2e7, np.nan])
    got = tabulated(EVERY_OPERATION, x, y)
    for text, values in zip(EVERY_OPERATION, got, strict=True):
        with np.errstate(over="ignore"):
            expected = formula(text)(x, y).astype(np.float32)
        asked = ~np.isnan(y) if text == "x**y" else slice(None)  # NumPy has 1**NaN = 1
        np.testing.assert_allclose(
            values[asked], expected[asked], rtol=3e-7, atol=5e-7 if "noise" in text else 1e-37, err_msg=text
        )
    assert set(got[np.isnan(got)].view(np.uint32)) == {0x7FC00000}


def test_fast_operations_agree_with_numpy():
    x, y = pairs([1, -1, 2, 3, -3, 0.5, -0.3, 0.42, 7.25])
    for text, values in zip(EVERY_OPERATION, tabulated(EVERY_OPERATION, x, y, "fast"), strict=True):
        expected = formula(text)(x, y)
        defined = np.isfinite(expected)
        np.testing.assert_allclose(values[defined], expected[defined], rtol=2e-5, atol=2e-6, err_msg=text)


@pytest.mark.parametrize("tier", TIERS)
def test_random_formulas_agree_with_numpy(tier):
    chance = random.Random(8)
    texts = [random_text(chance, 3) for _ in range(8)]
    x, y = np.random.default_rng(8).uniform(-2, 2, (2, 512)).astype(np.float32)
    for text, values in zip(texts, tabulated(texts, x, y, tier), strict=True):
        expected = formula(text)(x, y)
        smooth = np.abs(formula(text)(x + 1e-5, y + 1e-5) - formula(text)(x - 1e-5, y - 1e-5)) < 1e-2
        assert smooth.mean() > 0.5
        np.testing.assert_allclose(values[smooth], expected[smooth], 1e-4, 1e-4, err_msg=text)

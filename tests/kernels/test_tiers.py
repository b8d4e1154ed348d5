"""Kernels as any Taichi user writes them, compiled in a tier."""

import numpy as np
import pytest
import taichi as ti
from taichi.math import cross, sin, vec3

from simloupe.kernels import device, tiers
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, FAST

COUNT = 20_011
Table = ti.types.ndarray()


@pytest.fixture(autouse=True)
def started():
    device.start()


def dot(a, b):
    return (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]


@ti.dataclass
class Body:
    position: vec3
    mass: float

    @ti.func
    def pull_on(self, place):
        apart = self.position - place
        return self.mass * apart / apart.norm() ** 3


@ti.kernel
def arithmetic(given: Table, out: Table):
    for i in range(out.shape[1]):
        a, b = vec3(given[0, i], given[1, i], given[2, i]), vec3(given[3, i], given[4, i], given[5, i])
        scaled = a.x
        scaled *= b.x
        scaled += b.y
        scaled /= b.z
        out[0, i] = a.x * a.y - b.x * b.y + a.z / b.z + 1 / b.z + a.x / 3
        out[1, i] = scaled
        out[2, i] = a.x**2 - b.x**3 + abs(a.y) ** 0.5 + b.y**-2
        out[3, i] = a.dot(b)
        out[4, i] = cross(a, b).z + a.cross(b).x
        out[5, i] = a.x / b.norm() + a.normalized().y + ti.rsqrt(b.norm_sqr())
        out[6, i] = Body(a, b.x).pull_on(b).y
        out[7, i] = (ti.Matrix.rows([a, b]) @ a)[1] + a.x % b.x + a.y // b.y
        out[8, i] = a.x
        out[8, i] *= b.x
        out[8, i] -= a.y * b.y


def arithmetic_in_numpy(a, b):
    apart = a - b
    reach = np.sqrt(dot(apart, apart))
    return [
        a[0] * a[1] - b[0] * b[1] + a[2] / b[2] + 1 / b[2] + a[0] / 3,
        (a[0] * b[0] + b[1]) / b[2],
        a[0] * a[0] - b[0] * b[0] * b[0] + np.sqrt(abs(a[1])) + 1 / (b[1] * b[1]),
        dot(a, b),
        (a[0] * b[1] - a[1] * b[0]) + (a[1] * b[2] - a[2] * b[1]),
        a[0] / np.sqrt(dot(b, b)) + 1 / np.sqrt(dot(a, a)) * a[1] + 1 / np.sqrt(dot(b, b)),
        b[0] * apart[1] / (reach * reach * reach),
        dot(b, a) + (a[0] - b[0] * np.floor(a[0] / b[0])) + np.floor(a[1] / b[1]),
        a[0] * b[0] - a[1] * b[1],
    ]


def arithmetic_in(tier):
    given, out = np.random.default_rng(1).normal(size=(6, COUNT)).astype(np.float32), np.zeros((9, COUNT), np.float32)
    with tier.applied():
        arithmetic(given, out)
    return out, np.array(arithmetic_in_numpy(given[:3], given[3:]))


def test_a_plain_kernel_gives_numpys_bytes_in_the_exact_tier_whatever_ran_before():
    fast, expected = arithmetic_in(FAST)
    exact, _ = arithmetic_in(EXACT)
    assert (exact != expected).sum(axis=1).tolist() == [0] * 9
    assert np.median(np.abs(fast - expected), axis=1).max() < 1e-6
    if device.on_cuda():  # so the rules are what made it exact
        assert (fast != expected).any(axis=1).all()


@ti.kernel
def elementary(x: Table, y: Table, out: Table):
    for i in x:
        out[0, i], out[1, i], out[2, i] = sin(x[i]), ti.cos(x[i]), ti.tan(x[i])
        out[3, i], out[4, i], out[5, i] = ti.exp(x[i]), ti.log(x[i]), ti.tanh(x[i])
        out[6, i], out[7, i], out[8, i] = ti.asin(x[i]), ti.acos(x[i]), x[i] ** y[i]
        out[9, i] = ti.atan2(y[i], x[i])


@pytest.mark.parametrize(("real", "ulps"), [(np.float32, [0.501] * 9 + [3]), (np.float64, [4] * 8 + [64, 4])])
def test_elementary_functions_are_accurate_and_undefined_where_numpys_are(real, ulps):
    x, y = np.random.default_rng(2).normal(0, 2, (2, COUNT)).astype(real)
    x[:7], y[:7] = [0, 1, -1, np.inf, np.nan, -2, 0], [1.5, 0.5, 5, 1.5, 1.5, 5, -1]
    out = np.zeros((10, COUNT), real)
    with EXACT.applied():
        elementary(x, y, out)
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    with np.errstate(all="ignore"):
        unary = (np.sin, np.cos, np.tan, np.exp, np.log, np.tanh, np.arcsin, np.arccos)
        expected = np.array([*(function(x) for function in unary), x**y, np.arctan2(y, x)])
        finite = np.isfinite(expected)
        errors = np.where(finite, np.abs(out - expected) / np.spacing(np.abs(expected).astype(real)), 0)
    np.testing.assert_array_equal(out[~finite], expected[~finite].astype(real))
    assert (errors.max(axis=1) <= ulps).all(), errors.max(axis=1)


@ti.kernel
def guarded(x: Table, far: int, out: Table):
    for i in x:
        at = i + far * (i & 1)
        out[0, i] = ti.sin(x[at]) / 2 if at < x.shape[0] else -1
        out[1, i] = 1 if at < x.shape[0] and ti.exp(x[at]) / 2 > 1 else 0
        out[2, i] = 1 if at >= x.shape[0] or ti.exp(x[at]) / 2 > 1 else 0


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_a_product_with_zero_keeps_its_sign_and_its_nan(real):
    @ti.kernel
    def times_zero(given: Table, out: Table, count: int):
        for i in range(count):
            out[2 * i], out[2 * i + 1] = 0 * given[i], given[i] * 0.0

    given = np.array([3, -3, np.inf, np.nan], real)
    EXACT.launch(times_zero, DeviceArray.of(given), out := DeviceArray(8, real), 4)
    assert str(out.read().tolist()) == "[0.0, 0.0, -0.0, -0.0, nan, nan, nan, nan]"


def test_a_guard_still_keeps_a_read_from_happening():
    x, out = np.float32([0.5, 0, 1, 0]), np.zeros((3, 4), np.float32)
    with EXACT.applied():
        guarded(x, 1 << 29, out)  # two gigabytes past the end
    np.testing.assert_allclose(out, [[np.sin(0.5) / 2, -1, np.sin(1) / 2, -1], [0, 0, 1, 0], [0, 1, 1, 1]], 1e-6)


@pytest.mark.parametrize("tier", [EXACT, FAST])
def test_derivatives_work_in_both_modes(tier):
    x, loss = (
        ti.field(float, 8, needs_grad=True, needs_dual=True),
        ti.field(float, (), needs_grad=True, needs_dual=True),
    )
    places = np.linspace(0.5, 2, 8, dtype=np.float32)
    x.from_numpy(places)

    @ti.kernel
    def energy():
        for i in x:
            loss[None] += ti.sin(x[i]) * x[i] ** 3 / ti.sqrt(1 + x[i]) + ti.exp(-x[i])

    def terms(x):
        return np.sin(x) * x**3 / np.sqrt(1 + x) + np.exp(-x)

    slopes = terms(places + 1e-20j * np.ones(8)).imag * 1e20
    with tier.applied():
        with ti.ad.Tape(loss):
            energy()
        assert loss[None] == pytest.approx(terms(places).sum(), 1e-5)
        np.testing.assert_allclose(x.grad.to_numpy(), slopes, 1e-4, 1e-5)
        with ti.ad.FwdMode(loss, x, [1.0] * 8):
            energy()
    assert loss.dual[None] == pytest.approx(slopes.sum(), 1e-4)


def test_taichi_is_left_as_it_was():
    @ti.kernel
    def sine(x: float) -> float:
        return ti.sin(x)

    with EXACT.applied():
        assert np.isnan(sine(1e8))
    assert abs(sine(1e8)) <= 1


@ti.dataclass
class Line:
    origin: vec3
    count: ti.i32
    seed: ti.u32
    step: ti.f64


@ti.kernel
def along(line: Line, out: Table) -> None:
    for at in range(line.count):
        out[at] = line.origin.sum() + line.step * at + line.seed


def test_a_struct_is_passed_as_a_mapping_or_as_itself():
    line = {"origin": (1, 2, 4), "count": 3, "seed": 2**32 - 1, "step": 0.1}
    for given in (line, Line(**line)):
        EXACT.launch(along, given, out := DeviceArray(4, np.float64))
        assert out.read().tolist() == [*(7 + 0.1 * at + (2**32 - 1) for at in range(3)), 0]


def test_a_function_can_keep_to_the_other_tier():
    @ti.func
    def which():
        return ti.static(int(tiers.is_exact()))

    @ti.kernel
    def both(out: Table):
        out[0], out[1], out[2] = which(), FAST.inlined(which)(), which()

    EXACT.launch(both, out := DeviceArray(3))
    assert out.read().tolist() == [1, 0, 1]

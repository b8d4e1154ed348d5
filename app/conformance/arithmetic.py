"""Cases for floating-point and integer arithmetic."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np

from simloupe.conformance.harness import SIZE, output_of, require, require_equal, uniform_numbers
from simloupe.kernels import device, probes
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import Tier
from simloupe.scenes.oracle import Numbers

_REFERENCE_BITS = 160


@dataclass(frozen=True)
class Operation:
    """An arithmetic operation's reference, its inputs, and the error that each tier may have."""

    reference: Callable[..., Any]
    inputs: tuple[str, ...]
    exact_ulps: tuple[float, float]  # allowed in float32 and in float64
    fast_ulps: float
    # The card's own sin, cos and log have a fixed absolute error, so a fast result under this is judged in its ulps.
    fast_floor: float = 0.0


OPERATIONS = {
    "add": Operation(operator.add, ("signed", "signed"), (0.5, 0.5), 0.5),
    "sub": Operation(operator.sub, ("signed", "signed"), (0.5, 0.5), 0.5),
    "mul": Operation(operator.mul, ("signed", "signed"), (0.5, 0.5), 0.5),
    "div": Operation(operator.truediv, ("signed", "signed"), (0.5, 0.5), 3),
    "min": Operation(min, ("signed", "signed"), (0, 0), 0),
    "max": Operation(max, ("signed", "signed"), (0, 0), 0),
    "pow": Operation(mpmath.power, ("positive", "exponent"), (0.501, 64), 64),
    "neg": Operation(operator.neg, ("signed",), (0, 0), 0),
    "abs": Operation(abs, ("signed",), (0, 0), 0),
    "exp": Operation(mpmath.exp, ("moderate",), (0.501, 1.5), 32),
    "log": Operation(mpmath.log, ("positive",), (0.501, 1.5), 4, 1),
    "sqrt": Operation(mpmath.sqrt, ("positive",), (0.5, 0.5), 4),
    "sin": Operation(mpmath.sin, ("angle",), (0.501, 2), 8, 1),
    "cos": Operation(mpmath.cos, ("angle",), (0.501, 2), 8, 1),
    "tanh": Operation(mpmath.tanh, ("signed",), (0.501, 3), 4),
    "floor": Operation(mpmath.floor, ("halves",), (0, 0), 0),
    "round": Operation(lambda x: mpmath.sign(x) * mpmath.floor(abs(x) + 0.5), ("halves",), (0, 0), 0),
    "trunc": Operation(lambda x: mpmath.sign(x) * mpmath.floor(abs(x)), ("halves",), (0, 0), 0),
}


def _inputs(kind: str, stream: int, tier: Tier) -> Numbers:
    positive: Numbers = np.ldexp(
        uniform_numbers(1, 2, stream), np.floor(uniform_numbers(-10, 10, stream + 10)).astype(int)
    )
    signed = positive * np.sign(uniform_numbers(-1, 1, stream + 20))
    if kind == "angle":  # the fast tier promises a turn each way
        return signed * 4096 if tier.exact else uniform_numbers(-6.3, 6.3, stream)
    if kind == "halves":
        return np.where(np.arange(SIZE) % 2, signed, np.floor(signed) + 0.5)
    return {
        "positive": positive,
        "signed": signed,
        "exponent": uniform_numbers(-3, 3, stream),
        "moderate": uniform_numbers(-20, 20, stream),
    }[kind]


def _apply(tier: Tier, name: str, a: Numbers, b: Numbers) -> Numbers:
    inputs = DeviceArray.of(a), DeviceArray.of(b)
    return output_of(lambda out: tier.launch(probes.elementwise, name, *inputs, out, len(a)), len(a), a.dtype)


def rounding(name: str, dtype: type[np.floating[Any]], tier: Tier) -> tuple[str, Numbers]:
    operation = OPERATIONS[name]
    inputs = [_inputs(kind, stream, tier).astype(dtype) for stream, kind in enumerate(operation.inputs)]
    got = _apply(tier, name, inputs[0], inputs[-1])
    require(np.isfinite(got).all(), "a result is not finite")
    with mpmath.workprec(_REFERENCE_BITS):
        truths = [operation.reference(*map(mpmath.mpf, row)) for row in np.transpose(inputs).tolist()]
        errors = np.array([float(abs(truth - value)) for truth, value in zip(truths, got.tolist(), strict=True)])
    sizes = np.maximum(np.abs(np.array(truths, float)), 0 if tier.exact else operation.fast_floor)
    worst = float((errors / np.spacing(np.maximum(sizes, 1e-30).astype(dtype))).max())
    allowed = operation.exact_ulps[dtype == np.float64] if tier.exact else operation.fast_ulps
    detail = f"worst error {worst:.3g} ulp, {allowed:g} allowed"
    require(worst <= allowed, detail)
    return detail, got


def fusion(dtype: type[np.floating[Any]], tier: Tier) -> tuple[str, Numbers]:
    """a·a − round(a·a) is zero unless the product is fused, when it is the product's rounding error."""
    a = uniform_numbers(1, 2, 1).astype(dtype)
    got = _apply(tier, "square minus", a, a * a)
    fused = int(np.count_nonzero(got))
    require(fused == 0 if tier.exact else (np.abs(got) <= np.spacing(a * a) / 2).all(), f"{fused} products were fused")
    return f"{fused} of {SIZE} products fused", got


def quotients(dtype: type[np.floating[Any]], tier: Tier) -> tuple[str, Numbers]:
    """The divisions that compilers most like to rewrite: a shared divisor, a constant numerator, and a root."""
    a, b = uniform_numbers(1, 2, 1).astype(dtype), uniform_numbers(1, 4, 2).astype(dtype)
    got = _apply(tier, "shared divisor", a, b)
    tolerance = 0 if tier.exact else 16 * float(np.finfo(dtype).eps)
    return require_equal(got, a / b - (a + 1) / b + 2 / np.sqrt(b), tolerance), got


def subnormals(dtype: type[np.floating[Any]], tier: Tier) -> tuple[str, Numbers | None]:
    a, b = uniform_numbers(1, 2, 1).astype(dtype) * np.finfo(dtype).smallest_normal, np.full(SIZE, 0.25, dtype)
    kept = dtype == np.float64 and device.current().is_cuda
    require_equal(_apply(tier, "mul", a, b), a * b * kept)
    return "subnormal results are " + ("kept" if kept else "flushed to zero"), None


def wrapping(dtype: type[np.integer[Any]], tier: Tier) -> tuple[str, Numbers]:
    a, b = (uniform_numbers(1, 2, stream).view(dtype)[:SIZE] for stream in (1, 2))
    got = _apply(tier, "wrap", a, b)
    return require_equal(got, (a * b + a) ^ (a << 7) - b), got

"""The two tiers of arithmetic. A kernel is written once: + and − as they are, and ×, ÷ and √ through its `Tier`.

On the CPU, turning `fast_math` off gives correctly rounded, unfused operations. On CUDA Taichi marks every function
unsafe whatever that flag says: products are fused into sums, and divisions are approximate. The exact tier therefore
hides values from the optimiser behind a zero that is known only at run time.
"""

from typing import Any

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Value, traced

_SMALLEST_RADICAND = 1e-30


@traced
def type_of(value: Value) -> Any:
    """The element type of a scalar or a vector."""
    kind = ti.lang.expr.Expr(value).ptr.get_rvalue_type()
    return kind.element_type() if ti.lang.expr.Expr(value).is_tensor() else kind


def number(value: float, kind: Any = ti.f64) -> Value:
    """A constant of a given type: a bare literal would be float32 or int32."""
    return ti.lang.expr.Expr(value, dtype=kind)


@traced
def held(value: Value) -> Value:
    """Evaluates an expression once, however often it is then used."""
    return ti.lang.impl.expr_init(value)


@traced
def each(function: Any, *values: Value) -> Value:
    """Applies a function of scalars lane by lane."""
    values = tuple(held(value) for value in values)
    if not values[0].is_tensor():
        return function(*values)
    lanes = range(values[0].get_shape()[0])
    subscript = ti.lang.impl.subscript
    return held(ti.Vector([function(*[subscript(None, value, lane) for value in values]) for lane in lanes]))


@traced
def lane_numbers(lanes: int) -> Value:
    return ti.Vector(list(range(lanes)))


@traced
def filled(lanes: int, value: Value) -> Value:
    return ti.Vector([value] * lanes)


def _hidden_zero() -> Value:
    """n·(n + 1) is even, which Taichi's LLVM cannot see. It does see a thread number's range, so high bits won't do."""
    thread = ti.cast(ti.global_thread_idx(), ti.u32)
    return thread * (thread + 1) & 1


def _hidden_divisor(numerator: Value, divisor: Value) -> Value:
    """The divisor, tied to its numerator: quotients that share a divisor would become products with its reciprocal."""
    every_bit_hidden = 0 - ti.cast(_hidden_zero(), ti.u64)
    nothing = (ti.bit_cast(numerator, ti.u64) | 1) & every_bit_hidden
    return ti.bit_cast(ti.bit_cast(divisor, ti.u64) ^ nothing, ti.f64)


class Tier:
    """Passed to kernels as a static argument."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.exact = name == "exact"

    @property
    def _guarded(self) -> bool:
        return self.exact and device.current().is_cuda

    @traced
    def mul(self, a: Value, b: Value) -> Value:
        if not self._guarded:
            return a * b
        # Adding −0 changes no number, and uses up the one sum that the product can be fused into.
        return a * b + ti.bit_cast(_hidden_zero() | number(0x80000000, ti.u32), ti.f32)

    @traced
    def div(self, a: Value, b: Value) -> Value:
        if not self._guarded:
            return a / b if self.exact else a * (1 / b)
        # A float64 quotient of float32 numbers rounds to the correct float32 one.
        a, b = held(a), held(b)
        ones = held(ti.cast(ti.select(a == b, 1, 1), ti.f64))  # spreads a scalar over the other operand's lanes
        wide_a, wide_b = held(ti.cast(a, ti.f64) * ones), ti.cast(b, ti.f64) * ones
        return ti.cast(wide_a / each(_hidden_divisor, wide_a, wide_b), type_of(a / b))

    @traced
    def sqrt(self, x: Value, positive: bool = False) -> Value:
        if self.exact or not device.current().is_cuda or type_of(x) == ti.f64:
            return ti.sqrt(x)
        x = held(x)
        return x * ti.rsqrt(x if positive else ti.max(x, _SMALLEST_RADICAND))

    @traced
    def over_root(self, a: Value, x: Value) -> Value:
        """a / √x"""
        return self.div(a, held(ti.sqrt(x))) if self.exact or not device.current().is_cuda else a * ti.rsqrt(x)

    @traced
    def over_root_cubed(self, a: Value, x: Value) -> Value:
        """a / x^1.5"""
        x = held(x)
        if self.exact:
            return self.div(a, self.mul(x, ti.sqrt(x)))
        if not device.current().is_cuda:  # the CPU's divider beats an estimate with Newton steps
            return a / (x * ti.sqrt(x))
        inverse = held(ti.rsqrt(x))
        return (a * inverse) * (inverse * inverse)

    @traced
    def dot(self, a: tuple[Value, ...], b: tuple[Value, ...], start: Value = None) -> Value:
        """Sums the products from left to right, after `start` if there is one."""
        products = [self.mul(left, right) for left, right in zip(a, b, strict=True)]
        total = products.pop(0) if start is None else start
        for product in products:
            total = total + product
        return total


TIERS = {name: Tier(name) for name in ("exact", "fast")}
EXACT, FAST = TIERS["exact"], TIERS["fast"]

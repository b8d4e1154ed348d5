"""The two tiers of arithmetic. A kernel is written once: + and − as they are, and ×, ÷ and √ through its `Tier`.

On the CPU, turning `fast_math` off gives correctly rounded, unfused operations. On CUDA Taichi marks every function
unsafe whatever that flag says: products are fused into sums, and divisions are approximate. The exact tier therefore
hides values from the optimiser behind a zero that is known only at run time.
"""

import taichi as ti

from simloupe.kernels import device
from simloupe.kernels.annotations import Value, traced
from simloupe.kernels.values import each, held, number, type_of

_SMALLEST_RADICAND = 1e-30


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

    @traced
    def complex_mul(self, a: tuple[Value, ...], b: tuple[Value, ...]) -> tuple[Value, Value]:
        real, imaginary = self.mul(a[0], b[0]) - self.mul(a[1], b[1]), self.mul(a[0], b[1]) + self.mul(a[1], b[0])
        return held(real), held(imaginary)


TIERS = {name: Tier(name) for name in ("exact", "fast")}
EXACT, FAST = TIERS["exact"], TIERS["fast"]

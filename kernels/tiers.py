"""The two tiers of arithmetic. A tier is how a kernel is compiled, so the kernel itself is plain Taichi.

On the CPU, turning `fast_math` off gives correctly rounded, unfused + − × ÷ √. On CUDA Taichi marks every function
unsafe whatever that flag says: products are fused into sums, and divisions are approximate. And every maths library
rounds the elementary functions in its own way. So a tier has rules, which stand in for those operations.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import taichi as ti

from simloupe.kernels import elementary, internals
from simloupe.kernels.annotations import Value
from simloupe.kernels.device import on_cuda
from simloupe.kernels.internals import Rules, compile_time, held, instruction, is_vector, type_of
from simloupe.kernels.launch import launcher_of

_MOST_FACTORS = 32  # of a whole power that is multiplied out


def _hidden_zero(negative: bool) -> Value:
    """LLVM cannot tell that n·(n + 1) is even, though it does know a thread number's range."""
    thread = ti.cast(internals.thread_number(), ti.u32)
    return ti.bit_cast(ti.cast((thread * (thread + 1) & 1) + int(negative) << 31, ti.u32), ti.f32)


def _unfused_product(product: Value, a: Value, b: Value) -> Value:
    """Adding −0 changes no number, and uses up the one sum that the product can be fused into.

    LLVM would drop a product with a zero that it sees, and so lose a NaN or a sign.
    """
    for factor, other in ((a, b), (b, a)):
        if isinstance(factor, int | float) and factor == 0:
            return other * _hidden_zero(math.copysign(1, factor) < 0)
    return product + _hidden_zero(negative=True)


def _quotient(quotient: Value, a: Value, b: Value) -> Value:
    return instruction("divide", type_of(quotient), a, b)


def _remainder(_: Value, a: Value, b: Value) -> Value:
    a, b = held(a), held(b)
    return a - b * (a // b)


def _power(power: Value, base: Value, exponent: Value) -> Value:
    base = held(ti.cast(base, type_of(power)))
    if isinstance(exponent, int | float) and exponent == 0.5:
        return ti.sqrt(base)
    if isinstance(exponent, int | float) and exponent in range(-_MOST_FACTORS, _MOST_FACTORS + 1):
        return elementary.whole_power(base, int(exponent))
    return elementary.power(base, ti.cast(exponent, type_of(power)))


def _by(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda result, *operands: function(*[ti.cast(operand, type_of(result)) for operand in operands])


def _in_float32(rule: Callable[..., Value]) -> Callable[..., Value]:
    return lambda result, *operands: rule(result, *operands) if type_of(result) == ti.f32 else None


_EXACT_ON_CPU: Rules = {
    "sin": _by(lambda x: elementary.sincos(x)[0]),
    "cos": _by(lambda x: elementary.sincos(x)[1]),
    **{name: _by(getattr(elementary, name)) for name in ("tan", "asin", "acos", "atan2", "exp", "log", "tanh")},
    "rsqrt": _by(lambda x: 1 / ti.sqrt(x)),
    "pow": _power,
}
_EXACT_ON_CUDA: Rules = {
    **_EXACT_ON_CPU,
    "mul": _unfused_product,
    "truediv": _quotient,
    "floordiv": lambda quotient, a, b: ti.floor(_quotient(quotient, a, b)),
    "python_mod": _remainder,
}
# The CPU's library takes one number at a time, where series run in vector lanes.
_FAST_ON_CPU: Rules = {
    "sin": _in_float32(_by(lambda x: elementary.quick_sincos(x)[0])),
    "cos": _in_float32(_by(lambda x: elementary.quick_sincos(x)[1])),
    "atan2": _in_float32(_by(elementary.atan2)),
    "exp": lambda result, x: elementary.exp(ti.cast(x, type_of(result))) if is_vector(x) else None,
}
_FAST_ON_CUDA: Rules = {
    "sqrt": _in_float32(lambda _, x: instruction("approximate_sqrt", ti.f32, x)),
    "atan2": _FAST_ON_CPU["atan2"],
}


@dataclass(frozen=True, eq=False)
class Tier:
    """A way of compiling kernels: exact, with the same bits everywhere, or fast."""

    name: str
    exact: bool

    def launch(self, kernel: Any, *arguments: Any) -> None:
        """Runs a `ti.kernel` by the short path. Arrays are `DeviceArray`s, and structs are mappings."""
        launcher_of(kernel)(self.applied, arguments)

    @contextmanager
    def applied(self, simplified: bool = True) -> Iterator[None]:
        """Any Taichi kernel that is called in here runs in this tier."""
        # On the CPU the flag fuses nothing, and lets LLVM vectorise across steps instead of lanes, which is slower.
        with internals.compiling(self.name, on_cuda() and not self.exact, simplified), self._followed():
            yield

    @compile_time
    def inlined(self, function: Callable[..., Value]) -> Callable[..., Value]:
        """A `ti.func` that keeps to this tier's rules in a kernel of either. Only an exact kernel can hold both."""

        @compile_time
        @wraps(function)
        def call(*arguments: Any) -> Value:
            with self._followed():
                return function(*arguments)

        return call

    @contextmanager
    def _followed(self) -> Iterator[None]:
        on_cpu, on_card = (_EXACT_ON_CPU, _EXACT_ON_CUDA) if self.exact else (_FAST_ON_CPU, _FAST_ON_CUDA)
        _compiling.append(self)
        try:
            with internals.following(on_card if on_cuda() else on_cpu):
                yield
        finally:
            _compiling.pop()


EXACT, FAST = Tier("exact", exact=True), Tier("fast", exact=False)
TIERS = {tier.name: tier for tier in (EXACT, FAST)}
_compiling: list[Tier] = []


def is_exact() -> bool:
    """For `ti.static`, in a kernel that has a cheaper route to its result in the fast tier."""
    return _compiling[-1].exact

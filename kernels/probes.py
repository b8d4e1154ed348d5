"""Kernels that expose one operation each, for `conformance`."""

from collections.abc import Callable

import taichi as ti

from simloupe.kernels import elementary
from simloupe.kernels.annotations import Array, Int, Static, Value, traced
from simloupe.kernels.arithmetic import Tier
from simloupe.kernels.launch import Kernel
from simloupe.kernels.nbody.bloom import bilinear
from simloupe.kernels.philox import philox

_OPERATIONS: dict[str, Callable[[Tier, Value, Value], Value]] = {
    "add": lambda tier, a, b: a + b,
    "sub": lambda tier, a, b: a - b,
    "mul": Tier.mul,
    "div": Tier.div,
    "min": lambda tier, a, b: ti.min(a, b),
    "max": lambda tier, a, b: ti.max(a, b),
    "pow": elementary.power,
    "neg": lambda tier, a, b: -a,
    "abs": lambda tier, a, b: ti.abs(a),
    "exp": lambda tier, a, b: elementary.exp(tier, a),
    "log": lambda tier, a, b: elementary.log(tier, a),
    "sqrt": lambda tier, a, b: tier.sqrt(a),
    "sin": lambda tier, a, b: elementary.sincos(tier, a)[0],
    "cos": lambda tier, a, b: elementary.sincos(tier, a)[1],
    "tanh": lambda tier, a, b: elementary.tanh(tier, a),
    "floor": lambda tier, a, b: ti.floor(a),
    "round": lambda tier, a, b: ti.round(a),
    "trunc": lambda tier, a, b: ti.select(a < 0, ti.ceil(a), ti.floor(a)),
    "square minus": lambda tier, a, b: tier.mul(a, a) - b,
    "shared divisor": lambda tier, a, b: tier.div(a, b) - tier.div(a + 1, b) + tier.div(2.0, tier.sqrt(b)),
    "wrap": lambda tier, a, b: (a * b + a) ^ (a << 7) - b,
}


@traced
def _operate(name: str, tier: Tier, a: Value, b: Value) -> Value:
    return _OPERATIONS[name](tier, a, b)


@Kernel
def elementwise(tier: Static, name: Static, a: Array, b: Array, out: Array, count: Static) -> None:
    """The count is static because the optimiser knows most, and so rewrites most, in a loop of fixed length."""
    for at in range(count):
        out[at] = _operate(name, tier, a[at], b[at])


@Kernel
def collatz_steps(tier: Static, out: Array, count: Int) -> None:
    for at in range(count):
        value, steps = at + 1, 0
        while value != 1:
            value = ti.select(value & 1, 3 * value + 1, value >> 1)
            steps += 1
        out[at] = steps


@Kernel
def philox_words(tier: Static, inputs: Array, out: Array, count: Int) -> None:
    """Six words in, the counter and the key, and four out."""
    for at in range(count):
        given = [inputs[6 * at + word] for word in ti.static(range(6))]
        words = philox((given[0], given[1], given[2], given[3]), (given[4], given[5]))
        for word in ti.static(range(4)):
            out[4 * at + word] = words[word]


@Kernel
def grid_samples(tier: Static, image: Array, width: Int, height: Int, places: Array, out: Array, count: Int) -> None:
    for at in range(count):
        colour = bilinear(image, width, height, places[2 * at], places[2 * at + 1])
        for part in ti.static(range(3)):
            out[3 * at + part] = colour[part]


@Kernel
def reverse_in_blocks(tier: Static, values: Array, out: Array, count: Int) -> None:
    """Through CUDA's shared memory, in blocks of 64. `values` must fill the last block."""
    ti.loop_config(block_dim=64)
    for at in range((count + 63) // 64 * 64):
        tile = ti.simt.block.SharedArray((64,), ti.f32)
        tile[at % 64] = values[at]
        ti.simt.block.sync()
        if at < count:
            out[at] = tile[63 - at % 64]

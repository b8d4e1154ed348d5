"""Kernels that expose one operation each, for `conformance`."""

from collections.abc import Callable

import taichi as ti

from simloupe.kernels.annotations import Array, Int, Static, Value
from simloupe.kernels.internals import compile_time
from simloupe.kernels.lanes import load, store
from simloupe.kernels.nbody.painting.bloom import bilinear
from simloupe.kernels.philox import philox

_OPERATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "min": ti.min,
    "max": ti.max,
    "pow": lambda a, b: a**b,
    "neg": lambda a, b: -a,
    "abs": lambda a, b: ti.abs(a),
    "exp": lambda a, b: ti.exp(a),
    "log": lambda a, b: ti.log(a),
    "sqrt": lambda a, b: ti.sqrt(a),
    "sin": lambda a, b: ti.sin(a),
    "cos": lambda a, b: ti.cos(a),
    "tanh": lambda a, b: ti.tanh(a),
    "floor": lambda a, b: ti.floor(a),
    "round": lambda a, b: ti.round(a),
    "trunc": lambda a, b: ti.select(a < 0, ti.ceil(a), ti.floor(a)),
    "square minus": lambda a, b: a * a - b,
    "shared divisor": lambda a, b: a / b - (a + 1) / b + 2 / ti.sqrt(b),
    "wrap": lambda a, b: (a * b + a) ^ (a << 7) - b,
}


@compile_time
def _operate(name: str, a: Value, b: Value) -> Value:
    return _OPERATIONS[name](a, b)


@ti.kernel
def elementwise(name: Static, a: Array, b: Array, out: Array, count: Static) -> None:
    """The count is static because the optimiser knows most, and so rewrites most, in a loop of fixed length."""
    for at in range(count):
        out[at] = _operate(name, a[at], b[at])


@ti.kernel
def collatz_steps(out: Array, count: Int) -> None:
    for at in range(count):
        value, steps = at + 1, 0
        while value != 1:
            value = ti.select(value & 1, 3 * value + 1, value >> 1)
            steps += 1
        out[at] = steps


@ti.kernel
def philox_words(inputs: Array, out: Array, count: Int) -> None:
    """Six words in, the counter and the key, and four out."""
    for at in range(count):
        words = philox(load(inputs, 6 * at, 4), load(inputs, 6 * at + 4, 2))
        for word in ti.static(range(4)):
            out[4 * at + word] = words[word]


@ti.kernel
def grid_samples(image: Array, width: Int, height: Int, places: Array, out: Array, count: Int) -> None:
    for at in range(count):
        store(out, 3 * at, bilinear(image, ti.Vector([width, height]), load(places, 2 * at, 2)))


@ti.kernel
def reverse_in_blocks(values: Array, out: Array, count: Int) -> None:
    """Through CUDA's shared memory, in blocks of 64. `values` must fill the last block."""
    ti.loop_config(block_dim=64)
    for at in range((count + 63) // 64 * 64):
        tile = ti.simt.block.SharedArray((64,), ti.f32)
        tile[at % 64] = values[at]
        ti.simt.block.sync()
        if at < count:
            out[at] = tile[63 - at % 64]
